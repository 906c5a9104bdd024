//! Finds the parts of an MCP message in one pass over its bytes, so that the rest can be passed on untouched.
//!
//! Unlike a `serde_json::Value`, it takes all that servers really send: lone surrogates, huge numbers, any depth.

use std::borrow::Cow;
use std::ops::Range;

use spill_explore::json::{self, Container, Scalar, Visitor};

/// The keys whose values are looked into. Any other container is only measured.
const OPENED_KEYS: [&str; 14] = [
    "params",
    "result",
    "error",
    "content",
    "structuredContent",
    "resource",
    "annotations",
    "audience",
    "_meta",
    "io.modelcontextprotocol/clientInfo",
    "clientInfo",
    "task",
    "tools",
    "ui",
];
/// A batch, its reply, a task, its result, the content, a block, its annotations, their audience.
const MAX_DEPTH: usize = 8;
/// Past this many parts, the container that holds them is only measured.
const MAX_NODES: usize = 500_000;

/// A JSON value inside a message.
#[derive(Debug, Clone)]
pub struct Node<'a> {
    pub raw: &'a [u8],
    /// With its quotes. Empty unless the value is in an object.
    pub raw_key: &'a [u8],
    children: Option<Box<[Node<'a>]>>,
}

impl<'a> Node<'a> {
    /// `None` unless `bytes` is one JSON value.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        Outline::of(bytes, MAX_DEPTH)
    }

    /// [`Self::parse`], but looks only into the outermost container.
    pub(crate) fn parse_top(bytes: &'a [u8]) -> Option<Self> {
        Outline::of(bytes, 1)
    }

    /// Stands for bytes that are not looked into.
    pub fn opaque(raw: &'a [u8]) -> Self {
        Self { raw, raw_key: &[], children: None }
    }

    /// `None` for anything but an object that was looked into.
    pub fn members(&self) -> Option<&[Self]> {
        self.children.as_deref().filter(|_| self.raw.starts_with(b"{"))
    }

    /// `None` for anything but an array that was looked into.
    pub fn items(&self) -> Option<&[Self]> {
        self.children.as_deref().filter(|_| self.raw.starts_with(b"["))
    }

    /// Of two members with one key, the last counts, as it does for every MCP client.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members()?.iter().rfind(|member| member.has_key(key))
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn has_key(&self, key: &str) -> bool {
        is_string(self.raw_key, key)
    }

    pub fn key(&self) -> Option<Cow<'a, str>> {
        Self::opaque(self.raw_key).text()
    }

    /// Whether this is the string `text`.
    pub fn is(&self, text: &str) -> bool {
        is_string(self.raw, text)
    }

    pub fn is_true(&self) -> bool {
        self.raw == b"true"
    }

    /// What is between the quotes of a string, still escaped.
    pub fn string_body(&self) -> Option<&'a [u8]> {
        self.raw.strip_prefix(b"\"")?.strip_suffix(b"\"")
    }

    /// A string's text, with U+FFFD for whatever is not Unicode.
    pub fn text(&self) -> Option<Cow<'a, str>> {
        Some(match unescaped(self.string_body()?) {
            Cow::Borrowed(bytes) => json::lossy(bytes),
            Cow::Owned(bytes) => json::lossy(&bytes).into_owned().into(),
        })
    }

    pub fn text_of(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.text()
    }

    /// `"key":value`.
    pub fn member(&self) -> Vec<u8> {
        [self.raw_key, b":", self.raw].concat()
    }

    /// The bytes that [`Self::member`] takes, and a comma.
    pub fn member_len(&self) -> usize {
        self.raw_key.len() + self.raw.len() + 2
    }
}

pub(crate) fn unescaped(body: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', body).is_none() {
        return body.into();
    }
    let mut bytes = Vec::new();
    json::unescape(body, &mut bytes);
    bytes.into()
}

fn is_string(raw: &[u8], text: &str) -> bool {
    // An escape takes at most six bytes for one, so a longer string is not unescaped in vain.
    let body =
        Node::opaque(raw).string_body().filter(|body| (text.len()..=6 * text.len()).contains(&body.len()));
    body.is_some_and(|body| *unescaped(body) == *text.as_bytes())
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Where `part`, a slice of `whole`, lies in it.
pub(crate) fn span_of(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// `whole` with some of its slices replaced. They must not overlap.
pub fn splice<'a>(whole: &[u8], edits: impl IntoIterator<Item = (&'a [u8], impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|(old, _)| old.as_ptr());
    let (mut out, mut copied) = (Vec::new(), 0);
    for (old, new) in edits {
        let span = span_of(whole, old);
        out.extend_from_slice(&whole[copied..span.start]);
        out.extend_from_slice(new.as_ref());
        copied = span.end;
    }
    out.extend_from_slice(&whole[copied..]);
    out
}

