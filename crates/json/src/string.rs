//! Finds the end of a string and validates its escapes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::Visitor;
use super::block::{BLOCK, escape_starts, is_special, padded, positions};

/// Given the position after an opening quote, the position after the closing one, or else of the fault.
#[inline(always)]
pub fn end(bytes: &[u8], mut at: usize, visitor: &mut impl Visitor) -> Result<usize, usize> {
    for _ in 0..4 {
        let Some(lane) = bytes.get(at..at + 16).and_then(<[u8]>::first_chunk::<16>) else { break };
        let lane = (*lane).into();
        let special = is_special(lane).to_bitmask();
        if special != 0 {
            at += special.trailing_zeros() as usize;
            if bytes[at] == b'"' {
                return Ok(at + 1);
            }
            break;
        }
        at += 16;
    }
    let (end, has_escapes) = end_by_blocks(bytes, at)?;
    if has_escapes {
        visitor.escapes();
    }
    Ok(end)
}

#[inline(never)]
fn end_by_blocks(bytes: &[u8], at: usize) -> Result<(usize, bool), usize> {
    dispatch!(Level::new(), simd => end_with(simd, bytes, at))
}

#[inline(always)]
fn end_with<S: Simd>(simd: S, bytes: &[u8], mut at: usize) -> Result<(usize, bool), usize> {
    let (mut first_is_escaped, mut earlier_escapes) = (0, 0);
    while at < bytes.len() {
        let block = match bytes[at..].first_chunk::<BLOCK>() {
            Some(block) => u8x64::from_slice(simd, block),
            None => u8x64::from_slice(simd, &padded::<BLOCK>(&bytes[at..])),
        };
        let backslashes = block.simd_eq(b'\\').to_bitmask();
        let starts = escape_starts(backslashes & !first_is_escaped);
        let escaped = starts << 1 | first_is_escaped;
        first_is_escaped = starts >> 63;

        let quotes = block.simd_eq(b'"').to_bitmask();
        let stops = quotes & !escaped | block.simd_lt(b' ').to_bitmask();
        let unusual = escaped & !(quotes | backslashes | block.simd_eq(b'n').to_bitmask());
        if stops | unusual != 0 {
            let before_stop = stops.wrapping_sub(1) & !stops;
            for offset in positions(unusual & before_stop) {
                check_escape(bytes, at + offset)?;
            }
            if stops != 0 {
                let stop = at + stops.trailing_zeros() as usize;
                let has_escapes = earlier_escapes | starts & before_stop != 0;
                return if bytes[stop] == b'"' { Ok((stop + 1, has_escapes)) } else { Err(stop) };
            }
        }
        earlier_escapes |= starts;
        at += BLOCK;
    }
    Err(bytes.len())
}

/// `at` is the byte after the backslash.
#[inline(always)]
fn check_escape(bytes: &[u8], at: usize) -> Result<(), usize> {
    match bytes.get(at..) {
        Some([b'u', rest @ ..]) => match code_unit(rest) {
            Some(_) => Ok(()),
            None => Err(at + 1 + rest.iter().take_while(|byte| byte.is_ascii_hexdigit()).count()),
        },
        Some([b'/' | b'b' | b'f' | b'r' | b't', ..]) => Ok(()),
        _ => Err(at.min(bytes.len())),
    }
}

/// The value of the four hexadecimal digits that `bytes` starts with.
#[inline(always)]
pub fn code_unit(bytes: &[u8]) -> Option<u32> {
    static DIGITS: [i8; 256] = {
        let mut digits = [-1; 256];
        let mut byte = 0;
        while byte < 256 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = digit as i8;
            }
            byte += 1;
        }
        digits
    };
    let [a, b, c, d] = bytes.first_chunk()?.map(|byte| i32::from(DIGITS[usize::from(byte)]));
    u32::try_from(a << 12 | b << 8 | c << 4 | d).ok()
}
