use std::path::{Path, PathBuf};

use crate::Error;

pub const SYSTEM_SOCKET: &str = "/run/spilld/spilld.sock";
pub const SYSTEM_STORE: &str = "/var/lib/spilld";
pub const SYSTEM_CONFIG: &str = "/etc/spill/config.toml";

/// Where a user's own daemon keeps things.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UserPaths {
    pub config: PathBuf,
    /// Holds the four below.
    pub state: PathBuf,
    pub socket: PathBuf,
    pub store: PathBuf,
    pub log: PathBuf,
    /// Held by the daemon that uses these paths.
    pub lock: PathBuf,
}

impl UserPaths {
    /// From `HOME` alone: MCP clients drop the `XDG_*` variables, and a server must find the daemon that the
    /// user's shell finds.
    pub fn from_env() -> Result<Self, Error> {
        let home = std::env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
        home.map(|home| Self::under(&home)).ok_or(Error::NoHome)
    }

    pub fn under(home: &Path) -> Self {
        let state = home.join(".local/state/spill");
        Self {
            config: home.join(".config/spill/config.toml"),
            socket: state.join("spilld.sock"),
            store: state.join("store"),
            log: state.join("spilld.log"),
            lock: state.join("spilld.lock"),
            state,
        }
    }
}
