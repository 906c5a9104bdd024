use std::path::PathBuf;

use spill_proto::{Code, OnError, Policy};

use crate::link::{Choices, Link};
use crate::{Result, blocking, tool};

/// Sets up a client. What is set here overrides the user's config file, which overrides the daemon's.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Builder {
    choices: Choices,
    tool_name: Option<String>,
    explore_server: Option<String>,
}

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses the daemon at this socket and no other.
    pub fn socket(mut self, path: impl Into<PathBuf>) -> Self {
        self.choices.socket = Some(path.into());
        self
    }

    /// Lets the client start the user's own daemon from `program`, a `spilld` or `spill` executable, and replace
    /// one that is older than this crate.
    pub fn start_daemon_from(mut self, program: impl Into<PathBuf>) -> Self {
        self.choices.program = Some(program.into());
        self
    }

    /// Lays `policy` over what was set so far.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.choices.policy = policy.over(&self.choices.policy);
        self
    }

    pub fn threshold_bytes(self, bytes: usize) -> Self {
        self.policy(Policy { threshold_bytes: Some(bytes).filter(|&bytes| bytes > 0), ..Policy::default() })
    }

    pub fn preview_bytes(self, bytes: usize) -> Self {
        self.policy(Policy { preview_bytes: Some(bytes).filter(|&bytes| bytes > 0), ..Policy::default() })
    }

    pub fn on_error(self, on_error: OnError) -> Self {
        self.policy(Policy { on_error: Some(on_error), ..Policy::default() })
    }

    /// Renames `spill_explore`, for hosts that refuse two tools of one name.
    pub fn tool_name(self, name: impl Into<String>) -> Self {
        Self { tool_name: Some(name.into()), ..self }
    }

    /// Lists no explore tool, because the MCP client gets one from `server`, which runs `spill mcp`. Stubs name that
    /// one, as the client spells it.
    pub fn explore_via(self, server: impl Into<String>) -> Self {
        Self { explore_server: Some(server.into()), ..self }
    }

    /// A short-lived client does without the thread that notices when the daemon's settings change.
    pub fn short_lived(mut self, short_lived: bool) -> Self {
        self.choices.short_lived = short_lived;
        self
    }

    /// Fails if no daemon can be reached.
    #[cfg(feature = "tokio")]
    pub async fn connect(self) -> Result<crate::Client> {
        crate::client::offload(|| self.connect_blocking()).await.map(Into::into)
    }

    /// Fails if no daemon can be reached.
    pub fn connect_blocking(self) -> Result<blocking::Client> {
        let client = self.build()?;
        client.settings()?;
        Ok(client)
    }

    /// Needs no daemon, home or valid config yet, so it fails only on what was set here. While one of them is
    /// missing, the client applies its own policy, and calls that need the daemon fail with the cause.
    pub fn build(self) -> Result<blocking::Client> {
        let tool_name = self.tool_name.unwrap_or_else(|| tool::DEFAULT_NAME.into());
        tool::check_name("tool", &tool_name)?;
        self.explore_server.iter().try_for_each(|server| tool::check_name("server", server))?;
        let policy = &self.choices.policy;
        let rule_thresholds = policy.tools.iter().filter_map(|rule| rule.threshold_bytes);
        if rule_thresholds.chain(policy.threshold_bytes).any(|bytes| bytes < Policy::MIN_THRESHOLD_BYTES) {
            let problem = format!("threshold_bytes must be at least {}", Policy::MIN_THRESHOLD_BYTES);
            return Err(Code::BadArgument.because(problem).into());
        }
        Ok(blocking::Client::new(Link::new(self.choices), &tool_name, self.explore_server.as_deref()))
    }
}
