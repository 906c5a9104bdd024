//! The results on this node's disk. It knows nothing of sockets, workers, other nodes or the archive, and tells
//! whoever cares what has become of a result by a [`Change`].
//!
//! [`ledger`] and [`eviction`] decide, [`index`] records the decisions under the store's lock, and [`disk`] carries
//! them out. [`put`], [`pipe`] and [`seekable`] are the ways to write, and [`read`] the way to read. Any call may
//! be made from an async task: what can wait for the disk first gives up the task's thread.

mod cache;
mod create;
mod dir;
mod disk;
mod eviction;
mod history;
mod index;
mod journal;
mod keepers;
mod ledger;
#[cfg(test)]
mod ledger_tests;
mod pipe;
mod put;
mod read;
mod record;
mod recover;
mod removals;
mod seekable;
mod writing;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use dir::Dir;
pub use dir::{OpenError, create_private_dirs};
use history::{Cause, Tombstone};
use index::Index;
use journal::Event;
pub use ledger::Limits;
pub use put::Put;
pub use read::{Opened, Reading};
pub use record::{Extent, Lifetimes, Record, Writer};
use serde::{Deserialize, Serialize};
use spill_proto::{Code, Id, Info, Refusal, Saving, State};

use crate::access::{Access, Party};
use crate::clock::Time;

pub const MIB: u64 = 1 << 20;

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    dir: Arc<Dir>,
    /// Taken before `index`.
    disk_turn: Mutex<()>,
    index: Mutex<Index>,
}

pub enum Change<'a> {
    /// It has been stored whole, or now lasts longer.
    Lasts(&'a Record),
    /// Bytes that a reader may have seen are different now.
    Rewritten(Id),
    Gone(&'a Record),
}

/// It is called under the store's lock, so it must neither wait nor call the store.
pub type Listener = Box<dyn Fn(Change) + Send>;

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

#[derive(Default)]
pub struct Usage {
    pub entries: u64,
    pub bytes: u64,
}

impl Store {
    fn index(&self) -> MutexGuard<'_, Index> {
        crate::sys::lock(&self.0.index)
    }

    fn dir(&self) -> &Dir {
        &self.0.dir
    }

    /// Does not count as use.
    pub fn stat(&self, access: &Access, id: Id) -> Result<Snapshot, Refusal> {
        self.change(|index| {
            index.find(access, id)?;
            index.snapshot(id)
        })
    }

    /// Returns once the result is no longer running, is longer than `beyond`, or is gone.
    pub async fn wait(&self, access: &Access, id: Id, beyond: u64) -> Result<Snapshot, Refusal> {
        let mut rung = false;
        loop {
            let (mut changed, control) = {
                let mut index = self.index();
                let record = &index.find(access, id)?.record;
                let waiting = record.state == State::Running && record.payload.size <= beyond;
                match index.writers.get(&id).filter(|_| waiting) {
                    Some(control) => (control.changed.subscribe(), control.clone()),
                    None => return index.snapshot(id),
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
        let mut index = self.index();
        index.renew_kept();
        let records = index.ledger.held_by(party.uid).map(|entry| &entry.record);
        let mut seen: Vec<_> = records
            .filter(|it| it.is_visible() && access.admits(it) && now < index.ledger.expires(it))
            .collect();
        seen.sort_by_key(|record| record.modified);
        seen.into_iter().map(|record| describe(record, index.ledger.expires(record))).collect()
    }

    /// Every record, with its expiry.
    pub fn for_each(&self, mut visit: impl FnMut(&Record, Time)) {
        let ledger = &self.index().ledger;
        ledger.records().for_each(|record| visit(record, ledger.expires(record)));
    }

    pub fn renew(&self, access: &Access, id: Id) -> Result<(), Refusal> {
        self.change(|index| {
            index.find(access, id)?;
            index.touch(id, false);
            Ok(())
        })
    }

    /// Records how long a copy elsewhere is promised to last.
    pub fn set_archived_until(&self, id: Id, until: Time) {
        self.change(|index| {
            index.ledger.update(id, |entry| entry.record.archived_until = Some(until));
            // It may have been read while the copy was made.
            if let Some(entry) = index.ledger.get(id).filter(|it| index.ledger.expires(&it.record) > until) {
                (index.listener)(Change::Lasts(&entry.record));
            }
            // If this is lost, the copy is checked again after the next start.
            let _ = index.persist(id);
        });
    }

    pub fn tally(&self, uid: u32, more: &Saving) {
        self.change(|index| {
            let Some(total) = index.history.total(uid, &more.tool) else { return };
            total.spills = total.spills.saturating_add(more.spills);
            total.original_bytes = total.original_bytes.saturating_add(more.original_bytes);
            total.shown_bytes = total.shown_bytes.saturating_add(more.shown_bytes);
            let total = Cow::Owned(total.clone());
            index.note(&Event::Saved { uid, total });
        });
    }

    pub fn savings(&self, uid: u32) -> Vec<Saving> {
        self.index().history.savings(uid)
    }

    /// One user's, or everyone's. Bytes are as charged, so they include reservations and copies.
    pub fn usage(&self, uid: Option<u32>) -> Usage {
        self.sweep();
        let index = self.index();
        let users = index.ledger.accounts().keys().filter(|&&holder| uid.is_none_or(|uid| uid == holder));
        users.flat_map(|&uid| index.ledger.held_by(uid)).fold(Usage::default(), |sum, entry| Usage {
            entries: sum.entries + u64::from(entry.record.is_visible()),
            bytes: sum.bytes + entry.charge,
        })
    }

    /// How many results have expired, been evicted, and been found damaged since the start.
    pub fn losses(&self) -> [u64; 3] {
        self.index().losses
    }

    pub fn sweep(&self) {
        self.change(Index::sweep);
    }

    /// Whether it holds nothing, once what has expired is gone.
    pub fn is_empty(&self) -> bool {
        self.sweep();
        self.index().ledger.count() == 0
    }

    pub fn set_limits(&self, limits: Limits) {
        self.change(|index| {
            // What has expired stays so under a longer `ttl`.
            index.sweep();
            index.ledger.set_limits(limits);
            index.sweep();
        });
    }

    pub fn check_size(&self, size: u64) -> Result<(), Refusal> {
        self.index().check_size(size)
    }

    pub fn lifetimes(&self) -> Lifetimes {
        self.index().ledger.limits().lifetimes
    }

    pub fn path(&self) -> PathBuf {
        self.dir().path.clone()
    }

    pub fn was_deleted(&self) -> bool {
        self.index().journal.was_deleted()
    }

    /// Takes the lock for good, so that the process can end between two changes.
    pub fn close(&self) {
        std::mem::forget(self.index());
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
