//! Shares the budget between the head, the tail and the lines that stand out.

use std::collections::{BTreeMap, HashSet};

use super::line_end;
use super::rank::{Pick, Ranking};
use crate::budget::{Room, boundary, cost};
use crate::terminal;
use spill_json as json;

const LEGEND: &str = "First, last and unusual lines, by line number:\n";
/// Lines are cut to this, unless there are few of them or the budget is large.
const LINE_BYTES: usize = 200;
/// So many failures are shown with the lines that go on from them.
const EXPLAINED_FAILURES: usize = 3;
const MAX_CONTINUATION: usize = 3;
/// After so many picks that did not fit, the rest are not tried.
const MAX_MISSES: usize = 8;

#[derive(Clone, Copy)]
struct Line {
    index: usize,
    start: usize,
}

struct Layout<'a> {
    text: &'a [u8],
    line_bytes: usize,
    rows: BTreeMap<usize, String>,
    wordings: HashSet<u64>,
    used: usize,
    head: Option<Line>,
    tail: Option<Line>,
}

pub fn lay_out(text: &[u8], lines: usize, ranking: &Ranking, budget: usize) -> String {
    let Some(last) = lines.checked_sub(1) else { return String::new() };
    let legend = if budget >= 10 * LEGEND.len() { LEGEND } else { "" };
    let budget = budget - cost(legend).min(budget);
    let mut layout = Layout {
        text,
        line_bytes: (budget / lines.min(10)).max(LINE_BYTES.min(budget / 3)).saturating_sub(16),
        rows: BTreeMap::new(),
        wordings: HashSet::new(),
        used: 0,
        head: Some(Line { index: 0, start: 0 }),
        tail: Some(Line { index: last, start: line_start(text, text.len() - 1) }),
    };
    let percent = |percent: usize| (budget as u128 * percent as u128 / 100) as usize;

    // Each step may fill the budget up to its share, so what one leaves goes to those after it.
    let (worst, other_failures) = ranking.failures.split_at(ranking.failures.len().min(1));
    layout.add_picks(worst, budget, false);
    layout.extend_tail(1, budget);
    layout.extend_head(1, budget);
    layout.extend_tail(3, percent(30));
    layout.extend_head(1, percent(35));
    let (explained, other_failures) =
        other_failures.split_at(other_failures.len().min(EXPLAINED_FAILURES - 1));
    layout.add_picks(worst, percent(55), true);
    layout.add_picks(explained, percent(65), true);
    layout.add_picks(other_failures, percent(75), false);
    let unusual_share =
        if ranking.irregular { layout.used.saturating_add(percent(25)).min(budget) } else { percent(92) };
    layout.add_picks(&ranking.unusual, unusual_share, false);
    layout.add_picks(other_failures, percent(92), false);
    while layout.extend_tail(1, budget) | layout.extend_head(1, budget) {}

    let legend = if layout.rows.len() < lines { legend } else { "" };
    layout.rows.values().fold(legend.to_owned(), |preview, row| preview + row)
}

