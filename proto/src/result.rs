//! What is known about a stored result, and about who asks for it.

use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::Id;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Text,
    Json,
    /// Any sequence of JSON values.
    Jsonl,
    Binary {
        mime: String,
    },
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Text => "text",
            Self::Json => "json",
            Self::Jsonl => "jsonl",
            Self::Binary { .. } => "binary",
        })
    }
}

/// What the writer says about a result.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// For people: a file name, a URI, a command line.
    pub name: String,
    /// The tool that produced it.
    pub tool: Option<String>,
    /// `None` leaves the format to be told from the content.
    pub format: Option<Format>,
    /// Meant for the user and not the model: only [`Caller::Owner`] sees it.
    pub user_only: bool,
}

impl Label {
    /// The daemon keeps this many bytes of each string.
    pub const MAX_TEXT: usize = 200;

    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Cuts each string to [`Self::MAX_TEXT`].
    pub fn clipped(mut self) -> Self {
        let mime = match &mut self.format {
            Some(Format::Binary { mime }) => Some(mime),
            _ => None,
        };
        for text in [Some(&mut self.name), self.tool.as_mut(), mime].into_iter().flatten() {
            text.truncate(text.floor_char_boundary(Self::MAX_TEXT));
            text.shrink_to_fit();
        }
        self
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Running,
    Complete,
    /// What was written stays readable, but it is not the whole.
    Failed {
        reason: String,
    },
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Running => "running",
            Self::Complete => "complete",
            Self::Failed { .. } => "failed",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Info {
    pub id: Id,
    pub label: Label,
    /// Bytes that can be read now. A reader that gets fewer has lost the result meanwhile.
    pub size: u64,
    pub state: State,
    pub modified: SystemTime,
    pub expires: SystemTime,
    /// Where to download it, if this caller has a token that would be accepted there.
    pub url: Option<String>,
}

/// Narrows a result's owner from a uid to one of the parties that the uid serves.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subject {
    /// What a token is for, such as `ci`.
    pub purpose: String,
    /// The person, when known.
    pub identity: Option<String>,
}

/// On whose behalf a client acts. The uid always comes from the socket.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Caller {
    /// The uid itself: it sees all of its results, and what it stores is open to all of its subjects.
    #[default]
    Owner,
    /// Sees the uid's results that have this subject or none.
    Subject(Subject),
    /// Someone who came over HTTP. The daemon maps them to a subject, as it does for downloads.
    Http {
        /// SHA-256 of the bearer token, or of whatever other credential they showed.
        credential: [u8; 32],
        /// Who the server has verified them to be.
        identity: Option<String>,
    },
}

impl Caller {
    pub fn purpose(purpose: impl Into<String>) -> Self {
        Self::Subject(Subject { purpose: purpose.into(), identity: None })
    }

    /// An MCP client on stdio.
    pub fn local() -> Self {
        Self::purpose("local")
    }
}
