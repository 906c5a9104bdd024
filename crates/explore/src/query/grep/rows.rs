//! Writes one page of matches and their context.

use std::fmt::Write;
use std::ops::Range;

use spill_proto::{Page, Refusal};

use super::pattern::Pattern;
use super::survey::Chunk;
use super::view::Origins;
use super::{Search, windows};
use crate::query::page::{PageBuilder, Status, Stop};
use crate::query::places::Places;
use spill_json as json;

const MAX_LIMIT: usize = 2000;
const MAX_CAUSE: usize = 100;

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
    source: &'a [u8],
    places: Places<'a>,
    context: usize,
    limit: usize,
    shown: usize,
    at: Position,
    /// The chunk that context lines last came from.
    nearby: Stretch<'a>,
    row: String,
}

pub fn fill(
    mut page: PageBuilder,
    search: &Search,
    source: &[u8],
    context: usize,
    places: Places,
) -> Result<Page, Refusal> {
    if let Some(cause) = &search.pattern.literal_because {
        page.note("literal", true);
        page.note_text("regex_error", cause.as_bytes(), MAX_CAUSE);
    }
    let total: usize = search.chunks.iter().map(|chunk| chunk.hits).sum();
    // In grep's own basic syntax, that means "or".
    if total == 0 && search.pattern.text.contains(r"\|") {
        page.note_text("hint", br"\| matches a bar; for either of two patterns, write a|b", MAX_CAUSE);
    }
    let [line, windows, sent, trailing] = page.cursor()?.unwrap_or_default();
    let limit = if page.limit() == usize::MAX { usize::MAX } else { page.limit().min(MAX_LIMIT) };
    let at = Position { line, windows, sent, trailing };
    let mut rows = Rows {
        page,
        search,
        source,
        places,
        context,
        limit,
        shown: 0,
        at,
        nearby: Stretch::default(),
        row: String::new(),
    };
    let stop = rows.all().err();
    let position = [rows.at.line, rows.at.windows, rows.at.sent, rows.at.trailing];
    let counts = Status::default().with("total", total).with("shown", rows.shown);
    Ok(rows.page.finish(counts, stop.map(|stop| (stop, &position[..]))))
}

impl Rows<'_> {
    fn all(&mut self) -> Result<(), Stop> {
        let Search { pattern, chunks, .. } = self.search;
        let mut cache = pattern.regex.create_cache();
        let first_line = self.at.line;
        for chunk in chunks.iter().filter(|chunk| chunk.hits > 0 && chunk.lines.end > first_line) {
            let mut stretch = Stretch::read(self.source, pattern, chunk, chunk.hot.clone(), chunk.before_hot);
            let mut from = stretch.seek(first_line.max(stretch.lines.start));
            let mut origins = Origins::default();
            while let Some(span) = pattern.next_line(&mut cache, stretch.view(), from) {
                let index = stretch.line_at(span.start);
                from = span.end + 1;
                self.lead_up_to(index)?;
                let line = windows::content(&stretch.view()[span.clone()]);
                let _ = self.places.heading(index, || 0);
                if line.len() <= windows::MAX_LINE {
                    self.hit(line, 0..line.len(), None)?;
                } else {
                    for (start, window) in windows::windows(line, windows::matches(pattern, &mut cache, line))
                        .skip(self.at.windows)
                    {
                        let mut origin =
                            || chunk.hot.start + origins.of(pattern.lens, stretch.text, span.start + start);
                        self.hit(line, window, self.places.path(origin()))?;
                    }
                }
                self.at = Position { line: index + 1, trailing: self.context, ..Position::default() };
            }
        }
        self.trail_up_to(chunks.last().map_or(0, |last| last.lines.end))
    }

    fn trail_up_to(&mut self, end: usize) -> Result<(), Stop> {
        while self.at.trailing > 0 && self.at.line < end {
            self.context_line()?;
            self.at.trailing -= 1;
        }
        Ok(())
    }

    /// Shows the context of the last match, and that of the one on the line `index`.
    fn lead_up_to(&mut self, index: usize) -> Result<(), Stop> {
        self.trail_up_to(index)?;
        self.check_limit()?;
        self.at.line = self.at.line.max(index.saturating_sub(self.context));
        while self.at.line < index {
            self.context_line()?;
        }
        Ok(())
    }

    fn check_limit(&self) -> Result<(), Stop> {
        if self.shown == self.limit { Err(Stop::Limit) } else { Ok(()) }
    }

    fn context_line(&mut self) -> Result<(), Stop> {
        if !self.nearby.lines.contains(&self.at.line) {
            let chunk = &self.search.chunks
                [self.search.chunks.partition_point(|chunk| chunk.lines.end <= self.at.line)];
            self.nearby = Stretch::read(self.source, &self.search.pattern, chunk, chunk.bytes.clone(), 0);
        }
        let start = self.nearby.seek(self.at.line);
        let rest = &self.nearby.view()[start..];
        let line = windows::content(&rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]);
        write_row(&mut self.row, self.at.line, '-', None, line, windows::start_of(line));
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
        let whole = self.page.push(self.row.as_bytes(), &mut self.at.sent);
        if whole { Ok(()) } else { Err(Stop::Budget) }
    }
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
    let (before, after) = (ellipsis(window.start > 0), ellipsis(window.end < line.len()));
    row.clear();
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
        let differs = !chunk.plain && pattern.lens.view(text, &mut view).len() < text.len();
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
