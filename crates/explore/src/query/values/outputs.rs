//! Outputs of a program that pages have not given yet.
//!
//! A run cannot be paused, so a later page must run the program from its start. That run goes on ahead of the
//! page, several times as far as all pages before it. The work for a whole answer then stays linear in its length.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use spill_proto::{Page, Refusal};

use super::Run;
use crate::query::page::{PageBuilder, Status, Stop};

const AHEAD_PER_BYTE_GIVEN: usize = 8;
const MIN_AHEAD: usize = 2 << 20;
const MAX_AHEAD: usize = 64 << 20;
/// A slow program must not bring the query near its time limit, for outputs that nobody has asked for.
const MAX_TIME_AHEAD: Duration = Duration::from_millis(500);
const MAX_HINT: usize = 400;

/// Where a page starts. It is what a cursor holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Position {
    value: usize,
    /// The bytes of that value which earlier pages had.
    within: usize,
    /// All bytes that they had.
    given: usize,
}

pub struct Outputs {
    pub position: Position,
    /// A line for each value. The last may be cut.
    rows: Vec<u8>,
    /// Where `position` is in `rows`.
    next: usize,
    /// The program has no outputs beyond these.
    is_all: bool,
    /// It failed after them.
    refusal: Option<Refusal>,
    hint: Option<String>,
}

impl Position {
    pub fn of(page: &PageBuilder) -> Result<Option<Self>, Refusal> {
        Ok(page.cursor()?.map(|[value, within, given]| Self { value, within, given }))
    }
}

/// A row of this many bytes is sure not to fit, even if a character is cut at its end.
fn overflow(page: &PageBuilder) -> usize {
    page.capacity() + char::MAX_LEN_UTF8
}

impl Outputs {
    /// For the first page, the program runs only as far as that needs, and one value more.
    pub fn run(run: &Run, page: &PageBuilder, from: Option<Position>) -> Self {
        let position = from.unwrap_or_default();
        let ahead = from.map_or(0, |from| (from.given * AHEAD_PER_BYTE_GIVEN).clamp(MIN_AHEAD, MAX_AHEAD));
        let most = overflow(page) + ahead;
        let mut rows = Vec::new();
        let mut values = 0;
        let mut is_all = true;
        let mut page_was_full = None;
        let outcome = run.each(|value| {
            values += 1;
            if values <= position.value {
                return ControlFlow::Continue(());
            }
            let given = if values == position.value + 1 { position.within } else { 0 };
            let is_whole = value.write_json_within(&mut rows, given + most);
            rows.drain(..given.min(rows.len()));
            rows.extend(is_whole.then_some(b'\n'));
            let is_full = rows.len() >= overflow(page) || values - position.value > page.limit();
            let mut is_late = || page_was_full.get_or_insert_with(Instant::now).elapsed() > MAX_TIME_AHEAD;
            is_all = is_whole && !(is_full && (ahead == 0 || is_late()));
            if is_all { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let (hint, refusal) = match outcome {
            Ok(hint) => (hint, None),
            Err(refusal) => (None, Some(refusal)),
        };
        Self { position, rows, next: 0, is_all, refusal, hint }
    }

    pub fn memory(&self) -> usize {
        self.rows.capacity()
    }

    /// Whether these are enough for the page, and to tell if more follows it.
    pub fn fill(&self, page: &PageBuilder) -> bool {
        let rest = &self.rows[self.next..];
        self.is_all || rest.len() >= overflow(page) || memchr::memchr_iter(b'\n', rest).count() > page.limit()
    }

    /// Moves on by one page.
    pub fn page(&mut self, mut page: PageBuilder) -> Result<Page, Refusal> {
        if let Some(hint) = &self.hint {
            page.note_text("hint", hint.as_bytes(), MAX_HINT);
        }
        let first = self.position.value;
        let stop = loop {
            let rest = &self.rows[self.next..self.rows.len().min(self.next + overflow(&page))];
            if rest.is_empty() {
                break self.refusal.take().map_or(Ok(None), Err)?;
            }
            if self.position.value - first == page.limit() {
                break Some(Stop::Limit);
            }
            let row = memchr::memchr(b'\n', rest).map_or(rest, |end| &rest[..=end]);
            let mut part = 0;
            let is_whole = page.push(row, &mut part);
            let taken = if is_whole { row.len() } else { part };
            self.next += taken;
            self.position.given += taken;
            if !is_whole {
                self.position.within += taken;
                break Some(Stop::Budget);
            }
            self.position.value += 1;
            self.position.within = 0;
        };
        let Position { value, within, given } = self.position;
        let cursor = [value, within, given];
        Ok(page.finish(Status::default().with("shown", value - first), stop.map(|stop| (stop, &cursor[..]))))
    }
}
