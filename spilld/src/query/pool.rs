//! The live workers: whose they are, what they keep warm, and when they end.

use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use spill_proto::Id;
use tokio::time::Instant;

use super::lock;
use super::process::Process;
use super::usage::half_of_memory;

/// Longer than a model thinks between two calls.
const MAX_IDLE: Duration = Duration::from_secs(120);

pub struct Pool {
    capacity: usize,
    slots: Mutex<Vec<Slot>>,
}

/// A process is killed once it has neither a slot nor a lease.
struct Slot {
    process: Arc<Process>,
    uid: u32,
    warm: Vec<Id>,
    /// `None` while it is leased.
    idle_since: Option<Instant>,
}

/// A worker that is ours for one query. Unless it is given back, it is killed.
pub struct Lease<'pool> {
    pool: &'pool Pool,
    pub process: Arc<Process>,
    /// Whether the process was there before this query.
    pub reused: bool,
    given_back: bool,
}

impl Slot {
    fn is_free_for(&self, uid: u32, urgent: bool) -> bool {
        self.uid == uid && self.idle_since.is_some() && !(urgent && self.process.has_low_priority())
    }

    fn runs(&self, process: &Process) -> bool {
        std::ptr::eq(&*self.process, process)
    }
}

impl Pool {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity, slots: Mutex::default() })
    }

    /// Prefers the worker that has the first of `ids` warm, then the one used last, so that the others can idle out.
    /// One whose priority was lowered cannot get it back, so it takes nothing `urgent`.
    /// The caller holds a turn, so a full pool has an idle worker to make way.
    pub fn lease(self: &Arc<Self>, uid: u32, ids: &[Id], urgent: bool) -> io::Result<Lease<'_>> {
        let mut slots = lock(&self.slots);
        let free = slots.iter().enumerate().filter(|(_, slot)| slot.is_free_for(uid, urgent));
        let best = free.max_by_key(|(_, slot)| (slot.warm.contains(&ids[0]), slot.idle_since));
        let (place, reused) = match best {
            Some((place, _)) => (place, true),
            None => {
                if slots.len() >= self.capacity
                    && let Some(oldest) = slots.iter().filter_map(|slot| slot.idle_since).min()
                {
                    slots.retain(|slot| slot.idle_since != Some(oldest));
                }
                slots.push(self.start(uid)?);
                (slots.len() - 1, false)
            }
        };
        let slot = &mut slots[place];
        slot.idle_since = None;
        slot.warm.retain(|id| !ids.contains(id));
        slot.warm.extend(ids);
        slot.warm.dedup();
        Ok(Lease { pool: self, process: Arc::clone(&slot.process), reused, given_back: false })
    }

    pub fn forget(&self, id: Id) {
        lock(&self.slots).retain_mut(|slot| {
            let Some(place) = slot.warm.iter().position(|&warm| warm == id) else { return true };
            slot.warm.swap_remove(place);
            // One that cannot be told has to end, or it would keep the file.
            slot.process.forget(id).is_ok()
        });
    }

    /// Keeps all workers within half of the machine's memory. Idle ones end first, then the largest busy one.
    pub fn must_free_memory(&self, asking: &Process) -> bool {
        let mut slots = lock(&self.slots);
        let uses: Vec<_> =
            slots.iter().map(|slot| (slot.idle_since.is_some(), slot.process.memory())).collect();
        let mut doomed = over_budget(&uses, half_of_memory());
        doomed.sort_unstable();
        let is_doomed = doomed.iter().any(|&place| slots[place].runs(asking));
        for place in doomed.into_iter().rev().filter(|&place| uses[place].0) {
            slots.remove(place);
        }
        is_doomed
    }

    pub fn wants_spare(&self, uid: u32) -> bool {
        self.has_room_for_spare(&lock(&self.slots), uid)
    }

    pub fn add_spare(self: &Arc<Self>, uid: u32) {
        let mut slots = lock(&self.slots);
        if self.has_room_for_spare(&slots, uid) {
            // A failure is reported by the query that needs the worker.
            slots.extend(self.start(uid).ok());
        }
    }

    fn has_room_for_spare(&self, slots: &[Slot], uid: u32) -> bool {
        slots.len() < self.capacity && !slots.iter().any(|slot| slot.is_free_for(uid, true))
    }

    fn start(self: &Arc<Self>, uid: u32) -> io::Result<Slot> {
        let process = Arc::new(Process::spawn()?);
        tokio::spawn(end_when_idle(Arc::downgrade(self), Arc::downgrade(&process)));
        Ok(Slot { process, uid, warm: Vec::new(), idle_since: Some(Instant::now()) })
    }

    /// Removes the process if it has idled for long enough, or else says when to look again.
    fn check_idle(&self, process: &Process) -> Option<Instant> {
        let mut slots = lock(&self.slots);
        let place = slots.iter().position(|slot| slot.runs(process))?;
        let now = Instant::now();
        let deadline = slots[place].idle_since.unwrap_or(now) + MAX_IDLE;
        if deadline <= now {
            slots.swap_remove(place);
            return None;
        }
        Some(deadline)
    }
}

/// The places of the workers that have to end. Each is given as whether it is idle, and its memory.
fn over_budget(uses: &[(bool, u64)], budget: u64) -> Vec<usize> {
    let mut order: Vec<_> = (0..uses.len()).collect();
    order.sort_by_key(|&place| uses[place]);
    let mut total = 0;
    order.retain(|&place| {
        total += uses[place].1;
        total > budget
    });
    order
}

/// The daemon ends an idle worker, since a worker that left by itself could race with its next query.
async fn end_when_idle(pool: Weak<Pool>, process: Weak<Process>) {
    let next_check = || pool.upgrade()?.check_idle(&*process.upgrade()?);
    while let Some(deadline) = next_check() {
        tokio::time::sleep_until(deadline).await;
    }
}

impl Lease<'_> {
    pub fn give_back(mut self, dropped: &[Id]) {
        if let Some(slot) = lock(&self.pool.slots).iter_mut().find(|slot| slot.runs(&self.process)) {
            slot.warm.retain(|id| !dropped.contains(id));
            slot.idle_since = Some(Instant::now());
        }
        self.given_back = true;
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if !self.given_back {
            lock(&self.pool.slots).retain(|slot| !slot.runs(&self.process));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn idle_workers_make_room_before_the_largest_busy_one_does() {
        let uses = [(false, 50), (true, 5), (false, 20), (true, 30)];
        let doomed = [105, 104, 74, 69].map(|budget| super::over_budget(&uses, budget));
        assert_eq!(doomed, [vec![], vec![3], vec![1, 3], vec![0, 1, 3]]);
    }
}
