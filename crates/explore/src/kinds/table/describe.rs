//! The lines that show a table's columns, and the rows that stand out.

use super::column::{Cells, Column, MAX_VALUES, Reading};
use super::summary::{Summary, is_nearly_numeric};
use crate::budget::cost;
use crate::kinds::convert::{fit, shown};

const NAME_BYTES: usize = 48;
const VALUE_BYTES: usize = 40;
/// How many of a column's commonest values are listed, as room allows.
const VALUES_LISTED: [usize; 5] = [10, 5, 3, 1, 0];
/// Numbers with no more distinct values than this are likely codes, and are counted.
const MAX_CODES: usize = 8;
const MAX_CATEGORIES: usize = 50;
/// A value is rare if the average value of its column is this many times as common.
const RARITY: usize = 20;
const MAX_NOTABLE: usize = 6;

/// A value that is worth a look, and the place of its column.
pub type Notable<'a> = (usize, Cells<'a>);

impl<'a> Summary<'a> {
    /// A line for each column, then failed, rare and first rows. `show_row` gets the place of a row.
    pub fn describe(
        &mut self,
        names: &[String],
        show_row: &dyn Fn(usize) -> String,
        budget: usize,
    ) -> String {
        let readings = self.finish();
        let names: Vec<_> = names.iter().map(|name| shown(name.as_bytes(), NAME_BYTES)).collect();
        let mut listed = Vec::new();
        let mut section = |title: &str, notables: Vec<Notable>, budget: usize| {
            let mut rows = Vec::new();
            for (index, cells) in notables {
                if rows.len() < MAX_NOTABLE && !listed.contains(&cells.place) {
                    listed.push(cells.place);
                    let name = names.get(index).map_or("", String::as_str);
                    let others = if cells.count > 1 {
                        format!(", +{} like it", cells.count - 1)
                    } else {
                        String::new()
                    };
                    rows.push(format!(
                        "{} [{name}: {}{others}]",
                        show_row(cells.place),
                        self.value(cells.first)
                    ));
                }
            }
            fit(title, rows, budget)
        };
        let failures = self.failures();
        let failed: usize = self.columns.iter().map(|column| column.failed).sum();
        let title = format!("Rows that speak of a failure (in {}):", count(failed, "cell"));
        let failed_rows = section(&title, failures, budget * 2 / 5);
        let mut text = self.column_lines(&names, &readings, budget - cost(&failed_rows)) + &failed_rows;
        text += &section("Rare rows:", self.rare(&readings), budget.saturating_sub(cost(&text)));
        let first_rows = self.first_rows.iter().map(|&place| show_row(place));
        text += &fit("First rows:", first_rows, budget.saturating_sub(cost(&text)));
        text
    }

