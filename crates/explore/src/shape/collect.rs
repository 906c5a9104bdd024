//! Builds a shape from the tokenizer's events.

use std::borrow::Cow;
use std::hint::select_unpredictable;
use std::ops::Range;

use super::tree::{Kind, MAX_DEPTH, MAX_FIRST_KEYS, NOWHERE, NodeId, ROOT, Shape, Tally, Token};
use spill_json::halves::{self, Part, Visitors};
use spill_json::{self as json, Container, Scalar, SyntaxError, Visitor};

// Where a second part begins, each open container needs a node.
const _: () = assert!(halves::MAX_OPEN < MAX_DEPTH as usize);

impl<'a> Shape<'a> {
    /// The shape of a sequence of JSON values.
    pub fn of(json: &'a [u8]) -> Result<Self, SyntaxError> {
        halves::scan(json, |part| Collector::for_part(json, part)).map(finish)
    }

    /// The shape of what comes before the first fault. Arrays that are open there have no length.
    pub(super) fn of_valid_start(json: &'a [u8]) -> Self {
        let mut collector = Collector::new(json);
        json::scan(json, &mut collector).ok();
        finish((collector, None))
    }
}

fn finish<'a>((first, second): Visitors<Collector<'a>>) -> Shape<'a> {
    let mut shape = match second {
        Some(second) => first.followed_by(second),
        None => first.shape,
    };
    shape.fold_all(ROOT);
    shape
}

struct Open {
    node: NodeId,
    start: usize,
    /// For an array: how many elements its path had before.
    earlier_items: Option<usize>,
}

struct Collector<'a> {
    shape: Shape<'a>,
    open: Vec<Open>,
    /// Open containers that are not in `open`, because they are inside one that is [`NOWHERE`].
    too_deep: usize,
    /// Where the next value is counted.
    at: NodeId,
    /// The field that the next key probably names.
    expected: NodeId,
    /// Where this part starts, and how many elements it adds to each array that is open there, innermost first.
    resumed_at: usize,
    resumed_lengths: Vec<usize>,
}

impl<'a> Collector<'a> {
    fn new(json: &'a [u8]) -> Self {
        Self {
            shape: Shape::new(json),
            open: Vec::new(),
            too_deep: 0,
            at: ROOT,
            expected: NOWHERE,
            resumed_at: 0,
            resumed_lengths: Vec::new(),
        }
    }

    /// Enters the containers that are open, and leaves counting them to the part before.
    fn for_part(json: &'a [u8], part: &Part) -> Self {
        let mut collector = Self { resumed_at: part.span.start, ..Self::new(json) };
        for open in &part.open {
            if let Some(key) = open.key.clone() {
                collector.key(key);
            }
            collector.enter(open.kind, open.start);
        }
        collector.shape.first_keys.clear();
        collector
    }

    fn followed_by(mut self, mut next: Self) -> Shape<'a> {
        for open in &self.open {
            let Some(earlier) = open.earlier_items else { continue };
            let items = self.shape[open.node].items;
            let length = self.shape[items].count - earlier + next.resumed_lengths.pop().unwrap_or(0);
            if items != NOWHERE {
                self.shape[open.node].add_lengths((length, length));
            }
        }
        self.shape.absorb(next.shape);
        self.shape
    }

    #[inline(always)]
    fn enter(&mut self, kind: Container, start: usize) {
        let node = self.at;
        if node == NOWHERE && self.open.last().is_some_and(|open| open.node == NOWHERE) {
            self.too_deep += 1;
            self.shape.depth_past_limit = self.shape.depth_past_limit.max(self.too_deep);
        } else if kind == Container::Object {
            self.open.push(Open { node, start, earlier_items: None });
            self.expected = self.shape[node].first;
        } else {
            if self.shape[node].items == NOWHERE {
                self.shape[node].items = self.shape.create(node, Cow::default());
            }
            self.at = self.shape[node].items;
            self.open.push(Open { node, start, earlier_items: Some(self.shape[self.at].count) });
        }
    }

    #[inline(always)]
    fn count(&mut self, kind: Kind, start: usize) {
        let node = &mut self.shape[self.at];
        node.count += 1;
        node.kinds[kind as usize].count += 1;
        if node.kinds[kind as usize].count == 1 {
            node.start = start;
            self.shape[self.at].kinds[kind as usize].record = self.record(kind, start);
        }
    }

    /// The start of the innermost object that is one of many, around or at the value that begins at `start`.
    #[cold]
    fn record(&self, kind: Kind, start: usize) -> usize {
        let mut inner = (self.at, start, kind == Kind::Object);
        for outer in self.open.iter().rev() {
            let (node, start, is_object) = inner;
            if is_object && (outer.earlier_items.is_some() || self.shape[outer.node].entries == node) {
                return start;
            }
            inner = (outer.node, outer.start, outer.earlier_items.is_none());
        }
        inner.1
    }

    #[inline(never)]
    fn unexpected_key(&mut self, parent: NodeId, key: Token<'a>, end: usize) {
        let json = self.shape.json;
        let mut name = Cow::Borrowed(&key.text[1..key.text.len() - 1]);
        if key.has_escape() {
            let mut decoded = Vec::new();
            json::unescape(&name, &mut decoded);
            name = Cow::Owned(decoded);
        }
        if parent == ROOT && self.shape.first_keys.len() < MAX_FIRST_KEYS {
            self.shape.first_keys.push(name.clone());
        }
        let known = self.shape[parent].by_name.get(&name).copied();
        let field = known.unwrap_or_else(|| self.shape.add_field(parent, name, &json[end..]));
        // A new field may have caused a fold, which removes nodes, so only an old one is worth a guess.
        if known.is_some() && self.at != NOWHERE {
            self.shape[field].key = key;
            *if self.at == parent { &mut self.shape[parent].first } else { &mut self.shape[self.at].next } =
                field;
        }
        self.at = field;
    }
}

