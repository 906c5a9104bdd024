//! Takes signals by blocking them and waiting. Libraries wake themselves through a socket, which a sandbox may forbid.
#![allow(unsafe_code)]

use std::{mem, ptr};

use libc::{SIGABRT, SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use rustix::process::{DumpableBehavior, Signal, set_dumpable_behavior};

const TAKEN: [i32; 10] =
    [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH];

pub struct Signals {
    taken: libc::sigset_t,
    /// As this process was started.
    blocked_before: libc::sigset_t,
    on_child_before: libc::sighandler_t,
}

impl Signals {
    pub fn take() -> Self {
        // SAFETY: zeros are an empty set, the pointers are to locals, and no handler is installed.
        unsafe {
            let mut taken = mem::zeroed();
            let mut blocked_before = mem::zeroed();
            for signal in TAKEN {
                libc::sigaddset(&raw mut taken, signal);
            }
            libc::sigprocmask(libc::SIG_BLOCK, &raw const taken, &raw mut blocked_before);
            // While it is ignored, the kernel discards a child's exit status.
            let on_child_before = libc::signal(SIGCHLD, libc::SIG_DFL);
            Self { taken, blocked_before, on_child_before }
        }
    }

    /// Waits for a signal, and returns it unless it is news of a child.
    pub fn next(&self) -> Option<Signal> {
        // SAFETY: the call only reads the set.
        let signal = unsafe { libc::sigwaitinfo(&raw const self.taken, ptr::null_mut()) };
        Signal::from_named_raw(signal).filter(|_| signal != SIGCHLD)
    }

    /// Drops those that have come, and lets further ones have their usual effect.
    pub fn release(&self) {
        TAKEN.into_iter().for_each(|signal| _ = take_if_pending(signal));
        // SAFETY: the call only reads the set.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &raw const self.blocked_before, ptr::null_mut()) };
    }

    /// Puts all back as it was, for the command to inherit.
    pub fn restore(&self) {
        // SAFETY: after an `exec` the disposition was no handler, and the call only reads the set.
        unsafe {
            libc::signal(SIGCHLD, self.on_child_before);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const self.blocked_before, ptr::null_mut());
        }
    }
}

/// Whether the blocked `signal` has come.
pub fn take_if_pending(signal: i32) -> bool {
    // SAFETY: zeros are an empty set and no time to wait, and the pointers are to these.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&raw mut set, signal);
        libc::sigtimedwait(&raw const set, ptr::null_mut(), &mem::zeroed()) == signal
    }
}

/// Returns only if this process is immune, as the first of a container is.
pub fn die_of(signal: i32) {
    // The core that matters is the command's, and ours could overwrite it.
    let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
    // SAFETY: no handler is installed, and no memory is involved.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
