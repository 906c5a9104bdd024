//! Recognises a `structuredContent` that only repeats texts of the same result.

use std::ops::Range;

use spill_json::{self as json, Container, Scalar, Visitor};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::payloads::{Hole, Payload};
use super::recipe::Encoding;
use crate::raw::{Node, unescaped};

/// Texts are compared with this many payloads at most, so that a result with very many stays quick.
const MAX_CANDIDATES: usize = 8;

/// If a payload's texts hold `structured`, or the only value in it, lets them stand for both.
pub fn share<'p>(structured: &Node<'p>, payloads: &mut [Payload<'p>]) -> bool {
    let Ok(seed) = crate::random().map(|seed| seed as u64) else { return false };
    let inner = structured.members().filter(|members| members.len() == 1).map(|members| &members[0]);
    let holds_texts =
        |payload: &&mut Payload| payload.holes.iter().all(|hole| hole.encoding == Encoding::String);
    payloads.iter_mut().filter(holds_texts).take(MAX_CANDIDATES).any(|payload| {
        inner.into_iter().chain([structured]).any(|value| {
            // Python's servers send a list as a text block for each item.
            payload.holes.len() == 1 && match_texts(payload, seed, |visit| visit(value))
                || match_texts(payload, seed, |visit| value.for_each_item(visit))
        })
    })
}

/// If each of the `values` repeats the payload's text in the same place, adds their holes to it.
fn match_texts<'p>(
    payload: &mut Payload<'p>,
    seed: u64,
    values: impl FnOnce(&mut dyn FnMut(&Node<'p>)),
) -> bool {
    let (texts, mut seen) = (payload.holes.len(), 0);
    values(&mut |value| {
        let all_matched = payload.holes.len() == texts + seen;
        if let Some(text) = payload.holes[..texts].get(seen).filter(|_| all_matched)
            && let Some(encoding) = encoding(value, text.original, &payload.bytes[text.range.clone()], seed)
        {
            payload.holes.push(Hole { original: value.raw, range: text.range.clone(), encoding });
        }
        seen += 1;
    });
    let repeats = seen > 0 && seen == texts && payload.holes.len() == 2 * texts;
    if !repeats {
        payload.holes.truncate(texts);
    }
    repeats
}

/// `quoted` is `text` as the result spells it.
fn encoding(value: &Node, quoted: &[u8], text: &[u8], seed: u64) -> Option<Encoding> {
    if let Some(body) = value.string_body() {
        let same = value.raw == quoted || body.len() >= text.len() && *unescaped(body) == *text;
        return same.then_some(Encoding::String);
    }
    if text.trim_ascii_start().first() != value.raw.first() {
        return None;
    }
    (text == value.raw || digest(text, seed)? == digest(value.raw, seed)?).then_some(Encoding::Json)
}

/// Equal for two spellings of one JSON value, whatever their spacing, escapes and order of keys.
fn digest(bytes: &[u8], seed: u64) -> Option<u128> {
    let mut digest = Digest { bytes, seed, open: Vec::new(), keys: Vec::new(), last: 0, ambiguous: false };
    (json::scan(bytes, &mut digest).ok()? == 1 && !digest.ambiguous).then_some(digest.last)
}

struct Digest<'a> {
    bytes: &'a [u8],
    seed: u64,
    open: Vec<Open>,
    /// The keys so far of all open objects.
    keys: Vec<u128>,
    last: u128,
    /// With a key twice in one object, the order of keys does matter.
    ambiguous: bool,
}

struct Open {
    kind: Container,
    sum: u128,
    keys_before: usize,
}

impl Digest<'_> {
    fn string(&self, span: Range<usize>) -> u128 {
        xxh3_128_with_seed(&unescaped(&self.bytes[span.start + 1..span.end - 1]), !self.seed)
    }

    fn add(&mut self, value: u128) {
        self.last = value;
        let Some(open) = self.open.last_mut() else { return };
        open.sum = match open.kind {
            Container::Array => mix(open.sum, value, self.seed),
            Container::Object => {
                open.sum.wrapping_add(mix(self.keys.last().copied().unwrap_or(0), value, self.seed))
            }
        };
    }
}

fn mix(first: u128, second: u128, seed: u64) -> u128 {
    xxh3_128_with_seed([first.to_le_bytes(), second.to_le_bytes()].as_flattened(), seed)
}

impl Visitor for Digest<'_> {
    fn open(&mut self, kind: Container, _: usize) {
        self.open.push(Open { kind, sum: 0, keys_before: self.keys.len() });
    }

    fn close(&mut self, _: usize) {
        let Some(open) = self.open.pop() else { return };
        let keys = &mut self.keys[open.keys_before..];
        keys.sort_unstable();
        self.ambiguous |= keys.windows(2).any(|pair| pair[0] == pair[1]);
        self.keys.truncate(open.keys_before);
        self.add(mix(open.sum, matches!(open.kind, Container::Object).into(), self.seed));
    }

    fn key(&mut self, span: Range<usize>) {
        self.keys.push(self.string(span));
    }

    fn scalar(&mut self, kind: Scalar, span: Range<usize>) {
        let value = match kind {
            Scalar::String => self.string(span),
            _ => xxh3_128_with_seed(&self.bytes[span], self.seed),
        };
        self.add(value);
    }
}

#[cfg(test)]
mod tests {
    fn digest(json: &str) -> Option<u128> {
        super::digest(json.as_bytes(), 7)
    }

    #[test]
    fn spelling_does_not_matter() {
        assert_eq!(
            digest(r#"{"a":[1,{"é":null}],"b":"/"}"#),
            digest("{ \"b\": \"\\/\",\n\"a\": [1, {\"\\u00e9\": null}]}")
        );
    }

    #[test]
    fn meaning_does() {
        let values =
            ["[1,2]", "[2,1]", "[[1],2]", r#"["1",2]"#, "[]", "{}", r#"{"a":1,"b":2}"#, r#"{"a":2,"b":1}"#];
        let digests: std::collections::HashSet<_> =
            values.iter().map(|value| digest(value).unwrap()).collect();
        assert_eq!(digests.len(), values.len());
        assert_eq!(digest(r#"{"a":1,"a":2}"#), None);
    }
}
