//! Takes signals by blocking them and waiting. Libraries wake themselves through a socket, which a sandbox may forbid.
#![allow(unsafe_code)]

use std::{mem, ptr};

use libc::{SIGABRT, SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use rustix::process::{DumpableBehavior, Signal, set_dumpable_behavior};

const TAKEN: [i32; 10] =
    [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH];
/// A terminal sends these to the whole process group.
const FROM_TERMINALS: [i32; 3] = [SIGINT, SIGQUIT, SIGWINCH];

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

    /// Waits for a signal. Returns it if the command is to be sent it too.
    pub fn next_to_pass_on(&self) -> Option<Signal> {
        // SAFETY: zeros are a valid `siginfo_t`, and the call only fills it in.
        let (signal, arrival) = unsafe {
            let mut arrival: libc::siginfo_t = mem::zeroed();
            (libc::sigwaitinfo(&raw const self.taken, &raw mut arrival), arrival)
        };
        let command_has_it = arrival.si_code > 0 && FROM_TERMINALS.contains(&signal);
        Signal::from_named_raw(signal).filter(|_| signal != SIGCHLD && !command_has_it)
    }

    /// Drops those that have come, and lets further ones have their usual effect.
    pub fn release(&self) {
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the calls only read these values.
        unsafe {
            while libc::sigtimedwait(&raw const self.taken, ptr::null_mut(), &raw const at_once) > 0 {}
            libc::sigprocmask(libc::SIG_SETMASK, &raw const self.blocked_before, ptr::null_mut());
        }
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
