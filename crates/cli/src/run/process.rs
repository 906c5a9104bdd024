//! Forking, and what passes between the fork that takes the output and its parent.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, WaitOptions, set_parent_process_death_signal};

/// The collector, as its parent sees it.
pub struct Fork {
    pid: Pid,
    /// Carries one byte when the command has ended: whether it failed.
    outcome: PipeWriter,
    /// Carries one byte if the collector stays on. Otherwise it closes as the collector exits.
    staying: PipeReader,
}

/// The other ends of [`Fork`]'s pipes.
pub struct Parent {
    outcome: PipeReader,
    staying: PipeWriter,
}

impl Fork {
    /// Runs `collect` in a new process, on the far end of the pipe that is returned. It tells whether it succeeded.
    pub fn start(collect: impl FnOnce(PipeReader, Parent) -> bool) -> io::Result<(Self, PipeWriter)> {
        let (output_reader, output_writer) = io::pipe()?;
        let (outcome_reader, outcome_writer) = io::pipe()?;
        let (staying_reader, staying_writer) = io::pipe()?;
        if let Some(pid) = fork()? {
            return Ok((Self { pid, outcome: outcome_writer, staying: staying_reader }, output_writer));
        }
        drop((output_writer, outcome_writer, staying_reader));
        stand_apart([output_reader.as_raw_fd(), outcome_reader.as_raw_fd(), staying_writer.as_raw_fd()]);
        let parent = Parent { outcome: outcome_reader, staying: staying_writer };
        std::process::exit(i32::from(!collect(output_reader, parent)))
    }

    /// Says that the command has ended, and waits until its output is shown. Returns whether it could be.
    pub fn finish(mut self, failed: bool) -> bool {
        // The collector has exited already if the reader of the output went away.
        let _ = self.outcome.write_all(&[failed.into()]);
        if self.staying.read_exact(&mut [0]).is_ok() {
            return true;
        }
        let ended =
            rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(self.pid), WaitOptions::empty()));
        matches!(ended, Ok(Some((_, status))) if status.exit_status() == Some(0))
    }
}

impl Parent {
    /// Waits for the command's end, and says whether it failed. It did if the parent has been killed.
    pub fn command_failed(&mut self) -> bool {
        let mut failed = [1];
        // A parent that was killed closes the pipe before it is gone, and its death must not end the printing.
        if self.outcome.read_exact(&mut failed).is_ok() {
            // From here on, Ctrl-C ends the parent, and must end the printing too.
            let _ = set_parent_process_death_signal(Some(Signal::KILL));
        }
        failed == [1]
    }

    /// Lets the parent exit without us.
    pub fn release(mut self) {
        let _ = set_parent_process_death_signal(None);
        let _ = self.staying.write_all(&[0]);
    }
}

/// Readable once the command has ended.
impl AsFd for Parent {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.outcome.as_fd()
    }
}

/// Leaves the command's group and keeps signals blocked, since a command that is told to end may have last words.
/// Closes the command's descriptors, since whoever handed them down may be waiting for that.
fn stand_apart(mut own: [RawFd; 3]) {
    let _ = rustix::process::setsid();
    let_go_of(rustix::stdio::dup2_stdin);
    close_all_but(libc::STDERR_FILENO + 1, &mut own);
}

/// From `first` on. For a fork that will exit without returning, and uses only its `own`.
pub fn close_all_but(mut first: RawFd, own: &mut [RawFd]) {
    own.sort_unstable();
    for &kept in own.iter().chain(&[RawFd::MAX]) {
        // SAFETY: the owners of the others are never used or dropped. An empty range is refused.
        unsafe { libc::syscall(libc::SYS_close_range, first, kept - 1, 0) };
        first = kept.saturating_add(1);
    }
}

/// Makes `ps` and `pkill` see `name` in its place.
pub fn forget_command_line(name: &CStr) {
    unsafe extern "C" {
        static program_invocation_name: *mut u8;
    }
    let _ = rustix::thread::set_name(name);
    let length = std::env::args_os().map(|word| word.len() + 1).sum();
    // SAFETY: the kernel lays the arguments end to end in writable memory, and this points to the first.
    unsafe { program_invocation_name.write_bytes(0, length) };
}

/// Puts `/dev/null` in the place of a standard stream.
pub fn let_go_of(replace: fn(OwnedFd) -> rustix::io::Result<()>) {
    // Holding the stream longer is the only harm in failing.
    let _ = rustix::fs::open("/dev/null", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty()).and_then(replace);
}

/// `None` in the child. The process must have no other thread.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: with one thread, the child finds no lock held.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid)),
    }
}
