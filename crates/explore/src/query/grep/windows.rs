//! The parts of a long line that are shown.

use std::ops::Range;

use spill_proto::Grep;

use crate::budget::boundary;

/// A longer line is shown in windows, and no window is longer, with its two ellipses.
const MAX_LINE: usize = 400;
const MAX_WINDOW: usize = MAX_LINE - 2 * "…".len();
const MAX_WHOLE_LINE: usize = 64 << 10;
/// The most that is shown on each side of a match.
const MARGIN: usize = 140;

/// The longest line that is shown whole.
pub fn max_line(grep: &Grep) -> usize {
    if grep.whole_lines { MAX_WHOLE_LINE } else { MAX_LINE }
}

/// A line without its carriage return.
pub fn content(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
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

/// The window of a line that has no match.
pub fn start_of(line: &[u8], grep: &Grep) -> Range<usize> {
    0..boundary(line, if line.len() > max_line(grep) { MAX_WINDOW } else { line.len() })
}
