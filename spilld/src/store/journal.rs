//! The index on disk: a header, then one event after another. It is rewritten when most of it is stale.
//!
//! Nothing here is synced. Each event has a checksum and ends in its only zero byte (COBS), so one that a
//! power cut tore costs that event alone.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{FileExt, MetadataExt};

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};
use spill_proto::{Id, Saving};

use super::dir::{Dir, OpenError};
use super::history::Tombstone;
use super::{Extent, Record};
use crate::clock::Time;

/// The version of the on-disk format.
pub const FORMAT: u32 = 1;
const MAGIC: &str = "spill-store ";
const NAME: &str = "spill.journal";
const NEW_NAME: &str = "spill.journal.new";
/// Stale events below this size are not worth a rewrite.
const STALE_BYTES: u64 = 1 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "events are handled one at a time, never kept")]
pub enum Event<'a> {
    /// Adds a result, or replaces all that was known about it.
    Stored(Cow<'a, Record>),
    Grew {
        id: Id,
        payload: Extent,
        at: Time,
    },
    Touched {
        id: Id,
        used: Time,
        renewed: Time,
    },
    Removed(Id),
    Lost(Cow<'a, Tombstone>),
    /// A user's totals for one tool.
    Saved {
        uid: u32,
        total: Cow<'a, Saving>,
    },
    /// Its removal has yet to be confirmed.
    Withdrawing(Id),
    Withdrawn(Id),
}

impl Event<'_> {
    pub fn encode(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).unwrap_or_default();
        cobs_frame(&[&crc32fast::hash(&body).to_le_bytes(), body.as_slice()].concat())
    }

    fn decode(frame: &mut [u8]) -> Option<Event<'static>> {
        let len = cobs::decode_in_place(frame).ok()?;
        let (crc, body) = frame[..len].split_first_chunk()?;
        (crc32fast::hash(body) == u32::from_le_bytes(*crc)).then(|| postcard::from_bytes(body).ok())?
    }
}

fn cobs_frame(bytes: &[u8]) -> Vec<u8> {
    let mut frame = vec![0; cobs::max_encoding_length(bytes.len()) + 1];
    let len = cobs::encode(bytes, &mut frame);
    frame.truncate(len);
    frame.push(0);
    frame
}

fn header() -> Vec<u8> {
    format!("{MAGIC}{FORMAT}\n\0").into_bytes()
}

pub struct Journal {
    file: File,
    len: u64,
    /// The length at which a rewrite pays, whatever the budget.
    worthwhile: u64,
    /// After a failed rewrite, the length before which no other is tried.
    retry_at: u64,
    since_rewrite_began: Option<Vec<u8>>,
}

impl Journal {
    /// Hands each intact event to `replay`. Needs no free space, unless the store is new.
    pub fn open(dir: &Dir, mut replay: impl FnMut(Event<'static>)) -> Result<Self, OpenError> {
        let failed = |cause| OpenError::Io { path: dir.path.join(NAME), cause };
        Self::discard_successor(dir);
        let file = dir.open(NAME, OFlags::RDWR | OFlags::CREATE).map_err(failed)?;
        let mut reader = BufReader::with_capacity(256 << 10, &file);
        let (mut frame, mut read, mut len, mut damaged) = (Vec::new(), 0, 0, 0);
        while reader.read_until(0, &mut frame).map_err(failed)? > 0 && frame.pop() == Some(0) {
            let first = read == 0;
            read += frame.len() as u64 + 1;
            if let Some(found) = version_in(&frame).filter(|_| first) {
                if found != FORMAT {
                    return Err(OpenError::Version { found, ours: FORMAT });
                }
                len = read;
            } else if let Some(event) = Event::decode(&mut frame) {
                replay(event);
                len = read;
            } else {
                damaged += u64::from(!frame.is_empty());
            }
            frame.clear();
        }
        if damaged > 0 {
            tracing::warn!(damaged, "passed over damaged entries in the journal");
        }
        file.set_len(len).map_err(failed)?;
        Ok(Self { file, len, worthwhile: STALE_BYTES, retry_at: 0, since_rewrite_began: None })
    }

    /// Says how much of a journal just opened is live, so that a long one is not rewritten for nothing.
    pub fn expect_live(&mut self, bytes: u64) {
        self.worthwhile = 2 * bytes + STALE_BYTES;
    }

    pub fn append(&mut self, event: &Event) -> io::Result<()> {
        let bytes = if self.len == 0 { [header(), event.encode()].concat() } else { event.encode() };
        if let Err(error) = self.file.write_all_at(&bytes, self.len) {
            self.file.set_len(self.len)?;
            return Err(error);
        }
        self.len += bytes.len() as u64;
        self.since_rewrite_began.iter_mut().for_each(|missed| missed.extend_from_slice(&bytes));
        Ok(())
    }

    /// `budget` is the disk space for the journal and for its replacement, which is a third of that at most.
    pub fn is_due(&self, budget: u64) -> bool {
        self.since_rewrite_began.is_none()
            && self.len > self.worthwhile.min(budget / 3 * 2).max(self.retry_at)
    }

    /// From here on, events are also kept for the successor.
    pub fn begin_rewrite(&mut self) {
        self.since_rewrite_began = Some(Vec::new());
    }

    /// `frames` are the events that were live when the rewrite began.
    pub fn write_successor(dir: &Dir, frames: &[u8]) -> io::Result<File> {
        let mut file = dir.create(NEW_NAME)?;
        file.write_all(&header())?;
        file.write_all(frames)?;
        Ok(file)
    }

    /// Returns the file that was the journal.
    pub fn finish_rewrite(&mut self, dir: &Dir, successor: io::Result<File>) -> io::Result<File> {
        let missed = self.since_rewrite_began.take().unwrap_or_default();
        self.retry_at = self.len + self.len / 8;
        let mut successor = successor?;
        successor.write_all(&missed)?;
        let len = successor.metadata()?.len();
        dir.rename(NEW_NAME, NAME)?;
        self.len = len;
        self.retry_at = 0;
        self.expect_live(len);
        Ok(std::mem::replace(&mut self.file, successor))
    }

    pub fn discard_successor(dir: &Dir) {
        dir.destroy(NEW_NAME);
    }

    pub fn was_deleted(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
    }
}

fn version_in(header: &[u8]) -> Option<u32> {
    std::str::from_utf8(header).ok()?.strip_prefix(MAGIC)?.trim_end().parse().ok()
}
