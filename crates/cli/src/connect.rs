//! Reaches the daemon, and finds the result that a user means.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use spill_client::blocking::Client;
use spill_client::{Builder, DaemonKind};
use spill_config::{Config, SYSTEM_CONFIG, Unknown, UserPaths};
use spill_proto::Id;

use crate::output::{self, WrongCall};

/// A fault in the user's config is only noted here. It stops a daemon from starting, but no server or command.
pub fn builder(socket: Option<PathBuf>) -> Result<Builder> {
    let builder = starting(socket);
    match user_config().map(|config| idle_keys(&config)) {
        Ok(Some((problem, fix)))
            if builder.clone().short_lived(true).build()?.daemon().kind == DaemonKind::System =>
        {
            output::note(format_args!("{problem}; {fix}"));
        }
        Ok(_) => {}
        Err(error) => output::note(format_args!("{error:#}")),
    }
    Ok(builder)
}

/// A client for one command. It connects at its first call.
pub fn client(socket: Option<PathBuf>) -> Result<Client> {
    Ok(builder(socket)?.short_lived(true).build()?)
}

/// A builder that starts the user's daemon from this executable. Without `/proc` it can only use one that runs.
pub fn starting(socket: Option<PathBuf>) -> Builder {
    own_program().into_iter().fold(at(socket), Builder::start_daemon_from)
}

/// A builder that starts no daemon.
pub fn at(socket: Option<PathBuf>) -> Builder {
    socket.map_or_else(Builder::new, |socket| Builder::new().socket(socket))
}

pub fn own_program() -> Result<PathBuf> {
    std::env::current_exe().context("cannot tell where spill is installed")
}

/// A user with no home, or with one that they may not enter, has no config.
pub fn user_config() -> Result<Config> {
    match UserPaths::from_env() {
        Ok(paths) if paths.config.exists() => Ok(Config::load(&paths.config, Unknown::Refuse)?),
        _ => Ok(Config::default()),
    }
}

/// The problem and its fix, for a user of the system daemon whose own config has keys for a store.
pub fn idle_keys(config: &Config) -> Option<(String, String)> {
    let keys = config.spill.store_keys_set.join("`, `");
    (!keys.is_empty()).then(|| {
        let problem = format!("your config's `{keys}` has no effect, because you use the system daemon");
        (problem, format!("move it to {SYSTEM_CONFIG}, or add `daemon = \"user\"`"))
    })
}

/// An id, or the start of one.
#[derive(clap::Args)]
pub struct Target {
    /// The result's id, or a prefix that only it has
    id: String,
}

impl Target {
    pub fn resolve(&self, client: &Client) -> Result<Id> {
        resolve(client, &self.id)
    }
}

pub fn resolve(client: &Client, text: &str) -> Result<Id> {
    if let Ok(id) = text.parse() {
        return Ok(id);
    }
    let plain = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    ensure!(
        plain && (1..Id::MAX_LEN).contains(&text.len()),
        WrongCall(format!("`{text:.60}` is not an id. `spill ls` lists ids, and `spill put FILE` makes one"))
    );
    let ids = client.list()?.into_iter().map(|info| info.id);
    match &ids.filter(|id| id.as_str().starts_with(text)).collect::<Vec<_>>()[..] {
        [] => bail!("not_found: no result's id starts with `{text}`. `spill ls` lists them"),
        [id] => Ok(*id),
        ids @ [first, second, ..] => {
            bail!("{} ids start with `{text}`, such as {first} and {second}. Give more of it", ids.len())
        }
    }
}
