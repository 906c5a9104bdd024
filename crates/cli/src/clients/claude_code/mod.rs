//! Claude Code. Servers are in `~/.claude.json`; permissions, hooks and the shell prefix in `settings.json`.

mod hook;
mod managed;

use std::path::{Path, PathBuf};

use serde_json::json;
use spill_client::host;

pub use hook::failed_command;

use super::{Agent, Client, USUAL, path_in, settings_in};
use crate::human::command_line;
use crate::setup::addition::{Addition, Form, Purpose};
use crate::setup::program::Program;

pub static CLIENT: Client = Client {
    name: "claude-code",
    host: Some(&host::CLAUDE_CODE),
    user_files: |home| vec![path_in("CLAUDE_CONFIG_DIR").unwrap_or(home.into()).join(".claude.json")],
    project_files: &[".mcp.json"],
    other_files: &[".claude.json"],
    // Without `alwaysLoad`, the model would have to search for the tool before it could answer a stub.
    explore_entry: |command, args| json!({ "type": "stdio", "command": command, "args": args, "alwaysLoad": true }),
    forbids_wrapping: managed::forbids_wrapping,
    forbids_exploring: managed::forbids_exploring,
    agent: Some(Agent { folder, additions, hook: hook::answer }),
    ..USUAL
};

const PREFIX_VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";

fn folder(home: &Path) -> PathBuf {
    path_in("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude"))
}

fn additions(folder: &Path, spill: &Program) -> Vec<Addition> {
    let settings = folder.join("settings.json");
    let permission = Form::Item(&["permissions", "allow"], CLIENT.explore_tool().into());
    let hook = Form::Item(&["hooks", "PostToolUse"], spill.hook_group(&CLIENT, "^(Bash|mcp__.*)$"));
    let mut additions = vec![
        Addition::new(&settings, Purpose::Permission, permission),
        Addition::new(&settings, Purpose::Hook, hook),
    ];
    additions.extend(shell_prefix(&folder.join("spill-shell-prefix"), &settings, spill));
    additions
}

/// Claude Code starts its servers with the prefix as the program, so it has to be one file with no arguments.
fn shell_prefix(script: &Path, settings: &Path, spill: &Program) -> [Addition; 2] {
    let name = script.to_string_lossy();
    let in_settings = settings_in(settings)["env"][PREFIX_VARIABLE].as_str().map(String::from);
    let mut prefixes = in_settings.into_iter().chain(std::env::var(PREFIX_VARIABLE));
    let bash = which::which("/bin/bash").or_else(|_| which::which("bash"));
    let obstacle = if prefixes.any(|prefix| !prefix.is_empty() && prefix != name) {
        Some(format!("you have a {PREFIX_VARIABLE} already"))
    } else {
        bash.is_err().then(|| "it needs bash".into())
    };
    let text = include_str!("shell-prefix")
        .replace("/bin/bash", &bash.unwrap_or_default().to_string_lossy())
        .replace("spill hook claude-code", &command_line(spill.words(&["hook", CLIENT.name])));
    let variable = Form::Key(vec!["env", PREFIX_VARIABLE], name.as_ref().into());
    [(script, Form::File { text, mode: 0o755 }), (settings, variable)].map(|(file, form)| Addition {
        obstacle: obstacle.clone(),
        ..Addition::new(file, Purpose::FailedCommands, form)
    })
}
