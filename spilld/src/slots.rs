//! Counts how many of something each party holds, such as a user's connections.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::sys::lock;

pub struct Slots<K = u32> {
    held: Mutex<HashMap<K, u64>>,
    freed: Notify,
}

/// Gives itself back when dropped.
pub struct Slot<K: Copy + Eq + Hash = u32> {
    slots: Arc<Slots<K>>,
    key: K,
}

impl<K> Default for Slots<K> {
    fn default() -> Self {
        Self { held: Mutex::default(), freed: Notify::new() }
    }
}

impl<K: Copy + Eq + Hash> Slots<K> {
    /// `cap` is at least 1.
    pub fn take(self: &Arc<Self>, key: K, cap: u64) -> Option<Slot<K>> {
        let mut held = lock(&self.held);
        let count = held.entry(key).or_default();
        (*count < cap).then(|| {
            *count += 1;
            Slot { slots: self.clone(), key }
        })
    }

    pub async fn wait_for(self: &Arc<Self>, key: K, cap: u64) -> Slot<K> {
        loop {
            let freed = self.freed.notified();
            match self.take(key, cap) {
                Some(slot) => return slot,
                None => freed.await,
            }
        }
    }

    pub fn total(&self) -> u64 {
        lock(&self.held).values().sum()
    }
}

impl<K: Copy + Eq + Hash> Drop for Slot<K> {
    fn drop(&mut self) {
        let mut held = lock(&self.slots.held);
        match held.get_mut(&self.key) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(held.remove(&self.key)),
        }
        self.slots.freed.notify_waiters();
    }
}
