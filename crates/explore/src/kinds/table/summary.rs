//! What is known of a table's columns after one pass over its rows.

use super::column::{Column, Reading};
use super::number::{self, Form};
use super::syntax::Unescaper;

pub struct Summary<'a> {
    pub(super) columns: Vec<Column<'a>>,
    rows: usize,
    pub(super) unescape: Unescaper,
    /// The places of the first rows.
    pub(super) first_rows: Vec<usize>,
}

const FIRST_ROWS: usize = 3;

impl<'a> Summary<'a> {
    pub fn new(columns: usize) -> Self {
        Self {
            columns: (0..columns).map(|_| Column::default()).collect(),
            rows: 0,
            unescape: |cell| cell.into(),
            first_rows: Vec::new(),
        }
    }

    /// `place` is any number that rises from row to row. Missing cells count as empty, and extra ones not at all.
    #[inline]
    pub fn add_row(&mut self, place: usize, cells: &[&'a [u8]]) {
        self.rows += 1;
        if self.rows <= FIRST_ROWS {
            self.first_rows.push(place);
        }
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.add(cell, place);
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.rows += later.rows;
        self.first_rows.extend(later.first_rows);
        self.first_rows.truncate(FIRST_ROWS);
        self.columns.iter_mut().zip(later.columns).for_each(|(column, later)| column.merge(later));
    }

    /// How to read each column. No row may be added afterwards.
    pub(super) fn finish(&mut self) -> Vec<Reading<'a>> {
        self.columns.iter_mut().for_each(Column::finish);
        let numeric = || self.columns.iter().filter(|column| column.text.count == 0);
        let uses = |forms: [Form; 2]| numeric().any(|column| forms.into_iter().any(|form| column.has(form)));
        let commas =
            uses([Form::Comma, Form::GroupedByPoints]) && !uses([Form::Point, Form::GroupedByCommas]);
        self.columns.iter().map(|column| column.reading(commas)).collect()
    }
}

/// Whether a column is text, although a reader would expect numbers of it.
pub fn is_nearly_numeric(column: &Column, reading: &Reading) -> bool {
    let odd = reading.odd;
    odd.count > 0
        && (odd.count <= reading.numbers || column.has_only_number_forms() || number::has_unit(odd.first))
}
