//! What of a text is not JSON.

use spill_json::SyntaxError;

use crate::budget::{boundary, clip, quote};
use crate::sniff::Found;
use crate::views::{Misfit, Note};

const SKIPPED_BYTES: usize = 80;
const EXCERPT_BYTES: usize = 30;

/// What the status says about the bytes that are not part of the JSON.
pub fn skipped<T>(found: &Found<T>, bytes: &[u8]) -> Vec<Note> {
    let [before, after] = found.skipped(bytes);
    let (after, withheld) = if found.unfinished { (&[][..], after.len()) } else { (after, 0) };
    let mut notes = Vec::from_iter((withheld > 0).then_some(Note::Count("withheld_bytes", withheld)));
    let parts: Vec<_> = [before, after].into_iter().filter(|part| !part.is_empty()).collect();
    if !parts.is_empty() {
        notes.push(Note::Count("skipped_bytes", before.len() + after.len()));
        notes.push(Note::Text("skipped", clip(&parts.join(" … ".as_bytes()), SKIPPED_BYTES)));
    }
    notes
}

pub fn not_json(bytes: &[u8], fault: &SyntaxError) -> Misfit {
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
    Misfit::Syntax(cause)
}
