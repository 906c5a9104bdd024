//! The first look at a result.

use spill_proto::Format;

use crate::budget::Room;
use crate::{shape, sniff, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Overview {
    pub format: Format,
    /// The number of lines of a text. It is 0 for the other formats.
    pub lines: u64,
    pub preview: String,
}

/// Tells the format of `bytes` and previews all of them.
///
/// `declared` is believed, except that JSON which does not parse is text. `budget` caps the preview as it
/// measures in a JSON string ([`escaped_len`](spill_json::escaped_len)); 0 gives none.
pub fn overview(bytes: &[u8], declared: Option<&Format>, budget: usize) -> Overview {
    let (format, lines, preview) = match declared.cloned().or_else(|| sniff::binary(bytes)) {
        Some(Format::Binary { mime }) => {
            let preview = format!("{}, {mime}, {} bytes\n", kind(&mime), bytes.len());
            (Format::Binary { mime }, 0, preview)
        }
        Some(Format::Text) => as_text(bytes, budget),
        _ => match shape::find(bytes, false) {
            Ok(found) => (found.format(declared), 0, shape::preview(bytes, &found, budget)),
            Err(_) => as_text(bytes, budget),
        },
    };
    let preview = Room::escaped(budget).prefix(preview.as_bytes()).1.into_owned();
    Overview { format, lines, preview }
}

fn as_text(bytes: &[u8], budget: usize) -> (Format, u64, String) {
    let (lines, preview) = text::preview(bytes, budget);
    (Format::Text, lines as u64, preview)
}

fn kind(mime: &str) -> &str {
    match mime.split_once('/') {
        Some((kind @ ("image" | "audio" | "video" | "font"), _)) => kind,
        _ => "binary data",
    }
}
