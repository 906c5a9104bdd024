use spill_client::host;

use super::{Client, Format, USUAL, path_in};

pub static CLIENT: Client = Client {
    name: "codex",
    host: Some(&host::CODEX),
    user_files: |home| vec![path_in("CODEX_HOME").unwrap_or(home.join(".codex")).join("config.toml")],
    project_files: &[".codex/config.toml"],
    format: Format::Toml,
    servers_key: "mcp_servers",
    no_use: Some("most of its models call tools from scripts, which must get each result whole"),
    ..USUAL
};
