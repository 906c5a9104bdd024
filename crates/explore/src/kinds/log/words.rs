//! Splits a line into words, and tells which of them are plainly values.
//!
//! Every line of a log goes through this, so it works on 64 bytes at a time, as bit masks.

use std::hint::select_unpredictable;

use spill_json::block::{BLOCK, Block, is, padded, within};
use wide::u8x16;

use crate::terminal::ESC;

/// A block, and room to load eight bytes from anywhere in it.
const WINDOW: usize = BLOCK + 8;

#[derive(Clone, Copy)]
pub struct Word {
    pub start: usize,
    pub len: usize,
    /// It has a digit, or is a path, an address or a name with `::`.
    pub is_value: bool,
    /// It has a dot, an underscore or a backslash before its last byte.
    pub is_compound: bool,
    /// Its first eight bytes, the first of them lowest, filled up with zeros.
    pub head: u64,
    pub hash: u64,
}

/// Calls `visit` for the words from `start` on. Returns where a line break, a CR or a terminal escape ended them.
#[inline(always)]
pub fn split(text: &[u8], start: usize, mut visit: impl FnMut(Word)) -> usize {
    let mut at = start;
    let mut is_mid_word = false;
    loop {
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
        let stops = block.mask(|lane| is(lane, b'\n') | is(lane, b'\r') | is(lane, ESC));
        let length = (stops.trailing_zeros() as usize).min(rest.len());
        let Masks { mut letters, telling, joints, script_changes } = Masks::of(block, is_mid_word);
        // A word that reaches the edge of the block is left for the next one, unless it fills this one.
        let step = if length < BLOCK { length } else { BLOCK - letters.leading_ones() as usize % BLOCK };
        letters &= u64::MAX.unbounded_shr((BLOCK - step) as u32);

        let mut firsts = letters & (!(letters << 1) | script_changes);
        let mut lasts = letters & (!(letters >> 1) | script_changes >> 1);
        while firsts != 0 {
            let first = firsts.trailing_zeros() as usize;
            let len = lasts.trailing_zeros() as usize + 1 - first;
            let is_value = ((telling >> first).trailing_zeros() as usize) < len;
            let is_compound = ((joints >> first).trailing_zeros() as usize) < len - 1;
            let (head, tail) = ends(window, first, len);
            visit(Word { start: at + first, len, is_value, is_compound, head, hash: mix(head, tail) });
            firsts &= firsts - 1;
            lasts &= lasts.wrapping_sub(1);
        }
        is_mid_word = letters == u64::MAX;
        at += step;
        if length < BLOCK {
            return at;
        }
    }
}

struct Masks {
    /// The bytes that belong to words.
    letters: u64,
    /// The bytes that make their word a value.
    telling: u64,
    /// The bytes that join the parts of an identifier.
    joints: u64,
    /// Chinese and Japanese have no spaces, so a word also starts where they start or end.
    script_changes: u64,
}

impl Masks {
    /// The rest of a word that filled a whole block is taken for a path.
    #[inline(always)]
    fn of(block: Block, is_mid_word: bool) -> Self {
        let digits = block.mask(|lane| within(lane, b'0', b'9'));
        let colons = block.mask(|lane| is(lane, b':'));
        let double_colons = colons & (colons << 1 | colons >> 1);
        let joining_colons = double_colons | colons & digits << 1 & digits >> 1;
        // A path or a URL goes on to the next space or quote, whatever is in it. The carry marks that stretch.
        let solid = !block.mask(|lane| within(lane, 0, b'"') | is(lane, b'\''));
        let slashes = block.mask(|lane| is(lane, b'/') | is(lane, b'@')) | u64::from(is_mid_word);
        let paths = (solid.wrapping_add(slashes) ^ solid | slashes) & solid;

        let mut letters = !block.mask(is_separator) | joining_colons | paths;
        let mut script_changes = 0;
        if block.mask(|lane| lane) != 0 {
            let characters = |leads: u64| leads | leads << 1 | leads << 2;
            let unspaced = characters(block.mask(|lane| within(lane, 0xe3, 0xe9)));
            let wide_punctuation = characters(block.mask(|lane| is(lane, 0xef)));
            letters &= !wide_punctuation;
            script_changes = unspaced ^ unspaced << 1;
        }
        let dots = block.mask(|lane| is(lane, b'.'));
        let joints = block.mask(|lane| is(lane, b'_') | is(lane, b'\\')) | dots & !(dots >> 1);
        Self { letters, telling: digits | slashes | double_colons, joints, script_changes }
    }
}

/// The first and the last eight bytes of a word.
#[inline(always)]
fn ends(window: &[u8; WINDOW], start: usize, len: usize) -> (u64, u64) {
    let load = |at: usize| window[at % BLOCK..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
    let mask = select_unpredictable(len < 8, !u64::MAX.wrapping_shl(8 * len as u32), u64::MAX);
    (load(start) & mask, load(start + len.saturating_sub(8)) & mask)
}

#[inline(always)]
pub fn mix(state: u64, next: u64) -> u64 {
    state.rotate_left(23).wrapping_add(next).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Blank space, quotes, brackets and operators. The punctuation inside names is not.
#[inline(always)]
fn is_separator(lane: u8x16) -> u8x16 {
    let folded = lane | u8x16::splat(0x20);
    within(lane, 0, b'*')
        | is(lane, b',')
        | within(lane, b':', b'?')
        | is(folded, b'{')
        | is(folded, b'}')
        | is(lane, b'|')
        | is(lane, b'`')
}

/// Whether this word of `line` is an HTTP status other than success. Those are part of a message, not values.
#[inline(always)]
pub fn is_notable_status(line: &[u8], word: Word) -> bool {
    let may_be = (word.len == 3) & matches!(word.head as u8, b'3'..=b'5');
    may_be && is_status(&line[..word.start], &line[word.start + word.len..])
}

/// Whether a number between these two follows a request or the word `status`.
pub fn is_status(before: &[u8], after: &[u8]) -> bool {
    let lead = before
        .iter()
        .rev()
        .take(4)
        .take_while(|byte| matches!(byte, b' ' | b'\t' | b'=' | b':' | b'"'))
        .count();
    if lead == 0 || after.first().is_some_and(|next| !matches!(next, 0..=b'"' | b',' | b'}')) {
        return false;
    }
    let nearby = &before[before.len().saturating_sub(300)..before.len() - lead];
    let mut words = nearby.rsplit(|byte| matches!(byte, b' ' | b'\t' | b'"' | b'\n'));
    let last = words.next().unwrap_or_default();
    let is_method = |word: &[u8]| matches!(word, b"GET" | b"POST" | b"PUT" | b"PATCH" | b"DELETE" | b"HEAD");
    last.starts_with(b"HTTP")
        || last.eq_ignore_ascii_case(b"status")
        || last.starts_with(b"/") && before.ends_with(b" ") && words.next().is_some_and(is_method)
}
