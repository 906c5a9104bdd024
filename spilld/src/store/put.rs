//! Stores bytes whose size is known beforehand: reserve, write, commit.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rustix::fs::FallocateFlags;
use spill_proto::{Code, Part, Refusal, State};

use super::dir::{allocate, file_name};
use super::index::disk_trouble;
use super::writing::{Control, Writing};
use super::{Extent, Record, Snapshot, Store};
use crate::clock::Time;
use crate::sys::blocking;

pub enum Put {
    /// An earlier attempt stored it.
    Done(Box<Snapshot>),
    Begun(Draft),
}

/// A result that nobody sees yet. Dropping it refunds the reservation.
pub struct Draft {
    writing: Writing,
    payload: (File, Extent),
    recipe: Option<(File, Extent)>,
}

impl Store {
    pub fn put(&self, record: Record, size: u64, recipe_size: u64) -> Result<Put, Refusal> {
        let id = record.id;
        self.on_disk(|turn| {
            if let Some(earlier) = self.earlier_attempt(&record, [size, recipe_size])? {
                return Ok(Put::Done(earlier.into()));
            }
            let control = turn
                .claim(|index, space| index.begin(record, [size, recipe_size], space, Control::default()))?;
            let create = |part, size| {
                let file = self.dir().create(&file_name(id, part))?;
                allocate(&file, 0..size, FallocateFlags::empty()).map(|()| (file, Extent::default()))
            };
            let files = create(Part::Payload, size).and_then(|payload| {
                Ok((payload, (recipe_size > 0).then(|| create(Part::Recipe, recipe_size)).transpose()?))
            });
            let (payload, recipe) = files.map_err(|error| self.index().abandon(id, error))?;
            Ok(Put::Begun(Draft { writing: Writing { store: self.clone(), id, control }, payload, recipe }))
        })
    }

    /// The result, if it is stored already. An attempt that did not get that far is cleared away.
    fn earlier_attempt(&self, record: &Record, sizes: [u64; 2]) -> Result<Option<Snapshot>, Refusal> {
        let mut index = self.index();
        let Some(earlier) = index.ledger.get(record.id).and_then(|_| index.snapshot(record.id).ok()) else {
            return Ok(None);
        };
        if earlier.record.writer.is_some() || earlier.expires <= Time::now() {
            index.delete(record.id, None);
            return Ok(None);
        }
        if earlier.record.owner != record.owner
            || [earlier.record.payload.size, earlier.record.recipe.size] != sizes
        {
            return Err(Code::BadArgument.because("this nonce names another result. Use a new one"));
        }
        Ok(Some(earlier))
    }
}

impl Draft {
    /// The caller keeps within the sizes that it declared.
    pub fn write(&mut self, part: Part, bytes: &[u8]) -> Result<(), Refusal> {
        self.writing.check()?;
        let (file, extent) = match (part, &mut self.recipe) {
            (Part::Recipe, Some(recipe)) => recipe,
            _ => &mut self.payload,
        };
        blocking(|| file.write_all_at(bytes, extent.size)).map_err(disk_trouble)?;
        extent.extend(bytes);
        Ok(())
    }

    pub fn payload(&self) -> Extent {
        self.payload.1
    }

    pub fn commit(self) -> Result<Snapshot, Refusal> {
        let id = self.writing.id;
        self.writing.change(|index| {
            if let Some((_, recipe)) = self.recipe {
                index.ledger.update(id, |entry| entry.record.recipe = recipe);
            }
            index.seal(id, self.payload(), State::Complete).map_err(|error| index.abandon(id, error))?;
            index.snapshot(id)
        })
    }
}
