//! What the cells of one column hold.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::key::Key;
use super::number::{self, Form};
use crate::kinds::log::is_alarming;

/// Past this many distinct values in one part of a table, values are no longer counted one by one.
pub const MAX_VALUES: usize = 1024;
const MAX_FAILURES: usize = 32;

/// Some cells, and the first of them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cells<'a> {
    pub count: usize,
    pub first: &'a [u8],
    /// Of the row that has the first.
    pub place: usize,
}

impl<'a> Cells<'a> {
    #[inline]
    fn add(&mut self, other: Cells<'a>) {
        if self.count == 0 || other.count > 0 && other.place < self.place {
            (self.first, self.place) = (other.first, other.place);
        }
        self.count += other.count;
    }
}

/// The numbers of one form.
#[derive(Clone, Copy, Default)]
struct Numbers<'a> {
    cells: Cells<'a>,
    /// The least and the greatest.
    ends: Option<[(f64, &'a [u8]); 2]>,
}

impl<'a> Numbers<'a> {
    #[inline]
    fn include(&mut self, number: (f64, &'a [u8])) {
        // Long integers that differ can have one value as doubles. Their digits then decide.
        let is_less = |left: (f64, &[u8]), right: (f64, &[u8])| {
            left.0 < right.0 || left.0 == right.0 && left.1.len() > 15 && (left.1 < right.1) == (left.0 > 0.0)
        };
        let [least, greatest] = self.ends.get_or_insert([number; 2]);
        if is_less(number, *least) {
            *least = number;
        } else if is_less(*greatest, number) {
            *greatest = number;
        }
    }
}

#[derive(Default)]
pub struct Column<'a> {
    /// The count of each value, and the place of its first row. They are sorted into the fields below only once.
    counts: HashMap<Key<'a>, (usize, usize), FixedState>,
    /// Those counts, commonest first, once the column is finished.
    pub values: Vec<Cells<'a>>,
    /// Some cells are missing from the counts.
    pub overflowed: bool,
    pub gap_words: usize,
    numbers: [Numbers<'a>; Form::ALL.len()],
    /// Neither numbers nor gaps.
    pub text: Cells<'a>,
    /// How many of those are ISO dates, with the first and the last in order.
    pub dates: usize,
    pub date_range: Option<[&'a [u8]; 2]>,
    /// Some of the values that speak of a failure, and how many cells do.
    pub failures: Vec<Cells<'a>>,
    pub failed: usize,
}

/// How a column's numbers are best read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub decimal_mark: u8,
    pub numbers: usize,
    /// The cells that are then neither numbers nor gaps.
    pub odd: Cells<'a>,
}

impl Reading<'_> {
    pub fn is_numeric(&self) -> bool {
        self.numbers > 0 && self.odd.count == 0
    }
}

impl<'a> Column<'a> {
    #[inline]
    pub fn add(&mut self, cell: &'a [u8], place: usize) {
        if cell.is_empty() {
            return;
        }
        if self.overflowed {
            self.sort_in(Cells { count: 1, first: cell, place });
        } else if let Some((count, _)) = self.counts.get_mut(&Key::of(cell)) {
            *count += 1;
        } else {
            self.counts.insert(Key::of(cell), (1, place));
            self.overflowed = self.counts.len() > MAX_VALUES;
        }
    }

    /// Adds the cells of a later part of the table.
    pub fn merge(&mut self, later: Self) {
        for (value, (count, place)) in later.counts {
            self.counts.entry(value).or_insert((0, place)).0 += count;
        }
        self.overflowed |= later.overflowed;
        self.gap_words += later.gap_words;
        for (own, other) in self.numbers.iter_mut().zip(later.numbers) {
            own.cells.add(other.cells);
            other.ends.into_iter().flatten().for_each(|end| own.include(end));
        }
        self.text.add(later.text);
        self.dates += later.dates;
        later.date_range.into_iter().flatten().for_each(|date| self.include_date(date));
        self.failures.extend(later.failures);
        self.failed += later.failed;
    }

    pub fn finish(&mut self) {
        let mut values: Vec<_> = self
            .counts
            .drain()
            .map(|(key, (count, place))| Cells { count, first: key.cell, place })
            .collect();
        values.sort_unstable_by_key(|cells| (std::cmp::Reverse(cells.count), cells.place));
        values.iter().for_each(|&cells| self.sort_in(cells));
        self.values.extend(values);
    }

    #[inline]
    fn sort_in(&mut self, cells: Cells<'a>) {
        let cell = cells.first;
        if is_date(cell) {
            self.text.add(cells);
            self.dates += cells.count;
            self.include_date(cell);
        } else if let Some((form, value)) = number::read(cell) {
            let numbers = &mut self.numbers[form as usize];
            numbers.cells.add(cells);
            numbers.include((value, cell));
        } else if cell.len() <= "null".len() && number::is_gap_word(cell) {
            self.gap_words += cells.count;
        } else {
            self.text.add(cells);
            if is_alarming(cell) {
                self.failed += cells.count;
                self.failures.extend((self.failures.len() < MAX_FAILURES).then_some(cells));
            }
        }
    }

    fn include_date(&mut self, date: &'a [u8]) {
        let [first, last] = self.date_range.get_or_insert([date; 2]);
        if date > *last {
            *last = date;
        } else if date < *first {
            *first = date;
        }
    }

    pub fn has(&self, form: Form) -> bool {
        self.numbers[form as usize].cells.count > 0
    }

    /// `commas_elsewhere` says that the table's decimal mark is a comma, wherever that is plain to see.
    pub fn reading(&self, commas_elsewhere: bool) -> Reading<'a> {
        let [point, comma] = [b'.', b','].map(|decimal_mark| {
            let mut reading = Reading { decimal_mark, numbers: 0, odd: self.text };
            for (form, numbers) in Form::ALL.into_iter().zip(&self.numbers) {
                if self.is_certain(form, decimal_mark, commas_elsewhere) {
                    reading.numbers += numbers.cells.count;
                } else {
                    reading.odd.add(numbers.cells);
                }
            }
            reading
        });
        if comma.numbers > point.numbers { comma } else { point }
    }

    /// Whether a number of this form has one meaning, if the column has this decimal mark.
    fn is_certain(&self, form: Form, decimal_mark: u8, commas_elsewhere: bool) -> bool {
        match (decimal_mark, form) {
            (_, Form::Whole) => true,
            (b'.', Form::Point | Form::GroupedByCommas) | (b',', Form::Comma | Form::GroupedByPoints) => true,
            (b'.', Form::PointOrGroup) => !commas_elsewhere,
            (b'.', Form::CommaOrGroup) => self.has(Form::GroupedByCommas),
            (b',', Form::CommaOrGroup) => {
                commas_elsewhere || self.has(Form::Comma) || self.has(Form::GroupedByPoints)
            }
            (b',', Form::PointOrGroup | Form::OnlyPoints) => self.has(Form::GroupedByPoints),
            _ => false,
        }
    }

    /// The least and the greatest number of a numeric column, as JSON.
    pub fn range(&self, decimal_mark: u8) -> Option<[String; 2]> {
        let ends = self.numbers.iter().flat_map(|numbers| numbers.ends).flatten();
        let mut written: Vec<(f64, String)> = Vec::new();
        for (_, cell) in ends {
            let mut json = Vec::new();
            number::write(cell, decimal_mark, &mut json);
            let json = String::from_utf8(json).ok()?;
            written.push((json.parse().ok()?, json));
        }
        written.sort_by(|left, right| left.0.total_cmp(&right.0));
        Some([written.first()?.1.clone(), written.last()?.1.clone()])
    }

    /// Whether the cells that are no numbers would be, if their marks were not in doubt.
    pub fn has_only_number_forms(&self) -> bool {
        self.text.count == 0 && !self.has(Form::OnlyPoints)
    }
}

/// A cell of JSON has quotes.
#[inline]
fn is_date(cell: &[u8]) -> bool {
    let cell = cell.strip_prefix(b"\"").unwrap_or(cell);
    matches!(cell, [b'1' | b'2', _, _, b'0'..=b'9', b'-', b'0' | b'1', _, b'-', b'0'..=b'3', b'0'..=b'9', ..])
}
