//! What nodes say to each other, in postcard. Any change but a new variant at an enum's end needs a new path.

use std::ops::Range;
use std::time::Duration;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use spill_proto::{Id, Part, Query, Question};

use crate::access::{Scope, Ticket};

/// A [`Call`] is posted here.
pub const PATH: &str = "/peer/1";
/// The body is then a [`crate::locate::Missing`].
pub const REFUSED: StatusCode = StatusCode::CONFLICT;
pub const MAX_WAIT: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub asker: Asker,
    pub id: Id,
    pub action: Action,
}

/// The calling node vouches for this. It holds no token.
#[derive(Clone, Serialize, Deserialize)]
pub enum Asker {
    User { name: String, scope: Option<Scope> },
    Link(Ticket),
}

#[derive(Serialize, Deserialize)]
pub enum Action {
    /// Gives a `Snapshot`.
    Wait {
        beyond: u64,
        timeout: Duration,
    },
    /// Gives the bare bytes.
    Read {
        part: Part,
        range: Range<u64>,
    },
    /// As `Ask`, in the form of the socket's protocol 1.
    Explore {
        query: Query,
        url: Option<String>,
    },
    Remove,
    /// Gives a `Page`.
    Ask {
        question: Question,
        url: Option<String>,
    },
}
