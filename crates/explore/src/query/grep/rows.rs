//! Writes one page of matches and their context.

use std::fmt::Write;
use std::ops::Range;

use spill_json as json;
use spill_proto::{Page, Refusal};

use super::matcher::Matcher;
use super::pattern::{Pattern, line_end};
use super::survey::Chunk;
use super::view::Origins;
use super::{Search, windows};
use crate::query::page::{PageBuilder, Status, Stop};
use crate::query::places::Places;

const MAX_LIMIT: usize = 2000;
/// No row is shorter than `1:x` and its line break.
const MIN_ROW: usize = 4;

/// The next thing to show.
#[derive(Default)]
struct Position {
    line: usize,
    /// Of that line, the windows that have been shown, and the bytes of the row that was cut.
    windows: usize,
    sent: usize,
    /// How many more lines are context of the last match.
    trailing: usize,
}

struct Rows<'a> {
    page: PageBuilder<'a>,
    search: &'a Search,
    text: &'a [u8],
    places: Places<'a>,
    /// The mark of the last place that was named in full.
    named_place: usize,
    limit: usize,
    shown: usize,
    at: Position,
    /// The chunk that context lines last came from.
    nearby: Stretch<'a>,
    /// A heading is sent as part of the row after it, so that no page ends between them.
    row: String,
}

pub fn fill<'a>(
    page: PageBuilder<'a>,
    search: &'a Search,
    text: &'a [u8],
    mut places: Places<'a>,
) -> Result<Page, Refusal> {
    let [line, windows, sent, trailing, named_place] = page.cursor()?.unwrap_or_default();
    places.mark = named_place;
    let limit = if page.limit() == usize::MAX { usize::MAX } else { page.limit().min(MAX_LIMIT) };
    let at = Position { line, windows, sent, trailing };
    let nearby = Stretch::default();
    let mut rows =
        Rows { page, search, text, places, named_place, limit, shown: 0, at, nearby, row: String::new() };
    let stop = rows.all().err();
    let position = [rows.at.line, rows.at.windows, rows.at.sent, rows.at.trailing, rows.named_place];
    let total: usize = search.chunks.iter().map(|chunk| chunk.hits).sum();
    let counts = Status::default().with("total", total).with("shown", rows.shown);
    Ok(rows.page.finish(counts, stop.map(|stop| (stop, &position[..]))))
}

