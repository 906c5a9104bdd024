use std::ffi::OsString;

use clap::ValueEnum;
use spill_client::{Builder, OnError, Policy, ToolRule};

use super::http::HttpArgs;

/// Give any MCP server spilling and the explore tool
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill wrap -- mcp-server-git --repository .
  spill wrap --expand-refs write_file -- mcp-server-filesystem /srv/data
  spill wrap --url https://mcp.example/mcp --bearer-env MCP_TOKEN
  spill wrap --listen 8000 --token-file tokens -- mcp-server-git")]
pub struct Args {
    /// The server's command line
    #[arg(last = true, required_unless_present = "remote", value_name = "COMMAND")]
    pub(super) command: Vec<OsString>,

    /// Spill results larger than this [default: 65536, or less for a client with its own cap]
    #[arg(long, value_name = "BYTES", value_parser = threshold)]
    threshold_bytes: Option<usize>,
    /// Budget for the preview [default: 2048]
    #[arg(long, value_name = "BYTES")]
    preview_bytes: Option<usize>,
    /// Keep a result's images and audio inline up to this size [default: 786432]
    #[arg(long, value_name = "BYTES")]
    max_inline_media_bytes: Option<usize>,
    /// Count images and audio toward the threshold
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    spill_media: Option<bool>,
    /// What the model gets when a result cannot be stored [default: warn for a client with its own cap, else deny]
    #[arg(long, value_name = "ACTION")]
    on_error: Option<OnErrorFlag>,
    /// Never spill the results of these tools
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// Replace {{spill:ID}} and {{spill:ID|JQ}} in the arguments of these tools with stored content
    #[arg(long, value_name = "GLOB")]
    pub(super) expand_refs: Vec<String>,
    /// Name of the added tool [default: spill_explore]
    #[arg(long, value_name = "NAME")]
    tool_name: Option<String>,
    /// List no explore tool, and have stubs name the one of this MCP server, which runs `spill mcp`
    #[arg(long, value_name = "SERVER", conflicts_with = "listen")]
    explore_via: Option<String>,
    /// Fail a message larger than this [default: 512, or 8 times max_file_mib if that is raised]
    #[arg(long, value_name = "MIB")]
    max_message_mib: Option<u32>,

    #[command(flatten)]
    pub(super) http: Box<HttpArgs>,
}

#[derive(Clone, Copy, ValueEnum)]
enum OnErrorFlag {
    /// An error, with the preview
    Deny,
    /// The whole result
    Warn,
}

fn threshold(text: &str) -> Result<usize, String> {
    match text.parse::<usize>().map_err(|error| error.to_string())? {
        1..Policy::MIN_THRESHOLD_BYTES => Err(format!("it must be at least {}", Policy::MIN_THRESHOLD_BYTES)),
        bytes => Ok(bytes),
    }
}

impl Args {
    pub(super) fn configure(&self, builder: Builder) -> Builder {
        let set = |bytes: Option<usize>| bytes.filter(|&bytes| bytes > 0);
        let skip = |glob: &String| ToolRule { glob: glob.clone(), skip: Some(true), ..ToolRule::default() };
        let builder = builder.policy(Policy {
            threshold_bytes: set(self.threshold_bytes),
            preview_bytes: set(self.preview_bytes),
            max_inline_media_bytes: set(self.max_inline_media_bytes),
            spill_media: self.spill_media,
            on_error: self.on_error.map(|flag| match flag {
                OnErrorFlag::Deny => OnError::Deny,
                OnErrorFlag::Warn => OnError::Warn,
            }),
            tools: self.skip.iter().map(skip).collect(),
        });
        let builder = self.explore_via.iter().fold(builder, Builder::explore_via);
        self.tool_name.iter().fold(builder, Builder::tool_name)
    }

    pub(super) fn max_message_bytes(&self) -> Option<usize> {
        self.max_message_mib.filter(|&mib| mib > 0).map(|mib| (mib as usize).saturating_mul(1 << 20))
    }
}
