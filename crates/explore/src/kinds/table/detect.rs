//! Finds a table's syntax and header in the first lines of a text.

use std::collections::BTreeMap;
use std::ops::Range;

use super::aligned::Grid;
use super::header::{self, Evidence};
use super::number;
use super::syntax::{Syntax, is_rule, line_at};

const SAMPLE_BYTES: usize = 256 << 10;
const ROWS_SAMPLE_BYTES: usize = 8 << 10;
const SAMPLE_RECORDS: usize = 120;
const MAX_COMMENTS: usize = 500;
/// How many lines may stand above the header, not counting empty ones and comments.
const MAX_TITLES: usize = 20;
const MAX_ALIGNED_TITLES: usize = 3;
/// How many lines of the sample may be footers, beyond its share of stray lines.
const FOOTERS: usize = 3;
const PROBES: usize = 8;

pub struct Found {
    pub syntax: Syntax,
    pub header: Range<usize>,
    /// The most cells that a row of the sample fills.
    pub filled_width: usize,
}

/// A record of the sample. Empty ones and rules are left out.
struct Sampled<'a> {
    span: Range<usize>,
    cells: Vec<&'a [u8]>,
    follows_gap: bool,
    is_comment: bool,
}

pub fn detect(text: &[u8]) -> Option<Found> {
    let head = &text[..text.len().min(SAMPLE_BYTES)];
    let head = if head.len() < text.len() { &head[..=memchr::memrchr(b'\n', head)?] } else { head };
    let lines = first_lines(head);
    let widest_delimited = || {
        let found = b"|;,\t".iter().filter_map(|&separator| delimited(head, separator));
        found.max_by_key(|(width, _)| *width).map(|(_, found)| found)
    };
    piped(text, &lines).or_else(widest_delimited).or_else(|| aligned(text, &lines))
}

/// Whether the first lines are rows of CSV with a column of numbers, whatever stands above them.
pub fn has_rows(text: &[u8]) -> bool {
    let head = crate::kinds::sample::head(text, ROWS_SAMPLE_BYTES);
    b",;\t".iter().filter(|separator| line_at(head, 0).contains(separator)).any(|&separator| {
        let records = sample(head, &Syntax::Delimited(separator));
        let Some(width) = usual_width(&records) else { return false };
        let rows: Vec<_> = records.iter().filter(|record| record.cells.len() == width).collect();
        let numbers =
            |column: usize| rows.iter().filter(|row| number::read(row.cells[column]).is_some()).count();
        rows.len() > 2 * FOOTERS && (0..width).any(|column| is_most(numbers(column), records.len()))
    })
}

/// Those that are not empty.
fn first_lines(head: &[u8]) -> Vec<Range<usize>> {
    let mut end = 0;
    let lines = std::iter::from_fn(|| {
        let start = end;
        end += line_at(head, start).len();
        (end > start).then_some(start..end)
    });
    lines.filter(|line| !head[line.clone()].trim_ascii().is_empty()).take(SAMPLE_RECORDS).collect()
}

fn sample<'a>(head: &'a [u8], syntax: &Syntax) -> Vec<Sampled<'a>> {
    let mut records = Vec::new();
    let mut cells = Vec::new();
    let mut start = 0;
    let mut comments = 0;
    let mut follows_gap = false;
    while start < head.len() && records.len() < SAMPLE_RECORDS + comments.min(MAX_COMMENTS) {
        let span = start..syntax.split(head, start, &mut cells).end;
        start = span.end;
        if filled(&cells) == 0 {
            follows_gap = true;
        } else if !is_rule(&head[span.clone()]) {
            let is_comment = head[span.start] == b'#' && comments == records.len();
            comments += usize::from(is_comment);
            let follows_gap = std::mem::take(&mut follows_gap);
            records.push(Sampled { span, cells: cells.clone(), follows_gap, is_comment });
        }
    }
    records
}

/// The rule under the header is evidence enough. The rest must be rows, or it is a document with a table in it.
fn piped(text: &[u8], lines: &[Range<usize>]) -> Option<Found> {
    let has_bar = |line: &[u8]| line.contains(&b'|');
    let line = |index: usize| lines.get(index).map_or(&[][..], |span| &text[span.clone()]);
    let is_border = |line: &[u8]| is_rule(line) || line.starts_with(b"| - |") || line.starts_with(b"|-|");
    let header = (0..=MAX_TITLES).find(|&index| has_bar(line(index)) && !is_rule(line(index)))?;
    let is_row = |line: &[u8]| has_bar(line) || is_rule(line);
    let rows = header + 2..lines.len();
    let probe = |index: usize| {
        let at = text.len() / PROBES * index;
        line_at(text, at + line_at(text, at).len())
    };
    let fits = is_border(line(header + 1))
        && is_most(rows.clone().filter(|&index| is_row(line(index))).count(), rows.len())
        && (lines.len() < SAMPLE_RECORDS || (1..PROBES).filter(|&index| !is_row(probe(index))).count() < 3);
    fits.then(|| Found { syntax: Syntax::Piped, header: lines[header].clone(), filled_width: 0 })
}

