//! The pipe that the command writes to, and waiting for it.

use std::io::PipeReader;
use std::os::fd::AsFd;
use std::time::Instant;

use anyhow::{Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::retry_on_intr;
use rustix::stdio::stdout;

use super::process::Parent;
use crate::output;

const LARGE_PIPE_BYTES: usize = 1 << 20;

#[derive(PartialEq)]
pub enum Event {
    /// Or the end of it.
    Output,
    CommandEnded,
    Deadline,
}

pub struct Input {
    /// `None` once every writer has closed it.
    pipe: Option<PipeReader>,
    buffer: Vec<u8>,
    /// Whether our own output is of the kind that raises `SIGPIPE` when its reader has gone.
    output_can_break: bool,
}

impl Input {
    pub fn new(pipe: PipeReader) -> Self {
        let kind = fstat(stdout()).map(|stat| FileType::from_raw_mode(stat.st_mode));
        let output_can_break = matches!(kind, Ok(FileType::Fifo | FileType::Socket));
        Self { pipe: Some(pipe), buffer: vec![0; output::CHUNK_BYTES], output_can_break }
    }

    pub fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    pub fn waiting_bytes(&self) -> usize {
        self.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok()).unwrap_or(0) as usize
    }

    /// Only for a large output: large pipes count against an allowance that all of a user's programs share.
    pub fn enlarge(&self) {
        let _ = self.pipe.as_ref().map(|pipe| rustix::pipe::fcntl_setpipe_size(pipe, LARGE_PIPE_BYTES));
    }

    /// `None` at the end.
    pub fn read(&mut self) -> Option<&[u8]> {
        let pipe = self.pipe.as_ref()?;
        match retry_on_intr(|| rustix::io::read(pipe, &mut self.buffer)) {
            Ok(length @ 1..) => Some(&self.buffer[..length]),
            _ => {
                self.pipe = None;
                None
            }
        }
    }

    /// Fails with [`output::Closed`] when the reader of our own output has gone.
    pub fn wait(&self, parent: Option<&Parent>, deadline: Option<Instant>) -> Result<Event> {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            return Ok(Event::Deadline);
        }
        let timeout = left.map(Timespec::try_from).transpose()?;
        let sources = [
            (self.output_can_break.then(stdout), PollFlags::empty()),
            (parent.map(AsFd::as_fd), PollFlags::IN),
            (self.pipe.as_ref().map(AsFd::as_fd), PollFlags::IN),
        ];
        let mut watched: Vec<_> = sources
            .iter()
            .filter_map(|&(source, flags)| Some(PollFd::from_borrowed_fd(source?, flags)))
            .collect();
        retry_on_intr(|| poll(&mut watched, timeout.as_ref()))?;
        let mut answers = watched.iter().map(|source| !source.revents().is_empty());
        let [unread, ended, readable] =
            sources.map(|(source, _)| source.is_some() && answers.next() == Some(true));
        ensure!(!unread, output::Closed);
        Ok(match (ended, readable) {
            (true, _) => Event::CommandEnded,
            (false, true) => Event::Output,
            (false, false) => Event::Deadline,
        })
    }
}
