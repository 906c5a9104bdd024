//! Puts scored sentences in order, and gives each some of its surroundings.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::index::Index;
use super::score::Scores;

/// A passage grows up to this many bytes. The first may grow further, being the likeliest to be read.
const PASSAGE: usize = 300;
const FIRST_PASSAGE: usize = 700;
/// Each better sentence of the same pattern lowers a score by this factor, down to `ALIKE_AT_WORST`.
const ALIKE: f32 = 0.85;
const ALIKE_AT_WORST: f32 = 0.4;

pub struct Passage {
    pub bytes: Range<usize>,
    /// The index of the line on which it starts.
    pub line: usize,
    /// Where the sentence starts that it grew from, and the index of that one's line.
    pub core: usize,
    pub core_line: usize,
}

pub fn best_first(index: &Index, scores: &Scores) -> Vec<Passage> {
    let sentences = &index.sentences;
    let mut taken = vec![false; sentences.len()];
    let mut passages = Vec::new();
    for (_, core) in ranked(index, scores) {
        if taken[core] {
            continue;
        }
        let most = if passages.is_empty() { FIRST_PASSAGE } else { PASSAGE };
        let mut first = core;
        let mut last = core;
        loop {
            let fits = |&near: &usize| {
                let length = sentences[near.max(last)].bytes.end - sentences[near.min(first)].bytes.start;
                !taken[near] && length <= most
            };
            let around = [index.neighbour(first, -1), index.neighbour(last, 1)].into_iter().flatten();
            let Some(best) = around.filter(fits).max_by_key(|&near| order(scores.of_sentence[near])) else {
                break;
            };
            first = first.min(best);
            last = last.max(best);
        }
        taken[first..=last].fill(true);
        passages.push(Passage {
            bytes: sentences[first].bytes.start..sentences[last].bytes.end,
            line: sentences[first].line,
            core: sentences[core].bytes.start,
            core_line: sentences[core].line,
        });
    }
    passages
}

/// Scores are not negative, so their bits are in the same order.
fn order(score: f32) -> u32 {
    score.to_bits()
}

/// The sentences with a hit, best first. Repeats fall back, so that one message of a log does not fill a page.
fn ranked(index: &Index, scores: &Scores) -> Vec<(Reverse<u32>, usize)> {
    let with_hit = (0..index.sentences.len()).filter(|&place| scores.has_hit[place]);
    let mut ranked: Vec<_> =
        with_hit.map(|place| (Reverse(order(scores.of_sentence[place])), place)).collect();
    ranked.sort_unstable();
    let mut factors: HashMap<u32, f32> = HashMap::default();
    for (rank, place) in &mut ranked {
        let factor = factors.entry(index.patterns[*place]).or_insert(1.0);
        *rank = Reverse(order(scores.of_sentence[*place] * *factor));
        *factor = ALIKE_AT_WORST.max(*factor * ALIKE);
    }
    ranked.sort();
    ranked
}
