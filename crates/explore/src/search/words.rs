//! Cuts text into words, in lower case and without accents.
//!
//! In a script without spaces each character is a word. Pairs of neighbours then do the work of longer ones.

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use crate::terminal::{self, ESC};

/// Of a longer run of letters, such as base64, only the start is kept.
const MAX_WORD: usize = 48;

/// Whether a character belongs to a script that sets no spaces between words, or joins particles to them.
pub fn stands_alone(character: char) -> bool {
    matches!(character,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' // Thai, Lao, Burmese, Khmer
        | '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}' // Kana, Hangul
    ) || is_ideograph(character)
}

pub fn is_ideograph(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Buffers to reuse from one text to the next.
#[derive(Default)]
pub struct Splitter {
    word: Vec<u8>,
    /// Where in `word` the parts of a name such as `readFile` start, but for the first.
    humps: Vec<usize>,
    after_lower_case: bool,
}

impl Splitter {
    /// Gives each word to `found`. A name such as `readFile` is followed by its parts.
    ///
    /// The escapes of JSON and of terminals are read as what they stand for.
    pub fn split(&mut self, text: &[u8], found: &mut impl FnMut(&[u8])) {
        let mut rest = text;
        while let [byte, following @ ..] = rest {
            rest = following;
            match *byte {
                b'a'..=b'z' | b'0'..=b'9' => {
                    self.word.push(*byte);
                    self.after_lower_case = true;
                }
                b'A'..=b'Z' => {
                    if std::mem::take(&mut self.after_lower_case)
                        && self.word.last().is_some_and(u8::is_ascii_lowercase)
                    {
                        self.humps.push(self.word.len());
                    }
                    self.word.push(byte.to_ascii_lowercase());
                }
                b'\\' | ESC | 128.. => {
                    let (character, length) = decode(*byte, following);
                    rest = &following[length..];
                    self.push(character, found);
                }
                _ => self.end_word(found),
            }
        }
        self.end_word(found);
    }

    fn push(&mut self, character: char, found: &mut impl FnMut(&[u8])) {
        if stands_alone(character) {
            self.end_word(found);
            return found(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
        if !character.is_alphanumeric() && !is_combining_mark(character) && character != '\u{ad}' {
            return self.end_word(found);
        }
        decompose_compatible(character, |part| {
            for letter in part.to_lowercase() {
                match letter {
                    // The soft hyphen, accents, and the optional vowels of Hebrew and Arabic.
                    '\u{ad}' | '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' => {}
                    'ß' => self.word.extend(b"ss"),
                    'ς' => self.word.extend("σ".bytes()),
                    'ı' => self.word.push(b'i'),
                    _ if letter.is_control() => {}
                    _ => self.word.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
                }
            }
        });
    }

    fn end_word(&mut self, found: &mut impl FnMut(&[u8])) {
        if self.word.is_empty() {
            return;
        }
        found(&self.word[..crate::budget::boundary(&self.word, MAX_WORD)]);
        if !self.humps.is_empty() && self.word.len() <= MAX_WORD {
            let mut start = 0;
            for &end in self.humps.iter().chain([&self.word.len()]) {
                found(&self.word[start..end]);
                start = end;
            }
        }
        self.word.clear();
        self.humps.clear();
    }
}

/// The character that starts with `first`, and how many of the `following` bytes it takes.
fn decode(first: u8, following: &[u8]) -> (char, usize) {
    match (first, following) {
        (ESC, _) => (' ', terminal::sequence_len(following)),
        (b'\\', [b'n' | b'r' | b't' | b'\\', ..]) => (' ', 1),
        (b'\\', [b'u', digits @ ..]) => {
            let digits = digits.get(..4).and_then(|digits| str::from_utf8(digits).ok());
            let unit = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
            unit.map_or((' ', 0), |unit| (char::from_u32(unit).unwrap_or(' '), 5))
        }
        (0xc2..=0xf4, _) => {
            let length = first.leading_ones() as usize - 1;
            let tail = following.get(..length).filter(|tail| tail.iter().all(|byte| byte & 0xc0 == 0x80));
            let high = u32::from(first & (0x3f >> length));
            let code =
                tail.map(|tail| tail.iter().fold(high, |code, byte| code << 6 | u32::from(byte & 0x3f)));
            code.and_then(char::from_u32).map_or((' ', 0), |character| (character, length))
        }
        _ => (' ', 0),
    }
}
