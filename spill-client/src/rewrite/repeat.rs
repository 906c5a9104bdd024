//! Recognises a `structuredContent` that only repeats the blocks of the same result.

use std::collections::HashMap;
use std::ops::Range;

use spill_json::{self as json, Container, Scalar, Visitor};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::payloads::{Hole, Payload};
use super::recipe::Encoding;
use crate::raw::{Node, between_quotes, span_of, unescaped};

/// Texts are compared with this many payloads at most, so that a result with very many stays quick.
const MAX_CANDIDATES: usize = 8;

/// `result` without its `structuredContent`, if that only repeats the blocks. It is for a result with few of them.
pub fn dropped(result: &Node) -> Option<String> {
    let structured = result.get("structuredContent")?;
    let content = result.get("content")?;
    let seed = crate::random().ok()? as u64;
    let mut strings = Vec::new();
    content.for_each_item(|block| strings.extend(string_in(block)));
    let says = |value: &Node, quoted: &[u8]| {
        encoding(value, quoted, &unescaped(between_quotes(quoted)), seed).is_some()
    };
    let lists_all = |value: &Node| {
        let mut unmatched = strings.iter();
        let mut all_match = value.is_array() && !strings.is_empty();
        value.for_each_item(|item| {
            all_match = all_match && unmatched.next().is_some_and(|quoted| says(item, quoted))
        });
        all_match && unmatched.next().is_none()
    };
    let is_one = |value: &Node| strings.iter().take(MAX_CANDIDATES).any(|quoted| says(value, quoted));
    let repeats = values(structured).any(|value| is_one(value) || lists_all(value))
        || is_blocks(structured, content, seed);
    String::from_utf8(around_structured(result).filter(|_| repeats)?.concat()).ok()
}

/// What comes before the member `structuredContent` and after it, without its comma. `None` unless there is just one.
pub fn around_structured<'a>(result: &Node<'a>) -> Option<[&'a [u8]; 2]> {
    let members = result.members()?;
    let mut places = (0..members.len()).filter(|&index| members[index].has_key("structuredContent"));
    let (Some(index), None) = (places.next(), places.next()) else { return None };
    let start = |member: &Node| span_of(result.raw, member.raw_key).start;
    let end = |member: &Node| span_of(result.raw, member.raw).end;
    let gap = match members.get(index + 1) {
        Some(next) => start(&members[index])..start(next),
        None => end(&members[index.checked_sub(1)?])..end(&members[index]),
    };
    Some([&result.raw[..gap.start], &result.raw[gap.end..]])
}

/// If `structured` repeats the blocks of `content`, or a payload's texts, lets the payloads stand for both.
pub fn share<'p>(structured: &Node<'p>, content: Option<&Node>, payloads: &mut [Payload<'p>]) -> bool {
    let Ok(seed) = crate::random().map(|seed| seed as u64) else { return false };
    if share_texts(structured, payloads, seed) {
        return true;
    }
    let repeats = !payloads.is_empty() && content.is_some_and(|content| is_blocks(structured, content, seed));
    if repeats {
        share_strings(structured, payloads);
    }
    repeats
}

/// `structured`, after the only value in it.
fn values<'n, 'a>(structured: &'n Node<'a>) -> impl Iterator<Item = &'n Node<'a>> {
    let only_value = structured.members().filter(|members| members.len() == 1).map(|members| &members[0]);
    only_value.into_iter().chain([structured])
}

/// The text or the base64 that a block carries, as the result spells it.
fn string_in<'a>(block: &Node<'a>) -> Option<&'a [u8]> {
    let holder = block.get("resource").unwrap_or(block);
    let string = ["text", "data", "blob"].iter().find_map(|key| holder.get(key))?;
    string.string_body().map(|_| string.raw)
}

/// Whether `structured` is the list of blocks, or its only block.
fn is_blocks(structured: &Node, content: &Node, seed: u64) -> bool {
    let only_block = content.items().filter(|blocks| blocks.len() == 1).map(|blocks| &blocks[0]);
    let is_same = |value: &Node, blocks: &Node| {
        // The test of sizes spares a digest of data that is plainly something else.
        let is_near = value.raw[0] == blocks.raw[0]
            && value.raw.len().abs_diff(blocks.raw.len()) <= blocks.raw.len() / 8;
        value.raw == blocks.raw
            || is_near && digest(value.raw, seed).is_some_and(|own| Some(own) == digest(blocks.raw, seed))
    };
    values(structured)
        .any(|value| only_block.into_iter().chain([content]).any(|blocks| is_same(value, blocks)))
}

/// Makes a hole of each string in `structured` that a payload holds, so that the recipe need not keep it.
fn share_strings<'p>(structured: &Node<'p>, payloads: &mut [Payload<'p>]) {
    let mut strings = Strings(Vec::new());
    let _ = json::scan(structured.raw, &mut strings);
    let mut held = HashMap::new();
    for (index, payload) in payloads.iter().enumerate() {
        held.extend(
            payload.holes.iter().map(|hole| (hole.original, (index, hole.range.clone(), hole.encoding))),
        );
    }
    for original in strings.0.into_iter().map(|span| &structured.raw[span]) {
        if let Some((index, range, encoding)) = held.get(original).cloned() {
            payloads[index].holes.push(Hole { original, range, encoding });
        }
    }
}

/// Where the strings of a value are.
struct Strings(Vec<Range<usize>>);

impl Visitor for Strings {
    fn open(&mut self, _: Container, _: usize) {}

    fn close(&mut self, _: usize) {}

    fn key(&mut self, _: Range<usize>) {}

    fn scalar(&mut self, kind: Scalar, span: Range<usize>) {
        self.0.extend(matches!(kind, Scalar::String).then_some(span));
    }
}

fn share_texts<'p>(structured: &Node<'p>, payloads: &mut [Payload<'p>], seed: u64) -> bool {
    let holds_texts =
        |payload: &&mut Payload| payload.holes.iter().all(|hole| hole.encoding == Encoding::String);
    payloads.iter_mut().filter(holds_texts).take(MAX_CANDIDATES).any(|payload| {
        values(structured).any(|value| {
            // Python's servers send a list as a text block for each item.
            payload.holes.len() == 1 && match_texts(payload, seed, |visit| visit(value))
                || match_texts(payload, seed, |visit| value.for_each_item(visit))
        })
    })
}

/// If each value repeats the payload's text in the same place, adds their holes to it.
fn match_texts<'p>(
    payload: &mut Payload<'p>,
    seed: u64,
    for_each_value: impl FnOnce(&mut dyn FnMut(&Node<'p>)),
) -> bool {
    let (texts, mut seen) = (payload.holes.len(), 0);
    for_each_value(&mut |value| {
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
