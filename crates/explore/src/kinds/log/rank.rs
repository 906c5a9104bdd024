//! Puts the lines that stand out in the order in which they deserve room.

use std::cmp::Reverse;

use super::census::{Census, Pattern, Wording};
use super::marker::Severity;

/// A wording is rare if at most one line in this many has it.
const RARITY: usize = 200;
/// No budget in use holds more lines than this.
const MAX_PICKS: usize = 1000;

pub struct Pick {
    pub wording: Wording,
    /// How many other lines this one stands for.
    pub alike: usize,
}

pub struct Ranking {
    pub failures: Vec<Pick>,
    pub unusual: Vec<Pick>,
    /// So many lines are rare, as in prose or code, that being rare says little.
    pub irregular: bool,
}

pub fn rank(census: &Census) -> Ranking {
    let (mut failures, mut unusual) = (Vec::new(), Vec::new());
    let rare = (census.lines / RARITY).max(1);
    let mut regular_lines = 0;
    for pattern in census.patterns.values() {
        regular_lines += if pattern.lines > rare.min(10) { pattern.lines } else { 0 };
        for (nth, wording) in pattern.wordings().enumerate() {
            let lines = if pattern.varied { pattern.lines } else { wording.lines };
            let alike = if pattern.varied && nth > 0 { wording.lines } else { lines } - 1;
            let pick = Pick { wording: *wording, alike };
            if wording.severity() == Some(Severity::Failure) {
                // One of each pattern first. The rare before the routine, and causes before their effects.
                failures.push(((pattern.varied && nth > 0, nth.min(2), lines.ilog(4), wording.line), pick));
            } else if (lines <= rare || wording.marker.is_some()) && !(pattern.varied && nth > 0) {
                unusual.push((
                    (Reverse(surprise(census, pattern, wording, lines) - 2 * nth as i32), wording.line),
                    pick,
                ));
            }
        }
    }
    Ranking {
        failures: best(failures),
        unusual: best(unusual),
        irregular: regular_lines * 4 < census.lines * 3,
    }
}

/// Roughly, in bits.
fn surprise(census: &Census, pattern: &Pattern, wording: &Wording, lines: usize) -> i32 {
    let bits = |lines: usize| (census.lines / lines).max(1).ilog2();
    let marker = match wording.severity() {
        Some(Severity::Warning) => 6,
        Some(_) => 10,
        None => 0,
    };
    (bits(lines) + bits(pattern.lines) / 2 + 2 * wording.rare_words.min(5) + marker) as i32
}

fn best<K: Ord + Copy>(mut picks: Vec<(K, Pick)>) -> Vec<Pick> {
    if picks.len() > MAX_PICKS {
        picks.select_nth_unstable_by_key(MAX_PICKS, |(key, _)| *key);
        picks.truncate(MAX_PICKS);
    }
    picks.sort_unstable_by_key(|(key, _)| *key);
    picks.into_iter().map(|(_, pick)| pick).collect()
}
