//! Builds a reply within its budget: the status line, and a body of rows.

use std::fmt::{Display, Write};

use spill_proto::{Format, Info, Page, Question, State};

use super::cursor;
use crate::budget::{Room, boundary, cost, quote};
use crate::views::Note;

/// Kept for the line break and for the fields that are known only once the body is: counts, flags, the cursor.
const CLOSING_FIELDS: usize = 160;
/// Of those bytes, the ones that grow when escaped.
const CLOSING_QUOTES: usize = 16;
/// All notes together take no more than this share of the budget, in eighths.
const NOTES_SHARE: usize = 4;
const MAX_REASON: usize = 160;
const MAX_NOTE: usize = 400;

/// The fields of a status line.
#[derive(Default, Clone)]
pub struct Status(String);

impl Status {
    /// `value` is written as it displays, so it must be JSON.
    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        let _ = write!(self.0, ",\"{key}\":{value}");
        self
    }

    pub fn with_some(self, key: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |status, value| status.with(key, value))
    }

    pub fn line(&self) -> String {
        format!("{{{}}}", self.0.trim_start_matches(','))
    }
}

/// The whole of what a page may take.
pub fn room(question: &Question) -> Room {
    let bytes = question.max_bytes.clamp(Question::MIN_BYTES, Question::MAX_BYTES) as usize;
    Room {
        bytes,
        escaped: question.max_escaped_bytes.max(Question::MIN_BYTES * 2).try_into().unwrap_or(usize::MAX),
    }
}

/// Why a page ended before the output did.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Budget,
    Limit,
}

pub struct PageBuilder<'a> {
    pub info: &'a Info,
    pub question: &'a Question,
    pub format: Format,
    notes: Status,
    /// What a body can take at most, and what it can still take.
    whole: Room,
    left: Room,
    body: String,
}

impl<'a> PageBuilder<'a> {
    pub fn new(info: &'a Info, question: &'a Question, format: Format) -> Self {
        let Room { bytes, escaped } = room(question);
        let whole =
            Room { bytes: bytes - CLOSING_FIELDS, escaped: escaped - CLOSING_FIELDS - CLOSING_QUOTES };
        let mut page = Self {
            info,
            question,
            format,
            notes: Status::default(),
            whole,
            left: whole,
            body: String::new(),
        };
        if info.state != State::Complete {
            page.note("status", format_args!("\"{}\"", info.state));
        }
        if let State::Failed { reason } = &info.state {
            page.note_text("reason", reason.as_bytes(), MAX_REASON);
        }
        page
    }

    pub fn is_growing(&self) -> bool {
        self.info.state == State::Running
    }

    /// The most rows that this page may have.
    pub fn limit(&self) -> usize {
        self.question
            .limit
            .filter(|&limit| limit > 0)
            .and_then(|limit| limit.try_into().ok())
            .unwrap_or(usize::MAX)
    }

    pub fn cursor<const N: usize>(&self) -> Result<Option<[usize; N]>, spill_proto::Refusal> {
        cursor::decode(self.info, self.question)
    }

    /// Adds a short field to the status. It comes before any row, so there is room. The first of a name stands.
    pub fn note(&mut self, key: &str, value: impl Display) {
        let field = Status::default().with(key, value).0;
        if !self.notes.0.contains(&format!(",\"{key}\":")) && self.left.take(&field) {
            self.whole.take(&field);
            self.notes.0 += &field;
        }
    }

    /// Adds a field with as much of `text`, up to `most` bytes, as the notes' share of the page allows.
    pub fn note_text(&mut self, key: &str, text: &[u8], most: usize) {
        let Room { bytes, escaped } = room(self.question);
        let spare = (bytes.min(escaped / 2) / 8 * NOTES_SHARE).saturating_sub(self.notes.0.len());
        let mut most = most;
        while most > 0 && cost(&quote(text, most)) > spare / 2 {
            most = most * 3 / 4;
        }
        self.note(key, quote(text, most));
    }

    pub fn report(&mut self, notes: &[Note]) {
        for note in notes {
            match note {
                Note::Flag(key) => self.note(key, true),
                Note::Count(key, count) => self.note(key, count),
                Note::Text(key, text) => self.note_text(key, text.as_bytes(), MAX_NOTE),
            }
        }
    }

    /// No row of more bytes than this fits on one page.
    pub fn capacity(&self) -> usize {
        self.whole.bytes.min(self.whole.escaped)
    }

    pub fn left(&self) -> Room {
        self.left
    }

    /// Adds `row`, but for the `sent` bytes that earlier pages had, and tells whether that was all of it.
    ///
    /// A row is cut only if no page could hold it. `sent` then counts this page too; else it ends as 0.
    pub fn push(&mut self, row: &[u8], sent: &mut usize) -> bool {
        let rest = &row[boundary(row, *sent)..];
        let (taken, shown) = self.left.prefix(rest);
        if taken == rest.len() || self.body.is_empty() || self.whole.prefix(rest).0 < rest.len() {
            self.append(&shown);
            *sent = if taken == rest.len() { 0 } else { row.len() - rest.len() + taken };
        }
        taken == rest.len()
    }

    /// Adds text that is known to fit.
    pub fn append(&mut self, text: &str) {
        self.left.take(text);
        self.body += text;
    }

    /// `more` is why the page ends early, and the position to go on from.
    pub fn finish(self, counts: Status, more: Option<(Stop, &[usize])>) -> Page {
        let cursor = more.map(|(_, position)| cursor::encode(self.info, self.question, position));
        let mut status = counts
            .with("truncated", more.is_some_and(|(stop, _)| stop == Stop::Budget))
            .with_some("cursor", cursor.as_ref().map(|cursor| format!("\"{cursor}\"")));
        status.0 += &self.notes.0;
        Page { status: status.line(), body: self.body, image: None, cursor, format: self.format }
    }
}
