//! Tables: CSV, cells between bars, and aligned columns.
//!
//! The first lines give the [`syntax`] and the [`header`] ([`detect`]), and with them the [`layout`] tells rows
//! from other lines. A [`census`] then sums up each [`column`](mod@column). The preview [`describe`]s that, and the
//! data needs it to know which columns are numbers.

mod aligned;
mod census;
mod column;
mod describe;
mod detect;
mod header;
mod layout;
mod number;
mod summary;
mod syntax;

use census::Census;
use column::Reading;
use describe::count;
use layout::{Layout, Line};
pub(crate) use summary::Summary;
use syntax::line_at;

use super::convert::{self, MAX_JSON, fit, line_number, shown};
use super::log::is_alarming;
use super::{Kind, Outliner};
use crate::budget::{boundary, clip, cost};
use crate::views::{Call, Data, Misfit, Note, Preview, Text, Views};

pub const KIND: Kind = Kind { name: "table", tell, preview, data: Some(data), outline: Outliner::None };

const ROW_BYTES: usize = 180;
const NOTE_BYTES: usize = 160;
/// With more lines than this that are no rows, and more than one for ten rows, the text is no table.
const MAX_SKIPPED: usize = 30;
/// A larger table might be more than a query's memory holds, so its first call is no jq.
const MAX_JSON_FOR_FIRST_CALL: usize = 96 << 20;

struct Table<'a> {
    layout: Layout<'a>,
    census: Census<'a>,
    readings: Vec<Reading<'a>>,
}

fn tell(text: &Text) -> bool {
    detect::detect(&text.finished_lines()).is_some()
}

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    let finished = views.text.finished_lines();
    let mut table = Table::read(&finished)?;
    let first_call = table.first_call();
    let mut text = table.heading();
    text += &table.skipped_lines(budget / 3);
    let show_row = |start| numbered(&finished, start, ROW_BYTES);
    text +=
        &table.census.summary.describe(&table.layout.names, &show_row, budget.saturating_sub(cost(&text)));
    text.pop();
    Ok(Preview::new(text, first_call))
}

fn data(text: &Text) -> Result<Data, Misfit> {
    let finished = text.finished_lines();
    let table = Table::read(&finished)?;
    if table.json_size() > MAX_JSON {
        return Err(convert::too_much_json());
    }
    let mut notes = table.notes();
    let read_until = if table.census.unfinished { table.census.end } else { finished.len() };
    notes.extend(convert::counted("withheld_bytes", text.len() - read_until));
    Ok(Data::converted(table.json(), notes))
}

impl<'a> Table<'a> {
    fn read(text: &'a Text) -> Result<Self, Misfit> {
        let no_header = || Misfit::Syntax("its first lines have no header of names".into());
        let layout = Layout::of(text, text.partial).ok_or_else(no_header)?;
        let mut census = Census::of(&layout);
        if let Some(start) = census.new_header {
            return Err(Misfit::Syntax(format!("line {} is of a second table", line_number(text, start))));
        }
        let skipped = &census.skipped;
        let skipped_bytes: usize = skipped.iter().map(|&start| line_at(text, start).len()).sum();
        let is_mostly_other = skipped.len() > census.summary.rows() / 10 || skipped_bytes > text.len() / 2;
        let is_comment = |start: &&usize| **start < layout.header.start && text[**start] == b'#';
        if is_mostly_other
            && let Some(&start) = skipped.iter().filter(|start| !is_comment(start)).nth(MAX_SKIPPED)
        {
            let example = numbered(text, start, NOTE_BYTES / 2);
            return Err(Misfit::Syntax(format!(
                "{} lines are no rows, such as line {example}",
                skipped.len()
            )));
        }
        census.summary.unescape = layout.syntax.unescaper();
        let readings = census.summary.finish();
        Ok(Self { layout, census, readings })
    }

    fn heading(&self) -> String {
        let Self { layout, census, .. } = self;
        let mut heading = format!(
            "Table of {} and {} ({}, header in line {}). jq gets an array of objects; a gap is null.\n",
            count(census.summary.rows(), "row"),
            count(layout.names.len(), "column"),
            layout.syntax.name(),
            line_number(layout.text, layout.header.start),
        );
        // A message that was printed straight after the last row is at the end of that.
        if let Some(&start) = census.ragged.last() {
            let row = line_at(layout.text, start).trim_ascii_end();
            let end = shown(&row[boundary(row, row.len().saturating_sub(ROW_BYTES / 2))..], ROW_BYTES);
            let line = line_number(layout.text, start);
            heading += &format!(
                "{}. The last, in line {line}, ends: {end}\n",
                count(census.ragged.len(), "ragged row")
            );
        }
        if !layout.renamed.is_empty() {
            heading += &format!(
                "Repeated names became {}.\n",
                shown(layout.renamed.join(", ").as_bytes(), NOTE_BYTES)
            );
        }
        heading
    }

