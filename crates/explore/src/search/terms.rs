//! The words of a question, what each weighs, and which words of a text count as forms of it.

use super::stop_words;
use super::words::{Splitter, is_ideograph, stands_alone};

const STOP_WORD: f32 = 0.15;
/// Alone, an ideograph says less than a word, and a syllable or a letter hardly anything.
const IDEOGRAPH: f32 = 0.5;
const SYLLABLE: f32 = 0.1;
/// Two words in the question's order, in addition to each.
const PHRASE: f32 = 0.2;
const PAIR_OF_CHARACTERS: f32 = 0.6;

/// Another ending, as in "inhibits" and "inhibited".
const INFLECTED: f32 = 0.85;
/// The same root, or a part of a compound.
const RELATED: f32 = 0.5;
/// Related words share this many characters at their start, or one ends the other and has `MIN_PART`.
const MIN_ROOT: usize = 3;
const MIN_PART: usize = 5;

pub struct Term {
    pub word: String,
    pub weight: f32,
    pub is_stop_word: bool,
}

/// In the order of the question.
pub fn of(question: &str) -> Vec<Term> {
    let mut words = Vec::new();
    Splitter::default()
        .split(question.as_bytes(), &mut |word| words.push(String::from_utf8_lossy(word).into_owned()));
    let stop_words = stop_words::among(&words);
    let term = |word: &String| {
        let is_stop_word = stop_words.contains(word.as_str());
        let weight = match word {
            _ if word.starts_with(is_ideograph) => IDEOGRAPH,
            _ if word.starts_with(stands_alone) => SYLLABLE,
            _ => 1.0,
        };
        Term {
            word: word.clone(),
            weight: if is_stop_word { weight * STOP_WORD } else { weight },
            is_stop_word,
        }
    };
    words.iter().map(term).collect()
}

impl Term {
    fn is_character(&self) -> bool {
        self.word.starts_with(stands_alone)
    }

    /// Whether it is worth saying that a text lacks this word.
    pub fn is_telling(&self) -> bool {
        !self.is_stop_word && !self.is_character()
    }

    /// What it weighs to find `next` right after this.
    pub fn weight_with(&self, next: &Self) -> f32 {
        let weight = if self.is_character() && next.is_character() { PAIR_OF_CHARACTERS } else { PHRASE };
        match (self.is_stop_word, next.is_stop_word) {
            (false, false) => weight,
            (true, true) => weight * STOP_WORD,
            _ => weight / 2.0,
        }
    }

    /// Every form of this word holds one of these, if it is written between line breaks.
    pub fn clues(&self) -> Vec<String> {
        let word = &self.word;
        let starts: Vec<_> = word.char_indices().map(|(at, _)| at).collect();
        if self.is_stop_word
            || starts.len() < MIN_ROOT
            || word.starts_with(|first: char| first.is_ascii_digit())
        {
            return vec![format!("\n{word}\n")];
        }
        let mut clues = vec![format!("\n{}", &word[..starts.get(MIN_ROOT).copied().unwrap_or(word.len())])];
        if starts.len() >= MIN_PART {
            clues.push(word.clone());
            clues.push(format!("{}\n", &word[starts[starts.len() - MIN_PART]..]));
        }
        clues
    }

    /// From 1 for the word itself to 0 for another. Endings are told by their length, so in any language.
    pub fn likeness(&self, other: &str) -> f32 {
        if self.word == other {
            return 1.0;
        }
        let shared = self.word.chars().zip(other.chars()).take_while(|(own, other)| own == other).count();
        let own_ending = self.word.chars().count() - shared;
        let other_ending = other.chars().count() - shared;
        let longer_ending = own_ending.max(other_ending);
        let extends = own_ending.min(other_ending) == 0;
        let has_short_endings = own_ending <= 3 && other_ending <= 4 && longer_ending <= shared;
        let is_compound = (shared + own_ending >= MIN_PART && other.contains(&self.word))
            || (shared + other_ending >= MIN_PART && self.word.ends_with(other));
        match shared {
            // Two names that differ in a number, such as `h5n1` and `h5n2`, are different things.
            _ if [&self.word[..], other]
                .iter()
                .all(|word| word.contains(|sign: char| sign.is_ascii_digit())) =>
            {
                0.0
            }
            MIN_ROOT if extends && longer_ending == 1 => INFLECTED,
            4 if has_short_endings && extends => INFLECTED,
            5.. if has_short_endings => INFLECTED,
            4 if has_short_endings => RELATED,
            6.. => RELATED,
            _ if is_compound => RELATED,
            _ => 0.0,
        }
    }
}
