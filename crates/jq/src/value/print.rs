//! Values as compact JSON.

use std::fmt;

use super::{Value, View};
use spill_json as json;

const DEL: u8 = 0x7f;

impl Value {
    pub fn write(&self, out: &mut Vec<u8>) {
        self.write_within(out, usize::MAX);
    }

    /// Gives up soon after `out` grows past `max_len`, and says whether it stayed within.
    pub fn write_within(&self, out: &mut Vec<u8>, max_len: usize) -> bool {
        let start = out.len();
        self.write_plainly(out, max_len);
        // Unlike most writers, jq escapes DEL. It is rare, and can only be in a string.
        if self.as_number().is_none() && memchr::memchr(DEL, &out[start..]).is_some() {
            let written = out.split_off(start);
            out.extend(written.split(|&byte| byte == DEL).collect::<Vec<_>>().join(&br"\u007f"[..]));
        }
        out.len() <= max_len
    }

    fn write_plainly(&self, out: &mut Vec<u8>, max_len: usize) -> bool {
        match self.view() {
            View::Null => out.extend_from_slice(b"null"),
            View::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            View::Number(number) => number.write(out),
            View::Text(text) => write_text(text, matches!(self, Self::StoredText(..)), out, max_len),
            View::Array(array) => {
                write_all(*b"[]", array.iter(), out, |item, out| item.write_plainly(out, max_len))
            }
            View::Object(object) => write_all(*b"{}", object.iter(), out, |(key, value), out| {
                key.write_plainly(out, max_len) && {
                    out.push(b':');
                    value.write_plainly(out, max_len)
                }
            }),
        }
        out.len() <= max_len
    }

    pub fn to_json(&self) -> Self {
        let mut json = Vec::with_capacity(32);
        self.write(&mut json);
        Self::from_utf8(json)
    }

    /// What `tostring` gives.
    pub fn to_text(&self) -> Self {
        if self.as_text().is_some() { self.clone() } else { self.to_json() }
    }

    pub fn write_as_text(&self, out: &mut Vec<u8>) {
        match self.as_text() {
            Some(text) => out.extend_from_slice(text),
            None => self.write(out),
        }
    }

    /// The JSON, cut to `max_len` bytes as jq cuts it in messages.
    pub fn abridged(&self, max_len: usize) -> String {
        let mut out = Vec::new();
        let whole = self.write_within(&mut out, max_len);
        let json = String::from_utf8_lossy(&out);
        if whole {
            return json.into_owned();
        }
        let closing = match self.view() {
            View::Text(_) => "\"",
            View::Array(_) => "]",
            View::Object(_) => "}",
            _ => "",
        };
        format!("{}...{closing}", &json[..json.floor_char_boundary(max_len - 3 - closing.len())])
    }

    /// How jq's errors name a value, such as `number (1)`.
    pub fn mention(&self) -> String {
        format!("{} ({})", self.type_name(), self.abridged(29))
    }
}

fn write_all<T>(
    brackets: [u8; 2],
    members: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>) -> bool,
) {
    out.push(brackets[0]);
    for (position, member) in members.enumerate() {
        if position > 0 {
            out.push(b',');
        }
        if !write(member, out) {
            return;
        }
    }
    out.push(brackets[1]);
}

/// Text that `is_stored` was valid between quotes as it is.
fn write_text(text: &[u8], is_stored: bool, out: &mut Vec<u8>, max_len: usize) {
    let mut len = max_len.saturating_sub(out.len()).min(text.len());
    while text.get(len).is_some_and(|byte| byte & 0xc0 == 0x80) {
        len += 1;
    }
    out.push(b'"');
    if is_stored {
        out.extend_from_slice(&text[..len])
    } else {
        json::escape(&text[..len], out)
    }
    out.extend((len == text.len()).then_some(b'"'));
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.to_json().as_str().unwrap_or_default())
    }
}
