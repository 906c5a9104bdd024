//! The first look at a result.

use spill_proto::Format;

use crate::binary;
use crate::views::{Call, Text, Views};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Overview {
    pub format: Format,
    /// Binary content has none.
    pub kind: Option<&'static str>,
    /// The number of lines of a text. It is 0 for the other formats.
    pub lines: u64,
    pub preview: String,
    pub first_call: Call,
}

/// Tells the format and kind of `bytes`, and previews a copy of them.
///
/// `budget` caps the preview as it measures in a JSON string ([`escaped_len`](spill_json::escaped_len)).
pub fn overview(bytes: &[u8], declared: Option<&Format>, budget: usize) -> Overview {
    let views = Views::new(Text::new(bytes.to_vec(), false));
    let (preview, kind) = match binary::mime(bytes, declared) {
        Some(mime) => (binary::preview(&mime, bytes, budget), None),
        None => (views.preview(budget).declared_as(declared), Some(views.likely_kind().name)),
    };
    let format = preview.format;
    let lines = if format == Format::Text { views.text.count_lines() as u64 } else { 0 };
    Overview { format, kind, lines, preview: preview.text, first_call: preview.first_call }
}
