//! An object that a program built: in insertion order, and with one allocation while it is small.

use hashbrown::HashTable;

use super::Value;
use super::order::same_text;
use crate::stop::{Result, Stop};
use crate::tree::hash;

/// Up to this many slots are searched in order.
const SMALL: usize = 16;

#[derive(Clone, Default)]
pub struct Map {
    /// Keys are strings. Removal leaves a null key behind, which keeps it constant in time.
    slots: Vec<(Value, Value)>,
    removed: usize,
    table: Option<Box<HashTable<u32>>>,
}

impl Map {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { slots: Vec::with_capacity(capacity), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.removed
    }

    pub(super) fn slots(&self) -> &[(Value, Value)] {
        &self.slots
    }

    fn position(&self, key: &[u8]) -> Option<usize> {
        let matches =
            |position: usize| self.slots[position].0.as_text().is_some_and(|own| same_text(own, key));
        match &self.table {
            None => (0..self.slots.len()).find(|&position| matches(position)),
            Some(table) => {
                table.find(hash(key), |&position| matches(position as usize)).map(|&at| at as usize)
            }
        }
    }

    pub fn get(&self, key: &[u8]) -> Option<&Value> {
        Some(&self.slots[self.position(key)?].1)
    }

    pub fn get_mut(&mut self, key: &[u8]) -> Option<&mut Value> {
        self.position(key).map(|position| &mut self.slots[position].1)
    }

    pub fn insert(&mut self, key: Value, value: Value) {
        match key.as_text().and_then(|key| self.position(key)) {
            Some(position) => self.slots[position].1 = value,
            None => self.push(key, value),
        }
    }

    /// Inserts a key that a program computed.
    pub fn try_insert(&mut self, key: Value, value: Value) -> Result<()> {
        if key.as_text().is_none() {
            return Err(Stop::error(format!("Cannot use {} as object key", key.mention())));
        }
        self.insert(key, value);
        Ok(())
    }

    /// Adds a key that is not there yet.
    pub fn push(&mut self, key: Value, value: Value) {
        self.slots.push((key, value));
        if self.slots.len() > SMALL {
            let slots = &self.slots;
            let table =
                self.table.get_or_insert_with(|| Box::new(HashTable::with_capacity(slots.capacity())));
            // Empty slots stay in the table, so they must not all hash alike.
            let hash_at = |&position: &u32| {
                slots[position as usize].0.as_text().map_or_else(|| hash(&position.to_le_bytes()), hash)
            };
            for position in table.len() as u32..slots.len() as u32 {
                table.insert_unique(hash_at(&position), position, hash_at);
            }
        }
    }

    pub fn remove(&mut self, key: &[u8]) {
        let Some(position) = self.position(key) else { return };
        self.slots[position] = Default::default();
        self.removed += 1;
        if self.removed > self.len() {
            *self = std::mem::take(&mut self.slots).into_iter().filter(|(key, _)| !key.is_null()).collect();
        }
    }
}

impl FromIterator<(Value, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Value, Value)>>(members: I) -> Self {
        let members = members.into_iter();
        let mut map = Self::with_capacity(members.size_hint().0);
        members.for_each(|(key, value)| map.insert(key, value));
        map
    }
}
