//! What a stub shows of a table.

use super::describe::{self, count};
use super::syntax::line_at;
use super::{MAX_SKIPPED, NOTE_BYTES, Table, numbered};
use crate::budget::{boundary, cost};
use crate::kinds::convert::{fit, line_number, shown};
use crate::kinds::log::is_alarming;
use crate::views::{Call, Misfit, Preview, Views};

const ROW_BYTES: usize = 180;
/// A larger table might be more than a query's memory holds, so its first call is no jq.
const MAX_DATA_FOR_FIRST_CALL: usize = 192 << 20;

pub fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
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

impl Table<'_> {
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
        if self.data_bytes() > MAX_DATA_FOR_FIRST_CALL {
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
}
