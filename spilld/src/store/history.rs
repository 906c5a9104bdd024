//! What outlasts a result: why it is gone, and how much spilling has saved. Both are bounded.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use spill_proto::{Code, Id, Label, Refusal, Saving};

use super::Record;
use super::journal::Event;
use crate::access::{Access, Party};

const MAX_TOMBSTONES: usize = 8192;
const MAX_TOOLS_PER_USER: usize = 128;
const MAX_USERS: usize = 1024;
const OTHER_TOOLS: &str = "(other tools)";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Expired,
    Evicted,
    Damaged,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tombstone {
    pub id: Id,
    owner: Party,
    user_only: bool,
    tool: Option<String>,
    cause: Cause,
}

impl Tombstone {
    pub fn new(record: &Record, cause: Cause) -> Self {
        let Record { id, owner, label, .. } = record;
        Self { id: *id, owner: *owner, user_only: label.user_only, tool: label.tool.clone(), cause }
    }

    pub fn refusal(&self) -> Refusal {
        let (code, what) = match self.cause {
            Cause::Expired => (Code::Expired, "has outlived its time in the store"),
            Cause::Evicted => (Code::Evicted, "was dropped to make room for newer results"),
            Cause::Damaged => {
                (Code::NotFound, "was damaged on disk, as by a power cut, and has been dropped")
            }
        };
        let next = match &self.tool {
            Some(tool) => format!("It came from the tool {tool:?}: call that again if it is safe to repeat"),
            None => "Store it again if you still need it".into(),
        };
        code.because(format!("result {} {what}. {next}", self.id))
    }
}

#[derive(Default)]
pub struct History {
    /// Oldest first.
    tombstones: VecDeque<Tombstone>,
    savings: BTreeMap<u32, Vec<Saving>>,
}

impl History {
    pub fn bury(&mut self, tombstone: Tombstone) {
        if self.tombstones.len() == MAX_TOMBSTONES {
            self.tombstones.pop_front();
        }
        self.tombstones.push_back(tombstone);
    }

    /// Only those who could see the result learn what became of it.
    pub fn fate(&self, access: &Access, id: Id) -> Option<Refusal> {
        let party = access.party()?;
        let tombstone = self.tombstones.iter().rfind(|tombstone| tombstone.id == id)?;
        party.may_see(&tombstone.owner, tombstone.user_only).then(|| tombstone.refusal())
    }

    /// The running total for a tool, unless too many users have one.
    pub fn total(&mut self, uid: u32, tool: &str) -> Option<&mut Saving> {
        if self.savings.len() == MAX_USERS && !self.savings.contains_key(&uid) {
            return None;
        }
        let totals = self.savings.entry(uid).or_default();
        let mut tool = &tool[..tool.floor_char_boundary(Label::MAX_TEXT)];
        if totals.len() >= MAX_TOOLS_PER_USER && totals.iter().all(|total| total.tool != tool) {
            tool = OTHER_TOOLS;
        }
        match totals.iter().position(|total| total.tool == tool) {
            Some(index) => totals.get_mut(index),
            None => Some(totals.push_mut(Saving { tool: tool.into(), ..Saving::default() })),
        }
    }

    pub fn savings(&self, uid: u32) -> Vec<Saving> {
        self.savings.get(&uid).cloned().unwrap_or_default()
    }

    /// All that a new journal should hold, with what matters most first.
    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        let savings = self.savings.iter().flat_map(|(&uid, totals)| {
            totals.iter().map(move |total| Event::Saved { uid, total: Cow::Borrowed(total) })
        });
        savings.chain(self.tombstones.iter().rev().map(|tombstone| Event::Lost(Cow::Borrowed(tombstone))))
    }
}
