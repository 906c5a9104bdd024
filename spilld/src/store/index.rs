//! Keeps the ledger and the journal in step, under the store's lock.
//!
//! It never allocates or frees a file's blocks, so the lock is held briefly. That is left to [`super::disk`].

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::sync::Arc;

use rustix::fs::{FlockOperation, OFlags, flock};
use rustix::io::Errno;
use spill_proto::{Code, Id, Part, Refusal};

use super::dir::{Dir, file_name};
use super::eviction::{Claim, Conditions, Shortage};
use super::history::{Cause, History, Tombstone};
use super::journal::{Event, Journal};
use super::keepers::Keepers;
use super::ledger::{Entry, INDEX_BYTES, Ledger};
use super::writing::Control;
use super::{Change, Listener, MIB, Snapshot};
use crate::access::{Access, not_found};
use crate::clock::Time;

pub struct Index {
    pub dir: Arc<Dir>,
    pub ledger: Ledger,
    pub journal: Journal,
    pub history: History,
    /// For each result that is being written.
    pub writers: HashMap<Id, Arc<Control>>,
    pub keepers: Keepers,
    pub unconfirmed_removals: BTreeSet<Id>,
    /// The files of results that are gone, until someone has a turn on the disk.
    pub dropped_files: Vec<String>,
    pub listener: Listener,
    /// As it was at the last claim.
    pub directory_bytes: u64,
    pub block_bytes: u64,
    /// Where a user changes the limits, as a refusal words it.
    pub settings_place: String,
    /// How many results have gone since the start, by `Cause`.
    pub losses: [u64; 3],
}

/// What the filesystem says, just before a claim.
#[derive(Clone, Copy)]
pub struct Space {
    pub free_bytes: u64,
    pub directory_bytes: u64,
}

impl Index {
    /// The result, if `access` may see it and it has not expired.
    pub fn find(&mut self, access: &Access, id: Id) -> Result<&Entry, Refusal> {
        self.renew_kept();
        let Some(entry) =
            self.ledger.get(id).filter(|it| it.record.is_visible() && access.admits(&it.record))
        else {
            return Err(self.history.fate(access, id).unwrap_or_else(|| not_found(id)));
        };
        if self.ledger.expires(&entry.record) <= Time::now() {
            let refusal = super::expired(&entry.record);
            self.sweep();
            return Err(refusal);
        }
        self.ledger.get(id).ok_or_else(|| not_found(id))
    }

    pub fn snapshot(&self, id: Id) -> Result<Snapshot, Refusal> {
        let record = &self.ledger.get(id).ok_or_else(|| not_found(id))?.record;
        Ok(Snapshot { expires: self.ledger.expires(record), record: record.clone() })
    }

    /// The most disk space that a result with files of these sizes can take.
    pub fn charge_for(&self, payload: u64, recipe: u64) -> u64 {
        let blocks = |bytes: u64| bytes.div_ceil(self.block_bytes).saturating_mul(self.block_bytes);
        // Past the four extents that fit in an inode, a scattered file needs blocks to list them in.
        let map = |size: u64| if size > 4 * self.block_bytes { blocks(size / 256) } else { 0 };
        [blocks(payload), map(payload), blocks(recipe), map(recipe)]
            .into_iter()
            .fold(INDEX_BYTES, u64::saturating_add)
    }

    /// The journal's room for history, which belongs to no result.
    fn history_bytes(&self) -> u64 {
        (self.ledger.limits().max_total_bytes / 256).clamp(64 << 10, 4 * MIB)
    }

    fn overhead_bytes(&self) -> u64 {
        self.history_bytes() + self.directory_bytes
    }

    /// Readers are given a descriptor with a shared lock, which lasts until they close it.
    fn is_open(&self, id: Id) -> bool {
        let file = self.dir.open(&file_name(id, Part::Payload), OFlags::RDONLY);
        file.is_ok_and(|file| flock(file, FlockOperation::NonBlockingLockExclusive) == Err(Errno::WOULDBLOCK))
    }

    pub fn check_size(&self, size: u64) -> Result<(), Refusal> {
        let cap = self.ledger.limits().largest_result();
        if size > cap { Err(self.over_cap(cap)) } else { Ok(()) }
    }

    pub fn over_cap(&self, cap: u64) -> Refusal {
        let mib = (cap * 100 / MIB) as f64 / 100.0;
        Code::TooLarge.because(format!(
            "the result is over the cap of {mib} MiB. Ask for less, or raise max_file_mib (and max_total_mib, \
             if it is set) {}",
            self.settings_place
        ))
    }

    /// Evicts until `claim` fits. The caller charges it before letting go of the lock.
    pub fn make_room(&mut self, claim: Claim, space: Space) -> Result<(), Refusal> {
        self.directory_bytes = space.directory_bytes;
        self.renew_kept();
        let conditions = Conditions {
            now: Time::now(),
            free_bytes: space.free_bytes,
            // The directory and two journals may each spill into one more block.
            overhead_bytes: self.overhead_bytes() + 3 * self.block_bytes,
            is_open: &|id| self.is_open(id),
        };
        let victims = self.ledger.plan(claim, &conditions).map_err(|shortage| self.explain(shortage))?;
        victims.into_iter().for_each(|(id, cause)| self.delete(id, Some(cause)));
        Ok(())
    }

