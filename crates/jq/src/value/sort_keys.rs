//! Sorting and grouping. Each key is spelled once, in bytes that order as it does, so that no step compares values.

use hashbrown::HashTable;

use super::order::{rank, same_text, sorted_members};
use super::{Number, Value, View};
use crate::tree::hash;

/// Ends a list or a text. It is below whatever could come in its place, so no spelling is the start of another.
const END: u8 = 0;
/// The bytes of a spelling that one round of sorting looks at. The rest of an integer holds the position.
const ROUND: usize = 12;

#[derive(Default)]
pub struct SortKeys {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl SortKeys {
    pub fn push(&mut self, key: &Value) {
        spell(key, &mut self.bytes);
        self.ends.push(self.bytes.len());
    }

    #[inline(always)]
    fn get(&self, position: usize) -> &[u8] {
        &self.bytes[position.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[position]]
    }

    /// The positions of all keys, in sorted order. Equal keys keep theirs.
    pub fn order(&self) -> impl Iterator<Item = usize> {
        self.sorted(0..self.ends.len())
    }

    fn sorted(&self, positions: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        let position = |entry: u128| entry as u32 as usize;
        let mut entries: Vec<u128> = positions.map(|position| position as u128).collect();
        let mut tied = vec![(0..entries.len(), 0)];
        while let Some((range, depth)) = tied.pop() {
            let (mut start, entries) = (range.start, &mut entries[range]);
            for entry in &mut *entries {
                let rest = &self.get(position(*entry))[depth..];
                let next = rest.first_chunk().copied().unwrap_or_else(|| {
                    let mut padded = [END; 16];
                    padded[..rest.len()].copy_from_slice(rest);
                    padded
                });
                *entry = u128::from_be_bytes(next) >> 32 << 32 | position(*entry) as u128;
            }
            entries.sort_unstable();
            for run in entries.chunk_by(|left, right| left >> 32 == right >> 32) {
                if run.len() > 1 && self.get(position(run[0])).len() > depth + ROUND {
                    tied.push((start..start + run.len(), depth + ROUND));
                }
                start += run.len();
            }
        }
        entries.into_iter().map(position)
    }

    /// For each key, the position of the first that equals it; and those positions, in sorted order.
    pub fn groups(&self) -> (Vec<u32>, Vec<usize>) {
        let (mut table, mut firsts) = (HashTable::<(u32, u32)>::new(), Vec::new());
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let first_equal = |position: usize| {
            let key = self.get(position);
            let hash = hash(key) as u32;
            let is_equal = |known: &(u32, u32)| known.0 == hash && same_text(self.get(known.1 as usize), key);
            let slot = table.entry(widen(hash), is_equal, |known| widen(known.0)).or_insert_with(|| {
                firsts.push(position);
                (hash, position as u32)
            });
            slot.get().1
        };
        let each = (0..self.ends.len()).map(first_equal).collect();
        (each, self.sorted(firsts.into_iter()).collect())
    }
}

fn spell(value: &Value, out: &mut Vec<u8>) {
    let view = value.view();
    let tag = (rank(view) + 1) << 3;
    out.push(tag);
    match view {
        View::Null | View::Bool(_) => {}
        View::Number(number) => spell_number(number, out),
        // UTF-8 has no byte 255.
        View::Text(text) => {
            out.extend(text.iter().map(|byte| byte.wrapping_add(1)));
            out.push(END);
        }
        View::Array(array) => {
            array.iter().for_each(|item| spell(&item, out));
            out.push(END);
        }
        View::Object(object) => {
            let members = sorted_members(object);
            members.iter().for_each(|(key, _)| spell(key, out));
            out.push(END);
            members.iter().for_each(|(_, value)| spell(value, out));
        }
    }
}

/// Adds the number's class to the tag. Then come the place of the point and the digits, inverted below zero.
fn spell_number(number: Number, out: &mut Vec<u8>) {
    let start = out.len();
    out[start - 1] += match number {
        // No NaN equals another.
        Number::Float(float) if float.is_nan() => return out.extend(start.to_be_bytes()),
        Number::Float(f64::NEG_INFINITY) => 1,
        Number::Float(f64::INFINITY) => 5,
        _ => number.with_digits(|negative, digits, power| {
            if digits == "0" {
                return 3;
            }
            let point = power + digits.len() as i64;
            let near = point.clamp(-128, 127);
            out.push((near + 128) as u8);
            if matches!(near, -128 | 127) {
                out.extend((point as u64 ^ 1 << 63).to_be_bytes());
            }
            out.extend_from_slice(digits.trim_end_matches('0').as_bytes());
            out.push(END);
            if !negative {
                return 4;
            }
            out[start..].iter_mut().for_each(|byte| *byte = !*byte);
            2
        }),
    };
}
