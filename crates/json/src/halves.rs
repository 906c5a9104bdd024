//! Finds a place where a second thread can take up the scan of a large input.

use std::ops::Range;

use super::block::{BLOCK, Block, escape_starts, is, positions};

/// A comma is looked for within this many bytes.
const REACH: usize = 64 << 10;

/// Whether JSON could go on from `start`. Text that fails this early is not worth a thread.
pub fn may_begin_json(start: &[u8]) -> bool {
    super::scan(start, &mut ()).err().is_none_or(|fault| fault.unfinished)
}

/// A comma at or soon after `from` that is probably not in a string, because of what follows it.
pub fn likely_comma(bytes: &[u8], from: usize) -> Option<usize> {
    let region = &bytes[from..bytes.len().min(from + REACH)];
    let separates = |&at: &usize| {
        let next = region[at + 1..].iter().take(4).find(|byte| !b" {[".contains(byte));
        matches!(next, Some(b'"' | b'\n' | b'\r'))
    };
    memchr::memchr_iter(b',', region).find(separates).map(|at| from + at)
}

/// The brackets that are open at the end of `bytes`, outermost first. None if it ends in a string, or if more
/// than `most` are open.
///
/// It is several times faster than a scan, because it takes `bytes` to be the start of valid JSON.
pub fn open_brackets(bytes: &[u8], most: usize) -> Option<Vec<usize>> {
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
pub fn key_before(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let key = bytes[..start].trim_ascii_end().strip_suffix(b":")?.trim_ascii_end().strip_suffix(b"\"")?;
    // Inside a string, every quote follows a backslash.
    let opening = memchr::memrchr_iter(b'"', key).find(|&at| !key[..at].ends_with(b"\\"))?;
    Some(opening..key.len() + 1)
}
