//! The ledger against a model that keeps a plain list and works everything out afresh.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spill_proto::{Id, Label};

use super::eviction::{Claim, Conditions, GRACE, Shortage, Victims};
use super::history::Cause;
use super::ledger::{Entry, Ledger, Limits};
use super::record::{Lifetimes, Record, Writer};
use crate::access::Party;
use crate::clock::Time;

const TTL: Duration = Duration::from_secs(120);
const MAX_AGE: Duration = Duration::from_secs(300);
const OVERHEAD: u64 = 7;
const LIMITS: Limits = Limits {
    max_total_bytes: 107,
    max_file_bytes: 100,
    min_free_bytes: 10,
    max_entries: 5,
    lifetimes: Lifetimes { ttl: TTL, max_age: MAX_AGE },
    keep_alive: false,
};

#[derive(Debug, Clone)]
enum Step {
    Begin {
        uid: u32,
        bytes: u64,
        sealed: bool,
    },
    Grow(usize, u64),
    Seal(usize),
    Open(usize),
    Close(usize),
    Renew(usize),
    Remove(usize),
    Pass(Duration),
    /// Others fill or free the disk, leaving this much for the store.
    Disk(u64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let (which, bytes) = (0..100usize, prop_oneof![6 => 1..25u64, 1 => 1..120u64]);
    let step = prop_oneof![
        8 => (0..3u32, bytes.clone(), any::<bool>()).prop_map(|(uid, bytes, sealed)| Step::Begin { uid, bytes, sealed }),
        2 => (which.clone(), bytes).prop_map(|(which, bytes)| Step::Grow(which, bytes)),
        2 => which.clone().prop_map(Step::Seal),
        2 => which.clone().prop_map(Step::Open),
        1 => which.clone().prop_map(Step::Close),
        1 => which.clone().prop_map(Step::Renew),
        1 => which.prop_map(Step::Remove),
        3 => (0..70u64).prop_map(|seconds| Step::Pass(Duration::from_secs(seconds))),
        1 => (0..400u64).prop_map(Step::Disk),
    ];
    prop::collection::vec(step, 0..120)
}

#[derive(Clone)]
struct Model {
    entries: Vec<Entry>,
    open: BTreeSet<Id>,
    now: Time,
    disk: u64,
}

impl Model {
    fn held(&self, uid: Option<u32>) -> u64 {
        let counted = self.entries.iter().filter(|entry| uid.is_none_or(|uid| uid == entry.record.owner.uid));
        counted.map(|entry| entry.charge).sum()
    }

    fn is_read(&self, entry: &Entry) -> bool {
        self.open.contains(&entry.record.id) && self.now < entry.opened + GRACE
    }

    fn is_expired(&self, Entry { record, .. }: &Entry) -> bool {
        record.modified + MAX_AGE <= self.now || (record.writer.is_none() && record.renewed + TTL <= self.now)
    }

    /// 0 is idle, 1 a stalled writer, 2 in use.
    fn rank(&self, entry: &Entry) -> u8 {
        match entry.record.writer {
            Some(_) => 1 + u8::from(self.now < entry.record.used + GRACE),
            None => 2 * u8::from(self.is_read(entry)),
        }
    }

    fn plan(mut self, claim: Claim) -> Result<Victims, Shortage> {
        let quota = LIMITS.max_total_bytes - OVERHEAD;
        let disk = self.disk.max(self.held(None)).saturating_sub(LIMITS.min_free_bytes);
        let own = self.entries.iter().find(|entry| entry.record.id == claim.id).map(|entry| entry.charge);
        if own.unwrap_or(0) + claim.bytes > quota {
            return Err(Shortage::Never);
        }
        let held = |model: &Self, uid| model.held(Some(uid)) + if uid == claim.uid { claim.bytes } else { 0 };
        let too_big = |model: &Self| model.held(None) + claim.bytes > quota.min(disk);
        let too_many = |model: &Self| {
            let count = model.entries.iter().filter(|entry| entry.record.owner.uid == claim.uid).count();
            own.is_none() && count as u64 >= LIMITS.max_entries
        };
        let oldest = |model: &Self, uid, rank| {
            let theirs =
                model.entries.iter().filter(|it| it.record.owner.uid == uid && it.record.id != claim.id);
            theirs
                .filter(|it| model.rank(it) == rank)
                .min_by_key(|it| (it.record.used, it.record.id))
                .cloned()
        };
        let mut victims = Vec::new();
        let mut take = |model: &mut Self, victim: Entry, cause| {
            model.entries.retain(|entry| entry.record.id != victim.record.id);
            victims.push((victim.record.id, cause));
        };
        if too_big(&self) || too_many(&self) {
            for entry in self.entries.clone() {
                if self.is_expired(&entry) && !self.is_read(&entry) && entry.record.id != claim.id {
                    take(&mut self, entry, Cause::Expired);
                }
            }
        }
        while too_many(&self)
            && let Some(victim) = oldest(&self, claim.uid, 0).or(oldest(&self, claim.uid, 1))
        {
            take(&mut self, victim, Cause::Evicted);
        }
        let share = quota.min(disk) / (0..3).filter(|&uid| held(&self, uid) > 0).count() as u64;
        for rank in 0..3 {
            while too_big(&self) {
                let fair = |entry: &Entry| {
                    let uid = entry.record.owner.uid;
                    let keeps_share = uid == claim.uid || held(&self, uid) - entry.charge >= share;
                    held(&self, uid) > share && (held(&self, claim.uid) <= share || (rank < 2 && keeps_share))
                };
                let candidates = (0..3).filter_map(|uid| oldest(&self, uid, rank)).filter(fair);
                let Some(victim) = candidates.min_by_key(|it| (it.record.used, it.record.id)) else { break };
                take(&mut self, victim, Cause::Evicted);
            }
        }
        match (too_big(&self), too_many(&self)) {
            (false, false) => Ok(victims),
            (false, true) => Err(Shortage::Entries),
            (true, _) if disk < quota => Err(Shortage::Disk),
            (true, _) => Err(Shortage::Store),
        }
    }
}

struct Both {
    ledger: Ledger,
    model: Model,
}

impl Both {
    fn remove(&mut self, id: Id) {
        self.ledger.remove(id).unwrap();
        self.model.entries.retain(|entry| entry.record.id != id);
    }

