//! A short cut for logs in which nearly every line has a name of its own, such as a test's or a user's.
//!
//! Each such line is a new wording, and reading those closely takes most of the time. But once dozens of them
//! have differed only in words that hardly recur, the next will end up in the same pattern, and can join one.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::marker;
use super::signs::Signs;
use super::words::{self, mix};

const SLOT_BITS: u32 = 12;
/// A word is familiar once so many wordings have had it.
const FAMILIAR: u8 = 8;
/// So many wordings of a crowd are read closely.
const CROWD: u32 = 32;

pub struct Crowds {
    /// A word's hash, and by how much it has outnumbered the others that share its slot.
    words: Vec<(u64, u8)>,
    /// How many wordings a crowd has had, and the number of the first.
    crowds: HashMap<u64, (u32, u32), FixedState>,
}

impl Default for Crowds {
    fn default() -> Self {
        Self { words: vec![(0, 0); 1 << SLOT_BITS], crowds: HashMap::default() }
    }
}

impl Crowds {
    /// The wording that a line with a new one can join. If there is none, it is to get the number `next`.
    pub fn join(&mut self, line: &[u8], colour: Signs, next: u32) -> Option<u32> {
        let mut key = 0;
        let mut surplus_of_familiar = 0;
        words::split(line, 0, |word| {
            let is_kept =
                if word.is_value { words::is_notable_status(line, word) } else { self.count(word.hash) };
            key = mix(key, if is_kept { word.hash } else { 1 + u64::from(word.is_value) });
            surplus_of_familiar += if is_kept { 1 } else { -i64::from(!word.is_value) };
        });
        if surplus_of_familiar < 0 {
            return None;
        }
        let key = FixedState::default().hash_one((key, marker::find(line).signs | colour));
        let (wordings, first) = self.crowds.entry(key).or_insert((0, next));
        *wordings += u32::from(*wordings <= CROWD);
        (*wordings > CROWD).then_some(*first)
    }

    /// Returns whether the word is familiar.
    fn count(&mut self, hash: u64) -> bool {
        let (held, lead) = &mut self.words[(hash >> (64 - SLOT_BITS)) as usize];
        if *lead == 0 {
            *held = hash;
        }
        *lead = if *held == hash { lead.saturating_add(1) } else { *lead - 1 };
        *held == hash && *lead >= FAMILIAR
    }
}
