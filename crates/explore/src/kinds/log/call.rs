//! The call that a log's stub offers: what the preview had no room for.

use std::collections::BTreeSet;

use super::census::Census;
use super::choose::Choice;
use super::{marker, shown};
use crate::views::Call;

/// With so many causes left out, listing them says more than the lines around the first.
const MANY_CAUSES: usize = 3;
const MAX_WORDS: usize = 4;
const LINES_BEFORE: usize = 15;
const LINES_AFTER: usize = 45;
/// What an offered call may return, so that it and the stub stay under 8 KB.
const MAX_BYTES: usize = 5000;

pub fn first_call(census: &Census, choice: &Choice) -> Call {
    let lines = |first: usize, last: usize| format!("{}-{}", first + 1, census.len().min(last + 1));
    let left = &choice.causes_left;
    let call = if left.len() >= MANY_CAUSES {
        let first = left.iter().fold(usize::MAX, |first, &line| first.min(line));
        let last = left.iter().fold(0, |last, &line| last.max(line));
        match messages_pattern(census, left) {
            Some(pattern) => Call::new("grep").with("pattern", pattern).with("group", true),
            None => Call::new("outline").with("lines", lines(first, last)),
        }
    } else if let Some(line) = choice.lead {
        Call::new("read").with("lines", lines(line.saturating_sub(LINES_BEFORE), line + LINES_AFTER))
    } else if census.patterns.len() * 2 <= census.len() {
        Call::new("outline")
    } else {
        // Where no line is like another, the outline would only repeat the text.
        return Call::new("read");
    };
    call.with("max_bytes", MAX_BYTES)
}

/// A regex for each of these lines from its word of failure on, if a few such words cover them all.
fn messages_pattern(census: &Census, lines: &[usize]) -> Option<String> {
    let mut scratch = Vec::new();
    let word = |&line: &usize| {
        let line = shown::visible(census.content(line), &mut scratch);
        Some(regex_syntax::escape(&spill_json::lossy(&line[marker::find(line).worst?])))
    };
    let words: BTreeSet<_> = lines.iter().map(word).collect::<Option<_>>()?;
    (words.len() <= MAX_WORDS).then(|| format!("[A-Za-z]*(?:{}).*", Vec::from_iter(words).join("|")))
}
