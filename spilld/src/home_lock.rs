//! Keeps a home's socket, store and log to one daemon, also where hosts share the home.
//!
//! The store's own lock cannot do that: NFS keeps a lock on a directory local to each host, and a second host
//! would take the socket for a dead daemon's.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use spill_config::UserPaths;

use crate::store::create_private_dirs;

/// How long a daemon that has just taken the lock may need to put its host's name in the file.
const SIGNING: Duration = Duration::from_millis(200);

/// The holder is on this host, so it will soon listen or leave.
#[derive(Debug, thiserror::Error)]
#[error("another spilld is using {0}, and does not listen where this process can reach it")]
pub struct HeldHere(PathBuf);

/// The lock lasts as long as the file is open.
pub fn take(paths: &UserPaths) -> Result<File> {
    let state = paths.state.display();
    create_private_dirs(&paths.state).with_context(|| format!("cannot create {state}"))?;
    let mut file = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(&paths.lock)
        .with_context(|| format!("cannot write to {state}"))?;
    let own_host = nix::unistd::gethostname()?.to_string_lossy().into_owned();
    // A filesystem that has no such locks leaves the store's to do what it can.
    if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        // The name only improves a message, so a full disk is no reason to stop.
        let _ = file.set_len(0).and_then(|()| writeln!(file, "{own_host}"));
        return Ok(file);
    }
    let other_host = || {
        let host = std::fs::read_to_string(&paths.lock).ok()?.trim().to_owned();
        (!host.is_empty() && host != own_host).then_some(host)
    };
    let settled = other_host().and_then(|_| {
        std::thread::sleep(SIGNING);
        other_host()
    });
    match settled {
        Some(host) => bail!(
            "a spilld on the host {host} is using {state}, and hosts that share a home cannot share a store. \
             Run `spill stop` there, or use the system daemon here"
        ),
        None => Err(HeldHere(paths.state.clone()).into()),
    }
}
