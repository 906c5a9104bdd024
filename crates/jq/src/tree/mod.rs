//! Parsed JSON that stays warm between queries.

mod build;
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
#[derive(Clone)]
pub struct Tree(pub(super) Rc<Tape>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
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
    /// Validates and indexes `bytes[range]` in one pass. All offsets then count from the start of the range.
    pub fn parse(bytes: bytes::Bytes, range: Range<usize>) -> Result<Self, ParseError> {
        build::build(bytes.slice(range)).map(|tape| Self(Rc::new(tape)))
    }

    /// An array of objects whose keys are written only once.
    ///
    /// `bytes` has two values: an object with the keys, and an array of rows. A row is an array of the values
    /// for the first keys.
    ///
    /// # Panics
    ///
    /// If it is JSON of another form.
    pub fn parse_table(bytes: bytes::Bytes) -> Result<Self, ParseError> {
        let mut tape = build::build(bytes)?;
        tape.name_cells();
        Ok(Self(Rc::new(tape)))
    }

    /// The values as compact JSON, each on a line. None if that is longer than `max_len`.
    pub fn to_json(&self, max_len: usize) -> Option<Vec<u8>> {
        let mut json = Vec::new();
        for value in self.all().children()? {
            value.write_within(&mut json, max_len).then(|| json.push(b'\n'))?;
        }
        Some(json)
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

    /// How many values jq does not see because their key comes again, and the path of the first.
    pub fn repeated_keys(&self) -> Option<(usize, String)> {
        let (count, first) = *self.0.repeats.get_or_init(|| {
            self.0.replaced_members().fold((0, u32::MAX), |(count, first), at| (count + 1, at.min(first)))
        });
        (count > 0).then(|| (count, self.path_at(first as usize)))
    }

    /// The jq path of the key or value at an offset into the bytes, within its top-level value.
    pub fn path_at(&self, offset: usize) -> String {
        super::explain::path(Node::root(&self.0).keys_to(offset).get(1..).unwrap_or_default())
    }
}
