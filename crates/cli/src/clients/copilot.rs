//! Copilot CLI. VS Code reads its file too.

use serde_json::json;
use spill_client::host;

use super::{Client, USUAL, path_in};

pub static CLIENT: Client = Client {
    name: "copilot",
    host: Some(&host::COPILOT_CLI),
    user_files: |home| vec![path_in("COPILOT_HOME").unwrap_or(home.join(".copilot")).join("mcp-config.json")],
    other_files: &[".copilot/mcp-config.json"],
    explore_entry: |command, args| json!({ "type": "stdio", "command": command, "args": args, "tools": ["*"] }),
    falls_back_to_sse: |_| true,
    ..USUAL
};