    fn explain(&self, shortage: Shortage) -> Refusal {
        let limits = self.ledger.limits();
        let total = limits.max_total_bytes / MIB;
        let free = limits.min_free_bytes / MIB;
        let place = &self.settings_place;
        match shortage {
            Shortage::Never => Code::TooLarge.because(format!(
                "with its index entry, the result is larger than the whole store (max_total_mib = {total}). \
                 Ask for less, or raise that setting {place}"
            )),
            Shortage::Store => Code::Full.because(format!(
                "the store is full (max_total_mib = {total}) of results that are in use or are other users' \
                 share. Try again shortly, or raise that setting {place}"
            )),
            Shortage::Disk => Code::Full.because(format!(
                "the disk that holds the store is too full (min_free_mib = {free}). Free some space on it"
            )),
            Shortage::Entries => Code::Limit.because(format!(
                "all of your results are in use (max_entries = {}). Try again shortly",
                limits.max_entries
            )),
        }
    }

    /// With a cause, the owner can learn later what happened.
    pub fn delete(&mut self, id: Id, cause: Option<Cause>) {
        let Some(entry) = self.ledger.remove(id) else { return };
        let record = entry.record;
        if let Some(control) = self.writers.remove(&id) {
            control.end();
        }
        (self.listener)(Change::Gone(&record));
        self.keepers.forget(id);
        self.dropped_files.push(file_name(id, Part::Payload));
        if record.recipe.size > 0 || record.is_draft() {
            self.dropped_files.push(file_name(id, Part::Recipe));
        }
        if let Some(cause) = cause.filter(|_| record.is_visible()) {
            tracing::debug!(%id, ?cause, "dropped a result");
            self.losses[cause as usize] += 1;
            let tombstone = Tombstone::new(&record, cause);
            self.history.bury(tombstone.clone());
            self.note(&Event::Lost(Cow::Owned(tombstone)));
        } else if !record.is_draft() {
            self.note(&Event::Removed(id));
        }
    }

    /// Deletes what has expired, and what a lowered cap no longer has room for.
    pub fn sweep(&mut self) {
        self.keepers.drop_ended();
        self.renew_kept();
        let now = Time::now();
        let conditions =
            Conditions { now, free_bytes: 0, overhead_bytes: 0, is_open: &|id| self.is_open(id) };
        let unread = self.ledger.expired(now).filter(|entry| !conditions.is_being_read(entry));
        for id in unread.map(|entry| entry.record.id).collect::<Vec<_>>() {
            self.delete(id, Some(Cause::Expired));
        }
        while let Some(id) = self.ledger.surplus(self.overhead_bytes()) {
            self.delete(id, Some(Cause::Evicted));
        }
    }

    /// Restarts the `ttl`. A read also counts as use.
    pub fn touch(&mut self, id: Id, read: bool) {
        let now = Time::now();
        let touched = self.ledger.update(id, |entry| {
            entry.record.renewed = now;
            if read {
                (entry.record.used, entry.opened) = (now, now);
            }
            (self.listener)(Change::Lasts(&entry.record));
            Event::Touched { id, used: entry.record.used, renewed: now }
        });
        touched.inspect(|event| self.note(event));
    }

    /// Writes the record to the journal. Only after this may a client be told that it is stored.
    pub fn persist(&mut self, id: Id) -> io::Result<()> {
        if self.journal.was_deleted() {
            return Err(io::Error::other("it has been deleted"));
        }
        if let Some(entry) = self.ledger.get(id) {
            self.journal.append(&Event::Stored(Cow::Borrowed(&entry.record)))?;
        }
        Ok(())
    }

    /// Journals a change that is already in the index, and that recovery can do without.
    pub fn note(&mut self, event: &Event) {
        if let Err(error) = self.journal.append(event) {
            tracing::debug!("cannot write to the journal: {error}");
        }
    }

    pub fn is_journal_due(&self) -> bool {
        self.journal.is_due(self.history_bytes() + self.ledger.count() * INDEX_BYTES)
    }

    /// All that a new journal must hold, if one is due.
    pub fn begin_journal_rewrite(&mut self) -> Option<Vec<u8>> {
        if !self.is_journal_due() {
            return None;
        }
        self.journal.begin_rewrite();
        let withdrawals = self.unconfirmed_removals.iter().map(|&id| Event::Withdrawing(id));
        let mut room = self.history_bytes() / 4;
        let fits = |frame: &Vec<u8>| room.checked_sub(frame.len() as u64).map(|left| room = left).is_some();
        let history: Vec<_> =
            withdrawals.chain(self.history.events()).map(|event| event.encode()).take_while(fits).collect();
        let records = self.ledger.records().filter(|record| !record.is_draft());
        let records = records.map(|record| Event::Stored(Cow::Borrowed(record)).encode());
        Some(history.into_iter().rev().chain(records).collect::<Vec<_>>().concat())
    }
}

pub fn disk_trouble(error: io::Error) -> Refusal {
    tracing::warn!("cannot use the store: {error}");
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            Code::Full.because("the disk that holds the store is full. Free some space on it")
        }
        _ => Code::Unavailable.because(format!("the daemon cannot use its store: {error}. See its log")),
    }
}
