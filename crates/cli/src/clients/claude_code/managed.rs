//! The lists by which an administrator allows and denies servers. They match a name, a command line or a URL.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::clients::{home, items, settings_in};
use crate::setup::document::Server;
use crate::setup::plan::Reason;

const MANAGED_FOLDER: &str = "/etc/claude-code";
const ALLOWED: &str = "allowedMcpServers";
const DENIED: &str = "deniedMcpServers";

/// Wrapping changes what the lists see. It could block an allowed server, or let a denied one load.
pub fn forbids_wrapping(server: &Server) -> Option<Reason> {
    let is_remote = server.has("url");
    let sees_it =
        |rule: &Value| rule.get("serverCommand").is_some() || is_remote && rule.get("serverUrl").is_some();
    if rules(ALLOWED).is_some_and(|rules| rules.iter().any(sees_it)) {
        return Some(format!("`{ALLOWED}` matches commands or URLs, so it would block the wrapped server"));
    }
    let may_deny =
        |rule: &Value| is_remote && rule.get("serverUrl").is_some() || may_be_command_of(rule, server);
    rules(DENIED)?
        .iter()
        .any(may_deny)
        .then(|| format!("`{DENIED}` may deny it, and wrapping would hide it from that"))
}

pub fn forbids_exploring(server: &Server) -> Option<Reason> {
    if Path::new(MANAGED_FOLDER).join("managed-mcp.json").exists() {
        return Some("managed-mcp.json admits no other servers".into());
    }
    let by_name = |rule: &Value| rule["serverName"] == server.name();
    let by_command =
        |rule: &Value| server.words().is_some_and(|words| items(&rule["serverCommand"]) == words);
    if rules(DENIED).is_some_and(|rules| rules.iter().any(|rule| by_name(rule) || by_command(rule))) {
        return Some(format!("`{DENIED}` denies it"));
    }
    let allowed = rules(ALLOWED)?;
    // Once a list has any command, a name no longer admits a local server.
    let has_commands = allowed.iter().any(|rule| rule.get("serverCommand").is_some());
    let admitted = allowed.iter().any(|rule| if has_commands { by_command(rule) } else { by_name(rule) });
    (!admitted).then(|| format!("`{ALLOWED}` does not list it"))
}

/// The client fills in placeholders before it compares, and we cannot.
fn may_be_command_of(rule: &Value, server: &Server) -> bool {
    let denied = items(&rule["serverCommand"]);
    let may_equal = |(denied, word): (&Value, &str)| {
        denied == word || word.contains("${") || denied.as_str().is_some_and(|denied| denied.contains("${"))
    };
    server.words().is_some_and(|words| denied.len() == words.len() && denied.iter().zip(words).all(may_equal))
}

/// The rules of one list from every file of settings. `None` if no file has that list.
fn rules(list: &str) -> Option<Vec<Value>> {
    let lists = settings_files().into_iter().filter_map(|path| settings_in(&path)[list].as_array().cloned());
    lists.reduce(|all, more| [all, more].concat())
}

fn settings_files() -> Vec<PathBuf> {
    let managed = Path::new(MANAGED_FOLDER);
    let mut files = vec![managed.join("managed-settings.json")];
    let parts = managed.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
    files.extend(parts.map(|part| part.path()));
    if let Some(folder) = home().map(|home| super::folder(&home)) {
        files.extend(["remote-settings.json", "settings.json"].map(|name| folder.join(name)));
    }
    files.extend([".claude/settings.json", ".claude/settings.local.json"].map(PathBuf::from));
    files
}
