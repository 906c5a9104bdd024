//! What the daemon tells systemd. Outside a unit, all of it does nothing.

use std::collections::HashMap;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::net::sockopt::socket_acceptconn;
use rustix::net::{AddressFamily, getsockname};
use sd_notify::NotifyState;

/// The descriptors that the daemon was started with.
#[derive(Default)]
pub struct Passed {
    pub socket: Option<OwnedFd>,
    /// Listening TCP sockets, so that the unit itself needs no right to bind.
    pub tcp: Vec<std::net::TcpListener>,
    /// The pipes of writers that began before a restart, by tag.
    pub pipes: HashMap<u64, OwnedFd>,
}

impl Passed {
    pub fn take() -> io::Result<Self> {
        let mut passed = Self::default();
        for (name, fd) in crate::sys::take_passed_descriptors()? {
            if let Some(tag) = name.strip_prefix(PIPE_PREFIX).and_then(|tag| tag.parse().ok()) {
                passed.pipes.insert(tag, fd);
            } else if !socket_acceptconn(&fd)? {
                return Err(io::Error::other("the socket unit must not set Accept=yes"));
            } else if getsockname(&fd)?.address_family() == AddressFamily::UNIX {
                passed.socket = Some(fd);
            } else {
                passed.tcp.push(fd.into());
            }
        }
        Ok(passed)
    }
}

const PIPE_PREFIX: &str = "pipe-";

pub fn notify(state: NotifyState) {
    report(sd_notify::notify(&[state]));
}

/// Has systemd hold a copy of `pipe` across a restart. Any user can see the name, so it is not the id.
pub fn keep_pipe(tag: u64, pipe: BorrowedFd) {
    let name = format!("{PIPE_PREFIX}{tag}");
    // Without FDPOLL=0, systemd drops the pipe and what is in it when the writer ends during an outage.
    let states = [NotifyState::FdStore, NotifyState::FdName(&name), NotifyState::Custom("FDPOLL=0")];
    report(sd_notify::notify_with_fds(&states, &[pipe]));
}

pub fn drop_pipe(tag: u64) {
    let name = format!("{PIPE_PREFIX}{tag}");
    report(sd_notify::notify(&[NotifyState::FdStoreRemove, NotifyState::FdName(&name)]));
}

fn report(sent: io::Result<()>) {
    if let Err(error) = sent {
        tracing::warn!("cannot notify systemd: {error}");
    }
}
