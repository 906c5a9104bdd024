//! The rows of a preview, within its budget.

use std::collections::{BTreeMap, HashSet};

use super::census::Census;
use super::shown;
use super::signs::{self, Sign, Signs};
use crate::budget::cost;

/// With a smaller budget, the rows go without headings.
const HEADINGS_FROM: usize = 500;
/// A failure's time is left out if a row this near already gives one.
const SAME_TIME_LINES: usize = 40;
/// After so many lines that did not fit, a step gives up.
const MAX_MISSES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Verdict,
    Failures,
    Unusual,
    Ends,
}

impl Section {
    const ALL: [Self; 4] = [Self::Verdict, Self::Failures, Self::Unusual, Self::Ends];

    fn heading(self) -> &'static str {
        match self {
            Self::Verdict => "Verdict:\n",
            Self::Failures => "Failures:\n",
            Self::Unusual => "Unusual lines:\n",
            Self::Ends => "First and last lines:\n",
        }
    }
}

pub struct Sheet<'a> {
    census: &'a Census<'a>,
    /// The first lines of the causes, in order.
    causes: &'a [usize],
    budget: usize,
    used: usize,
    /// By the index of their lines.
    rows: BTreeMap<usize, (Section, String)>,
    has_section: [bool; Section::ALL.len()],
    has_pattern: Vec<bool>,
    messages: HashSet<String>,
    scratch: Vec<u8>,
}

impl<'a> Sheet<'a> {
    pub fn new(census: &'a Census<'a>, causes: &'a [usize], budget: usize) -> Self {
        Self {
            census,
            causes,
            budget,
            used: 0,
            rows: BTreeMap::new(),
            has_section: Default::default(),
            has_pattern: vec![false; census.patterns.len()],
            messages: HashSet::new(),
            scratch: Vec::new(),
        }
    }

    pub fn has(&self, line: usize) -> bool {
        self.rows.contains_key(&line)
    }

    pub fn has_like(&self, line: usize) -> bool {
        self.has_pattern[self.census.wording(line).pattern]
    }

    pub fn percent_used(&self) -> usize {
        (self.used as u128 * 100 / self.budget.max(1) as u128) as usize
    }

    /// A step that adds lines of about `width` bytes, until `percent` of the whole budget is used.
    pub fn fill(&mut self, section: Section, width: usize, percent: usize) -> Step<'_, 'a> {
        let limit = (self.budget as u128 * percent as u128 / 100) as usize;
        Step { sheet: self, section, width, limit }
    }

    pub fn finish(&self) -> String {
        if self.rows.len() == self.census.len() || self.budget < HEADINGS_FROM {
            return self.rows.values().map(|(_, row)| row.as_str()).collect();
        }
        let mut preview = String::new();
        for section in Section::ALL.into_iter().filter(|&section| self.has_section[section as usize]) {
            preview += section.heading();
            preview.extend(self.rows.values().filter(|(of, _)| *of == section).map(|(_, row)| row.as_str()));
        }
        preview
    }
}

pub struct Step<'s, 'a> {
    sheet: &'s mut Sheet<'a>,
    section: Section,
    width: usize,
    limit: usize,
}

impl Step<'_, '_> {
    pub fn with(mut self, lines: impl IntoIterator<Item = usize>) {
        lines.into_iter().filter(|&line| !self.add(line)).take(MAX_MISSES).for_each(drop);
    }

    /// At most so many lines, each unlike all that are shown.
    pub fn with_unlike(mut self, lines: impl Iterator<Item = usize>, most: usize) {
        let mut tried = 0;
        let mut misses = 0;
        for line in lines {
            if tried == most || misses == MAX_MISSES {
                return;
            }
            if !self.sheet.has_like(line) {
                tried += 1;
                misses += usize::from(!self.add(line));
            }
        }
    }

    /// Grows both ends in turn, to at most so many lines. An end stops at the first line that does not fit.
    pub fn with_ends(mut self, most: usize) {
        let lines = 0..self.sheet.census.len();
        // A common failure has its one row, with its count.
        let census = self.sheet.census;
        let is_wanted =
            |&line: &usize| !(census.signs(line).has(Sign::Failure) && census.pattern(line).is_common());
        let mut tail = lines.clone().rev().take(most).filter(is_wanted);
        let mut head = lines.take(most).filter(is_wanted);
        let mut tail_grows = true;
        let mut head_grows = true;
        while tail_grows || head_grows {
            tail_grows = tail_grows && tail.next().is_some_and(|line| self.add(line));
            head_grows = head_grows && head.next().is_some_and(|line| self.add(line));
        }
    }

    /// Returns false if there is no room for the line. One that repeats a row needs none.
    fn add(&mut self, line: usize) -> bool {
        if self.sheet.has(line) {
            return true;
        }
        let count = self.count(line);
        let Self { sheet, section, .. } = self;
        let content = shown::visible(sheet.census.content(line), &mut sheet.scratch);
        let (stamp, message) = content.split_at(signs::stamp_len(content));
        let message = shown::fitted(message, self.width);
        if *section != Section::Ends && sheet.messages.contains(message.trim_start()) {
            return true;
        }
        let nearby = line.saturating_sub(SAME_TIME_LINES)..line + SAME_TIME_LINES;
        let is_time_known = *section == Section::Failures && sheet.rows.range(nearby).next().is_some();
        let stamp = if is_time_known && !stamp.is_empty() { "…".into() } else { spill_json::lossy(stamp) };
        let row = if content.is_empty() {
            String::new()
        } else {
            format!("{}:{stamp}{message}{count}\n", line + 1)
        };

        let needs_heading = sheet.budget >= HEADINGS_FROM && !sheet.has_section[*section as usize];
        // A blank line has a price too, or a text of them would be walked to its end.
        let used = sheet.used + cost(&row).max(1) + if needs_heading { cost(section.heading()) } else { 0 };
        if used > self.limit {
            return false;
        }
        sheet.used = used;
        sheet.has_section[*section as usize] = true;
        sheet.has_pattern[sheet.census.wording(line).pattern] = true;
        sheet.messages.insert(message.trim_start().to_owned());
        sheet.rows.insert(line, (*section, row));
        true
    }

    /// The first row of a pattern says how many lines are like it, unless it is only context.
    fn count(&self, line: usize) -> String {
        let Sheet { census, causes, .. } = *self.sheet;
        let signs = census.signs(line);
        let is_alarm =
            signs.has_any(Signs::of(&[Sign::Failure, Sign::Trouble])) && !signs.has(Sign::Announcing);
        let is_counted = is_alarm
            || matches!(self.section, Section::Verdict | Section::Unusual)
            || causes.binary_search(&line).is_ok();
        match census.pattern(line).count - 1 {
            others if others > 0 && is_counted && !self.sheet.has_like(line) => {
                format!(" [+{others} like it]")
            }
            _ => String::new(),
        }
    }
}
