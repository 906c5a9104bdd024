//! The lines that stand out without being failures: trouble, warnings, and messages that are rare.

use std::cmp::Reverse;

use super::census::{Census, Wording};
use super::signs::{Sign, Signs};

/// A line is rare if at most one in this many is like it.
const RARITY: usize = 200;
/// In a pattern with more wordings, a rare one is just another value.
const FEW_WORDINGS: usize = 8;
/// No budget in use holds more lines than this.
const MAX_LINES: usize = 500;

/// The most surprising first.
pub fn lines(census: &Census) -> Vec<usize> {
    let ranked = |wording: &Wording| Some((Reverse(surprise(census, wording)?), wording.first));
    let mut lines: Vec<_> = census.wordings.iter().filter_map(ranked).collect();
    if lines.len() > MAX_LINES {
        lines.select_nth_unstable(MAX_LINES);
        lines.truncate(MAX_LINES);
    }
    lines.sort_unstable();
    lines.into_iter().map(|(_, line)| line).collect()
}

/// Whether most lines have many like them. In prose and code few have, so there being rare says little.
pub fn is_regular(census: &Census) -> bool {
    let few = (census.len() / RARITY).clamp(1, 10);
    let counts = census.patterns.iter().map(|pattern| pattern.count);
    counts.filter(|&count| count > few).sum::<usize>() * 4 >= census.len() * 3
}

/// Roughly, in bits.
fn surprise(census: &Census, wording: &Wording) -> Option<u32> {
    if wording.signs.has_any(Signs::of(&[Sign::Blank, Sign::Failure])) {
        return None;
    }
    let pattern = &census.patterns[wording.pattern];
    let rarity = |count: usize| (census.len() / count).ilog2();
    if pattern.first != wording.first {
        let is_variant = wording.count * RARITY <= pattern.count && pattern.wordings <= FEW_WORDINGS;
        return is_variant.then(|| rarity(wording.count) / 2);
    }
    // Trouble is news when it is rare, and also when it is frequent.
    let news = rarity(pattern.count).max(pattern.count.ilog2());
    if wording.signs.has(Sign::Trouble) {
        Some(10 + news)
    } else if wording.signs.has(Sign::Warning) {
        Some(6 + news)
    } else {
        (pattern.count <= (census.len() / RARITY).max(1)).then(|| rarity(pattern.count))
    }
}