impl Visitor for Collector<'_> {
    #[inline(always)]
    fn open(&mut self, kind: Container, start: usize) {
        self.count(if kind == Container::Array { Kind::Array } else { Kind::Object }, start);
        self.enter(kind, start);
    }

    #[inline(always)]
    fn close(&mut self, _: usize) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
        } else if let Some(Open { node, start, earlier_items }) = self.open.pop() {
            if let Some(earlier) = earlier_items.filter(|_| self.at != NOWHERE) {
                let length = self.shape[self.at].count - earlier;
                if start < self.resumed_at {
                    self.resumed_lengths.push(length);
                } else {
                    self.shape[node].add_lengths((length, length));
                }
            }
            (self.at, self.expected) = (node, self.shape[node].next);
        }
    }

    #[inline(always)]
    fn known_key(&mut self, start: usize) -> Option<usize> {
        let (rest, expected) = (&self.shape.json[start..], &self.shape[self.expected]);
        let len = expected.key.text.len();
        if len == 0 || len > rest.len() || Token::new(rest, len) != expected.key {
            return None;
        }
        (self.at, self.expected) = (self.expected, expected.next);
        Some(start + len)
    }

    #[inline(always)]
    fn key(&mut self, span: Range<usize>) {
        let parent = self.open.last().map_or(NOWHERE, |open| open.node);
        let key = Token::new(&self.shape.json[span.start..], span.len());
        let is_named = parent == ROOT && self.shape.first_keys.len() < MAX_FIRST_KEYS;
        match self.shape.entries_for(parent, &key) {
            Some(entries) if !is_named => self.at = entries,
            _ => self.unexpected_key(parent, key, span.end),
        }
        self.expected = self.shape[self.at].next;
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: Scalar, span: Range<usize>) {
        self.count(scalar.into(), span.start);
        let rest = &self.shape.json[span.start..];
        let node = &mut self.shape[self.at];
        if scalar == Scalar::String && span.len() > node.longest.len() {
            node.longest = &rest[..span.len()];
        }
        if !node.varied && matches!(scalar, Scalar::String | Scalar::Number) {
            let value = Token::new(rest, span.len());
            // All are compared, because a loop that stops at the right one stops unpredictably.
            let similar = |found, (index, (known, _)): (_, &(Token, _))| {
                select_unpredictable(known.starts_like(&value), index, found)
            };
            let likely = node.values.iter().enumerate().fold(0, similar);
            if let Some((_, tally)) = node.values.get_mut(likely).filter(|(known, _)| *known == value) {
                tally.count += 1;
            } else {
                let record = self.record(scalar.into(), span.start);
                self.shape[self.at].add_value(value, Tally { count: 1, record });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shape::outline::Outline;

    /// The outline and the number of values, and whether the JSON was really split.
    fn outline(json: &[u8], comma: Option<usize>) -> (Result<(String, usize), SyntaxError>, bool) {
        let parts = halves::scan_split(json, comma, |part| Collector::for_part(json, part));
        let was_split = matches!(parts, Ok((_, Some(_))));
        (parts.map(finish).map(|shape| (Outline::new(&shape).within(1 << 20), shape.values())), was_split)
    }

    #[test]
    fn a_split_at_any_comma_changes_neither_the_shape_nor_the_fault() {
        let users: Vec<_> =
            (0..70).map(|n| format!(r#""u{n}":{{"age":{},"tags":["a,","[b"]}}"#, n % 3)).collect();
        let name = |n: u8| String::from_iter([b'g' + n / 16, b'g' + n % 16].map(char::from));
        let named: Vec<_> = (0..80).map(|n| format!(r#""{}":{{"a":1,"b":[2,3],"c":4}}"#, name(n))).collect();
        let nested =
            r#"{"a\"[" : [[1,2,{"b":[3, 4,5],"c":"\\"}],[],[6,7]], "d":{"e":null,"e":["x,\",{",true]}}"#;
        let valid = [
            format!("{{{}}}", users.join(",")),
            format!("{{{},\"rows\":[1,2,3]}}", named.join(",")),
            format!("{nested}\n{nested} 5"),
            format!("[{nested},\n1]"),
        ];
        let broken = (0..nested.len()).flat_map(|at| {
            [format!("1 {}", &nested[..at]), format!("[1,2] {}{} [3,4]", &nested[..at], &nested[at + 1..])]
        });
        let mut splits = 0;
        for json in valid.into_iter().chain(broken) {
            let expected = outline(json.as_bytes(), None).0;
            for comma in memchr::memchr_iter(b',', json.as_bytes()) {
                let (found, was_split) = outline(json.as_bytes(), Some(comma));
                assert_eq!(found, expected, "at {comma} of {json}");
                splits += usize::from(was_split);
            }
        }
        assert!(splits > 300, "{splits}");
    }
}
