//! Rows that are arrays, as databases and spreadsheets send them, previewed as a table.

use std::ops::Range;

use spill_json::{self as json, Container, Scalar, Visitor};

use super::outline::Outline;
use super::preview::section;
use super::sample::sample;
use super::tree::Kind;
use crate::budget::clip;
use crate::kinds::table::Summary;

const MIN_ROWS: usize = 10;
const MAX_COLUMNS: usize = 1000;
const NAME_BYTES: usize = 60;
const ROW_BYTES: usize = 400;
/// The key of a column's name, where the columns are described by objects.
const NAME_KEYS: [&str; 5] = ["name", "Name", "title", "label", "column_name"];

/// The path of the rows: the items of one array, or the top-level values. They must be most of the data.
pub fn find(outline: &Outline) -> Option<usize> {
    (0..outline.paths.len()).find(|&path| {
        let node = outline.node(path);
        let in_one_array = |parent| outline.count(parent) == 1 && outline.node(parent).of(Kind::Array) == 1;
        let cells = &outline.shape[node.items];
        node.count >= MIN_ROWS
            && node.of(Kind::Array) == node.count
            && node.lengths.is_some_and(|(_, most)| {
                (2..=MAX_COLUMNS).contains(&most) && cells.count * 2 > most * node.count
            })
            && (cells.of(Kind::Array) + cells.of(Kind::Object)) * 3 < cells.count
            && outline.paths[path].parent.is_none_or(in_one_array)
            && outline.paths[path].weight * 2 > outline.paths[0].weight
    })
}

/// The section with the columns of the rows at `path`.
pub fn preview(outline: &Outline, path: usize, budget: usize) -> String {
    let json = outline.shape.json;
    let width = outline.node(path).lengths.map_or(0, |(_, most)| most);
    let array = outline.paths[path].parent.map(|parent| outline.node(parent).start);
    let mut names = outline.paths[path].parent.and_then(|array| names_beside(outline, array, width));

    let mut summary = Summary::new(width);
    let mut may_have_header = names.is_none();
    let mut header = "";
    each_row(json, array, |start, cells| {
        if std::mem::take(&mut may_have_header) && is_header(outline, path, cells, width) {
            names = Some(cells.iter().map(|cell| text_of(cell)).collect());
            header = " after a first with their names";
        } else {
            summary.add_row(start, cells);
        }
    });
    let label = |column: usize| match &names {
        Some(names) => format!(".[{column}] {}", names[column]),
        None => format!(".[{column}]"),
    };
    let labels: Vec<_> = (0..width).map(label).collect();
    let name = if path == 0 { "the records" } else { outline.name(path) };
    let title = format!("Columns of {name}, by position, in {} rows{header}:\n", summary.rows());
    section(&title, budget, |room| {
        summary.describe(&labels, &|start| sample(&json[start..], ROW_BYTES), room)
    })
}

/// Whether the first row has a word of its own for each column, although the rows are not all text.
fn is_header(outline: &Outline, path: usize, cells: &[&[u8]], width: usize) -> bool {
    let is_word = |cell: &&[u8]| {
        cell.len() <= NAME_BYTES
            && matches!(cell, [b'"', first, ..] if first.is_ascii_alphabetic() || !first.is_ascii())
    };
    let all_cells = &outline.shape[outline.node(path).items];
    let are_distinct = || cells.iter().collect::<foldhash::HashSet<_>>().len() == width;
    cells.iter().all(is_word) && are_distinct() && all_cells.of(Kind::Number) * 2 >= outline.count(path)
}

/// The names in another array of the rows' width, such as `columns`.
fn names_beside(outline: &Outline, rows: usize, width: usize) -> Option<Vec<String>> {
    let is_candidate = |&path: &usize| {
        path != rows && outline.count(path) == 1 && outline.node(path).lengths == Some((width, width))
    };
    let names_in = |path: usize| {
        let start = outline.node(path).start;
        let array = serde_json::Deserializer::from_slice(&outline.shape.json[start..]).into_iter().next()?;
        let name = |column: &serde_json::Value| {
            let name = NAME_KEYS.iter().find_map(|key| column.get(key)).unwrap_or(column);
            Some(clip(name.as_str()?.as_bytes(), NAME_BYTES).replace(char::is_control, " "))
        };
        let columns: Vec<serde_json::Value> = array.ok()?;
        let names = columns.iter().map(name).collect::<Option<Vec<_>>>()?;
        // A list of the columns' types is as long, but repeats itself.
        (names.iter().collect::<foldhash::HashSet<_>>().len() == width).then_some(names)
    };
    let key_of = |path: usize| outline.node(path).name.to_ascii_lowercase();
    let speaks_of_columns = |&path: &usize| {
        let key = key_of(path);
        let has = |word: &str| memchr::memmem::find(&key, word.as_bytes()).is_some();
        ["col", "field", "header", "name", "meta", "schema"].into_iter().any(has) && !has("types")
    };
    (0..outline.paths.len()).filter(is_candidate).filter(speaks_of_columns).find_map(names_in)
}

fn text_of(string: &[u8]) -> String {
    json::lossy(&string[1..string.len() - 1]).into_owned()
}

/// Gives `take` the start and the cells of each row in the array that starts at `array`, or else at the top level.
fn each_row<'a>(json: &'a [u8], array: Option<usize>, take: impl FnMut(usize, &[&'a [u8]])) {
    let base = array.unwrap_or(0);
    let depth = usize::from(array.is_none());
    let mut rows =
        Rows { json: &json[base..], base, depth, row_start: 0, cell_start: 0, cells: Vec::new(), take };
    // Only JSON that was cut on purpose has a fault, and the rows before it count.
    match array {
        Some(_) => drop(json::scan_first(rows.json, &mut rows)),
        None => drop(json::scan(json, &mut rows)),
    }
}

struct Rows<'a, F> {
    json: &'a [u8],
    base: usize,
    /// 1 between rows, and 2 between cells.
    depth: usize,
    row_start: usize,
    cell_start: usize,
    cells: Vec<&'a [u8]>,
    take: F,
}

impl<'a, F: FnMut(usize, &[&'a [u8]])> Visitor for Rows<'a, F> {
    fn open(&mut self, _: Container, start: usize) {
        match self.depth {
            1 => self.row_start = start,
            2 => self.cell_start = start,
            _ => {}
        }
        self.depth += 1;
    }

    fn close(&mut self, end: usize) {
        self.depth -= 1;
        if self.depth == 2 {
            self.cells.push(&self.json[self.cell_start..end]);
        } else if self.depth == 1 {
            (self.take)(self.base + self.row_start, &self.cells);
            self.cells.clear();
        }
    }

    fn key(&mut self, _: Range<usize>) {}

    fn scalar(&mut self, kind: Scalar, span: Range<usize>) {
        if self.depth == 2 {
            self.cells.push(if kind == Scalar::Null { b"" } else { &self.json[span] });
        }
    }
}
