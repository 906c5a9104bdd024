//! Which results exist, and what each user is charged. Nothing here touches a clock or a disk.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use spill_proto::Id;

use super::record::{Lifetimes, Record};
use crate::clock::Time;

/// What each result is charged for its place in the journal: three times the longest record, since the
/// journal may be half stale while its replacement is written.
pub const INDEX_BYTES: u64 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub max_total_bytes: u64,
    pub max_file_bytes: u64,
    pub min_free_bytes: u64,
    pub max_entries: u64,
    pub lifetimes: Lifetimes,
    pub keep_alive: bool,
}

impl Limits {
    /// The cap on one result, lowered to what an empty store has room for beside its index.
    pub fn largest_result(&self) -> u64 {
        let index_bytes = self.max_total_bytes / 64 + (128 << 10);
        self.max_file_bytes.min(self.max_total_bytes.saturating_sub(index_bytes))
    }
}

impl From<&spill_config::Store> for Limits {
    fn from(config: &spill_config::Store) -> Self {
        Self {
            max_total_bytes: config.max_total_bytes,
            max_file_bytes: config.max_file_bytes,
            min_free_bytes: config.min_free_bytes,
            max_entries: config.max_entries,
            lifetimes: Lifetimes { ttl: config.ttl, max_age: config.max_age },
            keep_alive: config.keep_alive,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub record: Record,
    /// The disk space that it may take.
    pub charge: u64,
    /// When a reader was last given its file.
    pub opened: Time,
    /// Whether the payload and the recipe are known to match their checksums, by `Part`.
    pub verified: [bool; 2],
}

impl Entry {
    pub fn new(record: Record, charge: u64, verified: bool) -> Box<Self> {
        Box::new(Self { record, charge, opened: Time::default(), verified: [verified; 2] })
    }
}

#[derive(Default)]
pub struct Account {
    pub charged: u64,
    /// Least recently used first.
    pub by_use: BTreeSet<(Time, Id)>,
}

pub struct Ledger {
    limits: Limits,
    entries: HashMap<Id, Box<Entry>>,
    /// Only users who hold something.
    accounts: BTreeMap<u32, Account>,
    by_expiry: BTreeSet<(Time, Id)>,
    charged: u64,
}

impl Ledger {
    pub fn new(limits: Limits) -> Self {
        let (entries, accounts, by_expiry) = Default::default();
        Self { limits, entries, accounts, by_expiry, charged: 0 }
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
        let expiry = |record: &Record| (record.expires(limits.lifetimes), record.id);
        self.by_expiry = self.records().map(expiry).collect();
    }

    pub fn charged(&self) -> u64 {
        self.charged
    }

    pub fn count(&self) -> u64 {
        self.entries.len() as u64
    }

    pub fn accounts(&self) -> &BTreeMap<u32, Account> {
        &self.accounts
    }

    pub fn get(&self, id: Id) -> Option<&Entry> {
        self.entries.get(&id).map(Box::as_ref)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.entries.values().map(|entry| &entry.record)
    }

    /// Least recently used first.
    pub fn held_by(&self, uid: u32) -> impl Iterator<Item = &Entry> {
        let ids = self.accounts.get(&uid).into_iter().flat_map(|account| &account.by_use);
        ids.filter_map(|&(_, id)| self.get(id))
    }

    pub fn expires(&self, record: &Record) -> Time {
        record.expires(self.limits.lifetimes)
    }

    pub fn expired(&self, now: Time) -> impl Iterator<Item = &Entry> {
        self.by_expiry
            .iter()
            .take_while(move |(expires, _)| *expires <= now)
            .filter_map(|&(_, id)| self.get(id))
    }

    /// The id must be new.
    pub fn insert(&mut self, entry: Box<Entry>) {
        let record = &entry.record;
        let account = self.accounts.entry(record.owner.uid).or_default();
        account.charged += entry.charge;
        account.by_use.insert((record.used, record.id));
        self.charged += entry.charge;
        self.by_expiry.insert((self.expires(record), record.id));
        self.entries.insert(record.id, entry);
    }

    pub fn remove(&mut self, id: Id) -> Option<Box<Entry>> {
        let entry = self.entries.remove(&id)?;
        let record = &entry.record;
        let account = self.accounts.get_mut(&record.owner.uid)?;
        account.charged -= entry.charge;
        account.by_use.remove(&(record.used, id));
        if account.by_use.is_empty() {
            self.accounts.remove(&record.owner.uid);
        }
        self.charged -= entry.charge;
        self.by_expiry.remove(&(self.expires(record), id));
        Some(entry)
    }

    pub fn update<T>(&mut self, id: Id, change: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        let mut entry = self.remove(id)?;
        let outcome = change(&mut entry);
        self.insert(entry);
        Some(outcome)
    }
}
