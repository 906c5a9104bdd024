use std::path::PathBuf;
use std::sync::Arc;

use spill_config::{Config, Unknown, UserPaths};
use spill_proto::{Code, OnError, Policy};

use crate::pool::Pool;
use crate::{Client, Daemon, Result, blocking, tool};

/// Sets up a client. What is set here overrides the user's config file, which overrides the daemon's.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Builder {
    socket: Option<PathBuf>,
    program: Option<PathBuf>,
    policy: Policy,
    tool_name: Option<String>,
    short_lived: bool,
}

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses the daemon at this socket and no other.
    pub fn socket(self, path: impl Into<PathBuf>) -> Self {
        Self { socket: Some(path.into()), ..self }
    }

    /// Lets the client start the user's own daemon from `program`, a `spilld` or `spill` executable, and replace
    /// one that is older than this crate.
    pub fn start_daemon_from(self, program: impl Into<PathBuf>) -> Self {
        Self { program: Some(program.into()), ..self }
    }

    /// Lays `policy` over what was set so far.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy: policy.over(&self.policy), ..self }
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

    /// A short-lived client does without the thread that notices when the daemon's settings change.
    pub fn short_lived(self, short_lived: bool) -> Self {
        Self { short_lived, ..self }
    }

    /// Fails if no daemon can be reached.
    pub async fn connect(self) -> Result<Client> {
        crate::client::offload(|| self.connect_blocking()).await.map(Client::from)
    }

    /// Fails if no daemon can be reached.
    pub fn connect_blocking(self) -> Result<blocking::Client> {
        let client = self.build()?;
        client.settings()?;
        Ok(client)
    }

    /// Chooses the daemon but does not need it yet. Until it is reached, the client applies its own policy.
    pub fn build(self) -> Result<blocking::Client> {
        let tool_name = self.tool_name.unwrap_or_else(|| tool::DEFAULT_NAME.into());
        tool::check_name(&tool_name)?;
        let rule_thresholds = self.policy.tools.iter().filter_map(|rule| rule.threshold_bytes);
        if rule_thresholds.chain(self.policy.threshold_bytes).any(|bytes| bytes < Policy::MIN_THRESHOLD_BYTES)
        {
            let problem = format!("threshold_bytes must be at least {}", Policy::MIN_THRESHOLD_BYTES);
            return Err(Code::BadArgument.because(problem).into());
        }
        let config = user_config()?.spill;
        let daemon = Daemon::choose(self.socket, config.daemon)?;
        let pool = Arc::new(Pool::new(daemon, self.program, self.policy.over(&config.policy)));
        if !self.short_lived {
            pool.follow_settings()?;
        }
        Ok(blocking::Client::new(pool, &tool_name))
    }
}

/// A service may have no home, or one that it may not enter.
fn user_config() -> Result<Config> {
    match UserPaths::from_env() {
        Ok(paths) if paths.config.exists() => Ok(Config::load_or_default(&paths.config, Unknown::Ignore)?),
        _ => Ok(Config::default()),
    }
}
