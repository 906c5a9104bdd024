use std::fmt;

use serde::{Deserialize, Serialize};

/// An expected "no". It displays as `code: message`, and the message says what to do next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    /// No such result, or it is someone else's.
    NotFound,
    Expired,
    Evicted,
    BadArgument,
    /// A cap on time, memory, nesting, connections or writers.
    Limit,
    Unavailable,
    /// It can never fit.
    TooLarge,
    /// It does not fit now.
    Full,
    /// The caller's uid may not do this.
    Denied,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into() }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::NotFound => "not_found",
            Self::Expired => "expired",
            Self::Evicted => "evicted",
            Self::BadArgument => "bad_argument",
            Self::Limit => "limit",
            Self::Unavailable => "unavailable",
            Self::TooLarge => "too_large",
            Self::Full => "full",
            Self::Denied => "denied",
        })
    }
}
