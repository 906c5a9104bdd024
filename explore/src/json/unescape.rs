//! From the inside of a JSON string to its text.

use super::block::{BLOCK, Block, escape_starts, is, padded, positions};
use super::string::code_unit;

/// A block, and room to copy a block's worth from anywhere in it.
const WINDOW: usize = 2 * BLOCK + 16;
/// Text is gathered here first, where a copy may overshoot.
const STAGE: usize = 1024;

/// Appends the contents of a string that [`scan`](super::scan) accepted, given without its quotes.
///
/// A lone surrogate becomes its three WTF-8 bytes. Other input gives unspecified text, and no panic.
pub fn unescape(body: &[u8], out: &mut Vec<u8>) {
    let Some(mut at) = memchr::memchr(b'\\', body) else { return out.extend_from_slice(body) };
    out.reserve(body.len());
    out.extend_from_slice(&body[..at]);
    let mut stage = [0; STAGE + WINDOW];
    let mut staged = 0;
    while at < body.len() {
        let rest = &body[at..];
        let (read, written) = match rest.first_chunk() {
            Some(window) => unescape_block(window, &mut stage[staged..]),
            None => {
                let (read, written) = unescape_block(&padded(rest), &mut stage[staged..]);
                (read, written.saturating_sub(read.saturating_sub(rest.len())))
            }
        };
        at += read;
        staged += written;
        if staged >= STAGE {
            out.extend_from_slice(&stage[..staged]);
            staged = 0;
        }
    }
    out.extend_from_slice(&stage[..staged]);
}

/// Handles the window's first block, and the rest of an escape that starts in it. Returns the bytes read and written.
#[inline(always)]
fn unescape_block(window: &[u8; WINDOW], out: &mut [u8]) -> (usize, usize) {
    let out = &mut out[..WINDOW];
    let starts = escape_starts(Block::at(window, 0).mask(|lane| is(lane, b'\\')));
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
            out[written] = UNESCAPED[usize::from(letter)];
            (read, written) = (start + 2, written + 1);
        }
    }
    if read >= BLOCK {
        return (read, written);
    }
    out[written..written + BLOCK].copy_from_slice(&window[read..read + BLOCK]);
    (BLOCK, written + BLOCK - read)
}

static UNESCAPED: [u8; 256] = {
    let mut table = [0; 256];
    let mut letter = 0;
    while letter < 256 {
        table[letter] = match letter as u8 {
            b'b' => 8,
            b'f' => 12,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            other => other,
        };
        letter += 1;
    }
    table
};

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
