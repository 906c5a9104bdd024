//! Tells a signal that was sent to the whole process group from one that was sent to `spill run` alone.
//!
//! The command has the first kind already, and many programs take a second Ctrl-C as the order to quit without
//! cleaning up. The kernel does not say which kind a signal is, so an idle process stays in the group to be asked.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::process::{close_all_but, forget_command_line, fork};
use super::signals::take_if_pending;

pub struct Witness {
    pid: Pid,
    /// A byte for each: a signal's number, and whether it has had that signal.
    questions: PipeWriter,
    answers: PipeReader,
}

impl Witness {
    /// The signals that it will be asked about must be blocked.
    pub fn start() -> io::Result<Self> {
        let (mut asked, questions) = io::pipe()?;
        let (answers, mut answering) = io::pipe()?;
        if let Some(pid) = fork()? {
            return Ok(Self { pid, questions, answers });
        }
        // A signal that is sent by name must not reach it, or it would pass for the group's.
        forget_command_line(c"witness");
        close_all_but(0, &mut [asked.as_raw_fd(), answering.as_raw_fd()]);
        let mut signal = [0];
        while asked.read_exact(&mut signal).is_ok() {
            let _ = answering.write_all(&[take_if_pending(signal[0].into()).into()]);
        }
        std::process::exit(0)
    }

    pub fn also_got(&mut self, signal: Signal) -> bool {
        let mut answer = [0];
        let asked = self.questions.write_all(&[signal.as_raw() as u8]);
        asked.and_then(|()| self.answers.read_exact(&mut answer)).is_ok() && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = kill_process(self.pid, Signal::KILL);
        let _ = waitpid(Some(self.pid), WaitOptions::empty());
    }
}
