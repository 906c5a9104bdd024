//! The grammar.

use std::ops::Range;

use super::block::is;
use super::string;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Object,
    Array,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Null,
    False,
    True,
    Number,
    String,
}

/// Receives the tokens in order. The spans of keys and strings include the quotes.
pub trait Visitor {
    fn open(&mut self, kind: Container, start: usize);
    /// `end` is one past the bracket.
    fn close(&mut self, end: usize);
    fn key(&mut self, span: Range<usize>);
    fn scalar(&mut self, kind: Scalar, span: Range<usize>);
    /// The key or string that is reported next has an escape in it.
    fn escapes(&mut self) {}
    /// Offers the key that starts at `start` before it is scanned. A visitor that knows these bytes from an
    /// earlier key may take it by returning its end, and then [`key`](Self::key) is not called.
    fn known_key(&mut self, _start: usize) -> Option<usize> {
        None
    }
}

/// Only validates.
impl Visitor for () {
    fn open(&mut self, _: Container, _: usize) {}
    fn close(&mut self, _: usize) {}
    fn key(&mut self, _: Range<usize>) {}
    fn scalar(&mut self, _: Scalar, _: Range<usize>) {}
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{} at byte {at}", if *.unfinished { "JSON ends inside a value" } else { "invalid JSON" })]
pub struct SyntaxError {
    /// The first byte that cannot be JSON.
    pub at: usize,
    /// Whole top-level values before it.
    pub values: usize,
    /// The end of the last of them.
    pub whole_until: usize,
    /// The input ended inside a value.
    pub unfinished: bool,
}

/// Validates a sequence of JSON values and returns how many there are.
///
/// As in jq, whitespace between two values is needed only after a number or a word.
pub fn scan(bytes: &[u8], visitor: &mut impl Visitor) -> Result<usize, SyntaxError> {
    scan_from(bytes, 0, &[], visitor)
}

/// Goes on from `from`, which is after a comma in the innermost of the `open` containers.
///
/// The value that they belong to is counted. With none open, `from` is between two values.
pub(crate) fn scan_from(
    bytes: &[u8],
    from: usize,
    open: &[Container],
    visitor: &mut impl Visitor,
) -> Result<usize, SyntaxError> {
    let (mut values, mut whole_until, mut start) = (0, 0, from);
    let fault =
        |at, values, whole_until| SyntaxError { at, values, whole_until, unfinished: at == bytes.len() };
    let mut nesting = Nesting::default();
    for &kind in open {
        nesting.push(kind);
    }
    if nesting.in_object() {
        start = key(bytes, start, visitor).map_err(|at| fault(at, 0, 0))?;
    }
    loop {
        (_, start) = token(bytes, start);
        if start == bytes.len() && nesting.depth == 0 {
            return Ok(values);
        }
        start = value(bytes, start, &mut nesting, visitor).map_err(|at| fault(at, values, whole_until))?;
        (values, whole_until) = (values + 1, start);
    }
}

/// Reports the first value, as far as it is valid. Returns where it ends, or else the fault.
pub fn scan_first(bytes: &[u8], visitor: &mut impl Visitor) -> Result<usize, usize> {
    value(bytes, 0, &mut Nesting::default(), visitor)
}

/// The containers that are open, a bit each. It allocates past 64 levels.
#[derive(Default)]
struct Nesting {
    depth: usize,
    objects: u64,
    outer: Vec<u64>,
}

impl Nesting {
    #[inline(always)]
    fn push(&mut self, kind: Container) {
        if self.depth.is_multiple_of(64) && self.depth > 0 {
            self.outer.push(self.objects);
        }
        self.objects = self.objects << 1 | u64::from(kind == Container::Object);
        self.depth += 1;
    }

    #[inline(always)]
    fn pop(&mut self) {
        self.objects >>= 1;
        self.depth -= 1;
        if self.depth.is_multiple_of(64) {
            self.objects = self.outer.pop().unwrap_or(0);
        }
    }

