use spill_client::host;

use super::{Client, USUAL};

pub static CLIENT: Client = Client {
    name: "cursor",
    host: Some(&host::CURSOR),
    user_files: |home| vec![home.join(".cursor/mcp.json")],
    project_files: &[".cursor/mcp.json"],
    confuses_tools: true,
    falls_back_to_sse: |server| !server.has("type"),
    ..USUAL
};