    /// Room goes first to those that speak of a failure, and to the last, since that is where a cause is named.
    fn skipped_lines(&self, budget: usize) -> String {
        let text = self.layout.text;
        let skipped = &self.census.skipped;
        let is_failure = |start: &&usize| is_alarming(line_at(text, **start));
        let failures = skipped.iter().rev().filter(is_failure);
        let (titles, later) =
            skipped.split_at(skipped.partition_point(|&start| start < self.layout.header.start));
        let others = later
            .iter()
            .rev()
            .take(MAX_SKIPPED)
            .chain(titles.iter().take(3))
            .filter(|start| !is_failure(start));
        let lines = failures.chain(others).map(|&start| numbered(text, start, ROW_BYTES));
        let chosen = fit("", lines, budget);
        let mut chosen: Vec<_> = chosen.lines().map(String::from).collect();
        chosen.sort_by_key(|line| line.split(':').next().and_then(|number| number.parse::<usize>().ok()));
        fit(&format!("{} skipped:", count(skipped.len(), "other line")), chosen, usize::MAX)
    }

    fn first_call(&self) -> Call {
        if self.json_size() > MAX_JSON_FOR_FIRST_CALL {
            return Call::new("read");
        }
        let summary = &self.census.summary;
        let is_state = |(index, _): &describe::Notable| describe::is_categorical(&summary.columns[*index]);
        let failed = summary.failures().into_iter().find(is_state).map(|(index, cells)| {
            let name = serde_json::Value::from(&*self.layout.names[index]);
            let state = serde_json::Value::from(spill_json::lossy(&(summary.unescape)(cells.first)));
            format!(".[] | select(.{name} == {state})")
        });
        let is_usable = |program: &String| cost(program) < Call::MAX_BYTES / 2;
        Call::new("jq").with("jq_expr", failed.filter(is_usable).unwrap_or(".[-5:][]".into()))
    }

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

    /// Roughly. Each row repeats all of the names, so this can be far more than the text.
    fn json_size(&self) -> usize {
        let keys: usize = self.layout.names.iter().map(|name| cost(name) + r#""":null"#.len()).sum();
        keys.saturating_mul(self.census.summary.rows()).saturating_add(self.layout.text.len())
    }

    fn json(&self) -> Vec<u8> {
        let Self { layout, readings, .. } = self;
        let key = |name: &String| format!("{}:", serde_json::Value::from(name.as_str()));
        let keys: Vec<_> = layout.names.iter().map(key).collect();
        let unescape = layout.syntax.unescaper();
        let mut json = Vec::with_capacity(self.json_size());
        json.push(b'[');
        let mut cells = Vec::new();
        let mut start = layout.body.start;
        while start < self.census.end {
            let (line, end) = layout.read(start, &mut cells);
            start = end;
            if !matches!(line, Line::Row | Line::RaggedRow) {
                continue;
            }
            json.push(b'{');
            for (index, (key, reading)) in keys.iter().zip(readings).enumerate() {
                json.extend_from_slice(key.as_bytes());
                match cells.get(index).copied().unwrap_or_default() {
                    [] => json.extend_from_slice(b"null"),
                    cell if !reading.is_numeric() => convert::string(&unescape(cell), &mut json),
                    cell if !cell[cell.len() - 1].is_ascii_digit() => json.extend_from_slice(b"null"),
                    cell => number::write(cell, reading.decimal_mark, &mut json),
                }
                json.push(b',');
            }
            if cells.len() > keys.len() {
                json.extend_from_slice(br#""_extra":["#);
                for cell in &cells[keys.len()..] {
                    convert::string(&unescape(cell), &mut json);
                    json.push(b',');
                }
                convert::close(b']', &mut json);
            }
            convert::close(b'}', &mut json);
            json.push(b',');
        }
        convert::close(b']', &mut json);
        json
    }
}

/// `N:line`, as grep shows it.
fn numbered(text: &[u8], start: usize, most: usize) -> String {
    format!("{}:{}", line_number(text, start), shown(line_at(text, start).trim_ascii_end(), most))
}
