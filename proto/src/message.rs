use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Caller, Id, Info, Label, Page, Query, Question, Refusal, Saving, Settings, Status};

/// The protocol versions that this build's daemon speaks.
pub const PROTOCOLS: Versions = Versions { min: 1, max: 2 };
/// Those that its clients can work with: they get their previews by [`Request::Ask`].
pub const CLIENT_PROTOCOLS: Versions = Versions { min: 2, ..PROTOCOLS };

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    pub min: u32,
    pub max: u32,
}

impl Versions {
    /// The newest version that both sides speak.
    pub fn agree(self, other: Self) -> Option<u32> {
        Some(self.max.min(other.max)).filter(|&version| version >= self.min.max(other.min))
    }
}

/// Each variant names its reply. Any of them can get [`Reply::Refused`] instead.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Opens every connection. [`Reply::Hello`]; both sides then work out [`Versions::agree`].
    Hello { protocols: Versions },
    /// Ends the daemon, for its own uid or root. Needs no agreed version. [`Reply::Done`].
    Stop,
    /// [`Reply::Settings`].
    Settings,
    /// Followed at once by data packets: `size` bytes of payload, then `recipe_size` bytes of recipe. No
    /// packet holds some of both. [`Reply::Info`] comes after the last one, and so does a refusal.
    ///
    /// The same `nonce` from the same uid names the same result, so a retry stores once.
    Put { caller: Caller, label: Label, nonce: u128, size: u64, recipe_size: u64 },
    /// [`Reply::Info`] with the descriptor to write to. The writer does not depend on this connection.
    Create { caller: Caller, label: Label, kind: WriterKind },
    /// Empties a running [`WriterKind::Stream`]. [`Reply::Info`] with a new descriptor; the old one is dead.
    Rewind { caller: Caller, id: Id },
    /// Ends a [`WriterKind::Stream`] after `size` bytes. [`Reply::Info`] once they are in, or cannot be.
    Finish { caller: Caller, id: Id, size: u64 },
    /// [`Reply::Info`] once the result is no longer running, has grown past `beyond`, or `timeout` is up.
    Wait { caller: Caller, id: Id, beyond: u64, timeout: Duration },
    /// [`Reply::Info`] with a read-only descriptor.
    Open { caller: Caller, id: Id, part: Part },
    /// As [`Request::Ask`], in protocol 1.
    Explore { caller: Caller, id: Id, query: Query },
    /// [`Reply::List`], oldest first.
    List { caller: Caller },
    /// [`Reply::Done`].
    Remove { caller: Caller, id: Id },
    /// Restarts the `ttl` of these results, which does not count as use. [`Reply::Gone`].
    Renew { caller: Caller, ids: Vec<Id> },
    /// Adds to the uid's tally for a tool. It alone gets no reply, so that a stub need not wait for one.
    Tally(Saving),
    /// [`Reply::Status`].
    Status,
    /// A signed download URL. [`Reply::Link`].
    Link { caller: Caller, id: Id, lifetime: Duration },
    /// [`Reply::Page`]. Closing the connection stops the work.
    Ask { caller: Caller, id: Id, question: Question },
    /// [`Reply::Done`] if a result of this size is within the cap. It spares sending one that is not.
    CheckSize { size: u64 },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    Hello {
        protocols: Versions,
        version: String,
        pid: u32,
    },
    Done,
    Refused(Refusal),
    Settings(Settings),
    Info(Info),
    Page(Page),
    List(Vec<Info>),
    /// Those of the ids that the caller no longer has.
    Gone(Vec<Id>),
    Status(Status),
    Link(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum WriterKind {
    /// A pipe whose writer knows about spill. Closing it before [`Request::Finish`] fails the result. Past
    /// the cap the daemon fails the result and closes the pipe.
    Stream,
    /// A pipe for any program. The result ends when the last writer closes it. Past the cap the daemon drops
    /// all but the last lines, and fails the result at the end.
    Raw,
    /// A seekable file with `size` bytes allocated, for trusted users. It is sealed when no writer is left.
    File { size: u64 },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    Payload,
    /// How to rebuild the tool result that the payload came from. The daemon does not look inside. The reply's
    /// `size` is the recipe's. A result without one is refused with `bad_argument`.
    Recipe,
}
