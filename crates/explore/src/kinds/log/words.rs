//! Splits a line into words, and hashes the part of each that tends to stay the same from line to line.

use std::hint::select_unpredictable;

use wide::u8x16;

use crate::terminal::ESC;
use spill_json::block::{BLOCK, Block, is, padded, within};

/// Words that start later in a line than this are not looked at.
pub const MAX_LINE: usize = 512;
/// A block, and room to load eight bytes from anywhere in it.
const WINDOW: usize = BLOCK + 8;

/// How much of a word is hashed, by the length of its stem. A look-up, because a branch here cannot be predicted.
const STEMS: [u8; BLOCK + 1] = {
    let (mut stems, mut stem) = ([0; BLOCK + 1], 4);
    while stem <= BLOCK {
        stems[stem] = stem as u8;
        stem += 1;
    }
    stems
};

#[derive(Clone, Copy)]
pub struct Word {
    /// Of the whole word, or of its stem if it has digits: `worker-` in `worker-12`. Short numbers such as
    /// status codes are hashed whole. Other numbers, times and ids give 0.
    pub hash: u64,
    pub has_digits: bool,
    pub start: usize,
    pub len: usize,
}

/// Calls `visit` for the words of the line at `start`, and returns where it ends or has a terminal escape.
#[inline(always)]
pub fn split(text: &[u8], start: usize, mut visit: impl FnMut(Word)) -> usize {
    let mut at = start;
    while at - start < MAX_LINE {
        let rest = &text[at..];
        let last;
        let window: &[u8; WINDOW] = match rest.first_chunk() {
            Some(window) => window,
            None => {
                last = padded(rest);
                &last
            }
        };
        let block = Block::at(window, 0);
        let length =
            (block.mask(|lane| is(lane, b'\n') | is(lane, ESC)).trailing_zeros() as usize).min(rest.len());
        let digits = block.mask(|lane| within(lane, b'0', b'9'));
        let wide = block.mask(|lane| lane);
        // Chinese and Japanese have no spaces, so there a digit ends a word.
        let gaps = block.mask(is_separator) | digits & (wide << 1 | wide >> 1);
        let mut letters = !gaps;
        // A word that reaches the edge of the block is left for the next one, unless it fills this one.
        let step = if length < BLOCK { length } else { BLOCK - letters.leading_ones() as usize % BLOCK };
        letters &= u64::MAX.unbounded_shr((BLOCK - step) as u32);

        let (mut firsts, mut lasts) = (letters & !(letters << 1), letters & !(letters >> 1));
        while firsts != 0 {
            let first = firsts.trailing_zeros() as usize;
            let len = lasts.trailing_zeros() as usize + 1 - first;
            let stem = (digits >> first).trailing_zeros() as usize;
            let hashed = select_unpredictable((len <= 3) | (stem >= len), len, STEMS[stem].into());
            visit(Word { hash: hash(window, first, hashed), has_digits: stem < len, start: at + first, len });
            firsts &= firsts - 1;
            lasts &= lasts.wrapping_sub(1);
        }
        at += step;
        if length < BLOCK {
            return at;
        }
    }
    memchr::memchr2(b'\n', ESC, &text[at..]).map_or(text.len(), |length| at + length)
}

/// Of the first and last eight bytes.
#[inline(always)]
fn hash(window: &[u8; WINDOW], start: usize, len: usize) -> u64 {
    /// By length: the mask for eight bytes, and where the last eight start.
    static ENDS: [(u64, usize); 2 * BLOCK] = {
        let (mut ends, mut len) = ([(0, 0); 2 * BLOCK], 1);
        while len <= BLOCK {
            ends[len] = if len < 8 { (u64::MAX >> (64 - 8 * len), 0) } else { (u64::MAX, len - 8) };
            len += 1;
        }
        ends
    };
    let load = |at: usize| window[at % BLOCK..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
    let (mask, tail) = ENDS[len % ENDS.len()];
    mix(load(start) & mask, load(start + tail) & mask)
}

#[inline(always)]
pub fn mix(state: u64, next: u64) -> u64 {
    state.rotate_left(23).wrapping_add(next).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Blank space, quotes, brackets and operators. The punctuation of paths, times and names is not.
#[inline(always)]
fn is_separator(lane: u8x16) -> u8x16 {
    within(lane, 0, b',') | within(lane, b';', b'?') | within(lane | u8x16::splat(0x20), b'{', b'}')
}
