//! `spill stop`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use spill_config::UserPaths;

use crate::{human, output};

/// End your own daemon, and wait for it
///
/// Stored results stay, and the next command starts the daemon again, with the config as it is then.
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill stop")]
pub struct Args;

/// Reads no config: a broken one must not keep a daemon alive.
pub fn run(socket: Option<PathBuf>) -> Result<ExitCode> {
    if let Some(socket) = socket {
        ensure!(spill_client::stop_daemon(&socket)?, "no spilld is listening at {}", human::path(&socket));
    } else if !spill_client::stop_daemon(&UserPaths::from_env()?.socket)? {
        output::note("no daemon of your own is running");
    }
    Ok(ExitCode::SUCCESS)
}
