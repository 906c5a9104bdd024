//! An explore call in its short form, which is how protocol 1 asks, and the answer to any call.

use serde::{Deserialize, Serialize};

use crate::Format;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    Stat,
    /// With `jq`, reads the text that the program yields. A negative offset counts from the end.
    Read {
        line_offset: i64,
        jq: Option<String>,
    },
    /// With `jq`, searches the text that the program yields.
    Grep {
        pattern: String,
        context: u32,
        jq: Option<String>,
    },
    Schema {
        depth: u32,
    },
    Jq {
        program: String,
    },
}

impl Op {
    pub const DEFAULT_DEPTH: u32 = 2;
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Query {
    pub op: Op,
    /// Lines, matches or values on this page.
    pub limit: Option<u64>,
    /// Gives a jq program all values of a JSON Lines result as one array.
    pub slurp: bool,
    /// From the previous page of the same query.
    pub cursor: Option<String>,
    /// Cap on the status line, its line break and the body together.
    pub max_bytes: u64,
    /// Cap on the same text once it is escaped as a JSON string.
    pub max_escaped_bytes: u64,
    /// Cap on an image once it is in base64. With 0, an image is refused like other binary content.
    pub max_image_bytes: u64,
}

impl Query {
    pub const MIN_BYTES: u64 = 512;
    pub const MAX_BYTES: u64 = 8 << 20;

    /// Asks for the largest page there is.
    pub fn new(op: Op) -> Self {
        Self {
            op,
            limit: None,
            slurp: false,
            cursor: None,
            max_bytes: Self::MAX_BYTES,
            max_escaped_bytes: u64::MAX,
            max_image_bytes: 0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// One line of compact JSON, without a line break.
    pub status: String,
    pub body: String,
    pub image: Option<Image>,
    /// Set while more remains. The status has it too.
    pub cursor: Option<String>,
    /// The format of the result, declared or detected.
    pub format: Format,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub mime: String,
    pub bytes: Vec<u8>,
}
