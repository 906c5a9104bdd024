//! Reads messages from a pipe, one a line.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use bytes::{Buf, Bytes};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};

use crate::buffer::Buffer;
use crate::message::{MessageLimit, Oversized, Received};

const READ_BYTES: usize = 64 << 10;

pub struct LineReader<R> {
    input: R,
    /// Once this is readable and the input is not, the input counts as ended.
    stop: Option<OwnedFd>,
    limit: MessageLimit,
    /// Whole lines that have been read, each with its line break.
    lines: Bytes,
    /// The start of the line after them.
    unfinished: Buffer,
}

impl<R: AsFd> LineReader<R> {
    pub fn new(input: R, stop: Option<OwnedFd>, limit: MessageLimit) -> Self {
        Self { input, stop, limit, lines: Bytes::new(), unfinished: Buffer::default() }
    }

    /// The next line without its line break, or `None` at the end.
    pub fn next(&mut self) -> Option<Received<Bytes>> {
        let mut oversized = None;
        let len = match memchr::memchr(b'\n', &self.lines) {
            Some(len) => len,
            None => self.read_lines(&mut oversized)?,
        };
        let line = self.lines.split_to(len);
        self.lines.advance(1);
        if self.lines.is_empty() {
            // Lets go of the buffer that they lay in.
            self.lines = Bytes::new();
        }
        if oversized.is_none() && self.limit.allows(len) {
            return Some(Ok(line));
        }
        let mut oversized = oversized.unwrap_or_else(|| Oversized::new(&self.limit));
        oversized.push(&line);
        Some(Err(oversized))
    }

    /// Reads until there are whole lines, and returns the length of the first. If that one is over the limit, its
    /// start goes to `oversized`.
    fn read_lines(&mut self, oversized: &mut Option<Oversized>) -> Option<usize> {
        loop {
            if oversized.is_some() || !self.limit.allows(self.unfinished.len()) {
                oversized.get_or_insert_with(|| Oversized::new(&self.limit)).push(&self.unfinished);
                self.unfinished = Buffer::default();
            }
            let searched = self.unfinished.len();
            if !self.fill() {
                if self.unfinished.is_empty() && oversized.is_none() {
                    return None;
                }
                self.unfinished.push(b'\n');
            }
            let mut ends = memchr::memchr_iter(b'\n', &self.unfinished[searched..]).map(|end| searched + end);
            if let Some(first) = ends.next() {
                let last = ends.next_back().unwrap_or(first);
                self.lines = self.unfinished.take_front(last + 1);
                return Some(first);
            }
        }
    }

    /// A read error is an end too: there is no one left to tell.
    fn fill(&mut self) -> bool {
        self.unfinished.make_room(READ_BYTES);
        let mut must_poll = self.stop.is_some();
        while !must_poll || self.wait() {
            match rustix::io::read(&self.input, rustix::buffer::spare_capacity(&mut self.unfinished)) {
                // Whoever made the pipe may have left it non-blocking.
                Err(Errno::INTR | Errno::AGAIN) => must_poll = true,
                read => return read.is_ok_and(|len| len > 0),
            }
        }
        false
    }

    /// Whether there is something to read.
    fn wait(&self) -> bool {
        let input = self.input.as_fd();
        let mut watched = [input, self.stop.as_ref().map_or(input, AsFd::as_fd)].map(readable);
        let watched = &mut watched[..=usize::from(self.stop.is_some())];
        any_ready(watched, None);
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

#[cfg(test)]
mod tests {
    use std::io::{self, Seek, Write};
    use std::thread;

    use super::*;

    const LIMIT: MessageLimit = MessageLimit::Set(1 << 20);

    fn next_line(reader: &mut LineReader<impl AsFd>) -> Option<Bytes> {
        reader.next().map(|line| line.ok().expect("no line here is too long"))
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
        let mut reader = LineReader::new(input, None, LIMIT);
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
        let mut reader = LineReader::new(input, Some(stop.into()), LIMIT);
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| next_line(&mut reader))), [&b"first"[..], b"last"]);
    }

    #[test]
    fn lines_of_any_size_come_whole_from_a_file_that_is_read_at_once() {
        let sizes = [3, 300_000, 0, 5, 1 << 20, (1 << 20) + 1, 7, 3 << 20, 400_000, 1];
        let mut file = tempfile::tempfile().unwrap();
        sizes.iter().for_each(|&size| writeln!(file, "{}", "x".repeat(size)).unwrap());
        file.rewind().unwrap();
        let mut reader = LineReader::new(file, None, LIMIT);
        let read = std::iter::from_fn(|| reader.next()).map(|line| line.ok().map(|line| line.len()));
        assert_eq!(Vec::from_iter(read), sizes.map(|size| Some(size).filter(|&size| LIMIT.allows(size))));
    }
}
