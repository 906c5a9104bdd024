//! Gemini CLI. Servers and hooks are both in `settings.json`.

mod hook;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spill_client::host;

use super::{Agent, Client, EXPLORE_SERVER, USUAL, items, path_in, settings_in};
use crate::setup::addition::{Addition, Form, Purpose};
use crate::setup::document::Server;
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
    forbids_exploring,
    agent: Some(Agent { folder, additions, hook: hook::answer }),
    ..USUAL
};

const SYSTEM_SETTINGS: &str = "/etc/gemini-cli/settings.json";

fn folder(home: &Path) -> PathBuf {
    path_in("GEMINI_CLI_HOME").unwrap_or(home.into()).join(".gemini")
}

fn additions(_folder: &Path, settings: &Path, spill: &Program) -> Vec<Addition> {
    let admission = Form::Admission(&["mcp", "allowed"], EXPLORE_SERVER.into());
    let hook = Form::Item(&["hooks", "AfterTool"], spill.hook_group(&CLIENT, "^(run_shell_command|mcp_.*)$"));
    vec![
        Addition::new(settings, Purpose::Permission, admission),
        Addition::new(settings, Purpose::Hook, hook),
    ]
}

/// Setup adds the server to the user's own `mcp.allowed`, but not to the project's or the system's.
fn forbids_exploring(server: &Server) -> Option<Reason> {
    let lists = |list: &Value| items(list).iter().any(|name| name == server.name() || name == "*");
    all_settings().into_iter().find_map(|(settings, is_users)| {
        let allowed = &settings["mcp"]["allowed"];
        if lists(&settings["mcp"]["excluded"]) {
            Some("`mcp.excluded` names it".into())
        } else {
            (!is_users && !items(allowed).is_empty() && !lists(allowed))
                .then(|| "`mcp.allowed` does not list it".into())
        }
    })
}

/// Each file of settings that applies here, and whether it is the user's own.
fn all_settings() -> Vec<(Value, bool)> {
    let files = CLIENT.files("".as_ref()).into_iter();
    let own = files.map(|file| (settings_in(&file.path), file.scope == super::Scope::User));
    own.chain([(settings_in(SYSTEM_SETTINGS.as_ref()), false)]).collect()
}
