//! Finds the lines that two texts share, in time that grows with their length alone.
//!
//! Myers' algorithm gives short diffs, but takes far too long on large texts that differ much. So long texts are
//! first pinned together at runs of lines that each has just once, and it runs between those, a window at a time.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;
use imara_diff::{Algorithm, Diff, InternedInput};

/// Myers' algorithm gets at most so many lines of each text at once.
const WINDOW: usize = 1024;
/// The length of a run that can pin the texts together. One run in `SAMPLE` is tried, chosen by its content.
const RUN: usize = 8;
const SAMPLE: u64 = 8;
/// About a second's worth of steps. What is left after them is shown as replaced whole.
const MAX_STEPS: usize = 1 << 30;

/// Lines that were replaced by others. One of the ranges may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub before: Range<usize>,
    pub after: Range<usize>,
}

#[derive(Default)]
pub struct Alignment {
    /// In order, with at least one shared line between two.
    pub changes: Vec<Change>,
    /// The changes are right, but may include lines that did not change.
    pub gave_up: bool,
    steps: usize,
    window: InternedInput<u64>,
}

/// `before` and `after` are the hashes of the lines.
pub fn align(before: &[u64], after: &[u64]) -> Alignment {
    let mut alignment = Alignment::default();
    let pins = if before.len().max(after.len()) > WINDOW { pins(before, after) } else { Vec::new() };
    let mut start = (0, 0);
    for end in pins.into_iter().chain([(before.len(), after.len())]) {
        alignment.compare(before, after, Change { before: start.0..end.0, after: start.1..end.1 });
        start = end;
    }
    alignment
}

impl Alignment {
    fn compare(&mut self, before: &[u64], after: &[u64], mut rest: Change) {
        let ends = before[rest.before.clone()].iter().rev().zip(after[rest.after.clone()].iter().rev());
        let shared_end = ends.take_while(|(one, other)| one == other).count();
        rest.before.end -= shared_end;
        rest.after.end -= shared_end;
        loop {
            let starts = before[rest.before.clone()].iter().zip(&after[rest.after.clone()]);
            let shared_start = starts.take_while(|(one, other)| one == other).count();
            rest.before.start += shared_start;
            rest.after.start += shared_start;
            if rest.before.is_empty() || rest.after.is_empty() {
                return self.push(rest);
            }
            if self.steps > MAX_STEPS {
                self.gave_up = true;
                return self.push(rest);
            }
            (rest.before.start, rest.after.start) = self.compare_window(before, after, &rest);
        }
    }

    /// Adds the changes at the start of `rest`, and returns where in the two texts they end.
    fn compare_window(&mut self, before: &[u64], after: &[u64], rest: &Change) -> (usize, usize) {
        self.window.clear();
        self.window.update_before(before[rest.before.clone()].iter().copied().take(WINDOW));
        self.window.update_after(after[rest.after.clone()].iter().copied().take(WINDOW));
        let mut diff = Diff::compute(Algorithm::Myers, &self.window);
        diff.postprocess_no_heuristic(&self.window);
        // Lines that only one side has cost next to nothing.
        let repeated =
            self.window.before.len() + self.window.after.len() - self.window.interner.num_tokens() as usize;
        self.steps += repeated * repeated.min((diff.count_removals() + diff.count_additions()) as usize);

        let is_last = rest.before.len().max(rest.after.len()) <= WINDOW;
        let shifted = |lines: Range<u32>, by: usize| by + lines.start as usize..by + lines.end as usize;
        let mut end = (rest.before.start, rest.after.start);
        for (nth, hunk) in diff.hunks().enumerate() {
            // Towards its end, a window lacks the lines that would match. The next one sees those.
            if !is_last && nth > 0 && hunk.before.end.max(hunk.after.end) as usize > WINDOW * 3 / 4 {
                let reached = (hunk.before.start as usize, hunk.after.start as usize);
                return (rest.before.start + reached.0, rest.after.start + reached.1);
            }
            let change = Change {
                before: shifted(hunk.before, rest.before.start),
                after: shifted(hunk.after, rest.after.start),
            };
            end = (change.before.end, change.after.end);
            self.push(change);
        }
        end
    }

    fn push(&mut self, change: Change) {
        match self.changes.last_mut() {
            _ if change.before.is_empty() && change.after.is_empty() => {}
            Some(last) if last.before.end == change.before.start => {
                last.before.end = change.before.end;
                last.after.end = change.after.end;
            }
            _ => self.changes.push(change),
        }
    }
}

/// Where runs start that both texts have just once: as many as can be had in the same order in both.
fn pins(before: &[u64], after: &[u64]) -> Vec<(usize, usize)> {
    // For each text, how often it has the run, and where it last does.
    let mut runs: HashMap<u64, [(usize, usize); 2], FixedState> = HashMap::default();
    for (side, lines) in [before, after].into_iter().enumerate() {
        let hashes = lines
            .windows(RUN)
            .map(|run| run.iter().fold(0_u64, |hash, line| hash.rotate_left(7).wrapping_add(*line)));
        for (start, hash) in hashes.enumerate().filter(|(_, hash)| hash % SAMPLE == 0) {
            let seen = &mut runs.entry(hash).or_default()[side];
            *seen = (seen.0 + 1, start);
        }
    }
    let unique = runs.into_values().filter(|[one, other]| one.0 == 1 && other.0 == 1);
    let mut pairs: Vec<_> = unique.map(|[one, other]| (one.1, other.1)).collect();
    pairs.sort_unstable();
    longest_rising(&pairs)
}

/// The longest subsequence in which the second numbers rise, by patience sorting.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, the pair that ends a subsequence of that length lowest.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < pair.1);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let backwards = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut rising: Vec<_> = backwards.map(|index| pairs[index]).collect();
    rising.reverse();
    rising
}
