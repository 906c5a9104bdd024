//! Columns that are lined up with spaces, as `kubectl`, `ps` and pandas print them.

use std::ops::Range;

use super::header::words;

/// A longer line is no header of aligned columns.
const MAX_HEADER: usize = 2000;

pub struct Grid {
    /// For each column but the last, a position after it that is blank, in characters.
    cuts: Vec<usize>,
    /// Only the last column was seen to have spaces in its cells.
    only_last_has_spaces: bool,
}

/// For each character of a line, whether it is not blank.
struct Ink(Vec<bool>);

impl Ink {
    fn of(line: &[u8]) -> Self {
        Self(character_starts(line).take(2 * MAX_HEADER).map(|at| !line[at].is_ascii_whitespace()).collect())
    }

    fn at(&self, position: usize) -> bool {
        self.0.get(position) == Some(&true)
    }

    fn within(&self, span: &Range<usize>) -> bool {
        span.clone().any(|position| self.at(position))
    }

    fn is_flush_with(&self, name: &Range<usize>) -> bool {
        self.at(name.start) && !self.at(name.start.wrapping_sub(1))
            || self.at(name.end - 1) && !self.at(name.end)
    }

    fn words(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let runs = self.0.chunk_by(|left, right| left == right).map(|run| {
            end += run.len();
            (run[0], end - run.len()..end)
        });
        runs.filter_map(|(inked, span)| inked.then_some(span)).collect()
    }
}

impl Grid {
    /// The columns, if `rows` line up under the words of `header`.
    pub fn find(header: &[u8], rows: &[&[u8]]) -> Option<Self> {
        if header.len() > MAX_HEADER || header.contains(&b'\t') {
            return None;
        }
        let inks: Vec<_> = rows.iter().map(|row| Ink::of(row)).collect();
        let count = |test: &dyn Fn(&Ink) -> bool| inks.iter().filter(|ink| test(ink)).count();
        let mut names: Vec<Range<usize>> = Vec::new();
        for word in Ink::of(header).words() {
            let stands_apart = |last: &Range<usize>| {
                word.start > last.end + 1
                    || 2 * count(&|ink| ink.within(last) && !ink.at(last.end) && ink.is_flush_with(&word))
                        > rows.len()
            };
            match names.last_mut() {
                Some(last) if !stands_apart(last) => last.end = word.end,
                _ => names.push(word),
            }
        }
        let lines_up =
            |name| 10 * count(&|ink| ink.is_flush_with(name)) >= 7 * count(&|ink| ink.within(name));
        if names.len() < 2 || 5 * names.iter().filter(|name| lines_up(name)).count() < 4 * names.len() {
            return None;
        }
        let mut gaps: Vec<_> = names.windows(2).map(|pair| pair[0].end..pair[1].start).collect();
        let margin = 0..names[0].start;
        let has_index = |ink: &Ink| ink.at(0) && margin.clone().any(|position| !ink.at(position));
        if 10 * count(&has_index) > 9 * rows.len() {
            gaps.insert(0, margin);
        }
        // A number that grows past the cut is then noticed, and text has all the room that there is to grow.
        let last_blankest =
            |gap: Range<usize>| gap.rev().min_by_key(|&position| count(&|ink| ink.at(position)));
        let mut grid =
            Self { cuts: gaps.into_iter().filter_map(last_blankest).collect(), only_last_has_spaces: false };
        let mut has_spaces = vec![false; grid.cuts.len() + 1];
        let mut fitting = 0;
        for row in rows {
            let mut cells = Vec::new();
            if grid.split(row.trim_ascii_end(), &mut cells) {
                fitting += 1;
                has_spaces.iter_mut().zip(cells).for_each(|(seen, cell)| *seen |= cell.contains(&b' '));
            }
        }
        grid.only_last_has_spaces = has_spaces.iter().position(|&seen| seen) == Some(grid.cuts.len());
        (2 * fitting > rows.len()).then_some(grid)
    }

    /// Whether the cells stand under their names. If not they are parted at spaces, or else are one cell.
    pub fn split<'a>(&self, line: &'a [u8], cells: &mut Vec<&'a [u8]>) -> bool {
        let fit = if line.is_ascii() {
            cut(line, self.cuts.iter().copied(), cells)
        } else {
            let starts: Vec<_> = character_starts(line).collect();
            cut(line, self.cuts.iter().map(|&cut| starts.get(cut).copied().unwrap_or(line.len())), cells)
        };
        let width = self.cuts.len() + 1;
        let most_words = if self.only_last_has_spaces { width } else { usize::MAX };
        let parts_evenly = |gap: &[u8], most: usize, cells: &mut Vec<&'a [u8]>| {
            part(line, gap, most, cells);
            cells.len() == width
        };
        match fit {
            Fit::Clear => true,
            Fit::Tight if words(line) <= width => true,
            Fit::Tight | Fit::None => {
                let under_names = std::mem::take(cells);
                if parts_evenly(b"  ", usize::MAX, cells)
                    || fit == Fit::None && parts_evenly(b" ", most_words, cells)
                {
                    return false;
                }
                *cells = if fit == Fit::Tight { under_names } else { vec![line] };
                fit == Fit::Tight
            }
        }
    }
}

fn character_starts(line: &[u8]) -> impl Iterator<Item = usize> {
    (0..line.len()).filter(|&at| line[at] & 0xc0 != 0x80)
}

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Clear,
    /// A cut is on a single space, which may be one inside a cell that overflows.
    Tight,
    /// A cut goes through a word.
    None,
}

fn cut<'a>(line: &'a [u8], cuts: impl Iterator<Item = usize>, cells: &mut Vec<&'a [u8]>) -> Fit {
    let mut fit = Fit::Clear;
    let mut start = 0;
    for cut in cuts.map(|cut| cut.min(line.len())) {
        if line.get(cut).is_some_and(|&byte| byte != b' ') {
            return Fit::None;
        }
        if matches!(line.get(cut.saturating_sub(1)..cut + 2), Some([b'!'..=0xff, _, b'!'..=0xff])) {
            fit = Fit::Tight;
        }
        cells.push(line[start..cut].trim_ascii());
        start = cut;
    }
    cells.push(line[start..].trim_ascii());
    fit
}

/// Parts `line` at each `gap`, into at most `most` cells.
fn part<'a>(line: &'a [u8], gap: &[u8], most: usize, cells: &mut Vec<&'a [u8]>) {
    cells.clear();
    let mut rest = line.trim_ascii();
    while cells.len() + 1 < most
        && let Some(end) = rest.windows(gap.len()).position(|bytes| bytes == gap)
    {
        cells.push(&rest[..end]);
        rest = rest[end..].trim_ascii_start();
    }
    cells.push(rest);
}
