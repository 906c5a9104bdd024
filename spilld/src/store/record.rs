//! What the store knows about one result. These types are part of the on-disk format.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use spill_proto::{Id, Info, Label, Part, State};

use crate::access::{Party, random};
use crate::clock::Time;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub id: Id,
    pub owner: Party,
    pub label: Label,
    /// Signs the links to this result.
    pub link_key: u128,
    pub payload: Extent,
    /// Empty when there is none.
    pub recipe: Extent,
    pub state: State,
    /// Set while the file can still change.
    pub writer: Option<Writer>,
    pub modified: Time,
    /// The last write or read. It orders eviction.
    pub used: Time,
    /// The last write, read or renewal. The `ttl` runs from here.
    pub renewed: Time,
    /// Set on a local copy of a result that lives elsewhere. No request can name such a copy.
    pub copy_of: Option<Id>,
    /// Until when the archive has promised to keep it.
    pub archived_until: Option<Time>,
}

/// The start of a file: how long it is, and its CRC-32.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub size: u64,
    pub crc: u32,
}

impl Extent {
    pub fn extend(&mut self, bytes: &[u8]) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.crc);
        hasher.update(bytes);
        *self = Self { size: self.size + bytes.len() as u64, crc: hasher.finalize() };
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Writer {
    /// Bytes of a known size are coming in. Nobody sees the result yet, and it is not in the journal.
    Put,
    /// `tag` names the pipe in systemd's descriptor store.
    Stream { tag: u64 },
    /// `cut` is why output is being dropped, once it is.
    Raw { tag: u64, cut: Option<String> },
    /// `boot` tells a restart from a reboot, after which an unsealed file cannot be trusted.
    File { boot: Option<u128> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lifetimes {
    pub ttl: Duration,
    pub max_age: Duration,
}

impl Record {
    pub fn new(id: Id, owner: Party, label: Label, writer: Writer) -> Self {
        let now = Time::now();
        Self {
            id,
            owner,
            label: label.clipped(),
            link_key: random(),
            payload: Extent::default(),
            recipe: Extent::default(),
            state: State::Running,
            writer: Some(writer),
            modified: now,
            used: now,
            renewed: now,
            copy_of: None,
            archived_until: None,
        }
    }

    pub fn extent(&self, part: Part) -> Extent {
        match part {
            Part::Payload => self.payload,
            Part::Recipe => self.recipe,
        }
    }

    pub fn is_draft(&self) -> bool {
        self.writer == Some(Writer::Put)
    }

    /// Whether a client can name it.
    pub fn is_visible(&self) -> bool {
        !self.is_draft() && self.copy_of.is_none()
    }

    pub fn written(&mut self, payload: Extent, now: Time) {
        (self.payload, self.modified, self.used, self.renewed) = (payload, now, now, now);
    }

    /// A program may be silent for longer than the `ttl` and still have output to give, so only `max_age`
    /// ends a result that is being written.
    pub fn expires(&self, lifetimes: Lifetimes) -> Time {
        let latest = self.modified + lifetimes.max_age;
        if self.writer.is_some() { latest } else { latest.min(self.renewed + lifetimes.ttl) }
    }

    pub fn info(&self, expires: Time) -> Info {
        Info {
            id: self.id,
            label: self.label.clone(),
            size: self.payload.size,
            state: self.state.clone(),
            modified: self.modified.into(),
            expires: expires.into(),
            url: None,
        }
    }
}

/// A failed state, with a reason short enough for the room that a record has in the journal.
pub fn failed(reason: &str) -> State {
    State::Failed { reason: reason[..reason.floor_char_boundary(Label::MAX_TEXT)].into() }
}
