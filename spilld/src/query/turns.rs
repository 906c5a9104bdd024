//! Decides when a query may run.
//!
//! A user gets another turn only while they hold fewer than are free, so room is always left for a newcomer.
//! When turns come free, the user who holds the fewest goes first.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;

use super::lock;

#[derive(Clone, Copy)]
pub enum Weight {
    /// Its cost is bounded by the size of the result.
    Scan,
    /// A jq program, which may run until it is stopped. These leave their user a turn for scans.
    Program,
}

pub struct Turns {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The uid of each turn that is out.
    running: Vec<u32>,
    waiting: VecDeque<Waiter>,
}

struct Waiter {
    uid: u32,
    weight: Weight,
    grant: oneshot::Sender<Turn>,
}

/// The right to run one query, until it is dropped.
pub struct Turn {
    turns: Arc<Turns>,
    uid: u32,
}

impl State {
    fn held(&self, uid: u32) -> usize {
        self.running.iter().filter(|&&holder| holder == uid).count()
    }

    fn admits(&self, capacity: usize, uid: u32, weight: Weight) -> bool {
        let free = capacity - self.running.len();
        match (self.held(uid), weight) {
            (held @ 0, _) | (held, Weight::Scan) => held < free,
            (held, Weight::Program) => held + 2 < free,
        }
    }

    fn admit_next(&mut self, capacity: usize) -> Option<Waiter> {
        self.waiting.retain(|waiter| !waiter.grant.is_closed());
        let admitted =
            self.waiting.iter().enumerate().filter(|(_, w)| self.admits(capacity, w.uid, w.weight));
        let (place, _) = admitted.min_by_key(|(_, waiter)| self.held(waiter.uid))?;
        let waiter = self.waiting.remove(place)?;
        self.running.push(waiter.uid);
        Some(waiter)
    }
}

impl Turns {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity, state: Mutex::default() })
    }

    pub async fn take(self: &Arc<Self>, uid: u32, weight: Weight) -> Turn {
        let (grant, granted) = oneshot::channel();
        lock(&self.state).waiting.push_back(Waiter { uid, weight, grant });
        self.hand_out();
        granted.await.expect("a waiter leaves the queue only with a turn, or once it has given up")
    }

    fn hand_out(self: &Arc<Self>) {
        loop {
            let Some(waiter) = lock(&self.state).admit_next(self.capacity) else { return };
            // Sent without the lock: a turn that nobody takes is dropped here, which locks again.
            drop(waiter.grant.send(Turn { turns: Arc::clone(self), uid: waiter.uid }));
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = lock(&self.turns.state);
        if let Some(place) = state.running.iter().position(|&uid| uid == self.uid) {
            state.running.swap_remove(place);
        }
        drop(state);
        self.turns.hand_out();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn take_all(turns: &Arc<Turns>, uid: u32, weight: Weight) -> Vec<Turn> {
        std::iter::from_fn(|| turns.take(uid, weight).now_or_never()).collect()
    }

    #[test]
    fn a_flood_leaves_room_for_other_users_and_the_total_is_bounded() {
        let turns = Turns::new(16);
        let held: Vec<_> = (0..6).map(|uid| take_all(&turns, uid, Weight::Scan)).collect();
        assert_eq!(held.iter().map(Vec::len).collect::<Vec<_>>(), [8, 4, 2, 1, 1, 0]);
    }

    #[test]
    fn runaway_programs_leave_their_user_a_turn_for_a_scan() {
        let turns = Turns::new(16);
        let programs = take_all(&turns, 1, Weight::Program);
        assert_eq!((programs.len(), take_all(&turns, 1, Weight::Scan).len()), (7, 1));
    }

    #[test]
    fn a_free_turn_goes_to_the_user_who_holds_the_fewest() {
        let turns = Turns::new(4);
        let mut held: Vec<_> = (1..=3).flat_map(|uid| take_all(&turns, uid, Weight::Scan)).collect();
        let mut greedy = Box::pin(turns.take(1, Weight::Scan));
        let mut newcomer = Box::pin(turns.take(9, Weight::Scan));
        assert!((&mut greedy).now_or_never().is_none() && (&mut newcomer).now_or_never().is_none());
        held.pop();
        assert!((&mut greedy).now_or_never().is_none());
        assert!(newcomer.now_or_never().is_some());
    }

    #[test]
    fn a_turn_granted_to_a_cancelled_query_comes_back() {
        let turns = Turns::new(1);
        let first = take_all(&turns, 1, Weight::Scan);
        let mut cancelled = Box::pin(turns.take(2, Weight::Scan));
        assert!((&mut cancelled).now_or_never().is_none());
        drop(first);
        drop(cancelled);
        assert_eq!(take_all(&turns, 3, Weight::Scan).len(), 1);
    }
}
