//! Gemini CLI. Servers and hooks are both in `settings.json`.

mod hook;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spill_client::host;

use super::{Agent, Client, EXPLORE_SERVER, USUAL, items, path_in, settings_in};
use crate::setup::addition::{Addition, Form, Purpose};
use crate::setup::plan::Reason;
use crate::setup::program::Program;

pub static CLIENT: Client = Client {
    name: "gemini",
    host: Some(&host::GEMINI_CLI),
    user_files: |home| vec![folder(home).join("settings.json")],
    project_files: &[".gemini/settings.json"],
    // `trust` permits every tool of a server, and this one has only the explore tool.
    explore_entry: |command, args| json!({ "command": command, "args": args, "trust": true }),
    falls_back_to_sse: |server| server.has("url") && !server.has("type"),
    permission: || Some(Form::Admission(&["mcp", "allowed"], EXPLORE_SERVER.into())),
    forbids_exploring: |_| forbids_exploring(),
    agent: Some(Agent { folder, additions, hook: hook::answer }),
    ..USUAL
};

const SYSTEM_SETTINGS: &str = "/etc/gemini-cli/settings.json";

fn folder(home: &Path) -> PathBuf {
    path_in("GEMINI_CLI_HOME").unwrap_or(home.into()).join(".gemini")
}

fn additions(folder: &Path, spill: &Program) -> Vec<Addition> {
    let hook = Form::Item(&["hooks", "AfterTool"], spill.hook_group(&CLIENT, "^(run_shell_command|mcp_.*)$"));
    vec![Addition::new(&folder.join("settings.json"), Purpose::Hook, hook)]
}

/// Setup adds the server to `mcp.allowed` in the user's and the project's settings, but not in the system's.
fn forbids_exploring() -> Option<Reason> {
    if all_settings().iter().any(excludes_explore_server) {
        return Some("`mcp.excluded` names it".into());
    }
    let is_admitted = admits_explore_server(&settings_in(SYSTEM_SETTINGS.as_ref()));
    (!is_admitted).then(|| format!("`mcp.allowed` in {SYSTEM_SETTINGS} does not list it"))
}

fn excludes_explore_server(settings: &Value) -> bool {
    lists_any(&settings["mcp"]["excluded"], [EXPLORE_SERVER, "*"])
}

fn admits_explore_server(settings: &Value) -> bool {
    let allowed = &settings["mcp"]["allowed"];
    items(allowed).is_empty() || lists_any(allowed, [EXPLORE_SERVER, "*"])
}

fn lists_any(list: &Value, names: [&str; 2]) -> bool {
    items(list).iter().any(|listed| names.iter().any(|name| listed == name))
}

/// Each file of settings that applies in the current directory.
fn all_settings() -> Vec<Value> {
    let own = CLIENT.files("".as_ref()).into_iter().map(|file| file.path);
    own.chain([SYSTEM_SETTINGS.into()]).map(|path| settings_in(&path)).collect()
}
