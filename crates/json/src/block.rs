//! 64 bytes at a time, as bit masks: bit `i` stands for byte `i`.
//!
//! These are the vectors that every x86-64 and arm64 processor has, so they inline anywhere. The loops over long
//! strings use `fearless_simd` instead, which picks the widest ones at run time.

use wide::u8x16;

pub const BLOCK: usize = 64;

#[derive(Clone, Copy)]
pub struct Block([u8x16; 4]);

impl Block {
    /// The block that starts at `at`, filled up with spaces past the end of `bytes`.
    #[inline(always)]
    pub fn at(bytes: &[u8], at: usize) -> Self {
        let rest = &bytes[at..];
        match rest.first_chunk() {
            Some(block) => Self::new(block),
            None => Self::new(&padded(rest)),
        }
    }

    #[inline(always)]
    pub fn new(bytes: &[u8; BLOCK]) -> Self {
        let lanes = bytes.as_chunks::<16>().0;
        Self([lanes[0].into(), lanes[1].into(), lanes[2].into(), lanes[3].into()])
    }

    #[inline(always)]
    pub fn mask(self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        let bits = |lane: usize| u64::from(test(self.0[lane]).to_bitmask()) << (16 * lane);
        bits(0) | bits(1) | bits(2) | bits(3)
    }
}

#[cold]
pub fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut block = [b' '; N];
    block[..bytes.len()].copy_from_slice(bytes);
    block
}

#[inline(always)]
pub fn is(lane: u8x16, byte: u8) -> u8x16 {
    lane.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
pub fn is_control(lane: u8x16) -> u8x16 {
    lane.min(u8x16::splat(0x1f)).simd_eq(lane)
}

#[inline(always)]
pub fn within(lane: u8x16, low: u8, high: u8) -> u8x16 {
    let offset = lane - u8x16::splat(low);
    offset.min(u8x16::splat(high - low)).simd_eq(offset)
}

/// The bytes that cannot stand for themselves in a string.
#[inline(always)]
pub fn is_special(lane: u8x16) -> u8x16 {
    is(lane, b'"') | is(lane, b'\\') | is_control(lane)
}

/// Of the `backslashes`, those that start an escape: the first, third, ... of each run.
#[inline(always)]
pub fn escape_starts(backslashes: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let run_starts = backslashes & !(backslashes << 1);
    // Adding the first bit of a run clears the run.
    let odd_runs = backslashes.wrapping_add(run_starts & EVEN) & backslashes;
    backslashes & (EVEN ^ odd_runs)
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn positions(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (mask != 0).then(|| {
            let position = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            position
        })
    })
}
