//! The bytes that a query looks at: a stored file, or text in memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use spill_proto::{Code, Refusal};

/// Small enough to stay in the processor's cache between the read and the scan.
pub const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// A file, and how much of it may be read. It is never mapped: eviction truncates it.
    File(&'a File, usize),
    Memory(&'a [u8]),
}

impl<'a> Source<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::File(_, len) => len,
            Self::Memory(bytes) => bytes.len(),
        }
    }

    /// The part of `range` that exists. `buffer` is meant to be reused, since fresh memory is slow.
    pub fn read<'b>(self, range: Range<usize>, buffer: &'b mut Vec<u8>) -> Result<&'b [u8], Refusal>
    where
        'a: 'b,
    {
        let range = range.start.min(range.end).min(self.len())..range.end.min(self.len());
        match self {
            Self::Memory(bytes) => Ok(&bytes[range]),
            Self::File(file, _) => {
                if buffer.len() < range.len() {
                    *buffer = vec![0; range.len()];
                }
                fill(file, range.start, &mut buffer[..range.len()])?;
                Ok(&buffer[..range.len()])
            }
        }
    }

    /// Like [`Self::read`], for bytes that are kept.
    pub fn owned(self, range: Range<usize>) -> Result<Cow<'a, [u8]>, Refusal> {
        let mut buffer = Vec::new();
        match self {
            Self::Memory(bytes) => Ok(Cow::Borrowed(&bytes[range])),
            Self::File(..) => self.read(range, &mut buffer).map(drop).map(|()| Cow::Owned(buffer)),
        }
    }

    /// The position after the first line break at or after `at`, or the end.
    pub fn next_line(self, at: usize, buffer: &mut Vec<u8>) -> Result<usize, Refusal> {
        for start in (at..self.len()).step_by(CHUNK) {
            if let Some(found) = memchr::memchr(b'\n', self.read(start..start + CHUNK, buffer)?) {
                return Ok(start + found + 1);
            }
        }
        Ok(self.len())
    }

    /// Without a last line that has no line break yet, unless that line is very long.
    pub fn whole_lines(self) -> Result<Self, Refusal> {
        let start = self.len().saturating_sub(CHUNK);
        let last = memchr::memrchr(b'\n', self.read(start..self.len(), &mut Vec::new())?);
        Ok(self.cut(last.map_or(if start == 0 { 0 } else { self.len() }, |at| start + at + 1)))
    }

    /// Its first `len` bytes.
    pub fn cut(self, len: usize) -> Self {
        match self {
            Self::File(file, _) => Self::File(file, len),
            Self::Memory(bytes) => Self::Memory(&bytes[..len]),
        }
    }
}

pub fn fill(file: &File, at: usize, buffer: &mut [u8]) -> Result<(), Refusal> {
    file.read_exact_at(buffer, at as u64).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => Code::Evicted
            .because("the result was removed from the store; run the tool that produced it again"),
        _ => Code::Unavailable.because(format!("the result cannot be read: {error}; try again")),
    })
}
