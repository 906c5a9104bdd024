//! Diffs, documents, code and trees: how they are told, previewed and outlined. And `search`, in any text.

mod any_text;
mod code;
mod diffs;
mod documents;
mod keys;
mod search;
#[allow(dead_code, reason = "the suites share it")]
#[path = "../documents/support.rs"]
mod support;
mod trees;

use spill_explore::outline::Outline;
use spill_explore::overview;
use spill_explore::views::{Text, Views};

fn kind(text: &str) -> &'static str {
    overview(text.as_bytes(), None, 2048).kind.unwrap()
}

fn rows(outline: &Outline) -> Vec<String> {
    let rows = outline.sections().map(|section| {
        format!("{}-{} {}{}", section.first, section.last, "  ".repeat(section.depth), section.label)
    });
    rows.collect()
}

/// The outline of `text` as this kind.
fn outline(kind: &str, text: &str) -> Vec<String> {
    rows(Views::assuming(kind, Text::new(text.to_owned(), false)).outline().unwrap())
}
