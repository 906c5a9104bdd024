//! `spill mcp`

/// Serve the explore tool alone, as an MCP server on standard input and output
///
/// It reads what wrapped servers, hooks and `spill run` have stored. `spill setup` adds it to your clients.
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill mcp")]
pub struct Args;
