//! The results on this node's disk. It knows nothing of sockets, HTTP or other nodes.
//!
//! [`ledger`] and [`eviction`] decide, [`books`] carries the decisions out, and [`put`], [`pipe`] and
//! [`seekable`] are the ways to write. Payloads are copied outside the store's one lock.

mod backlog;
mod books;
mod copies;
mod create;
mod dir;
mod eviction;
mod history;
mod journal;
mod keepers;
mod ledger;
#[cfg(test)]
mod ledger_tests;
mod pipe;
mod put;
mod record;
mod recover;
mod seekable;
mod writing;

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use books::{Books, disk_trouble};
pub use dir::{OpenError, create_private_dirs};
use history::{Cause, Tombstone};
use journal::Event;
pub use ledger::Limits;
pub use put::Put;
pub use record::{Extent, Lifetimes, Record, Writer};
use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};
use spill_proto::{Code, Id, Info, Part, Refusal, Saving, State};

use crate::access::{Access, Party};
use crate::clock::Time;

pub const MIB: u64 = 1 << 20;

#[derive(Clone)]
pub struct Store(Arc<Mutex<Books>>);

/// A result as it was at one moment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub record: Record,
    pub expires: Time,
}

impl Snapshot {
    pub fn info(&self) -> Info {
        self.record.info(self.expires)
    }
}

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

#[derive(Default)]
pub struct Usage {
    pub entries: u64,
    pub bytes: u64,
}

impl Store {
    fn books(&self) -> MutexGuard<'_, Books> {
        crate::sys::lock(&self.0)
    }

    /// Does not count as use.
    pub fn stat(&self, access: &Access, id: Id) -> Result<Snapshot, Refusal> {
        let mut books = self.books();
        books.find(access, id)?;
        books.snapshot(id)
    }

    pub async fn open(&self, access: &Access, id: Id, part: Part) -> Result<Opened, Refusal> {
        let opened = {
            let mut books = self.books();
            if books.find(access, id)?.record.recipe.size == 0 && part == Part::Recipe {
                return Err(no_recipe(id));
            }
            books.touch(id, true);
            books.open(id, part)?
        };
        self.verify(opened, part).await
    }

    /// Checks a file from before the start against its checksum, once.
    async fn verify(&self, (opened, verified): (Opened, bool), part: Part) -> Result<Opened, Refusal> {
        if verified {
            return Ok(opened);
        }
        let (store, id, extent) =
            (self.clone(), opened.snapshot.record.id, opened.snapshot.record.extent(part));
        let check = move || {
            let intact = match dir::checksum(&opened.file, Extent::default(), extent.size) {
                Ok(found) => found == extent,
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => false,
                Err(error) => return Err(disk_trouble(error)),
            };
            let mut books = store.books();
            match books.ledger.update(id, |entry| std::mem::replace(&mut entry.verified[part as usize], true))
            {
                _ if intact => Ok(opened),
                Some(false) => Err(books.drop_damaged(&opened.snapshot.record)),
                _ => Err(lost_meanwhile(id)),
            }
        };
        tokio::task::spawn_blocking(check).await.map_err(|error| disk_trouble(error.into()))?
    }

    /// Returns once the result is no longer running, is longer than `beyond`, or is gone.
    pub async fn wait(&self, access: &Access, id: Id, beyond: u64) -> Result<Snapshot, Refusal> {
        let mut rung = false;
        loop {
            let (mut changed, control) = {
                let mut books = self.books();
                let record = &books.find(access, id)?.record;
                let waiting = record.state == State::Running && record.payload.size <= beyond;
                match books.writers.get(&id).filter(|_| waiting) {
                    Some(control) => (control.changed.subscribe(), control.clone()),
                    None => return books.snapshot(id),
                }
            };
            if !std::mem::replace(&mut rung, true) {
                control.ring();
            }
            // The sender lives in `control`, so this cannot fail.
            let _ = changed.changed().await;
        }
    }

    /// Oldest first.
    pub fn list<T>(&self, party: Party, describe: impl Fn(&Record, Time) -> T) -> Vec<T> {
        let access = Access::Party(party);
        let now = Time::now();
        let mut books = self.books();
        books.renew_kept();
        let records = books.ledger.held_by(party.uid).map(|entry| &entry.record);
        let mut seen: Vec<_> = records
            .filter(|it| it.is_visible() && access.admits(it) && now < books.ledger.expires(it))
            .collect();
        seen.sort_by_key(|record| record.modified);
        seen.into_iter().map(|record| describe(record, books.ledger.expires(record))).collect()
    }

    pub fn remove(&self, access: &Access, id: Id) -> Result<(), Refusal> {
        let mut books = self.books();
        books.find(access, id)?;
        books.withdraw(id);
        books.delete(id, None);
        Ok(())
    }

    pub fn renew(&self, access: &Access, id: Id) -> Result<(), Refusal> {
        let mut books = self.books();
        books.find(access, id)?;
        books.touch(id, false);
        Ok(())
    }

    pub fn tally(&self, uid: u32, more: &Saving) {
        let mut books = self.books();
        let Some(total) = books.history.total(uid, &more.tool) else { return };
        total.spills = total.spills.saturating_add(more.spills);
        total.original_bytes = total.original_bytes.saturating_add(more.original_bytes);
        total.shown_bytes = total.shown_bytes.saturating_add(more.shown_bytes);
        let total = Cow::Owned(total.clone());
        books.note(&Event::Saved { uid, total });
    }

    pub fn savings(&self, uid: u32) -> Vec<Saving> {
        self.books().history.savings(uid)
    }

    /// One user's, or everyone's. Bytes are as charged, so they include reservations and copies.
    pub fn usage(&self, uid: Option<u32>) -> Usage {
        let mut books = self.books();
        books.sweep();
        let users = books.ledger.accounts().keys().filter(|&&holder| uid.is_none_or(|uid| uid == holder));
        users.flat_map(|&uid| books.ledger.held_by(uid)).fold(Usage::default(), |sum, entry| Usage {
            entries: sum.entries + u64::from(entry.record.is_visible()),
            bytes: sum.bytes + entry.charge,
        })
    }

    /// How many results have expired, been evicted, and been found damaged since the start.
    pub fn losses(&self) -> [u64; 3] {
        self.books().losses
    }

    pub fn sweep(&self) {
        self.books().sweep();
    }

    /// Whether it holds nothing, once what has expired is gone.
    pub fn is_empty(&self) -> bool {
        let mut books = self.books();
        books.sweep();
        books.ledger.count() == 0
    }

    pub fn set_limits(&self, limits: Limits) {
        let mut books = self.books();
        // What has expired stays so under a longer `ttl`.
        books.sweep();
        books.ledger.set_limits(limits);
        books.sweep();
    }

    pub fn check_size(&self, size: u64) -> Result<(), Refusal> {
        self.books().check_size(size)
    }

    pub fn lifetimes(&self) -> Lifetimes {
        self.books().ledger.limits().lifetimes
    }

    pub fn path(&self) -> PathBuf {
        self.books().dir.path.clone()
    }

    pub fn was_deleted(&self) -> bool {
        self.books().journal.was_deleted()
    }

    /// Takes the lock for good, so that the process can end between two changes.
    pub fn close(&self) {
        std::mem::forget(self.books());
    }
}