impl Rows<'_> {
    fn all(&mut self) -> Result<(), Stop> {
        let Search { pattern, chunks, window, .. } = self.search;
        let mut matcher = Matcher::new(pattern);
        self.at.line = self.at.line.max(window.lines.start);
        let first_line = self.at.line;
        for chunk in chunks.iter().filter(|chunk| chunk.hits > 0 && chunk.lines.end > first_line) {
            self.chunk(chunk, &mut matcher)?;
        }
        self.trail_up_to(chunks.iter().map(|chunk| chunk.lines.end).max().unwrap_or(0))
    }

    fn chunk(&mut self, chunk: &Chunk, matcher: &mut Matcher) -> Result<(), Stop> {
        let pattern = &self.search.pattern;
        let grep = &pattern.grep;
        matcher.finder.ascii = chunk.is_ascii_view();
        let mut stretch = Stretch::read(self.text, pattern, chunk, chunk.hot.clone(), chunk.before_hot);
        let from = stretch.seek(self.at.line.max(stretch.lines.start));
        let mut origins = Origins::default();
        // One giant line is a chunk of its own, and the survey has searched it once already.
        let is_known = chunk.lines.len() == 1;
        let rest = &stretch.view()[from..];
        let spans = if is_known { Vec::from_iter(Some(0..line_end(rest, 0))) } else { matcher.lines(rest) };
        for span in spans {
            let start = from + span.start;
            let index = stretch.line_at(start);
            let line = windows::content(&stretch.view()[start..from + span.end]);
            let mut origin = |at: usize| chunk.hot.start + origins.of(pattern.lens, stretch.text, start + at);
            self.trail_up_to(index)?;
            self.check_limit()?;
            if line.len() <= windows::max_line(grep) || grep.invert {
                let matched = || {
                    origin(
                        matcher
                            .finder
                            .find(line, 0)
                            .map_or(indent(line), |found| found.start.max(indent(line))),
                    )
                };
                self.row = self.places.heading(index, matched).unwrap_or_default();
                self.lead_up_to(index)?;
                self.hit(line, windows::start_of(line, grep), None)?;
            } else {
                self.row = self.places.section_heading(index).unwrap_or_default();
                self.lead_up_to(index)?;
                let matches = matcher.matches(line, self.at.windows + self.page.capacity() / MIN_ROW + 2);
                let matches = matches.into_iter().map(|found| found.whole);
                for (at, window) in windows::windows(line, matches).skip(self.at.windows) {
                    self.hit(line, window, self.places.path(origin(at)))?;
                }
            }
            self.at = Position { line: index + 1, trailing: grep.context as usize, ..Position::default() };
        }
        Ok(())
    }

    /// Shows the context of the last match, as far as the line `end`.
    fn trail_up_to(&mut self, end: usize) -> Result<(), Stop> {
        while self.at.trailing > 0 && self.at.line < end {
            self.context_line()?;
            self.at.trailing -= 1;
        }
        Ok(())
    }

    /// Shows the context before a match on the line `index`.
    fn lead_up_to(&mut self, index: usize) -> Result<(), Stop> {
        self.at.line = self.at.line.max(index.saturating_sub(self.search.pattern.grep.context as usize));
        while self.at.line < index {
            self.context_line()?;
        }
        Ok(())
    }

    fn check_limit(&self) -> Result<(), Stop> {
        if self.shown == self.limit { Err(Stop::Limit) } else { Ok(()) }
    }

    fn context_line(&mut self) -> Result<(), Stop> {
        let Search { pattern, chunks, .. } = self.search;
        if !self.nearby.lines.contains(&self.at.line) {
            let chunk = &chunks[chunks.partition_point(|chunk| chunk.lines.end <= self.at.line)];
            self.nearby = Stretch::read(self.text, pattern, chunk, chunk.bytes.clone(), 0);
        }
        let start = self.nearby.seek(self.at.line);
        let view = self.nearby.view();
        let line = windows::content(&view[start..line_end(view, start)]);
        write_row(&mut self.row, self.at.line, '-', None, line, windows::start_of(line, &pattern.grep));
        self.send()?;
        self.at.line += 1;
        Ok(())
    }

    fn hit(&mut self, line: &[u8], window: Range<usize>, path: Option<String>) -> Result<(), Stop> {
        self.check_limit()?;
        write_row(&mut self.row, self.at.line, ':', path, line, window);
        self.send()?;
        self.shown += 1;
        self.at.windows += 1;
        Ok(())
    }

    fn send(&mut self) -> Result<(), Stop> {
        if !self.page.push(self.row.as_bytes(), &mut self.at.sent) {
            return Err(Stop::Budget);
        }
        self.row.clear();
        self.named_place = self.places.mark;
        Ok(())
    }
}

fn indent(line: &[u8]) -> usize {
    line.len() - line.trim_ascii_start().len()
}

fn write_row(
    row: &mut String,
    index: usize,
    mark: char,
    path: Option<String>,
    line: &[u8],
    window: Range<usize>,
) {
    let ellipsis = |cut: bool| if cut { "…" } else { "" };
    let path = path.map_or_else(String::new, |path| path + ": ");
    let before = ellipsis(window.start > 0);
    let after = ellipsis(window.end < line.len());
    let _ = writeln!(row, "{}{mark}{path}{before}{}{after}", index + 1, json::lossy(&line[window]));
}

/// Some whole lines of one chunk, and a place in their view that only moves forward.
#[derive(Default)]
struct Stretch<'a> {
    text: &'a [u8],
    changed: Option<Vec<u8>>,
    /// From the line at the place, to the end of the chunk.
    lines: Range<usize>,
    place: usize,
}

impl<'a> Stretch<'a> {
    fn read(
        source: &'a [u8],
        pattern: &Pattern,
        chunk: &Chunk,
        bytes: Range<usize>,
        lines_before: usize,
    ) -> Self {
        let text = &source[bytes];
        let mut view = Vec::new();
        let differs = chunk.view(text, pattern, &mut view).len() < text.len();
        let lines = chunk.lines.start + lines_before..chunk.lines.end;
        Self { text, changed: differs.then_some(view), lines, place: 0 }
    }

    fn view(&self) -> &[u8] {
        self.changed.as_deref().unwrap_or(self.text)
    }

    /// Moves to the line with this index and gives its start, which is the end if there is no such line.
    fn seek(&mut self, line: usize) -> usize {
        if let Some(breaks) = (line - self.lines.start).checked_sub(1) {
            let rest = &self.view()[self.place..];
            self.place += memchr::memchr_iter(b'\n', rest).nth(breaks).map_or(rest.len(), |at| at + 1);
            self.lines.start = line;
        }
        self.place
    }

    /// Moves to the line that starts at `start` and gives its index.
    fn line_at(&mut self, start: usize) -> usize {
        self.lines.start += memchr::memchr_iter(b'\n', &self.view()[self.place..start]).count();
        self.place = start;
        self.lines.start
    }
}