    fn update(&mut self, id: Id, change: impl Fn(&mut Entry)) {
        self.ledger.update(id, &change);
        self.model.entries.iter_mut().filter(|entry| entry.record.id == id).for_each(change);
    }

    fn claim(&mut self, claim: Claim) -> bool {
        let model = self.model.clone();
        let free_bytes = model.disk.saturating_sub(model.held(None));
        let is_open = |id| model.open.contains(&id);
        let conditions =
            Conditions { now: model.now, free_bytes, overhead_bytes: OVERHEAD, is_open: &is_open };
        let sorted = |mut victims: Victims| {
            victims.sort_by_key(|&(id, _)| id);
            victims
        };
        let plan = self.ledger.plan(claim, &conditions).map(sorted);
        assert_eq!(plan, model.clone().plan(claim).map(sorted));

        // What the rules are for, stated without them.
        let share =
            (LIMITS.max_total_bytes - OVERHEAD).min(model.disk.saturating_sub(LIMITS.min_free_bytes)) / 3;
        let within_share = model.held(Some(claim.uid)) + claim.bytes <= share;
        assert!(!within_share || matches!(plan, Ok(_) | Err(Shortage::Entries)), "locked out: {plan:?}");
        for &(id, cause) in plan.iter().flatten() {
            let uid = self.ledger.get(id).unwrap().record.owner.uid;
            assert!(cause == Cause::Expired || uid == claim.uid || model.held(Some(uid)) > share);
            self.remove(id);
        }
        plan.is_ok()
    }

    fn step(&mut self, step: Step, fresh: Id) {
        let now = self.model.now;
        let entries = &self.model.entries;
        let pick = |which: usize| entries.get(which % entries.len().max(1)).map_or(fresh, |it| it.record.id);
        match step {
            Step::Begin { uid, bytes, sealed } => {
                if self.claim(Claim { uid, id: fresh, bytes }) {
                    let mut record =
                        Record::new(fresh, Party { uid, scope: None }, Label::default(), Writer::Put);
                    record.written(Default::default(), now);
                    record.writer.take_if(|_| sealed);
                    let entry = Entry::new(record, bytes, true);
                    self.model.entries.push(*entry.clone());
                    self.ledger.insert(entry);
                }
            }
            Step::Grow(which, bytes) => {
                let id = pick(which);
                if let Some(uid) = self.ledger.get(id).map(|entry| entry.record.owner.uid)
                    && self.claim(Claim { uid, id, bytes })
                {
                    self.update(id, |entry| {
                        entry.charge += bytes;
                        entry.record.written(Default::default(), now);
                    });
                }
            }
            Step::Seal(which) => self.update(pick(which), |entry| entry.record.writer = None),
            Step::Open(which) => {
                let id = pick(which);
                self.model.open.insert(id);
                self.update(id, |it| (it.opened, it.record.used, it.record.renewed) = (now, now, now));
            }
            Step::Close(which) => drop(self.model.open.remove(&pick(which))),
            Step::Renew(which) => self.update(pick(which), |entry| entry.record.renewed = now),
            Step::Remove(which) if !entries.is_empty() => self.remove(pick(which)),
            Step::Remove(_) => {}
            Step::Pass(time) => self.model.now = now + time,
            Step::Disk(bytes) => self.model.disk = bytes,
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_ledger_agrees_with_a_naive_model(steps in steps()) {
        let model = Model { entries: Vec::new(), open: BTreeSet::new(), now: Time::default() + MAX_AGE, disk: 400 };
        let mut both = Both { ledger: Ledger::new(LIMITS), model };
        for (number, step) in steps.into_iter().enumerate() {
            both.step(step, Id::new(number as u128, "").unwrap());
            let (ledger, model) = (&both.ledger, &both.model);
            prop_assert!(ledger.charged() + OVERHEAD <= LIMITS.max_total_bytes);
            prop_assert_eq!((ledger.charged(), ledger.count()), (model.held(None), model.entries.len() as u64));
            for uid in 0..3 {
                prop_assert_eq!(ledger.accounts().get(&uid).map_or(0, |it| it.charged), model.held(Some(uid)));
            }
            let expired = model.entries.iter().filter(|entry| model.is_expired(entry)).count();
            prop_assert_eq!(ledger.expired(model.now).count(), expired);
        }
    }
}