    /// States, such as `failed`, come before free text. Of those the commonest is first.
    pub(super) fn failures(&self) -> Vec<Notable<'a>> {
        let columns = self.columns.iter().enumerate();
        let mut failures: Vec<_> = columns
            .flat_map(|(index, column)| column.failures.iter().map(move |&cells| (index, cells)))
            .collect();
        failures.sort_by_key(|&(index, cells)| {
            (!is_categorical(&self.columns[index]), std::cmp::Reverse(cells.count), cells.place)
        });
        failures
    }

    fn rare(&self, readings: &[Reading<'a>]) -> Vec<Notable<'a>> {
        let mut rare = Vec::new();
        for (index, (column, reading)) in self.columns.iter().zip(readings).enumerate() {
            if reading.odd.count > 0 && reading.odd.count <= reading.numbers {
                rare.push((0, index, Cells { count: 1, ..reading.odd }));
            } else if is_categorical(column) && (!reading.is_numeric() || column.values.len() <= MAX_CODES) {
                let weight = |cells: &Cells| cells.count * column.values.len();
                let few = column.values.iter().filter(|cells| weight(cells) * RARITY <= self.rows());
                rare.extend(few.map(|&cells| (weight(&cells), index, cells)));
            }
        }
        rare.sort_by_key(|&(weight, _, cells)| (weight, cells.place));
        rare.into_iter().map(|(_, index, cells)| (index, cells)).collect()
    }

    /// With as much about each column as leaves room for all of them.
    fn column_lines(&self, names: &[String], readings: &[Reading], budget: usize) -> String {
        let columns = || names.iter().zip(self.columns.iter().zip(readings));
        let lines = |listed: usize| -> String {
            let line =
                |(name, (column, reading))| format!("{name}: {}\n", self.account(column, reading, listed));
            columns().take(budget).map(line).collect()
        };
        let roomy = |(listed, text): &(usize, String)| {
            cost(text) <= if *listed > 3 { budget * 3 / 4 } else { budget }
        };
        if let Some((_, text)) = VALUES_LISTED.into_iter().map(|listed| (listed, lines(listed))).find(roomy) {
            return text;
        }
        let mut text = String::from("Columns (# marks numbers):");
        for (index, (name, (_, reading))) in columns().enumerate() {
            let entry = format!(" {}{name},", if reading.is_numeric() { "#" } else { "" });
            let rest = format!(" and {} more; \"op\":\"schema\" lists all.", names.len() - index);
            if cost(&text) + cost(&entry) + cost(&rest) + cost("\n") > budget {
                text += &rest;
                break;
            }
            text += &entry;
        }
        text.pop();
        text + "\n"
    }

    fn account(&self, column: &Column, reading: &Reading, listed: usize) -> String {
        let mut filled = reading.numbers + reading.odd.count;
        let mut parts = Vec::new();
        if reading.is_numeric() {
            parts.push(span("number", column.range(reading.decimal_mark).unwrap_or_default()));
            if (2..=listed.min(MAX_CODES)).contains(&column.values.len()) && column.gap_words == 0 {
                parts.push(self.commonest(column, listed));
            }
        } else {
            filled += column.gap_words;
            match column.date_range {
                Some(range) if column.dates == filled => {
                    parts.push(span("date", range.map(|date| self.value(date))))
                }
                _ if filled == 0 => return "empty".into(),
                _ if is_nearly_numeric(column, reading) => parts.push(format!(
                    "text, not numeric for {} such as \"{}\"",
                    count(reading.odd.count, "cell"),
                    self.value(reading.odd.first)
                )),
                _ if listed == 0 => parts.push("text".into()),
                _ => parts.push(format!("text, {}", self.commonest(column, listed))),
            }
        }
        parts.extend((filled < self.rows()).then(|| count(self.rows() - filled, "gap")));
        parts.join("; ")
    }

    fn commonest(&self, column: &Column, listed: usize) -> String {
        let distinct = column.values.len();
        let list = |most: usize, entry: &dyn Fn(&Cells) -> String| {
            column.values.iter().take(most).map(entry).collect::<Vec<_>>().join(", ")
        };
        let examples = || list(listed.min(2), &|cells| self.value(cells.first));
        let counted = |most| list(most, &|cells| format!("{} ({})", self.value(cells.first), cells.count));
        match column.values.first() {
            _ if column.overflowed => format!("over {MAX_VALUES} values, such as {}", examples()),
            _ if distinct <= listed => counted(listed),
            Some(first) if first.count == 1 => format!("all distinct, such as {}", examples()),
            _ => format!("{distinct} values: {}, …", counted(listed.min(5))),
        }
    }

    pub(super) fn value(&self, cell: &[u8]) -> String {
        shown(&(self.unescape)(cell), VALUE_BYTES)
    }
}

pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn is_categorical(column: &Column) -> bool {
    !column.overflowed && column.values.len() <= MAX_CATEGORIES
}

fn span(kind: &str, [least, greatest]: [String; 2]) -> String {
    let [least, greatest] = [least, greatest].map(|end| shown(end.as_bytes(), VALUE_BYTES));
    if least == greatest { format!("{kind} {least}") } else { format!("{kind} {least} to {greatest}") }
}
