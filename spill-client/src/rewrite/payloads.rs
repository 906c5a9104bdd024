//! Takes the payloads out of a result: text with real line breaks, media decoded, each distinct one once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use spill_json as json;
use spill_proto::{Format, Label};

use super::layout::{Group, Layout};
use super::recipe::Encoding;
use super::{repeat, stub};
use crate::raw::{between_quotes, unescaped};

pub struct Payload<'p> {
    pub bytes: &'p [u8],
    pub label: Label,
    /// The parts of the result that can be made again from it.
    pub holes: Vec<Hole<'p>>,
}

pub struct Hole<'p> {
    pub original: &'p [u8],
    /// In the payload.
    pub range: Range<usize>,
    pub encoding: Encoding,
}

pub struct Payloads<'p> {
    /// At least one. The first is the main one: the largest that the model may see.
    list: Vec<Payload<'p>>,
    /// The size of a `structuredContent` that only repeats the content.
    pub repeated_bytes: usize,
}

impl<'p> Payloads<'p> {
    pub fn extract<'a: 'p>(layout: &Layout<'_, 'a>, scratch: &'p mut Vec<u8>) -> Self {
        scratch.clear();
        let drafts: Vec<_> = layout.groups.iter().map(|(group, _)| Draft::write(group, scratch)).collect();
        let scratch: &'p [u8] = scratch;
        let label = |name: String, format, user_only| Label { name, tool: None, format, user_only }.clipped();
        let finish = |(draft, (_, user_only)): (Draft<'a>, &(Group, bool))| Payload {
            bytes: draft.in_place.unwrap_or(&scratch[draft.written]),
            label: label(draft.name, draft.format, *user_only),
            holes: draft.holes,
        };
        let mut payloads: Vec<_> = drafts.into_iter().zip(&layout.groups).map(finish).collect();
        let repeat =
            layout.structured.filter(|structured| repeat::share(structured, layout.content, &mut payloads));
        if let Some(structured) = layout.structured.filter(|_| repeat.is_none()) {
            let label = label("structuredContent".into(), None, false);
            payloads.push(Payload { bytes: structured.raw, label, holes: vec![whole(structured.raw)] });
        }
        let mut payloads = distinct(payloads);
        let rank = |payload: &Payload| (payload.label.user_only, Reverse(payload.bytes.len()));
        let main = (0..payloads.len()).min_by_key(|&index| rank(&payloads[index])).unwrap_or(0);
        payloads[..=main].rotate_right(1);
        Self { list: payloads, repeated_bytes: repeat.map_or(0, |repeat| repeat.member_len()) }
    }

    pub fn all(&self) -> &[Payload<'p>] {
        &self.list
    }

    pub fn main(&self) -> &Payload<'p> {
        &self.list[0]
    }

    pub fn others(&self) -> &[Payload<'p>] {
        &self.list[1..]
    }
}

fn distinct(payloads: Vec<Payload>) -> Vec<Payload> {
    let mut kept: Vec<Payload> = Vec::new();
    let mut by_len: HashMap<usize, Vec<usize>> = HashMap::new();
    for payload in payloads {
        let alike = by_len.entry(payload.bytes.len()).or_default();
        let same = |other: &Payload| {
            other.label == payload.label || other.label.name == stub::TEXT || payload.label.name == stub::TEXT
        };
        let twin = alike.iter().find(|&&index| {
            let other = &kept[index];
            other.label.user_only == payload.label.user_only && same(other) && other.bytes == payload.bytes
        });
        match twin {
            Some(&index) => kept[index].holes.extend(payload.holes),
            None => {
                alike.push(kept.len());
                kept.push(payload);
            }
        }
    }
    kept
}

/// Content that may be text is left for the daemon to judge, whatever its envelope says.
fn is_plainly_binary(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(64 << 10)];
    let is_utf16 = matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let controls = head.iter().filter(|byte| matches!(byte, 0..=6 | 0x0e..=0x1a)).count();
    !is_utf16 && controls * 50 > head.len()
}

fn whole(original: &[u8]) -> Hole<'_> {
    Hole { original, range: 0..original.len(), encoding: Encoding::Json }
}

/// A payload while the scratch buffer still grows.
struct Draft<'a> {
    /// Set when the payload stands in the result as it is.
    in_place: Option<&'a [u8]>,
    written: Range<usize>,
    name: String,
    format: Option<Format>,
    holes: Vec<Hole<'a>>,
}

impl<'a> Draft<'a> {
    fn write(group: &Group<'_, 'a>, out: &mut Vec<u8>) -> Self {
        let start = out.len();
        let mut draft = Self {
            in_place: None,
            written: start..start,
            name: String::new(),
            format: None,
            holes: Vec::new(),
        };
        let name = match group {
            Group::Texts(texts) => {
                texts.iter().for_each(|text| draft.add_line(text, Encoding::String, out));
                stub::TEXT
            }
            Group::Resource { text, uri } => {
                draft.add(text, Encoding::String, out);
                uri
            }
            Group::Binary { data, name, mime } => {
                draft.add_base64(data, mime, out);
                name
            }
            Group::Values { values, name } => {
                match values[..] {
                    [value] => (draft.in_place, draft.holes) = (Some(value), vec![whole(value)]),
                    _ => values.iter().for_each(|value| draft.add_line(value, Encoding::Json, out)),
                }
                *name
            }
            Group::Fields { members, name } => {
                for (index, member) in members.iter().enumerate() {
                    out.push(if index == 0 { b'{' } else { b',' });
                    out.extend_from_slice(member.raw_key);
                    out.push(b':');
                    draft.add(member.raw, Encoding::Json, out);
                }
                out.push(b'}');
                *name
            }
        };
        Self { name: name.into(), written: start..out.len(), ..draft }
    }

    fn add_line(&mut self, part: &'a [u8], encoding: Encoding, out: &mut Vec<u8>) {
        if self.holes.last().is_some_and(|previous| previous.range.is_empty() || !out.ends_with(b"\n")) {
            out.push(b'\n');
        }
        self.add(part, encoding, out);
    }

    fn add(&mut self, part: &'a [u8], encoding: Encoding, out: &mut Vec<u8>) {
        let from = out.len() - self.written.start;
        match encoding {
            Encoding::String => json::unescape(between_quotes(part), out),
            _ => out.extend_from_slice(part),
        }
        self.holes.push(Hole { original: part, range: from..out.len() - self.written.start, encoding });
    }

    fn add_base64(&mut self, data: &'a [u8], mime: &str, out: &mut Vec<u8>) {
        let start = out.len();
        let text = unescaped(between_quotes(data));
        if STANDARD.decode_vec(&text, out).is_ok() {
            self.holes.push(Hole { original: data, range: 0..out.len() - start, encoding: Encoding::Base64 });
        } else {
            // Wrapped or unpadded, it would not come out the same again, so it leaves no hole: the recipe keeps it.
            out.truncate(start);
            let bare: Vec<u8> =
                text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
            if STANDARD_NO_PAD.decode_vec(bare, out).is_err() {
                out.truncate(start);
                return self.add(data, Encoding::String, out);
            }
        }
        self.format = is_plainly_binary(&out[start..]).then(|| Format::Binary { mime: mime.into() });
    }
}