/// The JSON values `parts` as an array, or the members `parts` as an object.
pub fn join(open: u8, parts: impl IntoIterator<Item = impl AsRef<[u8]>>, close: u8) -> Vec<u8> {
    let mut out = vec![open];
    for (index, part) in parts.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        out.extend_from_slice(part.as_ref());
    }
    out.push(close);
    out
}

struct Outline<'a> {
    bytes: &'a [u8],
    max_depth: usize,
    open: Vec<Open<'a>>,
    /// The children so far of all that are open, and in the end the root.
    pending: Vec<Node<'a>>,
    /// How deep we are inside the last of `open`, when that is only measured.
    skipping: usize,
    key: &'a [u8],
    nodes: usize,
}

struct Open<'a> {
    start: usize,
    key: &'a [u8],
    pending_before: usize,
    nodes_before: usize,
}

impl<'a> Outline<'a> {
    fn of(bytes: &'a [u8], max_depth: usize) -> Option<Node<'a>> {
        let (open, pending) = (Vec::with_capacity(MAX_DEPTH), Vec::with_capacity(16));
        let mut outline = Self { bytes, max_depth, open, pending, skipping: 0, key: &[], nodes: 0 };
        (json::scan(bytes, &mut outline).ok()? == 1).then_some(outline.pending.pop()?)
    }

    fn add(&mut self, node: Node<'a>) {
        self.key = &[];
        if self.open.is_empty() {
            self.pending.clear();
            self.nodes = 0;
        }
        self.pending.push(node);
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            self.give_up_on_the_largest();
        }
    }

    fn give_up_on_the_largest(&mut self) {
        let holds_most = |open: &Open| self.nodes - open.nodes_before > MAX_NODES / 2;
        let depth = self.open.iter().rposition(holds_most).unwrap_or(0);
        self.skipping = self.open.len() - depth;
        self.open.truncate(depth + 1);
        self.pending.truncate(self.open[depth].pending_before);
        self.nodes = self.open[depth].nodes_before;
    }
}

impl Visitor for Outline<'_> {
    #[inline]
    fn open(&mut self, _: Container, start: usize) {
        if self.skipping > 0 {
            return self.skipping += 1;
        }
        let key = std::mem::take(&mut self.key);
        // A tool's own data may use our keys too.
        let is_data = self.open.last().is_some_and(|parent| is_string(parent.key, "structuredContent"));
        let wanted = key.is_empty() || OPENED_KEYS.iter().any(|name| is_string(key, name));
        self.skipping = usize::from(is_data || !wanted || self.open.len() >= self.max_depth);
        self.open.push(Open { start, key, pending_before: self.pending.len(), nodes_before: self.nodes });
    }

    #[inline]
    fn close(&mut self, end: usize) {
        let looked_into = self.skipping == 0;
        self.skipping = self.skipping.saturating_sub(1);
        if self.skipping == 0
            && let Some(Open { start, key, pending_before, .. }) = self.open.pop()
        {
            let children = looked_into.then(|| self.pending.drain(pending_before..).collect());
            self.add(Node { raw: &self.bytes[start..end], raw_key: key, children });
        }
    }

    #[inline]
    fn key(&mut self, span: Range<usize>) {
        if self.skipping == 0 {
            self.key = &self.bytes[span];
        }
    }

    #[inline]
    fn scalar(&mut self, _: Scalar, span: Range<usize>) {
        if self.skipping == 0 {
            self.add(Node { raw: &self.bytes[span], raw_key: self.key, children: None });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_found_by_key_however_it_is_spelt() {
        let message =
            br#" {"id":1e400,"x":{"a":[1]},"res\u0075lt":{"content":[{"text":"cut \ud83d"}]},"id":"2"} "#;
        let node = Node::parse(message).unwrap();
        assert!(node.get("id").unwrap().is("2"));
        assert_eq!(node.get("x").map(|x| (x.raw, x.members().is_none())), Some((&br#"{"a":[1]}"#[..], true)));
        let blocks = node.at(&["result", "content"]).unwrap().items().unwrap();
        assert_eq!(blocks[0].text_of("text").unwrap(), "cut \u{fffd}");
    }

    #[test]
    fn a_container_with_too_many_parts_is_only_measured() {
        let message = format!(r#"{{"content":[{}0],"isError":true}}"#, r#"{"a":1},"#.repeat(MAX_NODES));
        let node = Node::parse(message.as_bytes()).unwrap();
        let content = node.get("content").unwrap();
        assert!(
            content.items().is_none()
                && content.raw.ends_with(b",0]")
                && node.get("isError").unwrap().is_true()
        );
    }
}