/// With the number of columns.
fn delimited(head: &[u8], separator: u8) -> Option<(usize, Found)> {
    memchr::memchr(separator, head)?;
    let syntax = Syntax::Delimited(separator);
    let records = sample(head, &syntax);
    let comments = records.iter().take_while(|record| record.is_comment).count();
    let width = usual_width(&records[comments..])?;
    // Most logs end here, which saves judging each of their first lines as a header.
    let below_any_header = records.iter().skip(comments + 2 * MAX_TITLES);
    let strays = below_any_header.filter(|record| record.cells.len() < 2).count();
    if !is_most(records.len() - strays, records.len()) {
        return None;
    }
    let judge = |index: usize| judge_delimited(head, &records[index], &records[index + 1..], separator);
    let is_wide = |&index: &usize| {
        let cells = &records[index].cells;
        cells.len() + 1 >= width && cells.len() > 1 && 2 * (filled(&cells[1..]) + 1) > width.min(cells.len())
    };
    let mut wide = (comments..records.len().min(comments + MAX_TITLES + 1)).filter(is_wide);
    let first = wide.next()?;
    // Titles can be as wide as the table: details of an export above an empty line, or names of groups of columns.
    let is_under_titles = |&index: &usize| {
        let has_number = |record: &Sampled| record.cells.iter().any(|cell| number::read(cell).is_some());
        let above = &records[index - 1];
        (records[index].follows_gap || filled(&above.cells[1..]) < filled(&records[index].cells[1..]))
            && !records[first..index].iter().any(|record| record.cells.len() >= width && has_number(record))
    };
    let may_be_header = |&index: &usize| judge(index) > Evidence::None;
    let header = (wide.filter(is_under_titles).find(|&index| judge(index) == Evidence::Strong))
        .or_else(|| Some(first).filter(may_be_header))
        .or_else(|| {
            (first..records.len().min(first + MAX_TITLES))
                .find(|&index| records[index].cells.len() >= width)
                .filter(may_be_header)
        })
        .or_else(|| comments.checked_sub(1).filter(|&index| index + 1 == first).filter(may_be_header))?;
    let last_filled = |record: &Sampled| record.cells.iter().rposition(|cell| !cell.is_empty());
    let filled_width = records[header..].iter().filter_map(last_filled).max().map_or(0, |last| last + 1);
    Some((width, Found { syntax, header: records[header].span.clone(), filled_width }))
}

fn usual_width(records: &[Sampled]) -> Option<usize> {
    let mut counts = BTreeMap::new();
    for record in records.iter().filter(|record| record.cells.len() > 1) {
        *counts.entry(record.cells.len()).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(width, _)| width)
}

fn judge_delimited(head: &[u8], names: &Sampled, below: &[Sampled], separator: u8) -> Evidence {
    let width = names.cells.len();
    let records = below.iter().map(|record| &record.cells[..]);
    let rows: Vec<_> =
        records.filter(|cells| cells.len() > 1 && filled(&cells[width.min(cells.len())..]) == 0).collect();
    let whole = rows.iter().filter(|cells| filled(&names.cells[width.min(cells.len())..]) == 0).count();
    let ragged = below.iter().filter(|record| record.cells.len() > 1).count() - whole;
    // A sentence has a space after its comma, and the time in a log has none.
    let is_spaced =
        |record: &Sampled| head[record.span.clone()].windows(2).any(|pair| pair == [separator, b' ']);
    let is_sentence =
        || is_spaced(names) && 2 * below.iter().filter(|record| is_spaced(record)).count() < below.len();
    let is_indented = head[names.span.start] == b'\t' && width == 2;
    if width < 2
        || !is_most(whole + ragged, below.len())
        || !is_most(rows.len(), whole + ragged) && 5 * ragged > whole
    {
        return Evidence::None;
    }
    match header::judge(&names.cells, &rows) {
        _ if is_indented || width == 2 && is_sentence() => Evidence::None,
        Evidence::Strong if is_most(whole, whole + ragged) && width > 2 => Evidence::Strong,
        Evidence::Strong if names.cells.iter().all(|name| header::is_plain(name)) => Evidence::Strong,
        Evidence::Weak if is_most(whole, whole + ragged) => Evidence::Weak,
        _ => Evidence::None,
    }
}

fn aligned(text: &[u8], lines: &[Range<usize>]) -> Option<Found> {
    let line = |span: &Range<usize>| text[span.clone()].trim_ascii_end();
    lines.iter().enumerate().take(MAX_ALIGNED_TITLES + 1).find_map(|(index, span)| {
        let names = line(span);
        let is_underlined = is_rule(line(lines.get(index + 1)?));
        let is_spaced = names.windows(2).any(|pair| pair == b"  ");
        if !(is_spaced || is_underlined) || !names.split(|&byte| byte == b' ').all(header::is_plain) {
            return None;
        }
        let below: Vec<_> = lines[index + 1..].iter().map(line).filter(|line| !is_rule(line)).collect();
        let syntax = Syntax::Aligned(Grid::find(names, &below)?);
        let cells = |line| {
            let mut cells = Vec::new();
            syntax.split(line, 0, &mut cells);
            cells
        };
        let names = cells(names);
        let rows: Vec<_> = below.iter().map(|line| cells(line)).filter(|cells| filled(cells) > 1).collect();
        let is_lower_case = |name: &&[u8]| name.first().is_some_and(u8::is_ascii_lowercase);
        let looks_like_names = is_underlined || !names.iter().any(is_lower_case);
        let needed = if looks_like_names { Evidence::Weak } else { Evidence::Strong };
        let fits = is_most(rows.len(), below.len())
            && names.iter().all(|name| header::is_plain(name))
            && header::judge(&names, &rows.iter().map(Vec::as_slice).collect::<Vec<_>>()) >= needed;
        fits.then(|| Found { header: span.clone(), filled_width: names.len(), syntax })
    })
}

pub fn filled(cells: &[&[u8]]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
}

fn is_most(count: usize, all: usize) -> bool {
    count > 0 && all - count <= all / 10 + FOOTERS.min(count)
}
