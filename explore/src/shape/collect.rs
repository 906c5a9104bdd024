//! Builds a shape from the tokenizer's events.

use std::borrow::Cow;
use std::ops::Range;

use super::tree::{Kind, NOWHERE, NodeId, ROOT, Shape, Tally, Token};
use crate::json::{self, Container, Scalar, SyntaxError, Visitor};

/// The shape of a sequence of JSON values, and their number.
pub fn collect(json: &[u8]) -> Result<(Shape<'_>, usize), SyntaxError> {
    let mut collector =
        Collector { shape: Shape::new(json), open: Vec::new(), too_deep: 0, at: ROOT, expected: NOWHERE };
    let values = json::scan(json, &mut collector)?;
    collector.shape.fold_all(ROOT);
    Ok((collector.shape, values))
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
}

impl<'a> Collector<'a> {
    #[inline(always)]
    fn count(&mut self, kind: Kind, start: usize) {
        let node = &mut self.shape[self.at];
        node.count += 1;
        node.kinds[kind as usize].count += 1;
        if node.kinds[kind as usize].count == 1 {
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
    fn unexpected_key(&mut self, key: Token<'a>) {
        let parent = self.open.last().map_or(NOWHERE, |open| open.node);
        let mut name = Cow::Borrowed(&key.text[1..key.text.len() - 1]);
        if name.contains(&b'\\') {
            let mut decoded = Vec::new();
            json::unescape(&name, &mut decoded);
            name = Cow::Owned(decoded);
        }
        let known = self.shape[parent].by_name.get(&name).copied();
        let field = known.unwrap_or_else(|| self.shape.add_field(parent, name));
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
        let node = self.at;
        self.count(if kind == Container::Array { Kind::Array } else { Kind::Object }, start);
        if node == NOWHERE && self.open.last().is_some_and(|open| open.node == NOWHERE) {
            self.too_deep += 1;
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
    fn close(&mut self, _: usize) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
        } else if let Some(Open { node, earlier_items, .. }) = self.open.pop() {
            if let Some(earlier) = earlier_items.filter(|_| self.at != NOWHERE) {
                let length = self.shape[self.at].count - earlier;
                self.shape[node].add_lengths((length, length));
            }
            (self.at, self.expected) = (node, self.shape[node].next);
        }
    }

    #[inline(always)]
    fn key(&mut self, span: Range<usize>) {
        let key = Token::new(&self.shape.json[span.start..], span.len());
        if self.shape[self.expected].key == key {
            self.at = self.expected;
        } else {
            self.unexpected_key(key);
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
            if let Some((_, tally)) = node.values.iter_mut().find(|(known, _)| *known == value) {
                tally.count += 1;
            } else {
                let record = self.record(scalar.into(), span.start);
                self.shape[self.at].add_value(value, Tally { count: 1, record });
            }
        }
    }
}
