//! The parts of a long line that are shown.

use std::ops::Range;

use regex_automata::Input;
use regex_automata::meta::Cache;

use super::pattern::Pattern;
use crate::budget::boundary;

/// A longer line is shown in windows, and no window is longer, with its two ellipses.
pub const MAX_LINE: usize = 400;
const MAX_WINDOW: usize = MAX_LINE - 2 * "…".len();
/// The most that is shown on each side of a match.
const MARGIN: usize = 140;

/// A line without its carriage return.
pub fn content(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// The matches that get a window, in a line that is known to match: those that are not empty, or else one.
pub fn matches(pattern: &Pattern, cache: &mut Cache, line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (mut from, mut empty, mut any) = (0, None, false);
    std::iter::from_fn(move || {
        while from <= line.len() {
            let Some(found) = pattern.regex.search_with(cache, &Input::new(line).span(from..line.len()))
            else {
                break;
            };
            from = found.end() + usize::from(found.is_empty());
            if !found.is_empty() {
                any = true;
                return Some(found.range());
            }
            empty.get_or_insert(found.range());
        }
        from = usize::MAX;
        (!std::mem::replace(&mut any, true)).then(|| empty.clone().unwrap_or_default())
    })
}

/// Each match's start, and its window. Neighbours share the text between them, so nothing is shown twice.
pub fn windows(
    line: &[u8],
    matches: impl Iterator<Item = Range<usize>>,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let (mut matches, mut shown_until) = (matches.peekable(), 0);
    std::iter::from_fn(move || {
        let found = matches.next()?;
        let margin = (MAX_WINDOW.saturating_sub(found.len()) / 2).min(MARGIN);
        let start = boundary(line, found.start.saturating_sub(margin).max(shown_until));
        let halfway = matches.peek().map_or(line.len(), |next| found.end.midpoint(next.start));
        shown_until = boundary(line, (found.end + margin).min(halfway).min(start + MAX_WINDOW));
        Some((found.start, start..shown_until))
    })
}

/// The window of a line that is only context.
pub fn start_of(line: &[u8]) -> Range<usize> {
    0..boundary(line, if line.len() > MAX_LINE { MAX_WINDOW } else { MAX_LINE })
}
