//! Tells the changes that only move lines. Tests that run side by side finish in another order each time.

use foldhash::HashMap;

use super::align::Change;

/// So few are shown, since then the order may be what changed.
const FEW_MOVES: usize = 8;

/// For each change, whether it is needed to show which lines came and went. The lines are given as hashes.
pub fn needed(changes: &[Change], before: &[u64], after: &[u64]) -> Vec<bool> {
    let all = vec![true; changes.len()];
    if changes.len() <= FEW_MOVES {
        return all;
    }
    // Each line with its side: 0 if it was removed, and 1 if it was added.
    let lines = |change: &Change| {
        let removed = before[change.before.clone()].iter().map(|&line| (line, 0));
        removed.chain(after[change.after.clone()].iter().map(|&line| (line, 1)))
    };
    let mut counts: HashMap<u64, [usize; 2]> = HashMap::default();
    for (line, side) in changes.iter().flat_map(lines) {
        counts.entry(line).or_default()[side] += 1;
    }
    let is_one_sided = |change: &Change| lines(change).any(|(line, side)| counts[&line][1 - side] == 0);
    let mut needed: Vec<_> = changes.iter().map(is_one_sided).collect();

    // A common line, such as a blank one, mostly came or went with those. Any more of it need a change too.
    for was_needed in [true, false] {
        for (change, is_needed) in
            changes.iter().zip(&mut needed).filter(|(_, is_needed)| **is_needed == was_needed)
        {
            for (line, side) in lines(change) {
                if let Some(count) = counts.get_mut(&line).filter(|count| count[side] > count[1 - side]) {
                    count[side] -= 1;
                    *is_needed = true;
                }
            }
        }
    }
    if needed.iter().filter(|is_needed| !**is_needed).count() <= FEW_MOVES { all } else { needed }
}
