//! From the inside of a JSON string to its text.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

use super::block::{BLOCK, escape_starts, padded, positions};
use super::string::code_unit;

/// A block, and room to copy a block's worth from anywhere in it.
const WINDOW: usize = 2 * BLOCK + 16;
/// The letters that stand for another byte. The rest stand for themselves.
const LETTERS: [(u8, u8); 5] = [(b'b', 8), (b'f', 12), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t')];

/// Appends the contents of a string that [`scan`](super::scan) accepted, given without its quotes.
///
/// A lone surrogate becomes its three WTF-8 bytes. Other input gives unspecified text, and no panic.
pub fn unescape(body: &[u8], out: &mut Vec<u8>) {
    let Some(at) = memchr::memchr(b'\\', body) else { return out.extend_from_slice(body) };
    out.reserve(body.len() + WINDOW);
    out.extend_from_slice(&body[..at]);
    dispatch!(Level::new(), simd => unescape_blocks(simd, &body[at..], out));
}

#[inline(always)]
fn unescape_blocks<S: Simd>(simd: S, mut body: &[u8], out: &mut Vec<u8>) {
    let mut carry = 0;
    while !body.is_empty() {
        let last;
        let window: &[u8; WINDOW] = match body.first_chunk() {
            Some(window) => window,
            None => {
                last = padded(body);
                &last
            }
        };
        let before = out.len();
        let (read, written) = unescape_block(simd, window, &mut carry, out);
        let padding = read.saturating_sub(body.len());
        out.truncate(before + written.saturating_sub(padding));
        body = &body[read - padding..];
    }
}

/// Handles the window's first block. Returns the bytes read and written; more than that may be appended.
///
/// `carry` is 1 when a block starts with the letter of an escape that is done. Were that letter skipped instead,
/// each load would have to wait for the block before it.
#[inline(always)]
fn unescape_block<S: Simd>(
    simd: S,
    window: &[u8; WINDOW],
    carry: &mut u64,
    out: &mut Vec<u8>,
) -> (usize, usize) {
    let block = u8x64::from_slice(simd, &window[..BLOCK]);
    let next = u8x64::from_slice(simd, &window[1..=BLOCK]);
    let starts = escape_starts(block.simd_eq(b'\\').to_bitmask() & !*carry);
    if starts & next.simd_eq(b'u').to_bitmask() != 0 {
        if std::mem::take(carry) == 1 {
            return (1, 0);
        }
        let mut text = [0; WINDOW];
        let counts = unescape_one_by_one(window, starts, &mut text);
        out.extend_from_slice(&text[..BLOCK + 4]);
        return counts;
    }
    // Each backslash becomes what it stands for, and the letter after it is dropped.
    let mut meant = next;
    for (letter, byte) in LETTERS {
        meant = next.simd_eq(letter).select(u8x64::splat(simd, byte), meant);
    }
    let kept = !(starts << 1 | std::mem::replace(carry, starts >> 63));
    let text = mask8x64::from_bitmask(simd, starts).select(meant, block);
    out.extend_from_slice(text.compress(mask8x64::from_bitmask(simd, kept)).as_slice());
    (BLOCK, kept.count_ones() as usize)
}

/// Also takes the rest of an escape that starts in the block.
#[inline(always)]
fn unescape_one_by_one(window: &[u8; WINDOW], starts: u64, out: &mut [u8; WINDOW]) -> (usize, usize) {
    let (mut read, mut written) = (0, 0);
    for start in positions(starts) {
        // The second half of a surrogate pair.
        let Some(plain) = start.checked_sub(read) else { continue };
        let (from, to) = (read % BLOCK, written % BLOCK);
        out[to..to + 32].copy_from_slice(&window[from..from + 32]);
        if plain > 32 {
            out[to + 32..to + BLOCK].copy_from_slice(&window[from + 32..from + BLOCK]);
        }
        written = (to + plain) % BLOCK;
        let letter = window[start + 1];
        if letter == b'u' {
            let (taken, put) = unescape_unicode(&window[start..start + 12], &mut out[written..written + 4]);
            (read, written) = (start + taken, written + put);
        } else {
            out[written] = LETTERS.iter().find(|pair| pair.0 == letter).map_or(letter, |pair| pair.1);
            (read, written) = (start + 2, written + 1);
        }
    }
    if read >= BLOCK {
        return (read, written);
    }
    out[written..written + BLOCK].copy_from_slice(&window[read..read + BLOCK]);
    (BLOCK, written + BLOCK - read)
}

#[inline(always)]
fn unescape_unicode(escape: &[u8], out: &mut [u8]) -> (usize, usize) {
    let unit = code_unit(&escape[2..]).unwrap_or(0xfffd);
    let (code, read) = match (unit, &escape[6..8], code_unit(&escape[8..])) {
        (0xd800..0xdc00, b"\\u", Some(low @ 0xdc00..0xe000)) => {
            (0x10000 + ((unit & 0x3ff) << 10 | low & 0x3ff), 12)
        }
        _ => (unit, 6),
    };
    let Some(character) = char::from_u32(code) else {
        out[..3].copy_from_slice(&[0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8]);
        return (read, 3);
    };
    (read, character.encode_utf8(out).len())
}
