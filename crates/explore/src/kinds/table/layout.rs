//! Which lines of a table are its rows.

use std::ops::Range;

use spill_json::lossy;

use super::detect::{Found, detect, filled};
use super::header;
use super::number;
use super::syntax::{Syntax, is_rule, line_at, lines_before};

const MAX_FOOTERS: usize = 30;
const TOTALS: [&str; 8] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "合计"];

pub struct Layout<'a> {
    pub text: &'a [u8],
    pub syntax: Syntax,
    pub names: Vec<String>,
    /// The new names of columns whose name was taken.
    pub renamed: Vec<String>,
    pub header: Range<usize>,
    /// Records that start here may be rows.
    pub body: Range<usize>,
    /// More may come.
    partial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Line {
    Row,
    /// A row with too few or too many cells, or with cells that do not stand under their names.
    RaggedRow,
    /// Empty, or a border.
    Blank,
    Other,
    NewHeader,
    /// A quoted cell that is still being written.
    Unfinished,
}

impl<'a> Layout<'a> {
    pub fn of(text: &'a [u8], partial: bool) -> Option<Self> {
        let Found { syntax, header, filled_width } = detect(text)?;
        let mut cells = Vec::new();
        syntax.split(text, header.start, &mut cells);
        while cells.len() > filled_width
            && cells.last().is_some_and(|name| name.is_empty())
            && filled(&cells) > 0
        {
            cells.pop();
        }
        if let Some(first) = cells.first_mut() {
            *first = first.strip_prefix(b"# ").unwrap_or(first);
        }
        let mut names: Vec<_> =
            cells.iter().map(|name| lossy(&syntax.unescaper()(name)).trim().to_owned()).collect();
        let renamed = header::make_distinct(&mut names);
        let rule = if matches!(syntax, Syntax::Piped) { line_at(text, header.end).len() } else { 0 };
        let body = header.end + rule..text.len();
        let mut layout = Self { text, syntax, names, renamed, header, body, partial };
        layout.body.end = layout.footer_start();
        Some(layout)
    }

    /// What the record at `start` is, and where it ends. A row leaves its `cells`.
    #[inline]
    pub fn read(&self, start: usize, cells: &mut Vec<&'a [u8]>) -> (Line, usize) {
        let record = self.syntax.split(self.text, start, cells);
        let raw = &self.text[start..record.end];
        let width = self.names.len();
        while cells.len() > width && cells.last().is_some_and(|cell| cell.is_empty()) {
            cells.pop();
        }
        let is_stray = match self.syntax {
            Syntax::Delimited(_) => cells.len() < 2 || cells.len() != width && raw.starts_with(b"#"),
            Syntax::Piped => !raw.contains(&b'|'),
            Syntax::Aligned(_) => filled(cells) < 2,
        };
        let line = if record.unclosed && self.partial {
            Line::Unfinished
        } else if cells.iter().all(|cell| cell.is_empty()) {
            Line::Blank
        } else if raw == &self.text[self.header.clone()] {
            Line::Other
        } else if self.opens_another_table(start, raw) {
            Line::NewHeader
        } else if matches!(raw[0], b'|' | b'+' | b'-' | b'=' | b' ' | b':') && is_rule(raw) {
            Line::Blank
        } else if is_stray {
            Line::Other
        } else if cells.len() != width || record.shifted {
            Line::RaggedRow
        } else {
            Line::Row
        };
        (line, record.end)
    }

    /// Whether this line is the rule under another header, or such a header in capitals after an empty line.
    fn opens_another_table(&self, start: usize, raw: &[u8]) -> bool {
        let mut above = lines_before(self.text, start).map(|(_, line)| line);
        match self.syntax {
            Syntax::Piped if is_rule(raw) => {
                let is_new = |line: &[u8]| line.contains(&b'|') && line != &self.text[self.header.clone()];
                above.next().is_some_and(is_new)
                    && above.take(2).find(|line| !is_rule(line)).is_none_or(|line| !line.contains(&b'|'))
            }
            Syntax::Aligned(_) => {
                !raw.iter().any(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
                    && raw.iter().any(u8::is_ascii_uppercase)
                    && header::words(raw) > 1
                    && above.next().is_some_and(|line| line.trim_ascii().is_empty())
            }
            _ => false,
        }
    }

    /// Totals and remarks at the end can have as many cells as a row.
    fn footer_start(&self) -> usize {
        let mut footer = self.text.len();
        let mut cells = Vec::new();
        let mut only_short_lines = true;
        let lines = lines_before(self.text, self.text.len()).take(MAX_FOOTERS);
        for (start, line) in lines.take_while(|(start, _)| *start > self.body.start) {
            self.syntax.split(line, 0, &mut cells);
            let is_sparse = filled(&cells) < 2 && self.names.len() > 2 || cells.len() < self.names.len();
            match cells.first() {
                _ if filled(&cells) == 0 => footer = start,
                _ if is_rule(line) => {}
                Some(label) if self.is_total(start, label, &cells[1..]) => footer = start,
                Some(label) if is_sparse && is_remark(label) => footer = start,
                _ if is_sparse => only_short_lines = cells.len() == 1,
                _ => break,
            }
            if !only_short_lines {
                break;
            }
        }
        footer
    }

    /// A label such as `Total` that no row near it has, and then only numbers.
    fn is_total(&self, start: usize, label: &[u8], rest: &[&[u8]]) -> bool {
        let word = lossy(label).trim_matches(['*', ':']).to_lowercase();
        let mut cells = Vec::new();
        let mut has_label = |line| {
            self.syntax.split(line, 0, &mut cells);
            cells.first() == Some(&label)
        };
        let is_amount = |cell: &&[u8]| {
            let cell = lossy(cell);
            let cell = cell.trim_matches(['*', '-']).as_bytes();
            cell.is_empty()
                || number::read(cell).is_some()
                || number::is_gap_word(cell)
                || number::has_unit(cell)
        };
        TOTALS.contains(&&*word)
            && rest.iter().all(is_amount)
            && !lines_before(self.text, start).take(MAX_FOOTERS).any(|(_, line)| has_label(line))
    }
}

fn is_remark(cell: &[u8]) -> bool {
    header::words(cell) > 2 || cell.windows(2).any(|pair| pair == b": ")
}
