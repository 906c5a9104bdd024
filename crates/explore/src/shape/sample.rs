//! One record, shortened to fit.

use std::ops::Range;

use super::describe::literal;
use crate::budget::{Room, cost};
use spill_json::{self as json, Container, Scalar, Visitor};

/// No more of a record than this is read.
const MAX_RECORD: usize = 64 << 10;

#[derive(Clone, Copy)]
struct Detail {
    string_bytes: usize,
    items: usize,
    depth: usize,
}

const DETAILS: [Detail; 5] = [
    Detail { string_bytes: 400, items: 8, depth: 6 },
    Detail { string_bytes: 200, items: 3, depth: 4 },
    Detail { string_bytes: 100, items: 2, depth: 3 },
    Detail { string_bytes: 60, items: 1, depth: 2 },
    Detail { string_bytes: 40, items: 1, depth: 1 },
];

/// The value that `json` starts with, on one line of at most `budget` escaped bytes. `…` marks each cut.
pub fn sample(json: &[u8], budget: usize) -> String {
    let json = &json[..json.len().min(MAX_RECORD)];
    let mut text = String::new();
    for detail in DETAILS {
        let mut writer =
            Writer { json, detail, budget, out: String::new(), open: Vec::new(), skipped: 0, done: false };
        json::scan_first(json, &mut writer).ok();
        text = writer.out + if writer.done { "" } else { "…" };
        if cost(&text) <= budget {
            return text;
        }
    }
    Room::escaped(budget.saturating_sub("…".len())).prefix(text.as_bytes()).1.into_owned() + "…"
}

struct Writer<'a> {
    json: &'a [u8],
    detail: Detail,
    budget: usize,
    out: String,
    /// With the number of members seen in each.
    open: Vec<(Container, usize)>,
    /// The depth inside a container that is left out.
    skipped: usize,
    done: bool,
}

impl Writer<'_> {
    /// Begins a key or a value, and tells whether it is shown.
    fn begin(&mut self, is_key: bool) -> bool {
        if self.out.len() > self.budget {
            return false;
        }
        let too_deep = self.open.len() > self.detail.depth;
        let Some((kind, members)) = self.open.last_mut() else { return true };
        let most = match kind {
            _ if self.skipped > 0 => return false,
            _ if too_deep => 0,
            Container::Array => self.detail.items,
            Container::Object => usize::MAX,
        };
        if is_key || *kind == Container::Array {
            self.out += if (1..=most).contains(members) { "," } else { "" };
            self.out += if *members == most { "…" } else { "" };
            *members += 1;
        }
        *members <= most
    }
}

impl Visitor for Writer<'_> {
    fn open(&mut self, kind: Container, _: usize) {
        if self.begin(false) {
            self.out.push(if kind == Container::Array { '[' } else { '{' });
            self.open.push((kind, 0));
        } else {
            self.skipped += 1;
        }
    }

    fn close(&mut self, _: usize) {
        if self.skipped > 0 {
            self.skipped -= 1;
        } else if let Some((kind, _)) = self.open.pop() {
            self.out.push(if kind == Container::Array { ']' } else { '}' });
            self.done = self.open.is_empty();
        }
    }

    fn key(&mut self, span: Range<usize>) {
        if self.begin(true) {
            self.out += &literal(&self.json[span], self.detail.string_bytes);
            self.out.push(':');
        }
    }

    fn scalar(&mut self, _: Scalar, span: Range<usize>) {
        if self.begin(false) {
            self.out += &literal(&self.json[span], self.detail.string_bytes);
            self.done = self.open.is_empty();
        }
    }
}
