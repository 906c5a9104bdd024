//! Reads every line once, and sorts the lines into wordings and patterns.
//!
//! Lines that differ only in plain values, such as numbers and paths, have one *wording*. A line costs a hash and
//! a look-up. All closer reading is done once for each wording.

use std::collections::HashMap;
use std::hint::select_unpredictable;
use std::ops::Range;

use foldhash::fast::FixedState;
use spill_json::parallel::{self, SPLIT_FROM};

use super::crowds::Crowds;
use super::patterns::{self, Member};
use super::signs::{self, Sign, Signs};
use super::tokens::{self, Role, Token};
use super::words::{self, mix};
use super::{line_end, shown};
use crate::terminal;

/// The number of parts that are read side by side doubles at each of these lengths.
const MORE_PARTS: [usize; 3] = [SPLIT_FROM, 8 * SPLIT_FROM, 32 * SPLIT_FROM];
/// From so many wordings on, a part looks for [`Crowds`].
const MANY_WORDINGS: usize = 1024;
/// The start of one line in this many is kept.
const LANDMARK_STEP: usize = 32;

pub struct Census<'a> {
    text: &'a [u8],
    /// For each line, its place in `wordings`.
    lines: Vec<u32>,
    /// The index and the start of some lines, in order.
    landmarks: Vec<(usize, usize)>,
    /// In the order of their first lines, as are the patterns.
    pub wordings: Vec<Wording>,
    pub patterns: Vec<Pattern>,
}

pub struct Wording {
    key: u64,
    member: Member,
    pub count: usize,
    /// The index of its first line.
    pub first: usize,
    pub signs: Signs,
    pub indent: u8,
    pub pattern: usize,
}

pub struct Pattern {
    pub count: usize,
    pub wordings: usize,
    pub first: usize,
}

impl Pattern {
    /// Whether one of its lines is enough to show.
    pub fn is_common(&self) -> bool {
        self.count > 20
    }
}

impl<'a> Census<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        let parts = parts(text);
        let read = |(): &mut (), part: usize| Part::read(text, parts[part].clone());
        let whole = parallel::map(parts.len(), text.len(), read).into_iter().reduce(Part::followed_by);
        let Part { lines, landmarks, mut wordings, mut tokens, .. } = whole.unwrap_or_default();

        let members: Vec<_> = wordings.iter().map(|wording| wording.member.clone()).collect();
        let mut patterns = Vec::new();
        for (wording, number) in wordings.iter_mut().zip(patterns::group(&members, &mut tokens)) {
            wording.pattern = number as usize;
            if wording.pattern == patterns.len() {
                patterns.push(Pattern { count: 0, wordings: 0, first: wording.first });
            }
            patterns[wording.pattern].count += wording.count;
            patterns[wording.pattern].wordings += 1;
        }
        Self { text, lines, landmarks, wordings, patterns }
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// The place in [`Self::wordings`] of the line with this index.
    pub fn wording_number(&self, line: usize) -> usize {
        self.lines[line] as usize
    }

    pub fn wording(&self, line: usize) -> &Wording {
        &self.wordings[self.wording_number(line)]
    }

    pub fn pattern(&self, line: usize) -> &Pattern {
        &self.patterns[self.wording(line).pattern]
    }

    pub fn signs(&self, line: usize) -> Signs {
        self.wording(line).signs
    }

    /// The line as it is stored, without its line break.
    pub fn content(&self, line: usize) -> &'a [u8] {
        let (known, start) = self.landmarks[self.landmarks.partition_point(|&(index, _)| index <= line) - 1];
        let start = (known..line).fold(start, |start, _| line_end(self.text, start) + 1);
        &self.text[start..line_end(self.text, start)]
    }
}

/// Whole lines. The parts depend on the length alone, so every machine gives the same answer.
fn parts(text: &[u8]) -> Vec<Range<usize>> {
    let count = 1 << MORE_PARTS.partition_point(|&length| length <= text.len());
    let mut start = 0;
    let part = |number: usize| {
        let middle = if number == count { text.len() } else { (text.len() / count * number).max(start) };
        let end = text.len().min(line_end(text, middle) + 1);
        std::mem::replace(&mut start, end)..end
    };
    (1..=count).map(part).collect()
}

#[derive(Default)]
struct Part {
    lines: Vec<u32>,
    landmarks: Vec<(usize, usize)>,
    wordings: Vec<Wording>,
    numbers: HashMap<u64, u32, FixedState>,
    tokens: Vec<Token>,
    crowds: Option<Crowds>,
}

