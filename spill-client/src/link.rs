//! The way to the daemon. Choosing it takes the user's config and home, and a server must start without either.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use spill_config::{Config, DaemonChoice, Spill, Unknown, UserPaths};
use spill_proto::{Policy, Settings};

use crate::daemon::Launcher;
use crate::pool::Pool;
use crate::rules::Rules;
use crate::{Daemon, DaemonKind, Limits, Result, ToolCall};

/// What a [`Builder`](crate::Builder) says about the daemon and the policy.
#[derive(Debug, Clone, Default)]
pub(crate) struct Choices {
    pub socket: Option<PathBuf>,
    pub program: Option<PathBuf>,
    pub policy: Policy,
    pub short_lived: bool,
}

pub(crate) struct Link {
    choices: Choices,
    /// Set once the config has been read.
    pool: OnceLock<Arc<Pool>>,
    rules_meanwhile: Rules,
    likely_daemon: OnceLock<Daemon>,
}

impl Link {
    pub fn new(choices: Choices) -> Self {
        let rules_meanwhile = Rules::new(choices.policy.clone());
        let link = Self { choices, pool: OnceLock::new(), rules_meanwhile, likely_daemon: OnceLock::new() };
        // Each call that needs the daemon tries again, and reports the cause.
        let _ = link.pool();
        link
    }

    pub fn pool(&self) -> Result<&Pool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        let Choices { socket, program, policy, short_lived } = self.choices.clone();
        let config = match user_config() {
            Ok(config) => config.spill,
            // A daemon that is running keeps its last good settings, so a bad edit need stop nothing.
            Err(_) if own_daemon_is_there() => Spill { daemon: DaemonChoice::User, ..Spill::default() },
            Err(error) => return Err(error),
        };
        let daemon = Daemon::choose(socket, config.daemon)?;
        let launcher = program.map(|program| Launcher { program, in_server: !short_lived });
        let pool = Arc::new(Pool::new(daemon, launcher, policy, &config.policy));
        if !short_lived {
            pool.follow_settings()?;
        }
        Ok(self.pool.get_or_init(|| pool))
    }

    pub fn daemon(&self) -> &Daemon {
        let likely = || {
            let nowhere = Daemon { socket: PathBuf::new(), kind: DaemonKind::User };
            Daemon::choose(self.choices.socket.clone(), DaemonChoice::Auto).unwrap_or(nowhere)
        };
        self.pool.get().map_or_else(|| self.likely_daemon.get_or_init(likely), |pool| &pool.daemon)
    }

    pub fn limits(&self, call: ToolCall) -> Limits {
        match self.pool.get() {
            Some(pool) => pool.known(|known| known.rules.limits(call)),
            None => self.rules_meanwhile.limits(call),
        }
    }

    /// The daemon's, as last heard.
    pub fn settings(&self) -> Option<Settings> {
        self.pool.get()?.known(|known| known.settings.clone())
    }
}

fn own_daemon_is_there() -> bool {
    UserPaths::from_env().is_ok_and(|paths| paths.socket.exists())
}

/// A service may have no home, or one that it may not enter.
fn user_config() -> Result<Config> {
    match UserPaths::from_env() {
        Ok(paths) if paths.config.exists() => Ok(Config::load_or_default(&paths.config, Unknown::Ignore)?),
        _ => Ok(Config::default()),
    }
}
