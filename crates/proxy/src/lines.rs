//! Messages on a pipe, one a line.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};

use super::jsonrpc::Oversized;
use super::{buffer, lock};

const READ_BYTES: usize = 64 << 10;
/// Large buffers are kept this long for the next message.
const RELEASE_AFTER: Timespec = Timespec { tv_sec: 0, tv_nsec: 500_000_000 };

pub enum Line<'a> {
    /// Without its line break. `scratch` is a second buffer, given back together with the first.
    Whole {
        bytes: &'a [u8],
        scratch: &'a mut Vec<u8>,
    },
    TooLong(Oversized),
}

pub struct LineReader<R> {
    input: R,
    /// Once this is readable and the input is not, the input counts as ended.
    stop: Option<OwnedFd>,
    limit: usize,
    buffer: Vec<u8>,
    /// Where the next line begins, and how far it is known to have no line break.
    start: usize,
    searched: usize,
    scratch: Vec<u8>,
}

impl<R: AsFd> LineReader<R> {
    pub fn new(input: R, stop: Option<OwnedFd>, limit: usize) -> Self {
        Self { input, stop, limit, buffer: Vec::new(), start: 0, searched: 0, scratch: Vec::new() }
    }

    /// `None` at the end. A read error is an end too: there is no one left to tell.
    pub fn next(&mut self) -> Option<Line<'_>> {
        let mut oversized: Option<Oversized> = None;
        let end = loop {
            if let Some(found) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
                break self.searched + found;
            }
            self.buffer.drain(..std::mem::take(&mut self.start));
            if oversized.is_some() || self.buffer.len() > self.limit {
                oversized.get_or_insert_default().push(&self.buffer);
                self.buffer.clear();
            }
            self.searched = self.buffer.len();
            if !self.fill() {
                if self.buffer.is_empty() && oversized.is_none() {
                    return None;
                }
                self.buffer.push(b'\n');
            }
        };
        let bytes = &self.buffer[self.start..end];
        (self.start, self.searched) = (end + 1, end + 1);
        if oversized.is_some() || bytes.len() > self.limit {
            oversized.get_or_insert_default().push(bytes);
        }
        Some(oversized.map_or(Line::Whole { bytes, scratch: &mut self.scratch }, Line::TooLong))
    }

    fn fill(&mut self) -> bool {
        while self.wait() {
            buffer::reserve(&mut self.buffer, READ_BYTES);
            match rustix::io::read(&self.input, rustix::buffer::spare_capacity(&mut self.buffer)) {
                Err(Errno::INTR | Errno::AGAIN) => {}
                read => return read.is_ok_and(|len| len > 0),
            }
        }
        false
    }

    /// Whether there is something to read.
    fn wait(&mut self) -> bool {
        let input = self.input.as_fd();
        let mut watched = [input, self.stop.as_ref().map_or(input, AsFd::as_fd)].map(readable);
        let watched = &mut watched[..=usize::from(self.stop.is_some())];
        let holds_memory = self.buffer.capacity().max(self.scratch.capacity()) > buffer::SMALL_BYTES;
        if !any_ready(watched, holds_memory.then_some(&RELEASE_AFTER)) {
            self.scratch = Vec::new();
            buffer::release(&mut self.buffer);
            any_ready(watched, None);
        }
        // `poll` looks at one after the other, so last words may have come between its look and the stop.
        !watched[0].revents().is_empty() || any_ready(&mut watched[..1], Some(&Timespec::default()))
    }
}

fn readable(fd: BorrowedFd) -> PollFd {
    PollFd::from_borrowed_fd(fd, PollFlags::IN)
}

fn any_ready(watched: &mut [PollFd], patience: Option<&Timespec>) -> bool {
    retry_on_intr(|| poll(watched, patience)) != Ok(0)
}

/// Writes whole lines, from any thread.
pub struct LineWriter(Mutex<Option<OwnedFd>>);

impl LineWriter {
    pub fn new(output: impl Into<OwnedFd>) -> Self {
        Self(Mutex::new(Some(output.into())))
    }

    pub fn write(&self, line: &[u8]) -> io::Result<()> {
        let guard = lock(&self.0);
        let output = guard.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut left = &mut [IoSlice::new(line), IoSlice::new(b"\n")][..];
        while !left.is_empty() {
            match rustix::io::writev(output, left) {
                Ok(written) => IoSlice::advance_slices(&mut left, written),
                // Whoever made the pipe may have left it non-blocking.
                Err(Errno::INTR | Errno::AGAIN) => {
                    _ = poll(&mut [PollFd::new(output, PollFlags::OUT)], None);
                }
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(())
    }

    pub fn close(&self) {
        lock(&self.0).take();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::thread;

    use super::*;

    fn next_line(reader: &mut LineReader<impl AsFd>) -> Option<Vec<u8>> {
        reader.next().map(|line| match line {
            Line::Whole { bytes, .. } => bytes.to_vec(),
            Line::TooLong(_) => panic!("no line here is too long"),
        })
    }

    /// Moves the next write about, so that some land while the reader is inside `poll`.
    fn dawdle(round: usize) {
        (0..round % 97).for_each(|_| std::hint::spin_loop());
    }

    #[test]
    fn bytes_that_arrive_at_any_moment_neither_end_the_input_nor_split_a_line() {
        const LINES: usize = 50_000;
        let (input, mut output) = io::pipe().unwrap();
        let writer = thread::spawn(move || {
            for (round, byte) in b"{}\n".repeat(LINES).into_iter().enumerate() {
                dawdle(round);
                output.write_all(&[byte]).unwrap();
            }
        });
        let mut reader = LineReader::new(input, None, 100);
        for line in 0..LINES {
            assert_eq!(next_line(&mut reader).as_deref(), Some(&b"{}"[..]), "line {line}");
        }
        assert_eq!(next_line(&mut reader), None);
        writer.join().unwrap();
    }

    #[test]
    fn what_was_written_before_the_stop_is_read() {
        let ((input, mut output), (stop, running)) = (io::pipe().unwrap(), io::pipe().unwrap());
        output.write_all(b"first\nlast").unwrap();
        drop(running);
        let mut reader = LineReader::new(input, Some(stop.into()), 100);
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| next_line(&mut reader))), [&b"first"[..], b"last"]);
    }
}
