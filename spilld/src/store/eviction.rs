//! Decides what must go to make room. It changes nothing, so a request that cannot fit evicts nothing.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use spill_proto::Id;

use super::history::Cause;
use super::ledger::{Entry, Ledger};
use crate::clock::Time;

/// How long after its last write or open a result that is still in use is passed over.
pub const GRACE: Duration = Duration::from_secs(30);

/// The world outside the ledger.
pub struct Conditions<'a> {
    pub now: Time,
    /// Free on the filesystem.
    pub free_bytes: u64,
    /// What the store takes besides its results.
    pub overhead_bytes: u64,
    /// Whether someone has the result's file open.
    pub is_open: &'a dyn Fn(Id) -> bool,
}

impl Conditions<'_> {
    pub fn is_being_read(&self, entry: &Entry) -> bool {
        self.now < entry.opened + GRACE && (self.is_open)(entry.record.id)
    }

    fn activity(&self, entry: &Entry) -> Activity {
        match entry.record.writer {
            Some(_) if self.now < entry.record.used + GRACE => Activity::Busy,
            Some(_) => Activity::Stalled,
            None if self.is_being_read(entry) => Activity::Busy,
            None => Activity::Idle,
        }
    }
}

/// A user's request for `bytes` more for the result `id`, which is new or growing.
#[derive(Debug, Clone, Copy)]
pub struct Claim {
    pub uid: u32,
    pub id: Id,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shortage {
    /// It would not fit in an empty store.
    Never,
    /// The rest is in use, or is other users' fair share.
    Store,
    Disk,
    /// The user is at their cap on entries, and all of those are in use.
    Entries,
}

pub type Victims = Vec<(Id, Cause)>;

#[derive(Clone, Copy, PartialEq)]
enum Activity {
    Idle,
    Stalled,
    Busy,
}

/// The ledger as it would be without the victims so far, and with the claim granted.
struct Plan<'a> {
    ledger: &'a Ledger,
    conditions: &'a Conditions<'a>,
    claim: Claim,
    held: BTreeMap<u32, u64>,
    excess_bytes: u64,
    excess_entries: u64,
    victims: Victims,
    spoken_for: HashSet<Id>,
}

impl Ledger {
    pub fn plan(&self, claim: Claim, conditions: &Conditions) -> Result<Victims, Shortage> {
        let limits = self.limits();
        let quota = limits.max_total_bytes.saturating_sub(conditions.overhead_bytes);
        let disk = self.charged().saturating_add(conditions.free_bytes).saturating_sub(limits.min_free_bytes);
        let existing = self.get(claim.id);
        if claim.bytes.saturating_add(existing.map_or(0, |entry| entry.charge)) > quota {
            return Err(Shortage::Never);
        }
        let capacity = quota.min(disk);
        let excess_bytes = (self.charged() + claim.bytes).saturating_sub(capacity);
        let count = self.accounts().get(&claim.uid).map_or(0, |account| account.by_use.len() as u64);
        let excess_entries =
            if existing.is_some() { 0 } else { (count + 1).saturating_sub(limits.max_entries) };
        if (excess_bytes, excess_entries) == (0, 0) {
            return Ok(Vec::new());
        }

        let mut held: BTreeMap<_, _> = self.accounts().iter().map(|(&uid, it)| (uid, it.charged)).collect();
        *held.entry(claim.uid).or_default() += claim.bytes;
        let (victims, spoken_for) = (Vec::new(), HashSet::from([claim.id]));
        let mut plan =
            Plan { ledger: self, conditions, claim, held, excess_bytes, excess_entries, victims, spoken_for };
        plan.take_expired();
        plan.take_own_entries();
        plan.take_least_used(capacity);
        match (plan.excess_bytes, plan.excess_entries) {
            (0, 0) => Ok(plan.victims),
            (0, _) => Err(Shortage::Entries),
            _ if disk < quota => Err(Shortage::Disk),
            _ => Err(Shortage::Store),
        }
    }

    /// The next to go when the cap has been lowered: the least recently used of whoever holds most.
    pub fn surplus(&self, overhead_bytes: u64) -> Option<Id> {
        let (_, largest) = self.accounts().iter().max_by_key(|(_, account)| account.charged)?;
        let over = self.charged() + overhead_bytes > self.limits().max_total_bytes;
        largest.by_use.first().filter(|_| over).map(|&(_, id)| id)
    }
}

impl<'a> Plan<'a> {
    fn take(&mut self, entry: &Entry, cause: Cause) {
        let (id, uid) = (entry.record.id, entry.record.owner.uid);
        self.excess_bytes = self.excess_bytes.saturating_sub(entry.charge);
        self.excess_entries = self.excess_entries.saturating_sub(u64::from(uid == self.claim.uid));
        self.held.entry(uid).and_modify(|held| *held -= entry.charge);
        self.spoken_for.insert(id);
        self.victims.push((id, cause));
    }

    fn take_expired(&mut self) {
        for entry in self.ledger.expired(self.conditions.now) {
            if entry.record.id != self.claim.id && !self.conditions.is_being_read(entry) {
                self.take(entry, Cause::Expired);
            }
        }
    }

    fn take_own_entries(&mut self) {
        for activity in [Activity::Idle, Activity::Stalled] {
            let mut queue = self.ledger.held_by(self.claim.uid);
            while self.excess_entries > 0
                && let Some(entry) = self.next(&mut queue, activity)
            {
                self.take(entry, Cause::Evicted);
            }
        }
    }

    fn take_least_used(&mut self, capacity: u64) {
        let share = capacity / self.held.values().filter(|&&held| held > 0).count().max(1) as u64;
        let ledger = self.ledger;
        for activity in [Activity::Idle, Activity::Stalled, Activity::Busy] {
            if self.excess_bytes == 0 {
                return;
            }
            let over_share = self.held.iter().filter(|&(_, &held)| held > share);
            let mut queues: Vec<_> = over_share.map(|(&uid, _)| ledger.held_by(uid)).collect();
            let mut heads: Vec<_> = queues.iter_mut().map(|queue| self.next(queue, activity)).collect();
            while self.excess_bytes > 0 {
                let heads_left = heads.iter().enumerate().filter_map(|(index, head)| Some((index, (*head)?)));
                let allowed = heads_left.filter(|(_, entry)| self.may_take(entry, activity, share));
                let oldest = allowed.min_by_key(|(_, entry)| (entry.record.used, entry.record.id));
                let Some((index, entry)) = oldest else { break };
                self.take(entry, Cause::Evicted);
                heads[index] = self.next(&mut queues[index], activity);
            }
        }
    }

    fn next(&self, queue: &mut impl Iterator<Item = &'a Entry>, activity: Activity) -> Option<&'a Entry> {
        queue.find(|entry| {
            !self.spoken_for.contains(&entry.record.id) && self.conditions.activity(entry) == activity
        })
    }

    /// Only a user who stays within their own share may interrupt another's work, or take the result that
    /// brings the other below theirs.
    fn may_take(&self, entry: &Entry, activity: Activity, share: u64) -> bool {
        let (uid, claimant) = (entry.record.owner.uid, self.claim.uid);
        let harmless =
            activity != Activity::Busy && (uid == claimant || self.held[&uid] - entry.charge >= share);
        self.held[&uid] > share && (harmless || self.held[&claimant] <= share)
    }
}
