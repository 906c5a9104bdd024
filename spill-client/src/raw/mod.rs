//! Finds the parts of an MCP message in one pass over its bytes, so that the rest can be passed on untouched.
//!
//! Unlike a `serde_json::Value`, it takes all that servers really send: lone surrogates, huge numbers, any depth.

mod outline;

use std::borrow::Cow;
use std::ops::Range;

use spill_json as json;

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
        outline::parse(bytes)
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
        self.children.as_deref().filter(|_| self.is_array())
    }

    pub fn is_array(&self) -> bool {
        self.raw.starts_with(b"[")
    }

    /// Visits the items of an array, even one that was only measured, in constant memory.
    pub fn for_each_item(&self, mut visit: impl FnMut(&Self)) {
        match self.items() {
            Some(items) => items.iter().for_each(visit),
            None if self.is_array() => outline::stream(self.raw, &mut visit),
            None => {}
        }
    }

    /// Visits the members of an object, even one that was only measured, in constant memory.
    pub fn for_each_member(&self, mut visit: impl FnMut(&Self)) {
        match self.members() {
            Some(members) => members.iter().for_each(visit),
            None if self.raw.starts_with(b"{") => outline::stream(self.raw, &mut visit),
            None => {}
        }
    }

    /// One of [`Self::members`], so nothing in an object that was only measured: [`Self::at`] looks there too. Of two
    /// members with one key, the last counts, as it does for every MCP client.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members()?.iter().rfind(|member| member.has_key(key))
    }

    /// The value under these keys, at any depth. An object on the way that was only measured is scanned again.
    pub fn at(&self, path: &[&str]) -> Option<Self> {
        let Some((key, rest)) = path.split_first() else { return Some(self.clone()) };
        if self.members().is_some() {
            return self.get(key)?.at(rest);
        }
        let mut found = None;
        self.for_each_member(|member| {
            if member.has_key(key) {
                found = Some(member.clone());
            }
        });
        found?.at(rest)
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
        self.at(&[key])?.text()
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

/// [`Node::string_body`] of what is known to be a string.
pub(crate) fn between_quotes(string: &[u8]) -> &[u8] {
    Node::opaque(string).string_body().unwrap_or_default()
}

pub(crate) fn unescaped(body: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', body).is_none() {
        return body.into();
    }
    let mut bytes = Vec::new();
    json::unescape(body, &mut bytes);
    bytes.into()
}

/// Every key of every message comes here many times, and most differ from `text` in their first byte.
#[inline]
fn is_string(raw: &[u8], text: &str) -> bool {
    let [b'"', body @ .., b'"'] = raw else { return false };
    let alike =
        body.iter().zip(text.bytes()).take_while(|&(&ours, theirs)| ours == theirs && ours != b'\\').count();
    match body.get(alike) {
        None => alike == text.len(),
        // An escape takes at most six bytes for one, so a longer string is not unescaped in vain.
        Some(b'\\') => body.len() <= 6 * text.len() && *unescaped(body) == *text.as_bytes(),
        Some(_) => false,
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_found_by_key_however_it_is_spelt() {
        let message =
            br#" {"id":1e400,"x":{"a":[1]},"res\u0075lt":{"content":[{"text":"cut \ud83d"}]},"id":"2"} "#;
        let node = Node::parse(message).unwrap();
        assert!(node.get("id").unwrap().is("2"));
        assert!(["", "i", "idx", "res", r"res\u0075lt"].iter().all(|key| node.get(key).is_none()));
        assert_eq!(node.get("x").map(|x| (x.raw, x.members().is_none())), Some((&br#"{"a":[1]}"#[..], true)));
        let content = node.at(&["result", "content"]).unwrap();
        assert_eq!(content.items().unwrap()[0].text_of("text").unwrap(), "cut \u{fffd}");
    }

    #[test]
    fn a_path_is_followed_under_any_key_and_to_any_depth() {
        let crowd = r#""n":1,"#.repeat(outline::MAX_OUTPUT_PARTS + 1);
        for key in ["anything", "params", "structuredContent"] {
            let message =
                format!(r#"{}{{{crowd}"leaf":7}}{}"#, format!(r#"{{"{key}":"#).repeat(20), "}".repeat(20));
            let path = [&[key; 20][..], &["leaf"]].concat();
            assert_eq!(Node::parse(message.as_bytes()).unwrap().at(&path).unwrap().raw, b"7");
        }
    }

    #[test]
    fn a_container_with_too_many_parts_is_only_measured_and_its_items_can_still_be_visited() {
        for (key, count) in
            [("content", outline::MAX_OUTPUT_PARTS + 1), ("tools", outline::MAX_NODES / 2 + 1)]
        {
            let array = format!("[{}]", vec![r#"{"a":1}"#; count].join(","));
            let message = format!(r#"{{"{key}":{array},"isError":true}}"#);
            let node = Node::parse(message.as_bytes()).unwrap();
            let (list, mut visited) = (node.get(key).unwrap(), 0);
            assert!(
                list.items().is_none()
                    && list.raw == array.as_bytes()
                    && node.get("isError").unwrap().is_true()
            );
            list.for_each_item(|item| visited += usize::from(item.get("a").unwrap().raw == b"1"));
            assert_eq!(visited, count);
        }
    }
}
