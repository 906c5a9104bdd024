//! The command line, and the paths that follow from it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use spill_config::{Config, SYSTEM_CONFIG, SYSTEM_SOCKET, SYSTEM_STORE, Unknown, UserPaths};

use crate::settings::{Launch, Settings, own_uid};

const EXAMPLES: &str = "\
Examples:
  spilld                                     serve the current user, in the foreground
  spilld --check --config config.toml        validate a configuration file
  spilld --socket /tmp/s.sock --dir /tmp/s   a scratch daemon; point clients at it with SPILL_SOCKET

Your own daemon takes up a changed configuration by itself; SIGHUP reloads any other's.
SPILL_LOG sets the log level: error, warn, info or debug.";

/// The daemon that owns the spill store and answers queries on it
#[derive(Clone, Parser)]
#[command(name = "spilld", version, after_help = EXAMPLES)]
pub struct Args {
    /// The configuration file [default: ~/.config/spill/config.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where to listen, unless systemd passes a socket [default: ~/.local/state/spill/spilld.sock]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// The socket's permissions, in octal [default: 666 for --system, or for root with --socket; else 600]
    #[arg(long, value_name = "MODE", value_parser = |text: &str| u32::from_str_radix(text, 8))]
    socket_mode: Option<u32>,
    /// The store, unless the configuration sets `dir` [default: ~/.local/state/spill/store]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Serve the whole host, with /etc/spill/config.toml, /run/spilld/spilld.sock and /var/lib/spilld
    #[arg(long)]
    system: bool,
    /// Validate the configuration and exit
    #[arg(long)]
    pub check: bool,
    /// Start the user's daemon in the background if none is listening; it leaves when it has nothing to do
    #[arg(long, conflicts_with_all = ["system", "check"])]
    pub on_demand: bool,
    /// What --on-demand runs
    #[arg(long, hide = true)]
    pub detached: bool,
}

impl Args {
    fn path(&self, flag: &Option<PathBuf>, system: &str, user: fn(UserPaths) -> PathBuf) -> Result<PathBuf> {
        Ok(match flag {
            Some(path) => std::path::absolute(path)?,
            None if self.system => system.into(),
            None => user(UserPaths::from_env()?),
        })
    }

    /// `None` if there is no flag and no home.
    pub fn config_file(&self) -> Option<PathBuf> {
        self.path(&self.config, SYSTEM_CONFIG, |paths| paths.config).ok()
    }

    /// Whether this is a user's own daemon, whose file nobody should have to reload by hand.
    pub fn follows_config(&self) -> bool {
        self.detached || !(self.system || self.config.is_some())
    }

    /// Ends a refusal's advice to change a setting.
    pub fn settings_place(&self) -> String {
        let file = self.config_file().unwrap_or_else(|| "config.toml".into());
        let reload = if self.follows_config() { "" } else { " and reload spilld" };
        format!("under [spill] in {}{reload}", file.display())
    }

    /// Whether it listens at the socket in the user's home.
    pub fn serves_home(&self) -> bool {
        !self.system && self.socket.is_none()
    }

    pub fn socket(&self) -> Result<PathBuf> {
        self.path(&self.socket, SYSTEM_SOCKET, |paths| paths.socket)
    }

    pub fn socket_mode(&self) -> u32 {
        let shared = self.system || (self.socket.is_some() && own_uid() == 0);
        self.socket_mode.unwrap_or(if shared { 0o666 } else { 0o600 })
    }

    pub fn store(&self, config: &Config) -> Result<PathBuf> {
        let dir = config.spill.store.dir.clone().or(self.dir.clone());
        self.path(&dir, SYSTEM_STORE, |paths| paths.store)
    }

    pub fn config(&self) -> Result<Config> {
        Ok(match self.config_file() {
            Some(file) if self.config.is_some() => Config::load(&file, Unknown::Refuse)?,
            Some(file) => Config::load_or_default(&file, Unknown::Refuse)?,
            None => Config::default(),
        })
    }

    pub fn resolve(&self, config: Config) -> Result<Settings> {
        let file = || self.config_file().unwrap_or_default().display().to_string();
        let launch = match (self.system, self.detached) {
            (true, _) => Launch::System,
            (false, true) => Launch::OnDemand,
            (false, false) => Launch::ByUser,
        };
        Settings::resolve(config, launch).with_context(file)
    }

    pub fn settings(&self) -> Result<Settings> {
        self.resolve(self.config()?)
    }

    /// The flags for the detached daemon, which runs in another directory.
    pub fn for_detached(&self) -> Result<Vec<std::ffi::OsString>> {
        let mut flags = vec!["--detached".into(), format!("--socket-mode={:o}", self.socket_mode()).into()];
        for (flag, path) in [("--config", &self.config), ("--socket", &self.socket), ("--dir", &self.dir)] {
            if let Some(path) = path {
                flags.extend([flag.into(), std::path::absolute(path)?.into()]);
            }
        }
        Ok(flags)
    }
}
