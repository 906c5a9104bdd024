//! Stored bytes on their way out, in constant memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

use crate::sys::blocking;

const CHUNK_BYTES: u64 = 128 << 10;

pub type Chunks = BoxStream<'static, io::Result<Bytes>>;

pub enum Content {
    File(File, Range<u64>),
    Chunks(Chunks),
}

impl Content {
    /// Ends in an error if the file has been emptied meanwhile.
    pub fn chunks(self) -> Chunks {
        match self {
            Self::File(file, range) => {
                stream::iter(pieces(range, CHUNK_BYTES)).map(move |piece| read(&file, piece)).boxed()
            }
            Self::Chunks(chunks) => chunks,
        }
    }
}

/// `range`, cut into ranges of `most` bytes.
pub fn pieces(range: Range<u64>, most: u64) -> impl Iterator<Item = Range<u64>> + use<> {
    let end = range.end;
    range.step_by(most as usize).map(move |start| start..end.min(start.saturating_add(most)))
}

pub fn read(file: &File, range: Range<u64>) -> io::Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    blocking(|| file.read_exact_at(&mut bytes, range.start))?;
    Ok(bytes.into())
}
