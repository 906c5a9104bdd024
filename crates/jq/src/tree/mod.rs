//! Parsed JSON that stays warm between queries.

mod build;
mod halves;
mod tape;

use std::ops::Range;
use std::rc::Rc;

use spill_proto::{Code, Refusal};

pub(super) use tape::{Fingerprint, Members, Node, Tape, hash};

use super::value::Value;
use spill_json::SyntaxError;

/// The deepest nesting that can be queried. It is jq's limit too.
pub const MAX_DEPTH: usize = 10_000;

/// An index over a sequence of JSON values. Strings and numbers stay in the bytes.
pub struct Tree(pub(super) Rc<Tape>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// Its offsets count from the start of the range.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("the JSON nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("the JSON is larger than 4 GiB")]
    TooLarge,
}

impl From<ParseError> for Refusal {
    fn from(error: ParseError) -> Self {
        let code = if matches!(error, ParseError::Syntax(_)) { Code::BadArgument } else { Code::Limit };
        code.because(format!("{error}; use read or grep instead"))
    }
}

impl Tree {
    /// Validates and indexes `bytes[range]` in one pass.
    pub fn parse(bytes: bytes::Bytes, range: Range<usize>) -> Result<Self, ParseError> {
        halves::build(bytes, range).map(|tape| Self(Rc::new(tape)))
    }

    /// How many top-level values there are.
    pub fn values(&self) -> usize {
        Node::root(&self.0).members().len()
    }

    /// The top-level values as an array.
    pub(super) fn all(&self) -> Value {
        Value::StoredArray(0, 0, self.0.clone())
    }

    /// The bytes that the index takes, beside the JSON itself.
    pub fn memory(&self) -> usize {
        self.0.memory()
    }

    /// The jq path of the key or value at an offset into the bytes, within its top-level value.
    pub fn path_at(&self, offset: usize) -> String {
        super::explain::path(Node::root(&self.0).keys_to(offset).get(1..).unwrap_or_default())
    }
}
