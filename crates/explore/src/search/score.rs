//! How well each sentence fits a question: BM25, with some credit for the words of its neighbours.

use foldhash::HashSet;

use super::index::{Hit, Index};
use super::sentences::Style;
use super::terms::Term;

/// BM25's `k1` and `b`. Sentences are short, so a second use of a word adds little.
const SATURATION: f32 = 0.5;
const LENGTH_EFFECT: f32 = 0.5;
/// The share of a word's worth that goes to a sentence this far after it. Text names its subject, then speaks of it.
const NEIGHBOURS: [(isize, f32); 5] = [(-2, 0.3), (-1, 0.5), (0, 1.0), (1, 0.7), (2, 0.42)];
/// How much more the first sentence of prose is worth than the last.
const LEAD: f32 = 0.5;
/// A word that is worth less, such as "the", is not worth the time either.
const NEGLIGIBLE: f32 = 0.1;

pub struct Scores {
    pub of_sentence: Vec<f32>,
    /// Whether a sentence has a word of the question itself. Stop words count only if it has no others.
    pub has_hit: Vec<bool>,
}

struct Scorer<'a> {
    index: &'a Index,
    mean_length: f32,
    scores: Scores,
    /// What the term at hand has given to each sentence so far.
    given: Vec<f32>,
}

pub fn scores(index: &Index, terms: &[Term], hits: &[Vec<Hit>]) -> Scores {
    let count = index.sentences.len();
    let bytes: usize = index.sentences.iter().map(|sentence| sentence.bytes.len()).sum();
    let has_subject = terms.iter().any(|term| !term.is_stop_word);
    let mut scores = Scores { of_sentence: vec![0.0; count], has_hit: vec![false; count] };
    for (_, hits) in terms.iter().zip(hits).filter(|(term, _)| !(has_subject && term.is_stop_word)) {
        hits.iter().for_each(|hit| scores.has_hit[hit.sentence] = true);
    }
    let mut scorer =
        Scorer { index, mean_length: bytes as f32 / count as f32, scores, given: vec![0.0; count] };
    let mut seen = HashSet::default();
    for (place, term) in terms.iter().enumerate() {
        if seen.insert((&term.word, None)) {
            scorer.add(&hits[place], term.weight);
        }
        if let Some(next) = terms.get(place + 1).filter(|next| seen.insert((&term.word, Some(&next.word)))) {
            scorer.add(&in_sequence(&hits[place], &hits[place + 1]), term.weight_with(next));
        }
    }
    let mut scores = scorer.scores;
    if index.style == Style::Prose {
        for (place, score) in scores.of_sentence.iter_mut().enumerate() {
            *score *= 1.0 + LEAD * (1.0 - place as f32 / count as f32);
        }
    }
    scores
}

/// The hits of `first` that one of `second` follows at once.
fn in_sequence(first: &[Hit], second: &[Hit]) -> Vec<Hit> {
    let mut second = second.iter().peekable();
    let followed = |hit: &Hit| {
        let wanted = (hit.sentence, hit.position + 1);
        while second.next_if(|next| (next.sentence, next.position) < wanted).is_some() {}
        let next = second.peek().filter(|next| (next.sentence, next.position) == wanted)?;
        Some(Hit { likeness: hit.likeness.min(next.likeness), ..*hit })
    };
    first.iter().filter_map(followed).collect()
}

impl Scorer<'_> {
    fn add(&mut self, hits: &[Hit], weight: f32) {
        let sentences = &self.index.sentences;
        let by_sentence = || hits.chunk_by(|one, next| one.sentence == next.sentence);
        let likeness = |hits: &[Hit]| hits.iter().fold(0.0, |best, hit| hit.likeness.max(best));
        let having: f32 = by_sentence().map(likeness).sum();
        let rarity = (1.0 + (sentences.len() as f32 - having + 0.5) / (having + 0.5)).ln();
        if weight < 1.0 && weight * rarity < NEGLIGIBLE {
            return;
        }
        for hits in by_sentence() {
            let place = hits[0].sentence;
            let uses = hits.len() as f32;
            let length =
                1.0 - LENGTH_EFFECT + LENGTH_EFFECT * sentences[place].bytes.len() as f32 / self.mean_length;
            let worth =
                weight * rarity * likeness(hits) * uses * (SATURATION + 1.0) / (uses + SATURATION * length);

            for (distance, share) in NEIGHBOURS {
                // A sentence gets the most that a term offers it, not the sum.
                if let Some(near) =
                    self.index.neighbour(place, distance).filter(|&near| worth * share > self.given[near])
                {
                    self.scores.of_sentence[near] += worth * share - self.given[near];
                    self.given[near] = worth * share;
                }
            }
        }
        if !hits.is_empty() {
            self.given.fill(0.0);
        }
    }
}
