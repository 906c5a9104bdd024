//! Logs, and any text that is of no other kind.
//!
//! One pass splits every line into [`words`] and takes a [`census`] of their wordings. Each wording is read once
//! for its [`signs`] of failure and its [`tokens`], by which wordings are grouped into [`patterns`]. Those are the
//! outline. For the preview, the lines around failures get a [`score`]. Then [`choose`] fills a [`sheet`] with the
//! [`failures`] and with what is [`unusual`], and the stub offers a [`call`] for what did not fit.

mod call;
mod census;
mod choose;
mod crowds;
mod failures;
mod marker;
mod needles;
mod patterns;
mod score;
mod sheet;
mod shown;
mod signs;
mod tokens;
mod unusual;
mod weights;
mod words;

use std::cmp::Reverse;

use census::Census;
pub use marker::is_alarming;
use serde_json::{Value, json};

use super::{Kind, Outliner, Pattern};
use crate::views::{Misfit, Preview, Views};

pub const KIND: Kind =
    Kind { name: "log", tell: |_| true, preview, data: None, outline: Outliner::Patterns(outline) };

/// A line of the outline is cut to about this.
const OUTLINE_WIDTH: usize = 160;

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    let census = Census::of(&views.text);
    let choice = choose::choose(&census, budget);
    let first_call = call::first_call(&census, &choice);
    Ok(Preview::new(choice.preview, first_call))
}

/// The number of lines, and a preview that takes at most `budget` bytes in a JSON string.
pub fn excerpt(text: &[u8], budget: usize) -> (usize, String) {
    if budget == 0 {
        let unterminated = text.last().is_some_and(|&last| last != b'\n');
        return (memchr::memchr_iter(b'\n', text).count() + usize::from(unterminated), String::new());
    }
    let census = Census::of(text);
    (census.len(), choose::choose(&census, budget).preview)
}

fn outline(text: &[u8]) -> Vec<Pattern> {
    let census = Census::of(text);
    let mut scratch = Vec::new();
    let row = |pattern: &census::Pattern| Pattern {
        count: pattern.count,
        line: pattern.first + 1,
        shown: shown::fitted(shown::visible(census.content(pattern.first), &mut scratch), OUTLINE_WIDTH),
    };
    let mut rows: Vec<_> = census.patterns.iter().map(row).collect();
    rows.sort_by_key(|row| Reverse(row.count));
    rows
}

/// How a log is read, for `bench/weights`: each line's pattern, and the features of the lines that are scored.
pub fn explain(text: &[u8]) -> Value {
    let census = Census::of(text);
    let survey = score::Survey::of(&census);
    let candidate = |line: usize| {
        let features = survey.features(line);
        let signs = features.signs.map(|signs| signs.places().collect::<Vec<_>>());
        json!({"line": line, "signs": signs, "measures": features.measures})
    };
    json!({
        "signs": signs::Sign::ALL.map(|sign| format!("{sign:?}")),
        "measures": score::MEASURES,
        "patterns": (0..census.len()).map(|line| census.wording(line).pattern).collect::<Vec<_>>(),
        "candidates": survey.candidates().into_iter().map(candidate).collect::<Vec<_>>(),
    })
}

/// The position of the line break at or after `at`, or the end of the text.
fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}
