//! Which daemon a process uses, and starting and stopping the user's own.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::Access;
use rustix::process::{Pid, PidfdFlags};
use spill_config::{DaemonChoice, SYSTEM_SOCKET, UserPaths};
use spill_proto::{CLIENT_PROTOCOLS, Request};

use crate::connection::{Connection, Hello};
use crate::{Error, Result, VERSION};

const STOP_PATIENCE: Timespec = Timespec { tv_sec: 15, tv_nsec: 0 };

/// The daemon that a client chose. It keeps that choice through any outage.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Daemon {
    pub socket: PathBuf,
    pub kind: DaemonKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DaemonKind {
    /// Named by [`crate::Builder::socket`] or `SPILL_SOCKET`.
    Named,
    System,
    User,
}

impl Daemon {
    pub(crate) fn choose(named: Option<PathBuf>, choice: DaemonChoice) -> Result<Self> {
        let from_env = || std::env::var_os("SPILL_SOCKET").filter(|path| !path.is_empty()).map(PathBuf::from);
        Ok(if let Some(socket) = named.or_else(from_env) {
            Self { socket, kind: DaemonKind::Named }
        } else if choice == DaemonChoice::Auto && rustix::fs::access(SYSTEM_SOCKET, Access::WRITE_OK).is_ok()
        {
            Self { socket: SYSTEM_SOCKET.into(), kind: DaemonKind::System }
        } else {
            Self { socket: UserPaths::from_env()?.socket, kind: DaemonKind::User }
        })
    }

    /// With a `launcher`, a user's daemon that is missing or older than this crate is started by it.
    pub(crate) fn connect(&self, launcher: Option<&Launcher>) -> Result<Connection> {
        let mut opened = Connection::open(&self.socket);
        if let Some(launcher) = launcher.filter(|_| self.kind == DaemonKind::User) {
            match opened {
                Ok((connection, hello)) if release(&hello.version) < release(VERSION) => {
                    stop(connection, &hello)?
                }
                Err(Error::NoDaemon { .. }) => {}
                other => return agreed(other?),
            }
            launcher.start()?;
            opened = Connection::open(&self.socket);
        }
        agreed(opened?)
    }
}

fn agreed((connection, hello): (Connection, Hello)) -> Result<Connection> {
    match CLIENT_PROTOCOLS.agree(hello.protocols) {
        Some(_) => Ok(connection),
        None => Err(Error::Mismatch { version: hello.version, protocols: hello.protocols }),
    }
}

fn release(version: &str) -> Vec<u64> {
    version.split('.').map_while(|number| number.parse().ok()).collect()
}

/// How a client starts the user's own daemon.
pub(crate) struct Launcher {
    pub program: PathBuf,
    /// A server's credentials are for that server. A command's are the user's, and an archive may need them.
    pub in_server: bool,
}

impl Launcher {
    /// The process that we wait for only launches the daemon. It exits once one is listening.
    fn start(&self) -> Result<()> {
        let mut command = Command::new(&self.program);
        command.arg0("spilld").arg("--on-demand").stdin(Stdio::null()).stdout(Stdio::null());
        if self.in_server {
            let names = std::env::vars_os().map(|(name, _)| name);
            for name in names.filter(|name| name.as_encoded_bytes().starts_with(b"AWS_")) {
                command.env_remove(name);
            }
        }
        let output =
            command.output().map_err(|cause| Error::Start(format!("{}: {cause}", self.program.display())))?;
        match String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("spilld: ") {
            _ if output.status.success() => Ok(()),
            "" => Err(Error::Start(output.status.to_string())),
            complaint => Err(Error::Start(complaint.into())),
        }
    }
}

/// Ends the daemon at `socket` and waits for it. Returns whether one was running. Stored results stay.
pub fn stop_daemon(socket: &Path) -> Result<bool> {
    match Connection::open(socket) {
        Ok((connection, hello)) => stop(connection, &hello).map(|()| true),
        Err(Error::NoDaemon { .. } | Error::Lost(_)) => Ok(false),
        Err(error) => Err(error),
    }
}

fn stop(mut connection: Connection, hello: &Hello) -> Result<()> {
    // Opened while the daemon is known to live, so that the pid cannot be someone else's by now.
    let pid = i32::try_from(hello.pid).ok().and_then(Pid::from_raw);
    let process = pid.and_then(|pid| rustix::process::pidfd_open(pid, PidfdFlags::empty()).ok());
    match connection.ask(&Request::Stop) {
        Ok(_) | Err(Error::Lost(_)) => {}
        Err(error) => return Err(error),
    }
    let Some(process) = process else { return Ok(()) };
    let mut ended = [PollFd::new(&process, PollFlags::IN)];
    match rustix::io::retry_on_intr(|| rustix::event::poll(&mut ended, Some(&STOP_PATIENCE))) {
        Ok(0) => Err(Error::TimedOut),
        Ok(_) => Ok(()),
        Err(errno) => Err(Error::Io(errno.into())),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn releases_compare_by_number() {
        assert!(super::release("0.9.0") < super::release("0.10.0"));
    }
}
