//! A table as an array of objects.

use std::ops::Range;

use spill_json::parallel;

use super::column::Reading;
use super::layout::Line;
use super::{NOTE_BYTES, Table, number, numbered, summary};
use crate::budget::clip;
use crate::kinds::convert::{self, line_number};
use crate::views::{Data, MAX_JSON, Misfit, Note, Text};

/// The key of a row's cells that have no column.
const EXTRA: &str = "_extra";
/// What a cell may take beside its text: `null` and a comma, and its entry in the index.
const CELL_BYTES: usize = 5 + 16;
/// Only a table of mostly empty cells needs more than this many times its size.
const MAX_GROWTH: usize = 12;

pub fn data(text: &Text) -> Result<Data, Misfit> {
    let finished = text.finished_lines();
    let table = Table::read(&finished)?;
    if table.data_bytes() > MAX_JSON.max(MAX_GROWTH * text.len()) {
        let cause = format!("with its empty cells it would take over {} MiB", MAX_JSON >> 20);
        return Err(Misfit::Limit(cause));
    }
    let mut notes = table.notes();
    let read_until = if table.census.unfinished { table.census.end } else { finished.len() };
    notes.extend(convert::counted("withheld_bytes", text.len() - read_until));
    Ok(Data::table(table.json(), notes))
}

impl Table<'_> {
    fn notes(&self) -> Vec<Note> {
        let Self { layout, census, readings } = self;
        let mut notes = Vec::new();
        let mut list = |field, items: Vec<String>| {
            notes.extend(
                (!items.is_empty()).then(|| Note::Text(field, clip(items.join("; ").as_bytes(), NOTE_BYTES))),
            );
        };
        let columns = layout.names.iter().zip(&census.summary.columns).zip(readings);
        let nearly_numeric =
            columns.filter(|((_, column), reading)| summary::is_nearly_numeric(column, reading));
        let explained = nearly_numeric.take(NOTE_BYTES).map(|((name, _), Reading { odd, .. })| {
            format!(
                "{name} has {} in line {}",
                census.summary.value(odd.first),
                line_number(layout.text, odd.place)
            )
        });
        list("not_numeric", explained.collect());
        list("repeated_columns", layout.renamed.clone());
        let ends = census.skipped.iter().take(1).chain(census.skipped.iter().skip(1).last());
        list("skipped", ends.map(|&start| numbered(layout.text, start, NOTE_BYTES / 3)).collect());
        notes.extend(convert::counted("skipped_lines", census.skipped.len()));
        if let Some(&start) = census.ragged.first() {
            notes.push(Note::Count("ragged_rows", census.ragged.len()));
            notes.push(Note::Count("first_ragged_line", line_number(layout.text, start)));
        }
        notes
    }

    /// Roughly, the memory that the data takes. Short rows are filled up, so this can be far more than the text.
    pub(super) fn data_bytes(&self) -> usize {
        let cells = self.layout.names.len().saturating_mul(self.census.summary.rows());
        cells.saturating_mul(CELL_BYTES).saturating_add(self.layout.text.len())
    }

    /// Written in two halves at once. The first has room for the second, so only that one is copied.
    fn json(&self) -> Vec<u8> {
        let Self { layout, census, .. } = self;
        let halves = [layout.body.start..census.middle, census.middle..census.end];
        let written = parallel::map(halves.len(), layout.body.len(), |(), half| {
            let mut json = Vec::with_capacity(2 * layout.body.len() / (half + 1));
            if half == 0 {
                self.write_header(&mut json);
                json.push(b'[');
            }
            self.write_rows(halves[half].clone(), &mut json);
            json
        });
        let mut written = written.into_iter();
        let mut json = written.next().unwrap_or_default();
        written.for_each(|half| json.extend_from_slice(&half));
        convert::close(b']', &mut json);
        json
    }

    fn write_header(&self, json: &mut Vec<u8>) {
        let names = &self.layout.names;
        let mut extra = EXTRA.to_owned();
        while names.contains(&extra) {
            extra.insert(0, '_');
        }
        let member = |name: &String| [serde_json::Value::from(name.as_str()).to_string(), "0".into()];
        convert::object(names.iter().chain([&extra]).map(member), json);
    }

    /// Each row that starts in `starts`, and a comma after it.
    fn write_rows(&self, starts: Range<usize>, json: &mut Vec<u8>) {
        let Self { layout, readings, .. } = self;
        let unescape = layout.syntax.unescaper();
        let mut cells = Vec::new();
        let mut start = starts.start;
        while start < starts.end {
            let (line, end) = layout.read(start, &mut cells);
            start = end;
            if !matches!(line, Line::Row | Line::RaggedRow) {
                continue;
            }
            // A line break tells the scan where it may be split.
            json.extend_from_slice(b"\n[");
            for (index, reading) in readings.iter().enumerate() {
                match cells.get(index).copied().unwrap_or_default() {
                    [] => json.extend_from_slice(b"null"),
                    cell if !reading.is_numeric() => convert::string(&unescape(cell), json),
                    cell if !cell[cell.len() - 1].is_ascii_digit() => json.extend_from_slice(b"null"),
                    cell => number::write(cell, reading.decimal_mark, json),
                }
                json.push(b',');
            }
            if cells.len() > readings.len() {
                json.push(b'[');
                for cell in &cells[readings.len()..] {
                    convert::string(&unescape(cell), json);
                    json.push(b',');
                }
                convert::close(b']', json);
            }
            convert::close(b']', json);
            json.push(b',');
        }
    }
}
