//! The preview of a text: its head, its tail, and the lines between them that stand out.
//!
//! A sample of the lines gives the text's [`vocabulary`]. One pass then reduces every line to a pattern, the
//! sequence of the kinds of its [`words`], and takes a [`census`] of the patterns. Lines with a failure
//! [`marker`] and lines whose pattern is rare are [`ranked`](rank), and the [`layout`] shows those that fit.

mod census;
mod layout;
mod marker;
mod needles;
mod rank;
mod vocabulary;
mod words;

pub use marker::is_alarming;

use super::{Kind, Outliner};
use crate::sniff::BOM;
use crate::views::{Call, Misfit, Preview, Views};

pub const KIND: Kind =
    Kind { name: "log", tell: |_| true, preview, data: None, outline: Outliner::Patterns(|_| Vec::new()) };

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    Ok(Preview::new(excerpt(&views.text, budget).1, Call::new("grep").with("pattern", "(?i)error|fail")))
}

/// The number of lines, and a preview that takes at most `budget` bytes in a JSON string.
pub fn excerpt(text: &[u8], budget: usize) -> (usize, String) {
    let text = text.strip_prefix(BOM).filter(|rest| !rest.is_empty()).unwrap_or(text);
    if budget == 0 {
        let unterminated = text.last().is_some_and(|&last| last != b'\n');
        return (memchr::memchr_iter(b'\n', text).count() + usize::from(unterminated), String::new());
    }
    let census = census::Census::of(text);
    (census.lines, layout::lay_out(text, census.lines, &rank::rank(&census), budget))
}

/// The position of the line break at or after `at`, or the end of the text.
fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}