impl Books {
    /// Opens a result that the caller may read, and says whether its file is known to be intact.
    fn open(&mut self, id: Id, part: Part) -> Result<(Opened, bool), Refusal> {
        let snapshot = self.snapshot(id)?;
        let record = &snapshot.record;
        let file = self.dir.open(&dir::file_name(id, part), OFlags::RDONLY);
        let (len, file) = match file.and_then(|file| Ok((file.metadata()?.len(), file))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(self.drop_damaged(record)),
            opened => opened.map_err(disk_trouble)?,
        };
        if record.writer.is_none() && len != record.extent(part).size {
            return Err(self.drop_damaged(record));
        }
        // The lock tells eviction of the reader. A file's own writer may want that lock for itself.
        if !matches!(record.writer, Some(Writer::File { .. })) {
            let _ = file.try_lock_shared();
        }
        let verified = self.ledger.get(id).is_some_and(|entry| entry.verified[part as usize]);
        Ok((Opened { snapshot, file }, verified))
    }

    fn drop_damaged(&mut self, record: &Record) -> Refusal {
        tracing::warn!(id = %record.id, "dropping a result whose file is damaged");
        self.delete(record.id, Some(Cause::Damaged));
        Tombstone::new(record, Cause::Damaged).refusal()
    }
}

pub fn expired(record: &Record) -> Refusal {
    Tombstone::new(record, Cause::Expired).refusal()
}

pub fn no_recipe(id: Id) -> Refusal {
    Code::BadArgument
        .because(format!("{id} was not spilled from a tool result, so it has no original to rebuild"))
}

pub fn lost_meanwhile(id: Id) -> Refusal {
    Code::Unavailable
        .because(format!("result {id} changed or was deleted while it was being read. Try again"))
}
