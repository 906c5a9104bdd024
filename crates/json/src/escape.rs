//! From text to the inside of a JSON string, and to something that can be shown.

use std::borrow::Cow;

use super::block::{BLOCK, Block, is, is_special, positions};

/// Appends `text` as the inside of a JSON string: the inverse of [`unescape`](super::unescape).
///
/// The escapes are the minimal ones that serde_json writes. A WTF-8 surrogate goes back to `\udXXX`, and all
/// other bytes stay as they are.
pub fn escape(text: &[u8], out: &mut Vec<u8>) {
    out.reserve(text.len());
    let mut copied = 0;
    each_escape(text, |at, replaced, escape| {
        out.extend_from_slice(&text[copied..at]);
        out.extend_from_slice(escape);
        copied = at + replaced;
    });
    out.extend_from_slice(&text[copied..]);
}

/// How many bytes [`escape`] would append.
pub fn escaped_len(text: &[u8]) -> usize {
    let mut length = text.len();
    each_escape(text, |_, replaced, escape| length += escape.len() - replaced);
    length
}

/// Calls `found` with a position, the number of bytes to replace there, and their escape.
#[inline(always)]
fn each_escape(text: &[u8], mut found: impl FnMut(usize, usize, &[u8])) {
    for start in (0..text.len()).step_by(BLOCK) {
        let candidates = Block::at(text, start).mask(|lane| is_special(lane) | is(lane, 0xed));
        for at in positions(candidates).map(|offset| start + offset) {
            match (text[at], LETTERS[usize::from(text[at])]) {
                (0xed, _) => {
                    if let Some(unit) = surrogate(&text[at..]) {
                        found(at, 3, &unicode_escape(unit));
                    }
                }
                (control, 0) => found(at, 1, &unicode_escape(control.into())),
                (_, letter) => found(at, 1, &[b'\\', letter]),
            }
        }
    }
}

static LETTERS: [u8; 256] = {
    let mut letters = [0; 256];
    letters[8] = b'b';
    letters[12] = b'f';
    letters[b'\n' as usize] = b'n';
    letters[b'\r' as usize] = b'r';
    letters[b'\t' as usize] = b't';
    letters[b'"' as usize] = b'"';
    letters[b'\\' as usize] = b'\\';
    letters
};

fn unicode_escape(unit: u16) -> [u8; 6] {
    let digit = |shift: u16| b"0123456789abcdef"[usize::from(unit >> shift & 15)];
    [b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]
}

/// The surrogate that `text` starts with, in WTF-8.
fn surrogate(text: &[u8]) -> Option<u16> {
    match *text {
        [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, ..] => {
            Some(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f))
        }
        _ => None,
    }
}

/// For showing: each WTF-8 surrogate and each invalid sequence becomes one U+FFFD.
pub fn lossy(text: &[u8]) -> Cow<'_, str> {
    if let Ok(valid) = simdutf8::basic::from_utf8(text) {
        return Cow::Borrowed(valid);
    }
    let mut shown = String::with_capacity(text.len());
    let mut copied = 0;
    for at in memchr::memchr_iter(0xed, text).filter(|&at| surrogate(&text[at..]).is_some()) {
        shown.push_str(&String::from_utf8_lossy(&text[copied..at]));
        shown.push(char::REPLACEMENT_CHARACTER);
        copied = at + 3;
    }
    shown.push_str(&String::from_utf8_lossy(&text[copied..]));
    Cow::Owned(shown)
}
