//! The few system calls that have no safe wrapper, and other small dealings with the process.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::{Mutex, MutexGuard};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Whether anyone has `file` open for writing. The descriptor itself must be read-only.
///
/// The kernel grants a lease only if nothing conflicts with it. An open during the instant that we hold it
/// raises `SIGIO`, which the daemon ignores.
pub fn has_writer(file: impl AsFd) -> io::Result<bool> {
    // SAFETY: F_SETLEASE takes an integer and touches no memory.
    let lease = |kind: libc::c_int| unsafe { libc::fcntl(file.as_fd().as_raw_fd(), libc::F_SETLEASE, kind) };
    if lease(libc::F_RDLCK) == 0 {
        lease(libc::F_UNLCK);
        return Ok(false);
    }
    let error = io::Error::last_os_error();
    if error.kind() == io::ErrorKind::WouldBlock { Ok(true) } else { Err(error) }
}

/// Whether the peer has yet to read something that was sent on `socket`.
pub fn has_unread_output(socket: impl AsFd) -> bool {
    let mut queued: libc::c_int = 0;
    // SAFETY: TIOCOUTQ writes one int through the pointer.
    let status = unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), libc::TIOCOUTQ, &raw mut queued) };
    // While the kernel frees the last packet it still counts 1. A real packet counts hundreds.
    status == 0 && queued > 1
}

/// Takes the descriptors that systemd passed, with their names. Call it once, before opening anything.
pub fn take_passed_descriptors() -> io::Result<Vec<(String, OwnedFd)>> {
    // SAFETY: systemd passed these to this very process, and nothing else in it has claimed them.
    let own = |(fd, name)| (name, unsafe { OwnedFd::from_raw_fd(fd) });
    Ok(sd_notify::listen_fds_with_names()?.map(own).collect())
}

/// Closes whatever the parent leaked to us. Call it before opening anything.
pub fn close_inherited_descriptors() -> io::Result<()> {
    let names = std::fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let open: Vec<RawFd> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|&fd| fd > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns them. The listing's own is closed already, and gives EBADF.
        unsafe { libc::close(fd) };
    }
    Ok(())
}

/// A process inherits the signals that its starter blocked, and could then not be told to stop.
pub fn unblock_signals() {
    // SAFETY: zeros are the empty set, which the call only reads.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut()) };
}

/// Raises the limit on descriptors to `wanted`, or as far as it goes.
pub fn raise_descriptor_limit(wanted: u64) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = Some(wanted.min(maximum.unwrap_or(u64::MAX)).max(descriptor_limit()));
    // The caps follow the limit in effect, so a failure does no harm.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

pub fn descriptor_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

pub fn runtime(thread_name: &str) -> io::Result<tokio::runtime::Runtime> {
    let threads = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(threads).thread_name(thread_name).enable_all().build()
}

/// Runs work that may wait for the disk. On an async thread, its other tasks move to another meanwhile.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}

/// Ends the process if a thread panicked while holding `mutex`: a restart recovers what is on disk, while
/// going on would trust a half-changed index.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|_| std::process::abort())
}
