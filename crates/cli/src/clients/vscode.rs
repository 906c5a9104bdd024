use std::path::{Path, PathBuf};

use serde_json::json;
use spill_client::host;

use super::{Client, ConfigFile, USUAL, config_home};
use crate::setup::plan::Reason;

pub static CLIENT: Client = Client {
    name: "vscode",
    host: Some(&host::VS_CODE),
    user_files,
    project_files: &[".vscode/mcp.json"],
    other_files: &["User/mcp.json"],
    servers_key: "servers",
    explore_entry: |command, args| json!({ "type": "stdio", "command": command, "args": args }),
    falls_back_to_sse: |_| true,
    doubt: is_synced,
    ..USUAL
};

fn user_files(home: &Path) -> Vec<PathBuf> {
    let config = config_home(home);
    let mut files = Vec::new();
    for editor in [config.join("Code"), config.join("Code - Insiders"), home.join(".vscode-server/data")] {
        let user = editor.join("User");
        let profiles = user.join("profiles").read_dir().into_iter().flatten().flatten();
        let folders = std::iter::once(user).chain(profiles.map(|profile| profile.path()));
        files.extend(folders.map(|folder| folder.join("mcp.json")));
    }
    files
}

/// Settings Sync keeps a folder for each kind of file that it has copied.
fn is_synced(file: &ConfigFile) -> Option<Reason> {
    let user = file.path.ancestors().find(|folder| folder.ends_with("User"))?;
    user.join("sync/mcp").is_dir().then(|| "VS Code syncs this file, maybe to a machine without spill".into())
}
