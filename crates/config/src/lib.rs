//! The one TOML file that configures spill, and the standard places for it, the socket and the store.
//!
//! The daemon and the `spill` command read it strictly. A library inside someone's server may be older than the
//! file, so it passes over keys that it does not know.
//!
//! ```
//! use spill_config::{Config, Unknown};
//!
//! let error = Config::parse("[spill]\ntll = \"1h\"", "config.toml".as_ref(), Unknown::Refuse).unwrap_err();
//! assert_eq!(error.to_string(), "config.toml:2: unknown key `spill.tll`; the nearest valid key is `ttl`");
//! ```

mod archive;
mod cluster;
mod http;
mod paths;
mod spill;
mod table;

use std::io;
use std::path::{Path, PathBuf};

pub use archive::{Archive, Credentials};
pub use cluster::{Cluster, Peer};
pub use http::{Http, KeyPair, Token};
pub use paths::{SYSTEM_CONFIG, SYSTEM_SOCKET, SYSTEM_STORE, UserPaths};
pub use spill::{DaemonChoice, Spill, Store};
use table::Table;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", file.display())]
    Read { file: PathBuf, cause: io::Error },
    #[error("{}:{line}: {problem}", file.display())]
    Invalid { file: PathBuf, line: usize, problem: String },
    #[error("HOME is not set to an absolute path, so there is no place for spill's files")]
    NoHome,
}

/// What to do with a key that this version does not know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    Refuse,
    Ignore,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    pub spill: Spill,
    pub http: Http,
    pub cluster: Option<Cluster>,
    pub archive: Option<Archive>,
}

impl Config {
    pub fn load(file: &Path, unknown: Unknown) -> Result<Self, Error> {
        let text = std::fs::read_to_string(file).map_err(|cause| Error::Read { file: file.into(), cause })?;
        Self::parse(&text, file, unknown)
    }

    /// For a file in a standard place, which need not exist.
    pub fn load_or_default(file: &Path, unknown: Unknown) -> Result<Self, Error> {
        match Self::load(file, unknown) {
            Err(Error::Read { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            loaded => loaded,
        }
    }

    /// `file` is only for messages.
    pub fn parse(text: &str, file: &Path, unknown: Unknown) -> Result<Self, Error> {
        Table::read_root(text, file, unknown, |root| {
            let spill = root.table("spill", Spill::read)?.unwrap_or_default();
            if unknown == Unknown::Ignore {
                // The rest is the daemon's alone, and may take values that this version cannot judge.
                return Ok(Self { spill, ..Self::default() });
            }
            Ok(Self {
                spill,
                http: root.table("http", Http::read)?.unwrap_or_default(),
                cluster: root.table("cluster", Cluster::read)?,
                archive: root.table("archive", Archive::read)?,
            })
        })
    }
}