    #[inline(always)]
    fn in_object(&self) -> bool {
        self.objects & 1 == 1
    }
}

/// One top-level value. Like all functions below, it returns where it ended, or else the fault.
#[inline(always)]
fn value(
    bytes: &[u8],
    mut at: usize,
    nesting: &mut Nesting,
    visitor: &mut impl Visitor,
) -> Result<usize, usize> {
    loop {
        let (first, start) = token(bytes, at);
        at = match first {
            b'"' => {
                let end = string::end(bytes, start + 1, visitor)?;
                report(visitor, Scalar::String, start, end)
            }
            b'{' => {
                visitor.open(Container::Object, start);
                let (next, inside) = token(bytes, start + 1);
                if next != b'}' {
                    nesting.push(Container::Object);
                    at = key(bytes, inside, visitor)?;
                    continue;
                }
                visitor.close(inside + 1);
                inside + 1
            }
            b'[' => {
                visitor.open(Container::Array, start);
                let (next, inside) = token(bytes, start + 1);
                if next != b']' {
                    nesting.push(Container::Array);
                    at = inside;
                    continue;
                }
                visitor.close(inside + 1);
                inside + 1
            }
            _ => {
                let (kind, end) = match first {
                    b't' => (Scalar::True, word(bytes, start, b"true")?),
                    b'f' => (Scalar::False, word(bytes, start, b"false")?),
                    b'n' => (Scalar::Null, word(bytes, start, b"null")?),
                    _ => (Scalar::Number, number(bytes, start)?),
                };
                if nesting.depth == 0 && !matches!(bytes.get(end), None | Some(b' ' | b'\n' | b'\r' | b'\t'))
                {
                    return Err(end);
                }
                report(visitor, kind, start, end)
            }
        };
        loop {
            if nesting.depth == 0 {
                return Ok(at);
            }
            let (next, position) = token(bytes, at);
            at = position + 1;
            if next == b',' {
                if nesting.in_object() {
                    at = key(bytes, at, visitor)?;
                }
                break;
            }
            if next != if nesting.in_object() { b'}' } else { b']' } {
                return Err(position);
            }
            nesting.pop();
            visitor.close(at);
        }
    }
}

#[inline(always)]
fn report(visitor: &mut impl Visitor, kind: Scalar, start: usize, end: usize) -> usize {
    visitor.scalar(kind, start..end);
    end
}

/// A key and its colon.
#[inline(always)]
fn key(bytes: &[u8], at: usize, visitor: &mut impl Visitor) -> Result<usize, usize> {
    let (first, start) = token(bytes, at);
    if first != b'"' {
        return Err(start);
    }
    let end = match visitor.known_key(start) {
        Some(end) => end,
        None => {
            let end = string::end(bytes, start + 1, visitor)?;
            visitor.key(start..end);
            end
        }
    };
    match token(bytes, end) {
        (b':', colon) => Ok(colon + 1),
        (_, other) => Err(other),
    }
}

/// The next byte that is not whitespace, and its position. At the end of the input the byte is 0.
#[inline(always)]
fn token(bytes: &[u8], mut at: usize) -> (u8, usize) {
    loop {
        match bytes.get(at) {
            Some(&byte) if byte > b' ' => return (byte, at),
            Some(b' ' | b'\r' | b'\t') => at += 1,
            Some(b'\n') => {
                at += 1;
                while let Some(lane) = bytes[at..].first_chunk::<16>() {
                    let indent = is((*lane).into(), b' ').to_bitmask().trailing_ones() as usize;
                    at += indent;
                    if indent < 16 {
                        break;
                    }
                }
            }
            _ => return (0, at),
        }
    }
}

#[inline(always)]
fn word<const N: usize>(bytes: &[u8], at: usize, word: &[u8; N]) -> Result<usize, usize> {
    let rest = &bytes[at..];
    if rest.first_chunk() == Some(word) {
        return Ok(at + N);
    }
    Err(at + rest.iter().zip(word).take_while(|(found, wanted)| found == wanted).count())
}

#[inline(always)]
fn number(bytes: &[u8], start: usize) -> Result<usize, usize> {
    let mut at = start + usize::from(bytes.get(start) == Some(&b'-'));
    at = match bytes.get(at) {
        Some(b'1'..=b'9') => digits(bytes, at)?,
        Some(b'0') => at + 1,
        Some(b'I') => return word(bytes, at, b"Infinity"),
        Some(b'N') if at == start => return word(bytes, at, b"NaN"),
        _ => return Err(at),
    };
    if bytes.get(at) == Some(&b'.') {
        at = digits(bytes, at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = digits(bytes, at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Ok(at)
}

/// One digit or more.
#[inline(always)]
fn digits(bytes: &[u8], start: usize) -> Result<usize, usize> {
    let mut at = start;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    if at > start { Ok(at) } else { Err(at) }
}
