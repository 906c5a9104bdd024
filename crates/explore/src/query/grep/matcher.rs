//! Finds a pattern in the view of some lines, with JSON strings both as they are spelled and as they read.

use std::ops::Range;

use memchr::memmem;

use super::pattern::{Finder, Pattern, line_end};
use super::view::{Lens, Origins};

/// A string may hold JSON with strings of its own, so each reading may leave another to make.
const MAX_READINGS: usize = 2;

pub struct Matcher<'a> {
    pub finder: Finder<'a>,
    readings: [Vec<u8>; MAX_READINGS],
}

/// Positions in a line as it is spelled.
pub struct Match {
    pub whole: Range<usize>,
    /// What `group` counts.
    pub value: Range<usize>,
}

impl<'a> Matcher<'a> {
    pub fn new(pattern: &'a Pattern) -> Self {
        Self { finder: pattern.finder(), readings: Default::default() }
    }

    /// The selected lines of `view`, in order and without their line breaks.
    pub fn lines(&mut self, view: &[u8]) -> Vec<Range<usize>> {
        let mut lines = Vec::new();
        let mut from = 0;
        while from < view.len() {
            let spelled = self.finder.next_line(view, from);
            let until = spelled.as_ref().map_or(view.len(), |line| line.start);
            if self.finder.pattern.depends_on_escapes {
                self.add_lines_as_read(&view[..until], from, &mut lines);
            }
            from = spelled.as_ref().map_or(view.len(), |line| line.end + 1);
            lines.extend(spelled);
        }
        if self.finder.pattern.grep.invert { other_lines(view, &lines) } else { lines }
    }

    fn add_lines_as_read(&mut self, view: &[u8], mut from: usize, lines: &mut Vec<Range<usize>>) {
        while let Some(backslash) = view.get(from..).and_then(|rest| memchr::memchr(b'\\', rest)) {
            let at = from + backslash;
            let line = memchr::memrchr(b'\n', &view[from..at]).map_or(from, |end| from + end + 1)
                ..line_end(view, at);
            from = line.end + 1;
            let count = self.read(&view[line.clone()]);
            if self.readings[..count].iter().any(|reading| self.finder.find(reading, 0).is_some()) {
                lines.push(line);
            }
        }
    }

    /// Fills `readings` for one line, and says how many there are.
    fn read(&mut self, line: &[u8]) -> usize {
        let pattern = self.finder.pattern;
        let has = |mark: &[u8]| memmem::find(line, mark).is_some();
        if !pattern.depends_on_escapes || !has(br"\") || !(pattern.has_strings || has(br#"":"#)) {
            return 0;
        }
        let [first, second] = &mut self.readings;
        if Lens::STRINGS.view(line, first).len() == line.len() {
            return 0;
        }
        1 + usize::from(has(br#"\":"#) && Lens::STRINGS.view(first, second).len() < first.len())
    }

    /// The first `most` matches in a line that is known to match: those that are not empty, or else one.
    pub fn matches(&mut self, line: &[u8], most: usize) -> Vec<Match> {
        let mut all = find_all(&mut self.finder, line, most);
        let count = self.read(line);
        for depth in 0..count {
            let mut found = find_all(&mut self.finder, &self.readings[depth], most);
            for outer in (0..=depth).rev() {
                let spelled = outer.checked_sub(1).map_or(line, |before| &self.readings[before]);
                trace_back(&mut found, spelled);
            }
            let spelled_matches = all.len();
            for new in found {
                let after = all[..spelled_matches].partition_point(|old| old.whole.end <= new.whole.start);
                if all[after..spelled_matches].first().is_none_or(|old| old.whole.start >= new.whole.end) {
                    all.push(new);
                }
            }
            all.sort_by_key(|found| found.whole.start);
            all.truncate(most);
        }
        if all.is_empty() {
            let at = self.finder.find(line, 0).unwrap_or_default();
            all.push(Match { whole: at.clone(), value: at });
        }
        all
    }
}

fn find_all(finder: &mut Finder, line: &[u8], most: usize) -> Vec<Match> {
    let mut all = Vec::new();
    let mut from = 0;
    while let Some(whole) = (all.len() < most).then(|| finder.find(line, from)).flatten() {
        from = whole.end + usize::from(whole.is_empty());
        if !whole.is_empty() {
            all.push(Match { value: finder.value(line, whole.clone()), whole });
        }
    }
    all
}

/// Turns positions in the reading of `spelled` into positions in `spelled`.
fn trace_back(found: &mut [Match], spelled: &[u8]) {
    let mut origins = Origins::default();
    for Match { whole, value } in found {
        for position in [&mut whole.start, &mut value.start, &mut value.end, &mut whole.end] {
            *position = origins.of(Lens::STRINGS, spelled, *position);
        }
    }
}

fn other_lines(view: &[u8], selected: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut selected = selected.iter().peekable();
    let mut others = Vec::new();
    let mut start = 0;
    while start < view.len() {
        let line = start..line_end(view, start);
        start = line.end + 1;
        if selected.next_if_eq(&&line).is_none() {
            others.push(line);
        }
    }
    others
}