impl Part {
    fn read(text: &[u8], range: Range<usize>) -> Self {
        let text = &text[..range.end];
        let mut part = Self::default();
        let mut scratch = Vec::new();
        let mut start = range.start;
        while start < text.len() {
            if part.lines.len().is_multiple_of(LANDMARK_STEP) {
                part.landmarks.push((part.lines.len(), start));
            }
            let rest = &text[start..];
            let (key, length) = wording_key(rest);
            start += match rest[length..] {
                [] | [b'\n', ..] => part.count(key, &rest[..length], Signs::NONE) + 1,
                [b'\r', b'\n', ..] => part.count(key, &rest[..length], Signs::NONE) + 2,
                _ => {
                    let stored = &rest[..line_end(rest, length)];
                    let mut is_red = false;
                    let plain = terminal::strip_and_visit(stored, &mut scratch, |code| {
                        is_red |= terminal::is_red(code)
                    });
                    let line = shown::last_state(plain);
                    part.count(
                        wording_key(line).0 ^ u64::from(is_red),
                        line,
                        Signs::NONE.with(Sign::Red, is_red),
                    );
                    stored.len() + 1
                }
            };
        }
        part
    }

    /// Returns the length of the line.
    #[inline(always)]
    fn count(&mut self, key: u64, line: &[u8], colour: Signs) -> usize {
        let number = match self.numbers.get(&key) {
            Some(&number) => number,
            None => self.add_wording(key, line, colour),
        };
        self.wordings[number as usize].count += 1;
        self.lines.push(number);
        line.len()
    }

    #[inline(never)]
    fn add_wording(&mut self, key: u64, line: &[u8], colour: Signs) -> u32 {
        if self.wordings.len() >= MANY_WORDINGS
            && let Some(number) =
                self.crowds.get_or_insert_default().join(line, colour, self.wordings.len() as u32)
        {
            return number;
        }
        let reading = signs::read(line);
        let start = self.tokens.len();
        match reading.test_mark {
            // The name of a test is a value, however many words it has.
            Some(mark) => self.tokens.push(Token::new(mix(1, mark as u64), Role::Level)),
            None => tokens::read(line, &mut self.tokens),
        }
        let signs = reading.signs | colour;
        let family = [Sign::Failure, Sign::Tally, Sign::Numbered, Sign::Blank, Sign::Change]
            .map(|sign| u8::from(signs.has(sign)));
        let member = Member {
            tokens: start..self.tokens.len(),
            family: family.iter().fold(0, |all, bit| 2 * all + bit),
        };
        let first = self.lines.len();
        self.insert(Wording { key, member, count: 0, first, signs, indent: reading.indent, pattern: 0 })
    }

    fn insert(&mut self, wording: Wording) -> u32 {
        let number = self.wordings.len() as u32;
        self.numbers.insert(wording.key, number);
        self.wordings.push(wording);
        number
    }

    fn followed_by(mut self, next: Self) -> Self {
        let lines_before = self.lines.len();
        let renumber = |mut wording: Wording| {
            if let Some(&number) = self.numbers.get(&wording.key) {
                self.wordings[number as usize].count += wording.count;
                return number;
            }
            let start = self.tokens.len();
            self.tokens.extend_from_slice(&next.tokens[wording.member.tokens]);
            wording.member.tokens = start..self.tokens.len();
            wording.first += lines_before;
            self.insert(wording)
        };
        let numbers: Vec<_> = next.wordings.into_iter().map(renumber).collect();
        self.lines.extend(next.lines.iter().map(|&number| numbers[number as usize]));
        self.landmarks.extend(next.landmarks.iter().map(|&(line, start)| (lines_before + line, start)));
        self
    }
}

/// A hash of the wording of the line that `text` starts with, and how far its words go.
///
/// Three things about values are kept: a zero, as in `0 failed`, a status, and how a path starts.
#[inline(always)]
fn wording_key(text: &[u8]) -> (u64, usize) {
    // Indentation, and the signs of a diff, tell lines apart too.
    let lead = text.first().filter(|byte| byte.is_ascii_punctuation() || matches!(byte, b' ' | b'\t'));
    let mut key = lead.map_or(0, |&byte| u64::from(byte));
    let length = words::split(text, 0, |word| {
        let is_zero = word.head == u64::from(b'0');
        let is_route = (word.head as u8 == b'/') & ((word.head >> 8) as u8 > b'9');
        let of_value = select_unpredictable(is_route, word.head & 0xff_ffff, 1 + u64::from(is_zero));
        let counts = !word.is_value | words::is_notable_status(text, word);
        key = mix(key, select_unpredictable(counts, word.hash, of_value));
    });
    (key, length)
}
