//! The JSON in a result, ready for jq, or why there is none.

use std::sync::Arc;

use spill_proto::{Code, Refusal};

use super::page::PageBuilder;
use crate::budget::{boundary, quote};
use crate::sniff::{self, Found};
use spill_jq::{ParseError, Tree};
use spill_json::{self as json, SyntaxError};

const SKIPPED_BYTES: usize = 80;
const EXCERPT_BYTES: usize = 30;

/// JSON that is beyond jq's limits is still JSON, so that refusal is inside.
pub type Parsed = Found<Result<Tree, Refusal>>;

pub fn parse(bytes: &Arc<Vec<u8>>, growing: bool) -> Result<Parsed, SyntaxError> {
    sniff::find_json(bytes, growing, |range| match Tree::parse(Arc::clone(bytes), range.clone()) {
        Ok(tree) => {
            let values = tree.values();
            Ok((Ok(tree), values))
        }
        Err(ParseError::Syntax(error)) => Err(error),
        Err(limit) => json::scan(&bytes[range], &mut ()).map(|values| (Err(limit.into()), values)),
    })
}

/// What the status says about the bytes that are not part of the JSON.
pub struct Skipped {
    text: Vec<u8>,
    text_bytes: usize,
    withheld_bytes: usize,
}

impl Skipped {
    pub fn around<T>(found: &Found<T>, bytes: &[u8]) -> Self {
        let [before, after] = found.skipped(bytes);
        let (after, withheld_bytes) = if found.unfinished { (&[][..], after.len()) } else { (after, 0) };
        let text = [before, after]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(" … ".as_bytes());
        Self { text, text_bytes: before.len() + after.len(), withheld_bytes }
    }

    pub fn report(&self, page: &mut PageBuilder) {
        if self.withheld_bytes > 0 {
            page.note("withheld_bytes", self.withheld_bytes);
        }
        if self.text_bytes > 0 {
            page.note("skipped_bytes", self.text_bytes);
            page.note_text("skipped", &self.text, SKIPPED_BYTES);
        }
    }
}

pub fn not_json(bytes: &[u8], fault: &SyntaxError) -> Refusal {
    let before = &bytes[..fault.at];
    let line = memchr::memchr_iter(b'\n', before).count() + 1;
    let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |at| at + 1) + 1;
    let cause = match bytes[boundary(bytes, fault.at)..].split(|&byte| byte == b'\n').next() {
        _ if bytes.trim_ascii().is_empty() => "it is empty".into(),
        _ if fault.at == bytes.len() && fault.unfinished => format!("it ends inside a value, at line {line}"),
        _ if fault.at == bytes.len() => "most of it is other text".into(),
        rest => {
            format!("line {line}, column {column} has {}", quote(rest.unwrap_or_default(), EXCERPT_BYTES))
        }
    };
    Code::BadArgument
        .because(format!("this result is text, not JSON: {cause}; use read or grep, without jq_expr"))
}
