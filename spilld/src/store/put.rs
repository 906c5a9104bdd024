//! Stores bytes whose size is known beforehand: reserve, write, commit.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rustix::fs::FallocateFlags;
use spill_proto::{Code, Part, Refusal, State};

use super::books::disk_trouble;
use super::dir::{allocate, file_name};
use super::writing::{Control, Writing};
use super::{Extent, Record, Snapshot, Store};
use crate::clock::Time;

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
        let mut books = self.books();
        if let Ok(earlier) = books.snapshot(id) {
            if earlier.record.writer.is_none() && Time::now() < earlier.expires {
                let sizes = (earlier.record.payload.size, earlier.record.recipe.size);
                if earlier.record.owner != record.owner || sizes != (size, recipe_size) {
                    return Err(Code::BadArgument.because("this nonce names another result. Use a new one"));
                }
                return Ok(Put::Done(Box::new(earlier)));
            }
            // The client gave up on that attempt before we noticed.
            books.delete(id, None);
        }
        books.check_size(size)?;
        let charge = books.charge_for(size, recipe_size);
        let (payload, control) = books.begin(record, charge, Control::default())?;
        // Under the lock, so that the next request sees the free space that is really left.
        let recipe = allocate(&payload, 0..size, FallocateFlags::empty()).and_then(|()| {
            let create = || {
                let recipe = books.dir.create(&file_name(id, Part::Recipe))?;
                allocate(&recipe, 0..recipe_size, FallocateFlags::empty())
                    .map(|()| (recipe, Extent::default()))
            };
            (recipe_size > 0).then(create).transpose()
        });
        drop(books);
        let writing = Writing { store: self.clone(), id, control };
        Ok(Put::Begun(Draft {
            recipe: recipe.map_err(disk_trouble)?,
            payload: (payload, Extent::default()),
            writing,
        }))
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
        file.write_all_at(bytes, extent.size).map_err(disk_trouble)?;
        extent.extend(bytes);
        Ok(())
    }

    pub fn payload(&self) -> Extent {
        self.payload.1
    }

    pub fn commit(self) -> Result<Snapshot, Refusal> {
        let (mut books, id) = (self.writing.books()?, self.writing.id);
        if let Some((_, recipe)) = self.recipe {
            books.ledger.update(id, |entry| entry.record.recipe = recipe);
        }
        if let Err(error) = books.seal(id, self.payload(), State::Complete) {
            books.delete(id, None);
            return Err(disk_trouble(error));
        }
        books.snapshot(id)
    }
}
