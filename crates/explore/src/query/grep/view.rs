//! Text as a reader sees it: without colour codes, and with `\uXXXX` as the character it stands for.
//!
//! A view has the same lines as its text.

use std::ops::Range;

use crate::terminal::{self, ESC};
use spill_json as json;

const ESCAPE_LEN: usize = r"\u0000".len();

/// What is seen through.
#[derive(Clone, Copy)]
pub struct Lens {
    pub colours: bool,
    pub unicode: bool,
    /// `\/`, which some JSON writers put for `/`.
    pub slashes: bool,
    /// The other escapes of a string. A line break becomes a CR, which ends a line for a pattern but not for us.
    pub strings: bool,
}

/// Whether the lens of any pattern leaves `text` as it is, and no reading of its strings decodes a character.
pub fn is_plain(text: &[u8]) -> bool {
    !memchr::memchr2_iter(ESC, b'\\', text).any(|at| matches!(text[at..], [ESC, ..] | [_, b'u' | b'/', ..]))
}

enum Change {
    Drop,
    Decode,
    Put(u8),
}

impl Lens {
    /// Reads the strings of a line that another lens has been over.
    pub const STRINGS: Self = Self { colours: false, unicode: true, slashes: true, strings: true };

    /// The view of `text`, in `scratch` if it differs.
    pub fn view<'a>(self, text: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        scratch.clear();
        let mut copied = 0;
        while let Some((span, change)) = self.next_change(text, copied) {
            if copied == 0 {
                scratch.reserve(text.len());
            }
            scratch.extend_from_slice(&text[copied..span.start]);
            copied = span.end;
            change.apply(&text[span], scratch);
        }
        if copied == 0 {
            return text;
        }
        scratch.extend_from_slice(&text[copied..]);
        scratch
    }

    fn next_change(self, text: &[u8], mut from: usize) -> Option<(Range<usize>, Change)> {
        loop {
            let at = from + memchr::memchr2(ESC, b'\\', text.get(from..)?)?;
            let (length, change) = match &text[at..] {
                [ESC, rest @ ..] if self.colours => (1 + terminal::sequence_len(rest), Change::Drop),
                [b'\\', b'u', b'0', b'0', b'1', b'b' | b'B', rest @ ..]
                    if self.colours && rest.starts_with(b"[") =>
                {
                    (ESCAPE_LEN + terminal::sequence_len(rest), Change::Drop)
                }
                [b'\\', b'/', ..] if self.slashes => (2, Change::Decode),
                [b'\\', b'n' | b'r', ..] if self.strings => (2, Change::Put(b'\r')),
                [b'\\', b't', ..] if self.strings => (2, Change::Put(b'\t')),
                [b'\\', quoted @ (b'"' | b'\'' | b'\\'), ..] if self.strings => (2, Change::Put(*quoted)),
                rest if self.unicode && is_decoded(rest) => (
                    rest.chunks(ESCAPE_LEN).take_while(|escape| is_decoded(escape)).count() * ESCAPE_LEN,
                    Change::Decode,
                ),
                rest => {
                    from = at + 1 + usize::from(rest.starts_with(br"\\"));
                    continue;
                }
            };
            return Some((at..at + length, change));
        }
    }
}

impl Change {
    fn apply(self, escapes: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Drop => {}
            Self::Decode => json::unescape(escapes, out),
            Self::Put(byte) => out.push(byte),
        }
    }
}

/// Control characters stay escaped, or they would break lines.
fn is_decoded(text: &[u8]) -> bool {
    match text.get(..ESCAPE_LEN) {
        Some([b'\\', b'u', b'0', b'0', b'0' | b'1', _]) => false,
        Some([b'\\', b'u', digits @ ..]) => digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    }
}

/// Turns rising positions in a view into positions in its text.
#[derive(Default)]
pub struct Origins {
    /// A position in the text, the same one in the view, and the next change after it once that is known.
    text: usize,
    view: usize,
    next: Option<Option<(Range<usize>, usize)>>,
}

impl Origins {
    pub fn of(&mut self, lens: Lens, text: &[u8], position: usize) -> usize {
        loop {
            let next = self.next.get_or_insert_with(|| {
                let (span, change) = lens.next_change(text, self.text)?;
                let mut shown = Vec::new();
                change.apply(&text[span.clone()], &mut shown);
                Some((span, shown.len()))
            });
            let unchanged = self.text + position.saturating_sub(self.view);
            match next.clone() {
                Some((span, shown)) if unchanged >= span.start + shown => {
                    *self =
                        Self { text: span.end, view: self.view + span.start - self.text + shown, next: None };
                }
                _ => return unchanged,
            }
        }
    }
}
