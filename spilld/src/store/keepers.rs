//! Keeps a result past its `ttl` for as long as the process that serves it is there.
//!
//! A proxy cannot see to this by renewing, since it does not run while it or the machine is suspended.

use std::collections::{HashMap, HashSet};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use spill_proto::Id;

use super::Store;
use super::index::Index;
use crate::clock::Time;

/// Not in the journal: after a restart, each proxy claims its results again by renewing them.
#[derive(Default)]
pub struct Keepers(HashMap<Pid, HashSet<Id>>);

impl Keepers {
    pub fn forget(&mut self, id: Id) {
        self.0.values_mut().for_each(|ids| _ = ids.remove(&id));
    }

    pub fn drop_ended(&mut self) {
        self.0.retain(|&process, ids| !ids.is_empty() && is_there(process));
    }

    fn keeps(&self, id: Id) -> bool {
        self.0.iter().any(|(&process, ids)| ids.contains(&id) && is_there(process))
    }
}

/// Another user's process gives a different error.
fn is_there(process: Pid) -> bool {
    test_kill_process(process) != Err(Errno::SRCH)
}

impl Store {
    pub fn keep_for(&self, process: Pid, id: Id) {
        let mut index = self.index();
        if index.ledger.limits().keep_alive && index.ledger.get(id).is_some() {
            index.keepers.0.entry(process).or_default().insert(id);
        }
    }
}

impl Index {
    /// Restarts the `ttl` of the kept results that it has run out for. Call it before judging what has expired.
    pub fn renew_kept(&mut self) {
        let now = Time::now();
        let limits = self.ledger.limits();
        if !limits.keep_alive {
            return self.keepers.0.clear();
        }
        let lapsed = self.ledger.expired(now).map(|entry| &entry.record);
        let kept =
            lapsed.filter(|it| now < it.modified + limits.lifetimes.max_age && self.keepers.keeps(it.id));
        for id in kept.map(|record| record.id).collect::<Vec<_>>() {
            self.touch(id, false);
        }
    }
}
