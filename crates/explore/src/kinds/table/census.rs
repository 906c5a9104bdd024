//! One pass over all of a table, on several cores.

use std::ops::Range;

use spill_json::parallel;

use super::layout::{Layout, Line};
use super::summary::Summary;
use super::syntax::{is_rule, line_at};

const MAX_PARTS: usize = 8;

pub struct Census<'a> {
    pub summary: Summary<'a>,
    /// Where each line starts that is no row, nor the header, nor blank.
    pub skipped: Vec<usize>,
    /// Where each ragged row starts.
    pub ragged: Vec<usize>,
    /// Where another table starts. The census ends there.
    pub new_header: Option<usize>,
    /// Where a record near the middle starts, or else the first.
    pub middle: usize,
    /// Where the last record ends.
    pub end: usize,
    /// What follows the end is still being written.
    pub unfinished: bool,
}

impl<'a> Census<'a> {
    pub fn of(layout: &Layout<'a>) -> Self {
        let Layout { text, body, .. } = layout;
        let parts = (2 * body.len() / parallel::SPLIT_FROM).clamp(1, MAX_PARTS);
        let parts = if parts > 1 { parts & !1 } else { parts };
        let boundary = |part: usize| {
            let at = body.start + body.len() * part / parts;
            if part == 0 { at } else { body.end.min(at + line_at(text, at).len()) }
        };
        let counted = parallel::map(parts, body.len(), |(): &mut (), part| {
            Self::of_part(layout, boundary(part)..boundary(part + 1))
        });
        let mut census = Self::of_part(layout, body.start..body.start);
        census.skip_lines(text, 0..layout.header.start);
        for (part, later) in counted.into_iter().enumerate() {
            if part == parts / 2 {
                census.middle = census.end;
            }
            // A part that began inside a quoted cell is counted again, from where that record ends.
            let began_rightly = census.end == boundary(part);
            census.merge(if began_rightly {
                later
            } else {
                Self::of_part(layout, census.end..boundary(part + 1))
            });
            if census.unfinished || census.new_header.is_some() {
                return census;
            }
        }
        census.skip_lines(text, census.end..text.len());
        census
    }

    fn of_part(layout: &Layout<'a>, starts: Range<usize>) -> Self {
        let mut census = Self {
            summary: Summary::new(layout.names.len()),
            skipped: Vec::new(),
            ragged: Vec::new(),
            new_header: None,
            middle: starts.start,
            end: starts.start,
            unfinished: false,
        };
        let mut cells = Vec::new();
        while census.end < starts.end {
            let start = census.end;
            let (line, end) = layout.read(start, &mut cells);
            match line {
                Line::Row | Line::RaggedRow => census.summary.add_row(start, &cells),
                Line::Blank => {}
                Line::Other => census.skipped.push(start),
                Line::NewHeader => return Self { new_header: Some(start), ..census },
                Line::Unfinished => return Self { unfinished: true, ..census },
            }
            if line == Line::RaggedRow {
                census.ragged.push(start);
            }
            census.end = end;
        }
        census
    }

    fn merge(&mut self, later: Self) {
        self.summary.merge(later.summary);
        self.skipped.extend(later.skipped);
        self.ragged.extend(later.ragged);
        self.new_header = later.new_header;
        self.end = later.end;
        self.unfinished = later.unfinished;
    }

    fn skip_lines(&mut self, text: &[u8], lines: Range<usize>) {
        let mut start = lines.start;
        for line in text[lines].split_inclusive(|&byte| byte == b'\n') {
            let is_blank = line.iter().all(|byte| b" \t\r\n,;|\"".contains(byte));
            self.skipped.extend((!is_blank && !is_rule(line)).then_some(start));
            start += line.len();
        }
    }
}
