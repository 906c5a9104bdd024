//! Finds any of a few dozen words, in either case.
//!
//! It looks only where a word can start, which makes it several times faster than an automaton.

use std::cmp::Reverse;
use std::ops::Range;

use spill_json::block::{BLOCK, Block, is, padded, positions, within};
use wide::u8x16;

const SLOT_BITS: u32 = 13;

pub struct Needles<T> {
    /// With their slots and their meanings, by slot and then the longest first.
    sorted: Vec<(usize, &'static [u8], T)>,
    /// For each slot, where its needles start in `sorted`. Counted from 1; 0 if it has none.
    first: Box<[u8; 1 << SLOT_BITS]>,
}

impl<T: Copy> Needles<T> {
    /// There are fewer than 255 `needles`, of three bytes or more.
    pub fn new(needles: impl Iterator<Item = (&'static str, T)>) -> Self {
        let entry =
            |(needle, meaning): (&'static str, T)| (slot(needle.as_bytes()), needle.as_bytes(), meaning);
        let mut sorted: Vec<_> = needles.map(entry).collect();
        sorted.sort_by_key(|&(slot, needle, _)| (slot, Reverse(needle.len())));
        let mut first = Box::new([0; 1 << SLOT_BITS]);
        for (place, &(slot, ..)) in sorted.iter().enumerate().rev() {
            first[slot] = place as u8 + 1;
        }
        Self { sorted, first }
    }

    /// Gives `visit` the meaning and the span of each needle in `text`. Needles are found at the start of a word,
    /// at a capital `E` as in `TypeError`, and at any character that is not ASCII.
    #[inline(always)]
    pub fn find(&self, text: &[u8], mut visit: impl FnMut(T, Range<usize>)) {
        let mut after_word = 0;
        for at in (0..text.len()).step_by(BLOCK) {
            let block = Block::at(text, at);
            let word =
                block.mask(|lane| within(lane | u8x16::splat(0x20), b'a', b'z') | within(lane, b'0', b'9'));
            let starts = word & !(word << 1 | after_word)
                | block.mask(|lane| is(lane, b'E') | within(lane, 0xc0, 0xff));
            after_word = word >> 63;
            for start in positions(starts).map(|offset| at + offset) {
                if let Some((meaning, length)) = self.longest(&text[start..]) {
                    visit(meaning, start..start + length);
                }
            }
        }
    }

    /// The meaning and the length of the longest needle that `text` starts with.
    #[inline(always)]
    fn longest(&self, text: &[u8]) -> Option<(T, usize)> {
        let slot = slot(text);
        let candidates = &self.sorted[self.first[slot].checked_sub(1)?.into()..];
        let is_there =
            |needle: &[u8]| text.get(..needle.len()).is_some_and(|start| start.eq_ignore_ascii_case(needle));
        let mut candidates = candidates.iter().take_while(|candidate| candidate.0 == slot);
        let &(_, needle, meaning) = candidates.find(|candidate| is_there(candidate.1))?;
        Some((meaning, needle.len()))
    }
}

/// A hash of the first three bytes, whatever their case.
#[inline(always)]
fn slot(text: &[u8]) -> usize {
    let start = u32::from_le_bytes(text.first_chunk().copied().unwrap_or_else(|| padded(text)));
    (((start | 0x20_2020) << 8).wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}
