//! Writing JSON. Each item of an array or object is followed by a comma, and [`close`] takes the last one back.

use std::io::Write;
use std::ops::Range;

use spill_json::{Container, Scalar, Visitor};

const SHORT: usize = 16;

#[inline]
pub fn string(text: &[u8], json: &mut Vec<u8>) {
    json.push(b'"');
    // Most cells and keys are too short for the vectors of `escape` to pay.
    if text.len() < SHORT && text.iter().all(|byte| matches!(byte, b' ' | b'!' | b'#'..=b'[' | b']'..=b'~')) {
        json.extend_from_slice(text);
    } else {
        spill_json::escape(text, json);
    }
    json.push(b'"');
}

#[inline]
pub fn close(bracket: u8, json: &mut Vec<u8>) {
    json.pop_if(|last| *last == b',');
    json.push(bracket);
}

/// Appends an object of these keys and values, which are JSON already.
pub fn object(members: impl IntoIterator<Item = [impl AsRef<[u8]>; 2]>, json: &mut Vec<u8>) {
    json.push(b'{');
    for [key, value] in members {
        [key.as_ref(), b":", value.as_ref(), b","].iter().for_each(|part| json.extend_from_slice(part));
    }
    close(b'}', json);
}

/// Appends a number such as `+007`, `.5` or `5.e3` with all of its digits. If it is none, nothing is appended.
pub fn decimal(text: &str, json: &mut Vec<u8>) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let length = unsigned.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
    let (mantissa, exponent) = unsigned.split_at(length);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let power =
        exponent.strip_prefix(['e', 'E']).map(|power| power.strip_prefix(['-', '+']).unwrap_or(power));
    let has_valid_exponent =
        exponent.is_empty() || power.is_some_and(|power| !power.is_empty() && is_digits(power));
    if whole.len() + fraction.len() == 0 || !is_digits(fraction) || !has_valid_exponent {
        return false;
    }
    let whole = whole.trim_start_matches('0');
    let sign = if text.starts_with('-') { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    for part in [sign, if whole.is_empty() { "0" } else { whole }, point, fraction, exponent] {
        json.extend_from_slice(part.as_bytes());
    }
    true
}

/// Appends an integer such as `0xff`, `0o7` or `0b1`. If it is none, or is past 128 bits, nothing is appended.
pub fn integer(text: &str, json: &mut Vec<u8>) -> bool {
    let radix = match text.as_bytes() {
        [_, _, b'+', ..] => return false,
        [b'0', b'x', ..] => 16,
        [b'0', b'o', ..] => 8,
        [b'0', b'b', ..] => 2,
        _ => return false,
    };
    u128::from_str_radix(&text[2..], radix).is_ok_and(|value| write!(json, "{value}").is_ok())
}

/// The items of an array, or the keys and values of an object in turn.
pub fn children(json: &[u8]) -> Vec<&[u8]> {
    let mut children = Children::default();
    let _ = spill_json::scan_first(json.trim_ascii_start(), &mut children);
    children.spans.into_iter().map(|span| &json.trim_ascii_start()[span]).collect()
}

#[derive(Default)]
struct Children {
    spans: Vec<Range<usize>>,
    depth: usize,
    start: usize,
}

impl Visitor for Children {
    fn open(&mut self, _: Container, start: usize) {
        self.depth += 1;
        if self.depth == 2 {
            self.start = start;
        }
    }

    fn close(&mut self, end: usize) {
        self.depth -= 1;
        self.key(self.start..end);
    }

    fn key(&mut self, span: Range<usize>) {
        self.spans.extend((self.depth == 1).then_some(span));
    }

    fn scalar(&mut self, _: Scalar, span: Range<usize>) {
        self.key(span);
    }
}
