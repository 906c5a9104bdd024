//! Scans a large input on two cores.
//!
//! One thread scans up to a comma past the middle. The other first finds which brackets are open at that comma,
//! which is much faster than a scan, and then goes on from there. Each has its own visitor, and the caller joins them.

use std::ops::Range;

use super::block::{BLOCK, Block, escape_starts, is, positions};
use super::scan::scan_from;
use super::{Container, SyntaxError, Visitor, parallel};

/// In percent. The second thread starts later, since it must first learn where it is.
const FIRST_PART: usize = 55;
/// Text that fails to be JSON this early starts no thread.
const PROBE: usize = 1 << 10;
/// A comma is looked for within this many bytes.
const REACH: usize = 64 << 10;
/// The input is not split inside more containers than this.
pub const MAX_OPEN: usize = 39;

/// What one visitor is given to scan.
pub struct Part {
    pub span: Range<usize>,
    /// The containers that are open at its start, outermost first. It is told of their ends only.
    pub open: Vec<Open>,
}

pub struct Open {
    pub kind: Container,
    pub start: usize,
    /// Its key, if it is in an object.
    pub key: Option<Range<usize>>,
}

/// The visitors after their scans. If there is a second, the first has not seen the end of its open containers.
pub type Visitors<V> = (V, Option<V>);

/// Scans a sequence of values, with the visitor that `visitor_for` makes for each part.
///
/// Only the bytes decide where they are split, so every machine gets the same parts.
pub fn scan<V: Visitor + Send>(
    bytes: &[u8],
    visitor_for: impl Fn(&Part) -> V + Sync,
) -> Result<Visitors<V>, SyntaxError> {
    let may_be_json = || super::scan(&bytes[..PROBE], &mut ()).err().is_none_or(|fault| fault.unfinished);
    let is_large = bytes.len() >= parallel::SPLIT_FROM && may_be_json();
    scan_split(bytes, is_large.then(|| likely_comma(bytes)).flatten(), visitor_for)
}

/// The same, split at `comma` if that turns out to stand between two members.
pub fn scan_split<V: Visitor + Send>(
    bytes: &[u8],
    comma: Option<usize>,
    visitor_for: impl Fn(&Part) -> V + Sync,
) -> Result<Visitors<V>, SyntaxError> {
    let scan_part = |part: Part| {
        let mut visitor = visitor_for(&part);
        let open: Vec<_> = part.open.iter().map(|open| open.kind).collect();
        let scanned = scan_from(&bytes[..part.span.end], part.span.start, &open, &mut visitor);
        (visitor, scanned)
    };
    let from_start = |end: usize| scan_part(Part { span: 0..end, open: Vec::new() });
    let in_two = |comma: usize| {
        let job = |(): &mut (), job| match job {
            0 => Some(from_start(comma + 1)),
            _ => Some(scan_part(Part { span: comma + 1..bytes.len(), open: open_at(&bytes[..=comma])? })),
        };
        let mut parts = parallel::map(2, bytes.len(), job);
        let (second, rest) = parts.pop()??;
        let (first, until_comma) = parts.pop()??;
        let stop = until_comma.err()?;
        Some(match rest {
            _ if !stop.unfinished => Err(stop),
            Ok(_) => Ok((first, Some(second))),
            Err(fault) => Err(SyntaxError {
                values: stop.values + fault.values,
                whole_until: stop.whole_until.max(fault.whole_until),
                ..fault
            }),
        })
    };
    comma.and_then(in_two).unwrap_or_else(|| {
        let (visitor, scanned) = from_start(bytes.len());
        scanned.map(|_| (visitor, None))
    })
}

/// A comma that is probably not in a string: because of what follows it, or because only numbers are near.
fn likely_comma(bytes: &[u8]) -> Option<usize> {
    let from = bytes.len() / 100 * FIRST_PART;
    let region = &bytes[from..bytes.len().min(from + REACH)];
    let separates = |&at: &usize| {
        let next = region[at + 1..].iter().take(4).find(|byte| !b" {[".contains(byte));
        matches!(next, Some(b'"' | b'\n' | b'\r'))
    };
    let commas = || memchr::memchr_iter(b',', region);
    let has_only_numbers = || region.iter().all(|byte| b"0123456789+-.eE,[] \r\n".contains(byte));
    commas().find(separates).or_else(|| commas().next().filter(|_| has_only_numbers())).map(|at| from + at)
}

fn open_at(before: &[u8]) -> Option<Vec<Open>> {
    let open = |start: usize| {
        let kind = if before[start] == b'{' { Container::Object } else { Container::Array };
        Open { kind, start, key: key_before(before, start) }
    };
    Some(open_brackets(before, MAX_OPEN)?.into_iter().map(open).collect())
}

/// The brackets that are open at the end of `bytes`, outermost first. None if it ends in a string, or if more
/// than `most` are open.
///
/// It is several times faster than a scan, because it takes `bytes` to be the start of valid JSON.
fn open_brackets(bytes: &[u8], most: usize) -> Option<Vec<usize>> {
    let (mut brackets, mut depth) = (vec![0; most + 1], 0_usize);
    let (mut first_is_escaped, mut in_string) = (0, 0);
    for at in (0..bytes.len()).step_by(BLOCK) {
        let block = Block::at(bytes, at);
        let escapes = escape_starts(block.mask(|lane| is(lane, b'\\')) & !first_is_escaped);
        let quotes = block.mask(|lane| is(lane, b'"')) & !(escapes << 1 | first_is_escaped);
        let quoted = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, shift| odd ^ odd << shift) ^ in_string;
        (first_is_escaped, in_string) = (escapes >> 63, (quoted >> 63).wrapping_neg());

        let braces = |lane| lane | wide::u8x16::splat(0x20);
        let opening = block.mask(|lane| is(braces(lane), b'{'));
        for offset in positions((opening | block.mask(|lane| is(braces(lane), b'}'))) & !quoted) {
            // Without a branch: a closing bracket lands in the slot above the open ones.
            brackets[depth.min(most)] = at + offset;
            depth = depth.wrapping_add(2 * (opening >> offset & 1) as usize).wrapping_sub(1);
        }
    }
    brackets.truncate(depth);
    (in_string == 0 && depth <= most).then_some(brackets)
}

/// The span of the key of the value that starts at `start`, if it is in an object.
fn key_before(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let key = bytes[..start].trim_ascii_end().strip_suffix(b":")?.trim_ascii_end().strip_suffix(b"\"")?;
    // Inside a string, every quote follows a backslash.
    let opening = memchr::memrchr_iter(b'"', key).find(|&at| !key[..at].ends_with(b"\\"))?;
    Some(opening..key.len() + 1)
}