impl Layout<'_> {
    /// Whether the line is shown now. Blank lines count as shown.
    fn add(&mut self, line: Line, pick: Option<&Pick>, share: usize) -> bool {
        if self.rows.contains_key(&line.index) {
            return true;
        }
        let focus = pick.and_then(|pick| pick.wording.marker).map(|marker| marker.at);
        let shown = excerpt(self.content(line), focus, self.line_bytes);
        let row = match pick.map_or(0, |pick| pick.alike) {
            _ if shown.is_empty() => String::new(),
            0 => format!("{}:{shown}\n", line.index + 1),
            alike => format!("{}:{shown} [+{alike} like it]\n", line.index + 1),
        };
        // A blank line has a price too, or a text of them would be walked to its end.
        let used = self.used + cost(&row).max(1);
        if used <= share {
            self.used = used;
            self.rows.insert(line.index, row);
        }
        used <= share
    }

    fn add_picks(&mut self, picks: &[Pick], share: usize, explained: bool) {
        let mut misses = 0;
        for pick in picks {
            let line = Line { index: pick.wording.line, start: pick.wording.start };
            if self.wordings.contains(&pick.wording.hash)
                && !self.rows.contains_key(&line.index)
                && pick.wording.marker.is_none()
            {
                continue;
            }
            if self.add(line, Some(pick), share) {
                self.wordings.insert(pick.wording.hash);
                if explained {
                    self.add_continuation(line, share);
                }
            } else if misses == MAX_MISSES {
                return;
            } else {
                misses += 1;
            }
        }
    }

    /// A compiler gives the place, and a test its assertion, on the lines after the failure.
    fn add_continuation(&mut self, failure: Line, share: usize) {
        let mut scratch = Vec::new();
        let mut look = |layout: &Self, line: Line| {
            let content = terminal::strip(layout.content(line), &mut scratch).trim_ascii_end();
            (content.len() - content.trim_ascii_start().len(), content.last().copied())
        };
        let (indent, last) = look(self, failure);
        let (mut line, mut announced) = (failure, last == Some(b':'));
        for _ in 0..MAX_CONTINUATION {
            let Some(next) = self.after(line) else { return };
            let (next_indent, last) = look(self, next);
            if !(announced || next_indent > indent) || !self.add(next, None, share) {
                return;
            }
            (line, announced) = (next, announced && last.is_none());
        }
    }

    /// Whether any line was added. An end stops at the first line that does not fit.
    fn extend_head(&mut self, lines: usize, share: usize) -> bool {
        (0..lines)
            .take_while(|_| {
                let line = self.head.filter(|&line| self.add(line, None, share));
                line.inspect(|&line| self.head = self.after(line)).is_some()
            })
            .count()
            > 0
    }

    fn extend_tail(&mut self, lines: usize, share: usize) -> bool {
        (0..lines)
            .take_while(|_| {
                let line = self.tail.filter(|&line| self.add(line, None, share));
                line.inspect(|&line| self.tail = self.before(line)).is_some()
            })
            .count()
            > 0
    }

    fn content(&self, line: Line) -> &[u8] {
        &self.text[line.start..line_end(self.text, line.start)]
    }

    fn after(&self, line: Line) -> Option<Line> {
        let start = line_end(self.text, line.start) + 1;
        (start < self.text.len()).then_some(Line { index: line.index + 1, start })
    }

    fn before(&self, line: Line) -> Option<Line> {
        Some(Line {
            index: line.index.checked_sub(1)?,
            start: line_start(self.text, line.start.checked_sub(1)?),
        })
    }
}

/// The start of the line that the byte at `at` belongs to.
fn line_start(text: &[u8], at: usize) -> usize {
    memchr::memrchr(b'\n', &text[..at]).map_or(0, |at| at + 1)
}

/// A line as a terminal would leave it, in about `most` escaped bytes that include its ends and `focus`.
fn excerpt(line: &[u8], focus: Option<usize>, most: usize) -> String {
    let mut scratch = Vec::new();
    let line = terminal::strip(line, &mut scratch).trim_ascii_end();
    // Of a line that was redrawn, only the last state counts, or the one with the marker.
    let at = focus.unwrap_or(line.len()).min(line.len());
    let start = memchr::memrchr(b'\r', &line[..at]).map_or(0, |at| at + 1);
    let end = memchr::memchr(b'\r', &line[at..]).map_or(line.len(), |length| at + length);
    let (line, focus) = (&line[start..end], focus.map(|_| at - start));

    let mut keep = most;
    loop {
        let piece = |from: usize, to: usize| {
            terminal::printable(&json::lossy(&line[boundary(line, from)..boundary(line, to)]))
        };
        let tail = line.len().saturating_sub(keep / 4);
        let shown = match focus {
            _ if line.len() <= keep => piece(0, line.len()),
            Some(at) if at > keep / 2 => {
                let from = (at - keep / 8).min(line.len() - keep * 3 / 4);
                if from + keep / 2 + keep / 8 >= tail {
                    format!("{}…{}", piece(0, keep / 4), piece(from, line.len()))
                } else {
                    format!(
                        "{}…{}…{}",
                        piece(0, keep / 4),
                        piece(from, from + keep / 2),
                        piece(tail, line.len())
                    )
                }
            }
            _ => format!("{}…{}", piece(0, keep - keep / 4), piece(tail, line.len())),
        };
        if keep == 0 || Room::escaped(most + 8).take(&shown) {
            return shown;
        }
        keep = keep.min(line.len()) * 7 / 8;
    }
}
