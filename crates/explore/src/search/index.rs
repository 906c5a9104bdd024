//! The words of a text, as numbers. It is made in parts, each with its own vocabulary, so that all cores can work.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use memchr::memmem;
use spill_json::parallel;

use super::sentences::{self, Sentence, Style};
use super::terms::Term;
use super::words::Splitter;

/// A part covers about this much text. Its vocabulary then fits in a core's cache.
const PART: usize = parallel::SPLIT_FROM / 2;

pub struct Index {
    pub style: Style,
    pub sentences: Vec<Sentence>,
    /// For each sentence, a hash of its words that have no digit. Lines of a log that are alike share it.
    pub patterns: Vec<u32>,
    parts: Vec<Part>,
    bytes: usize,
}

#[derive(Default)]
struct Part {
    first_sentence: usize,
    /// Each distinct word, between line breaks.
    vocabulary: Vec<u8>,
    /// Where each of those starts. Its place here is its number.
    starts: Vec<u32>,
    words: Vec<u32>,
    /// Where in `words` each sentence ends.
    ends: Vec<u32>,
}

/// A form of a term in the text.
#[derive(Clone, Copy)]
pub struct Hit {
    pub sentence: usize,
    /// Neighbours in a sentence differ by 1.
    pub position: u32,
    pub likeness: f32,
}

impl Index {
    pub fn new(text: &[u8], style: Style) -> Self {
        let sentences = sentences::split(text, style);
        let first_from = |at: usize| sentences.partition_point(|sentence| sentence.bytes.start < at);
        let built = parallel::map(text.len().div_ceil(PART), text.len(), |splitter, n| {
            let first = first_from(n * PART);
            Part::new(text, first, &sentences[first..first_from((n + 1) * PART)], splitter)
        });
        let (parts, patterns): (Vec<_>, Vec<_>) = built.into_iter().unzip();
        Self { style, sentences, patterns: patterns.concat(), parts, bytes: text.len() }
    }

    /// For each term, its hits in the order of the text.
    pub fn find(&self, terms: &[Term]) -> Vec<Vec<Hit>> {
        let clues: Vec<_> = terms.iter().map(Term::clues).collect();
        let by_part = parallel::map(self.parts.len(), self.bytes, |(), n| self.parts[n].find(terms, &clues));
        (0..terms.len()).map(|term| by_part.iter().flat_map(|hits| &hits[term]).copied().collect()).collect()
    }

    /// The sentence at this distance from another, if the two belong together.
    pub fn neighbour(&self, place: usize, distance: isize) -> Option<usize> {
        let near = place.checked_add_signed(distance)?;
        let line = self.sentences.get(near)?.line;
        (self.style != Style::Records || line == self.sentences[place].line).then_some(near)
    }

    pub fn memory(&self) -> usize {
        let of_part = |part: &Part| {
            part.vocabulary.capacity()
                + size_of::<u32>() * (part.starts.len() + part.words.capacity() + part.ends.len())
        };
        self.sentences.capacity() * (size_of::<Sentence>() + size_of::<u32>())
            + self.parts.iter().map(of_part).sum::<usize>()
    }
}

impl Part {
    /// Also gives the pattern of each sentence.
    fn new(
        text: &[u8],
        first_sentence: usize,
        sentences: &[Sentence],
        splitter: &mut Splitter,
    ) -> (Self, Vec<u32>) {
        let mut part = Self { first_sentence, vocabulary: vec![b'\n'], ..Self::default() };
        // By a word's hash: its number, and what it adds to a pattern.
        let mut known: HashMap<u64, (u32, u32)> = HashMap::default();
        let mut patterns = Vec::with_capacity(sentences.len());
        for sentence in sentences {
            let mut pattern = 0u32;
            splitter.split(&text[sentence.bytes.clone()], &mut |word| {
                let hash = FixedState::default().hash_one(word);
                let (number, mark) = *known.entry(hash).or_insert_with(|| {
                    (part.add(word), if word.iter().any(u8::is_ascii_digit) { 0 } else { hash as u32 })
                });
                part.words.push(number);
                pattern = pattern.wrapping_add(mark);
            });
            part.ends.push(part.words.len() as u32);
            patterns.push(pattern);
        }
        (part, patterns)
    }

    fn add(&mut self, word: &[u8]) -> u32 {
        self.starts.push(self.vocabulary.len() as u32);
        self.vocabulary.extend(word);
        self.vocabulary.push(b'\n');
        self.starts.len() as u32 - 1
    }

    fn word(&self, number: usize) -> &str {
        let end = self.starts.get(number + 1).map_or(self.vocabulary.len(), |&next| next as usize);
        str::from_utf8(&self.vocabulary[self.starts[number] as usize..end - 1]).unwrap_or_default()
    }

    /// The numbers of the words that have one of the clues.
    fn candidates(&self, clues: &[String]) -> Vec<usize> {
        let places = clues.iter().flat_map(|clue| memmem::find_iter(&self.vocabulary, clue));
        let mut numbers: Vec<_> =
            places.map(|at| self.starts.partition_point(|&start| start as usize <= at + 1) - 1).collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }

    fn find(&self, terms: &[Term], clues: &[Vec<String>]) -> Vec<Vec<Hit>> {
        // By a word's number: the terms of which it is a form, and how like them it is.
        let mut forms: HashMap<u32, Vec<(usize, f32)>> = HashMap::default();
        let mut is_form = vec![false; self.starts.len()];
        for (place, term) in terms.iter().enumerate() {
            for number in self.candidates(&clues[place]) {
                let likeness = term.likeness(self.word(number));
                if likeness > 0.0 {
                    forms.entry(number as u32).or_default().push((place, likeness));
                    is_form[number] = true;
                }
            }
        }
        let mut hits = vec![Vec::new(); terms.len()];
        let mut sentence = 0;
        for (number, position) in self.words.iter().zip(0..).filter(|(number, _)| is_form[**number as usize])
        {
            while self.ends[sentence] <= position {
                sentence += 1;
            }
            for &(term, likeness) in &forms[number] {
                hits[term].push(Hit { sentence: self.first_sentence + sentence, position, likeness });
            }
        }
        hits
    }
}
