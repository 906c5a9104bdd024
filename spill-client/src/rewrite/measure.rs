//! Whether a result is over the threshold.

use super::{Outcome, repeat};
use crate::Limits;
use crate::raw::Node;

pub fn surely_fits(limits: &Limits, result: &[u8]) -> bool {
    limits.skip || result.len() <= limits.error_threshold_bytes && !has_too_many_lines(limits, &[result])
}

/// The threshold that applies to `node`, if it is over it.
pub fn exceeded_threshold(limits: &Limits, outcome: Outcome, node: &Node) -> Option<usize> {
    if surely_fits(limits, node.raw) || outcome == Outcome::Result && !is_final(node) {
        return None;
    }
    let threshold = limits.threshold_for(failed(outcome, node));
    let inline_media_bytes = if outcome == Outcome::Result { limits.inline_media_bytes } else { 0 };
    let limits = Limits { threshold_bytes: threshold, inline_media_bytes, ..*limits };
    (!fits(&limits, node, &[node.raw])).then_some(threshold)
}

/// Whether `result` would be under the threshold if it had no `structuredContent`.
pub fn fits_without_structured(limits: &Limits, result: &Node) -> bool {
    repeat::around_structured(result).is_some_and(|rest| fits(limits, result, &rest))
}

/// `parts` are those of `result` that go out, and hold its blocks.
fn fits(limits: &Limits, result: &Node, parts: &[&[u8]]) -> bool {
    let bytes: usize = parts.iter().map(|part| part.len()).sum();
    let mut allowance = Allowance(limits.inline_media_bytes);
    let media_may_decide = bytes.saturating_sub(allowance.0) <= limits.threshold_bytes;
    if let Some(content) = result.get("content").filter(|_| media_may_decide) {
        content.for_each_item(|block| _ = is_media(block) && allowance.take(block.raw.len()));
    }
    let counted = bytes - (limits.inline_media_bytes - allowance.0);
    counted <= limits.threshold_bytes && !has_too_many_lines(limits, parts)
}

pub fn failed(outcome: Outcome, node: &Node) -> bool {
    outcome == Outcome::Error || node.get("isError").is_some_and(Node::is_true)
}

pub fn is_media(block: &Node) -> bool {
    block.get("type").is_some_and(|kind| kind.is("image") || kind.is("audio"))
}

/// A request for input and a task's handle are for the client, not the model.
fn is_final(result: &Node) -> bool {
    match result.get("resultType").filter(|kind| kind.string_body().is_some()) {
        Some(kind) => kind.is("complete"),
        None => result.at(&["task", "taskId"]).is_none() || result.get("content").is_some(),
    }
}

fn has_too_many_lines(limits: &Limits, parts: &[&[u8]]) -> bool {
    let line_breaks = || parts.iter().flat_map(|part| memchr::memmem::find_iter(part, b"\\n"));
    limits.max_lines.is_some_and(|most| line_breaks().nth(most).is_some())
}

/// Bytes that are handed out first come, first served.
pub struct Allowance(pub usize);

impl Allowance {
    pub fn take(&mut self, bytes: usize) -> bool {
        self.0.checked_sub(bytes).map(|left| self.0 = left).is_some()
    }
}
