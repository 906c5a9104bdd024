//! What all kinds of writer share: a hold on a result that may be taken away at any moment.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, MutexGuard, OnceLock};

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::FallocateFlags;
use spill_proto::{Code, Id, Part, Refusal, State};
use tokio::sync::watch;

use super::dir::{allocate, file_name};
use super::eviction::Claim;
use super::index::{Index, Space, disk_trouble};
use super::journal::Event;
use super::ledger::Entry;
use super::record::{Extent, Record, failed};
use super::{Change, Store};
use crate::clock::Time;

/// How requests reach the thread that writes a result, and hear from it.
#[derive(Default)]
pub struct Control {
    ended: AtomicBool,
    /// The size that `Finish` named.
    pub goal: OnceLock<u64>,
    /// An eventfd that wakes the thread, if there is one.
    pub bell: Option<OwnedFd>,
    pub changed: watch::Sender<()>,
}

impl Control {
    pub fn with_bell() -> Result<Self, Refusal> {
        let bell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK);
        Ok(Self { bell: Some(bell.map_err(|errno| disk_trouble(errno.into()))?), ..Self::default() })
    }

    pub fn ring(&self) {
        // It fails only if it has been rung 2^64 times unheard.
        let _ = self.bell.as_ref().map(|bell| rustix::io::write(bell, &1u64.to_ne_bytes()));
    }

    pub fn end(&self) {
        self.ended.store(true, Ordering::Release);
        self.changed.send_replace(());
        self.ring();
    }
}

/// The right to write one result. Dropping it before the result is sealed deletes the result.
pub struct Writing {
    pub store: Store,
    pub id: Id,
    pub control: Arc<Control>,
}

impl Index {
    /// Charges for a new result of these sizes. The caller creates its files in the same turn on the disk.
    pub fn begin(
        &mut self,
        record: Record,
        [size, recipe_size]: [u64; 2],
        space: Space,
        control: Control,
    ) -> Result<Arc<Control>, Refusal> {
        let id = record.id;
        let charge = self.charge_for(size, recipe_size);
        self.check_size(size)?;
        self.make_room(Claim { uid: record.owner.uid, id, bytes: charge }, space)?;
        self.ledger.insert(Entry::new(record, charge, true));
        Ok(self.attach(id, control))
    }

    /// Deletes a result that the disk would not take.
    pub fn abandon(&mut self, id: Id, error: std::io::Error) -> Refusal {
        self.delete(id, None);
        disk_trouble(error)
    }

    pub fn attach(&mut self, id: Id, control: Control) -> Arc<Control> {
        let control = Arc::new(control);
        if let Some(replaced) = self.writers.insert(id, control.clone()) {
            replaced.end();
        }
        control
    }

    /// Ends the writing of a result whose files hold exactly its extents, and refunds what it did not use.
    pub fn seal(&mut self, id: Id, payload: Extent, state: State) -> std::io::Result<()> {
        let recipe_size = self.ledger.get(id).map_or(0, |entry| entry.record.recipe.size);
        let charge = self.charge_for(payload.size, recipe_size);
        self.ledger.update(id, |entry| {
            entry.record.written(payload, Time::now());
            (entry.record.state, entry.record.writer, entry.charge) = (state, None, charge);
            (self.listener)(Change::Lasts(&entry.record));
        });
        if let Some(control) = self.writers.remove(&id) {
            control.end();
        }
        self.persist(id)
    }
}

impl Writing {
    /// Fails once the result has been evicted, removed or handed to another writer.
    pub fn check(&self) -> Result<(), Refusal> {
        if self.control.ended.load(Ordering::Acquire) {
            let message = "the result was dropped while it was being written. Try again shortly";
            return Err(Code::Full.because(message));
        }
        Ok(())
    }

    pub fn index(&self) -> Result<MutexGuard<'_, Index>, Refusal> {
        let index = self.store.index();
        self.check().map(|()| index)
    }

    /// Charges for a file of `size` bytes, and takes the blocks from `from` on.
    pub fn reserve(&self, file: &File, from: u64, size: u64) -> Result<(), Refusal> {
        let lacking = |index: &Index| {
            let entry = index.ledger.get(self.id)?;
            let bytes = index.charge_for(size, 0).checked_sub(entry.charge).filter(|&bytes| bytes > 0)?;
            Some(Claim { uid: entry.record.owner.uid, id: self.id, bytes })
        };
        // Only this writer changes its charge, so the claim holds while it waits for its turn.
        let Some(claim) = lacking(&*self.index()?) else { return Ok(()) };
        self.store.on_disk(|turn| {
            turn.claim(|index, space| {
                self.check()?;
                index.make_room(claim, space)?;
                index.ledger.update(self.id, |entry| entry.charge += claim.bytes);
                Ok(())
            })?;
            allocate(file, from..size, FallocateFlags::KEEP_SIZE).map_err(disk_trouble)
        })
    }

    /// Like [`Store::change`], while the result is still this writer's.
    pub fn change<T>(&self, work: impl FnOnce(&mut Index) -> Result<T, Refusal>) -> Result<T, Refusal> {
        self.store.change(|index| self.check().and_then(|()| work(index)))
    }

    /// Lets readers see `payload`, which is also what survives a crash.
    pub fn publish(&self, payload: Extent) -> Result<(), Refusal> {
        let id = self.id;
        let at = Time::now();
        self.change(|index| {
            index.ledger.update(id, |entry| entry.record.written(payload, at));
            index.note(&Event::Grew { id, payload, at });
            self.control.changed.send_replace(());
            Ok(())
        })
    }

    /// Changes the record, in the journal too.
    pub fn amend(&self, change: impl FnOnce(&mut Record)) -> Result<(), Refusal> {
        self.change(|index| {
            index.ledger.update(self.id, |entry| change(&mut entry.record));
            self.control.changed.send_replace(());
            index.persist(self.id).map_err(disk_trouble)
        })
    }

    /// Cuts the file to `payload` and seals it, as failed if there is a `failure`.
    pub fn end(&self, payload: Extent, failure: Option<&str>) {
        self.store.on_disk(|_| {
            // After a rewind, the name is another writer's.
            let Ok(()) = self.check() else { return };
            if let Some(reason) = failure {
                tracing::info!(id = %self.id, "a writer failed: {reason}");
            }
            let cut = self.store.dir().truncate(&file_name(self.id, Part::Payload), payload.size);
            let Ok(mut index) = self.index() else { return };
            let sealed = index.seal(self.id, payload, failure.map_or(State::Complete, failed));
            // What a restart would not bring back must not be acknowledged.
            if let Err(error) = cut.and(sealed) {
                let state = failed(failure.unwrap_or(&disk_trouble(error).message));
                index.ledger.update(self.id, |entry| entry.record.state = state);
            }
        });
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        if self.check().is_ok() {
            let _ = self.change(|index| {
                index.delete(self.id, None);
                Ok(())
            });
        }
    }
}
