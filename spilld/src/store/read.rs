//! Opens a result's files, and drops the result if they are not what its record says.

use std::fs::File;
use std::io;

use rustix::fs::OFlags;
use spill_proto::{Id, Part, Refusal};

use super::dir::{checksum, file_name};
use super::history::{Cause, Tombstone};
use super::index::disk_trouble;
use super::{Extent, Record, Snapshot, Store, Writer, lost_meanwhile, no_recipe};
use crate::access::Access;
use crate::sys::blocking;

pub struct Opened {
    pub snapshot: Snapshot,
    /// Read-only. It may be longer than the snapshot says, and is emptied if the result is deleted.
    pub file: File,
}

/// Ends a read when dropped, although the file stays open elsewhere: a worker keeps it for later queries.
pub struct Reading(File);

impl Reading {
    pub fn of(file: &File) -> Result<Self, Refusal> {
        file.try_clone().map(Self).map_err(disk_trouble)
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Store {
    pub fn open(&self, access: &Access, id: Id, part: Part) -> Result<Opened, Refusal> {
        self.change(|index| {
            if index.find(access, id)?.record.recipe.size == 0 && part == Part::Recipe {
                return Err(no_recipe(id));
            }
            index.touch(id, true);
            Ok(())
        })?;
        self.open_unused(id, part)
    }

    /// Checks no access, and does not count as use.
    pub fn open_unused(&self, id: Id, part: Part) -> Result<Opened, Refusal> {
        blocking(|| {
            if let Ok(opened) = self.open_if_intact(id, part)? {
                return Ok(opened);
            }
            // A rewind replaces the file in its turn on the disk, so only what is seen in a turn is final.
            self.on_disk(|_| self.open_if_intact(id, part)?.map_err(|damaged| self.drop_damaged(&damaged)))
        })
    }

    /// Gives the record instead if the file does not match it.
    fn open_if_intact(&self, id: Id, part: Part) -> Result<Result<Opened, Box<Record>>, Refusal> {
        let index = self.index();
        let snapshot = index.snapshot(id).map_err(|_| lost_meanwhile(id))?;
        let verified = index.ledger.get(id).is_some_and(|entry| entry.verified[part as usize]);
        drop(index);
        let file = match self.open_matching(&snapshot.record, part, verified) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof) => {
                None
            }
            opened => opened.map_err(disk_trouble)?,
        };
        let Some(file) = file else { return Ok(Err(snapshot.record.into())) };
        if !verified {
            self.index().ledger.update(id, |entry| entry.verified[part as usize] = true);
        }
        Ok(Ok(Opened { snapshot, file }))
    }

    /// A file from before the start is checked against its checksum, until it is `verified`.
    fn open_matching(&self, record: &Record, part: Part, verified: bool) -> io::Result<Option<File>> {
        let extent = record.extent(part);
        let file = self.dir().open(&file_name(record.id, part), OFlags::RDONLY)?;
        // The lock tells eviction of the reader. A file's own writer may want that lock for itself.
        if !matches!(record.writer, Some(Writer::File { .. })) {
            let _ = file.try_lock_shared();
        }
        let has_its_length = record.writer.is_some() || file.metadata()?.len() == extent.size;
        let intact =
            has_its_length && (verified || checksum(&file, Extent::default(), extent.size)? == extent);
        Ok(intact.then_some(file))
    }

    fn drop_damaged(&self, record: &Record) -> Refusal {
        tracing::warn!(id = %record.id, "dropping a result whose file is damaged");
        self.index().delete(record.id, Some(Cause::Damaged));
        Tombstone::new(record, Cause::Damaged).refusal()
    }
}
