//! A cell as the key of a hash table.
//!
//! Most cells are a few bytes long. Those are hashed and compared as one integer, which saves a call for each.

use std::hash::{Hash, Hasher};

const MAX_SHORT: usize = 7;

#[derive(Clone, Copy, Eq)]
pub struct Key<'a> {
    /// It tells a short cell from all others. For a longer one it is 0.
    short: u64,
    pub cell: &'a [u8],
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn of(cell: &'a [u8]) -> Self {
        let len = cell.len();
        let byte = |at: usize| u64::from(cell[at]);
        let word = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
        // The reads overlap, so that none depends on the exact length.
        let bytes = match (cell.first_chunk(), cell.last_chunk()) {
            _ if len == 0 || len > MAX_SHORT => return Self { short: 0, cell },
            (Some(first), Some(last)) => word(first) | word(last) << (8 * (len - 4)),
            _ => byte(0) | byte(len / 2) << 8 | byte(len - 1) << 16,
        };
        Self { short: bytes << 8 | len as u64, cell }
    }
}

impl PartialEq for Key<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.short == other.short && (self.short != 0 || self.cell == other.cell)
    }
}

impl Hash for Key<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        if self.short == 0 { hasher.write(self.cell) } else { hasher.write_u64(self.short) }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Key;

    #[test]
    fn keys_are_equal_only_if_their_cells_are() {
        let of_length =
            |len: u32| (0..1_u32 << len).map(move |bits| (0..len).map(|at| (bits >> at & 1) as u8).collect());
        let cells: Vec<Vec<u8>> = (0..10).flat_map(of_length).collect();
        let copies = cells.clone();
        let keys: HashSet<_> = cells.iter().chain(&copies).map(|cell| Key::of(cell)).collect();
        assert_eq!(keys.len(), cells.len());
    }
}
