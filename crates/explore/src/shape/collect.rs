//! Builds a shape from the tokenizer's events.

use std::borrow::Cow;
use std::hint::select_unpredictable;
use std::ops::Range;

use super::tree::{Kind, MAX_DEPTH, NOWHERE, NodeId, ROOT, Shape, Tally, Token};
use spill_json::parallel;
use spill_json::{self as json, Container, Scalar, SyntaxError, Visitor, halves};

/// In percent. The second thread starts later, since it must first learn where it is.
const FIRST_PART: usize = 55;
/// Text that fails to be JSON this early starts no thread.
const PROBE: usize = 1 << 10;

/// The shape of a sequence of JSON values, and their number.
///
/// Only the size decides whether it is taken in two parts, so every machine gets the same shape.
pub fn collect(json: &[u8]) -> Result<(Shape<'_>, usize), SyntaxError> {
    let is_large = json.len() >= parallel::SPLIT_FROM && halves::may_begin_json(&json[..PROBE]);
    let comma = is_large.then(|| halves::likely_comma(json, json.len() / 100 * FIRST_PART)).flatten();
    let (mut shape, values) =
        comma.and_then(|comma| in_two_parts(json, comma)).unwrap_or_else(|| whole(json))?;
    shape.fold_all(ROOT);
    Ok((shape, values))
}

fn whole(json: &[u8]) -> Result<(Shape<'_>, usize), SyntaxError> {
    let mut collector = Collector::new(json);
    json::scan(json, &mut collector).map(|values| (collector.shape, values))
}

/// None if `comma` turns out to be no place to split at.
fn in_two_parts(json: &[u8], comma: usize) -> Option<Result<(Shape<'_>, usize), SyntaxError>> {
    let before = &json[..=comma];
    let mut parts = parallel::map(2, json.len(), |(): &mut (), part| {
        let mut collector = Collector::new(json);
        let scanned = if part == 0 {
            json::scan(before, &mut collector)
        } else {
            let open = halves::open_brackets(before, usize::from(MAX_DEPTH) - 1)?;
            collector.resume(before.len(), &open);
            json::scan_from(json, before.len(), &open, &mut collector)
        };
        Some((collector, scanned))
    });
    let ((second, rest), (first, stop)) = (parts.pop()??, parts.pop()??);
    let stop = stop.err()?;
    Some(match rest {
        _ if !stop.unfinished => Err(stop),
        Ok(values) => Ok((first.followed_by(second), stop.values + values)),
        Err(fault) => Err(SyntaxError {
            values: stop.values + fault.values,
            whole_until: stop.whole_until.max(fault.whole_until),
            ..fault
        }),
    })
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

    /// Enters the containers that start at `open`, and leaves counting them to the part before.
    fn resume(&mut self, at: usize, open: &[usize]) {
        self.resumed_at = at;
        for &start in open {
            if let Some(key) = halves::key_before(self.shape.json, start) {
                self.key(key);
            }
            self.enter(
                if self.shape.json[start] == b'{' { Container::Object } else { Container::Array },
                start,
            );
        }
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
    fn unexpected_key(&mut self, key: Token<'a>) {
        let parent = self.open.last().map_or(NOWHERE, |open| open.node);
        let mut name = Cow::Borrowed(&key.text[1..key.text.len() - 1]);
        if key.has_escape() {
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
        self.unexpected_key(Token::new(&self.shape.json[span.start..], span.len()));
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

    fn outline(collected: Result<(Shape, usize), SyntaxError>) -> Result<(String, usize), SyntaxError> {
        let (mut shape, values) = collected?;
        shape.fold_all(ROOT);
        Ok((Outline::new(&shape).within(1 << 20), values))
    }

    #[test]
    fn a_split_at_any_comma_changes_neither_the_shape_nor_the_fault() {
        let users: Vec<_> =
            (0..70).map(|n| format!(r#""u{n}":{{"age":{},"tags":["a,","[b"]}}"#, n % 3)).collect();
        let nested =
            r#"{"a\"[" : [[1,2,{"b":[3, 4,5],"c":"\\"}],[],[6,7]], "d":{"e":null,"e":["x,\",{",true]}}"#;
        let valid =
            [format!("{{{}}}", users.join(",")), format!("{nested}\n{nested} 5"), format!("[{nested},\n1]")];
        let broken = (0..nested.len()).flat_map(|at| {
            [format!("1 {}", &nested[..at]), format!("[1,2] {}{} [3,4]", &nested[..at], &nested[at + 1..])]
        });
        let mut splits = 0;
        for json in valid.into_iter().chain(broken) {
            let expected = outline(whole(json.as_bytes()));
            for comma in memchr::memchr_iter(b',', json.as_bytes()) {
                let Some(collected) = in_two_parts(json.as_bytes(), comma) else { continue };
                assert_eq!(outline(collected), expected, "at {comma} of {json}");
                splits += 1;
            }
        }
        assert!(splits > 1000, "{splits}");
    }
}
