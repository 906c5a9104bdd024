//! Moves a pipe's bytes into a result, charging for each before it lands.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread};
use rustix::pipe::{SpliceFlags, splice};
use spill_proto::{Code, Refusal, cut};

use super::dir::checksum;
use super::index::disk_trouble;
use super::record::Writer;
use super::writing::Writing;
use super::{Extent, Record};
use crate::systemd;

/// The room that a raw writer keeps for its last lines.
pub const TAIL_BYTES: u64 = cut::ENDING_BYTES as u64;

struct Pump {
    writing: Writing,
    pipe: OwnedFd,
    file: File,
    raw: bool,
    cap: u64,
    /// The length of the file.
    written: u64,
    /// What readers have been promised. It never changes afterwards.
    published: Extent,
}

/// Runs until the result has ended and the pipe is of no more use.
pub fn drain(writing: Writing, pipe: OwnedFd, file: File, record: &Record) {
    let (tag, raw, cut) = match &record.writer {
        Some(Writer::Raw { tag, cut }) => (*tag, true, cut.clone()),
        Some(Writer::Stream { tag }) => (*tag, false, None),
        _ => return,
    };
    let cap = writing.store.index().ledger.limits().largest_result();
    let mut pump = Pump { writing, pipe, file, raw, cap, written: 0, published: record.payload };
    let mut failure = cut.or_else(|| pump.copy().err().map(|refusal| refusal.message));
    if let Some(reason) = failure.as_ref().filter(|_| raw) {
        // A restart must not take what is left in the pipe for an unbroken sequel.
        let marked =
            pump.writing.amend(|record| record.writer = Some(Writer::Raw { tag, cut: Some(reason.clone()) }));
        if marked.is_err() {
            systemd::drop_pipe(tag);
        }
        if let Err(error) = pump.keep_last_lines() {
            tracing::warn!("cannot keep a writer's last lines: {error}");
        }
    }
    match checksum(&pump.file, pump.published, pump.written) {
        Ok(whole) => pump.published = whole,
        Err(error) => failure = failure.or_else(|| Some(format!("the file cannot be read back: {error}"))),
    }
    pump.writing.end(pump.published, failure.as_deref());
    systemd::drop_pipe(tag);
}

impl Pump {
    fn copy(&mut self) -> Result<(), Refusal> {
        self.written = self.file.metadata().map_err(disk_trouble)?.len();
        let tail_room = if self.raw { TAIL_BYTES } else { 0 };
        loop {
            self.writing.check()?;
            // The last stretch before the cap is withheld, since the last lines may have to go there.
            let promised = self.written.min(self.cap - tail_room);
            if promised > self.published.size {
                self.published =
                    checksum(&self.file, self.published, promised).map_err(|error| self.trouble(error))?;
                self.writing.publish(self.published)?;
            }
            let goal = self.writing.control.goal.get().copied();
            match goal {
                Some(goal) if goal == self.written => return Ok(()),
                Some(goal) if goal < self.written => {
                    return Err(misuse("the writer sent more than it declared"));
                }
                _ => {}
            }
            let waiting = match self.wait().map_err(disk_trouble)? {
                Some(0) => continue,
                Some(waiting) => waiting,
                None if self.raw => return Ok(()),
                None if goal.is_none() && self.writing.control.goal.get().is_some() => continue,
                None => return Err(misuse("the writer went away before it had finished")),
            };
            if self.written >= self.cap {
                return Err(self.writing.index()?.over_cap(self.cap));
            }
            let end = (self.written + waiting).min(self.cap).min(goal.unwrap_or(u64::MAX));
            self.writing.reserve(&self.file, self.written, (end + tail_room).min(self.cap))?;
            // Bytes leave the pipe only as they enter the file, so a crash in between loses none.
            let len = (end - self.written) as usize;
            match splice(&self.pipe, None, &self.file, Some(&mut self.written), len, SpliceFlags::NONBLOCK) {
                Ok(_) | Err(Errno::AGAIN | Errno::INTR) => {}
                Err(errno) => return Err(disk_trouble(errno.into())),
            }
        }
    }

    /// A result that has been deleted has an empty file, which is not the disk's fault.
    fn trouble(&self, error: io::Error) -> Refusal {
        self.writing.check().err().unwrap_or_else(|| disk_trouble(error))
    }

    /// How many bytes are in the pipe: 0 if something else woke us, `None` at its end.
    fn wait(&self) -> io::Result<Option<u64>> {
        let bell = self.writing.control.bell.as_ref().ok_or(Errno::BADF)?;
        let mut fds = [PollFd::new(&self.pipe, PollFlags::IN), PollFd::new(bell, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut fds, None))?;
        if !fds[1].revents().is_empty() {
            rustix::io::read(bell, &mut [0; 8])?;
        }
        let waiting = ioctl_fionread(&self.pipe)?;
        Ok((waiting > 0 || !fds[0].revents().contains(PollFlags::HUP)).then_some(waiting))
    }

    /// Reads the pipe to its end, so that the program is not killed, and appends how its output ended.
    fn keep_last_lines(&mut self) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        let mut tail = cut::Tail::default();
        self.written = self.published.size;
        let withheld = self.file.read_at(&mut buffer, self.written).unwrap_or(0);
        tail.push(&buffer[..withheld]);
        while let Some(waiting) = self.wait()? {
            let len = match rustix::io::read(&self.pipe, &mut buffer[..(waiting as usize).min(64 << 10)]) {
                Err(Errno::AGAIN | Errno::INTR) => 0,
                read => read?,
            };
            tail.push(&buffer[..len]);
        }
        let ending = tail.ending();
        if self.writing.reserve(&self.file, self.written, self.written + ending.len() as u64).is_ok() {
            self.file.write_all_at(&ending, self.written)?;
            self.written += ending.len() as u64;
        }
        Ok(())
    }
}

fn misuse(what: &str) -> Refusal {
    Code::BadArgument.because(what)
}
