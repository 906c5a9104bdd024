//! One explore call, as protocol 2 asks it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Id, Op, Query};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operation {
    Stat,
    /// A negative offset counts from the end.
    Read {
        line_offset: i64,
    },
    Grep(Grep),
    /// 0 stands for [`Operation::DEFAULT_DEPTH`].
    Schema {
        depth: u32,
    },
    /// Runs [`Question::jq`].
    Jq,
    /// 0 stands for [`Operation::DEFAULT_DEPTH`].
    Outline {
        depth: u32,
    },
    Search {
        query: String,
    },
    /// From [`Question::other`] to the result that is asked.
    Diff {
        exact: bool,
    },
    /// What a stub shows. The body is the preview, of at most `budget` bytes as a JSON string. The status has
    /// `kind` and `lines` unless the content is binary, and `call`: the first call's arguments, without `id`.
    Preview {
        budget: u64,
    },
}

impl Operation {
    pub const DEFAULT_DEPTH: u32 = Op::DEFAULT_DEPTH;

    /// Its name in the explore tool.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Stat => "stat",
            Self::Read { .. } => "read",
            Self::Grep(_) => "grep",
            Self::Schema { .. } => "schema",
            Self::Jq => "jq",
            Self::Outline { .. } => "outline",
            Self::Search { .. } => "search",
            Self::Diff { .. } => "diff",
            Self::Preview { .. } => "preview",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Grep {
    pub pattern: String,
    pub context: u32,
    /// Selects the lines that do not match.
    pub invert: bool,
    /// Counts matches by the first capture group, or by the whole match.
    pub group: bool,
    /// Gives a line of up to 64 KiB whole, rather than a window around each match.
    pub whole_lines: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub operation: Operation,
    /// The program of [`Operation::Jq`]. Read, grep, outline, search and diff work on the text that it yields.
    pub jq: Option<String>,
    /// Gives the program all values, or all lines, as one array.
    pub slurp: bool,
    /// Narrows read, grep, outline and search.
    pub lines: Option<Lines>,
    /// The earlier result of a diff, or `$other` in a program.
    pub other: Option<Id>,
    /// Puts `@ outer > inner` before matches of grep and search.
    pub places: bool,
    /// Lines, matches or values on this page.
    pub limit: Option<u64>,
    /// From the previous page of the same question.
    pub cursor: Option<String>,
    /// Cap on the status line, its line break and the body together.
    pub max_bytes: u64,
    /// Cap on the same text once it is escaped as a JSON string.
    pub max_escaped_bytes: u64,
    /// Cap on an image once it is in base64. With 0, an image is refused like other binary content.
    pub max_image_bytes: u64,
}

impl Question {
    pub const MIN_BYTES: u64 = Query::MIN_BYTES;
    pub const MAX_BYTES: u64 = Query::MAX_BYTES;

    /// Asks for the largest page there is.
    pub fn new(operation: Operation) -> Self {
        Self {
            operation,
            jq: None,
            slurp: false,
            lines: None,
            other: None,
            places: false,
            limit: None,
            cursor: None,
            max_bytes: Self::MAX_BYTES,
            max_escaped_bytes: u64::MAX,
            max_image_bytes: 0,
        }
    }

    pub fn jq(program: impl Into<String>) -> Self {
        Self { jq: Some(program.into()), ..Self::new(Operation::Jq) }
    }
}

impl From<Query> for Question {
    fn from(query: Query) -> Self {
        let Query { op, limit, slurp, cursor, max_bytes, max_escaped_bytes, max_image_bytes } = query;
        let (operation, jq) = match op {
            Op::Stat => (Operation::Stat, None),
            Op::Read { line_offset, jq } => (Operation::Read { line_offset }, jq),
            Op::Grep { pattern, context, jq } => {
                (Operation::Grep(Grep { pattern, context, ..Grep::default() }), jq)
            }
            Op::Schema { depth } => (Operation::Schema { depth }, None),
            Op::Jq { program } => (Operation::Jq, Some(program)),
        };
        Self {
            jq,
            slurp,
            limit,
            cursor,
            max_bytes,
            max_escaped_bytes,
            max_image_bytes,
            ..Self::new(operation)
        }
    }
}

/// A range of lines, counted from 1, with both ends included. It is written `120-180`, `120-` or `120`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lines {
    pub first: u64,
    /// `None` goes to the end.
    pub last: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("lines are written \"120-180\" or \"120-\", and counted from 1")]
pub struct InvalidLines;

impl FromStr for Lines {
    type Err = InvalidLines;

    fn from_str(text: &str) -> Result<Self, InvalidLines> {
        let number = |text: &str| text.trim().parse::<u64>().map_err(|_| InvalidLines);
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let first = number(first)?;
        let last = if last.trim().is_empty() { None } else { Some(number(last)?) };
        if first == 0 || last.is_some_and(|last| last < first) {
            return Err(InvalidLines);
        }
        Ok(Self { first, last })
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-", self.first)?;
        self.last.map_or(Ok(()), |last| write!(out, "{last}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_lines_is_read_as_people_write_it() {
        let read = |text: &str| text.parse::<Lines>().map(|lines| lines.to_string());
        assert_eq!(
            ["120-180", "120-", "7", " 3 - 4 "].map(|text| read(text).unwrap()),
            ["120-180", "120-", "7-7", "3-4"]
        );
        for wrong in ["", "-5", "0-3", "9-8", "a-b", "1-2-3"] {
            assert_eq!(read(wrong), Err(InvalidLines), "{wrong}");
        }
    }
}
