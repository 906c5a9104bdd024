//! Counts the lines of each pattern, in one pass and in bounded memory.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hint::select_unpredictable;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::marker::{self, Marker, Severity};
use super::vocabulary::{Kind, Vocabulary};
use super::{line_end, words};
use crate::terminal;
use spill_json::parallel::{self, SPLIT_FROM};

/// The text is counted in parts that depend on its length alone, so every machine gives the same preview.
/// Their number doubles at each of these lengths.
const MORE_PARTS: [usize; 3] = [SPLIT_FROM, 4 * SPLIT_FROM, 16 * SPLIT_FROM];
/// For each part. Beyond it, the half that stands out least is forgotten.
const MAX_PATTERNS: usize = 2048;
const MAX_WORDINGS: usize = 8;
/// So many lines of each pattern are searched for markers even if none of their words is suspect.
const ALWAYS_SEARCHED: usize = 4;

#[derive(Default)]
pub struct Census {
    pub lines: usize,
    pub patterns: HashMap<u64, Pattern, FixedState>,
}

/// Lines that have the same kinds of words in the same order, and the same severity.
pub struct Pattern {
    pub lines: usize,
    pub first: Wording,
    pub others: Vec<Wording>,
    /// It has more wordings than are kept, so some of its words are just values.
    pub varied: bool,
}

/// The lines of a pattern that differ only in their numbers.
#[derive(Clone, Copy)]
pub struct Wording {
    pub hash: u64,
    pub lines: usize,
    /// The index of the first of them, and its position in the text.
    pub line: usize,
    pub start: usize,
    pub rare_words: u32,
    pub marker: Option<Marker>,
}

impl Wording {
    pub fn severity(&self) -> Option<Severity> {
        self.marker.map(|marker| marker.severity)
    }
}

impl Pattern {
    pub fn wordings(&self) -> impl Iterator<Item = &Wording> {
        std::iter::once(&self.first).chain(&self.others)
    }

    #[inline(always)]
    fn add(&mut self, wording: Wording) {
        self.lines += wording.lines;
        if self.varied {
            return;
        }
        let has_room = self.others.len() + 1 < MAX_WORDINGS;
        let mut known = std::iter::once(&mut self.first).chain(&mut self.others);
        match known.find(|known| known.hash == wording.hash) {
            Some(known) => known.lines += wording.lines,
            None if has_room => self.others.push(wording),
            None => self.varied = true,
        }
    }
}

#[derive(Clone, Copy)]
struct Reading {
    pattern: u64,
    wording: u64,
    rare_words: u32,
    suspect: bool,
    end: usize,
}

#[inline(always)]
fn read_line(text: &[u8], start: usize, vocabulary: &Vocabulary) -> Reading {
    // Indentation, and the signs of a diff, tell lines apart too.
    let lead = text.get(start).filter(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    let (mut pattern, mut wording) = (lead.map_or(0, |&byte| u64::from(byte)), 0_u64);
    let (mut flags, mut rare) = (0, 0);
    let end = words::split(text, start, |word| {
        let Kind(kind) = vocabulary.kind(word);
        pattern = words::mix(pattern, kind.into());
        wording = wording.rotate_left(7).wrapping_add(select_unpredictable(word.has_digits, 1, word.hash));
        flags |= kind;
        rare += kind & Kind::RARE;
    });
    let suspect = flags & Kind::SUSPECT != 0 || end - start > words::MAX_LINE;
    Reading { pattern, wording, rare_words: rare / Kind::RARE, suspect, end }
}

impl Census {
    pub fn of(text: &[u8]) -> Self {
        let vocabulary = Vocabulary::of(text);
        let parts = 1 << MORE_PARTS.partition_point(|&length| length <= text.len());
        let mut edges = vec![0; parts + 1];
        for part in 1..=parts {
            let middle = (text.len() / parts * part).max(edges[part - 1]);
            edges[part] = if part < parts { text.len().min(line_end(text, middle) + 1) } else { text.len() };
        }
        let count = |(): &mut (), part: usize| Self::of_part(text, edges[part]..edges[part + 1], &vocabulary);
        parallel::map(parts, text.len(), count).into_iter().reduce(Self::followed_by).unwrap_or_default()
    }

    fn of_part(text: &[u8], part: Range<usize>, vocabulary: &Vocabulary) -> Self {
        let text = &text[..part.end];
        let (mut census, mut scratch, mut start) = (Self::default(), Vec::new(), part.start);
        while start < text.len() {
            let mut reading = read_line(text, start, vocabulary);
            let (mut line, mut span, mut end) = (text, start..reading.end, reading.end);
            if text.get(end) == Some(&terminal::ESC) {
                end = line_end(text, end);
                line = terminal::strip(&text[start..end], &mut scratch);
                (reading, span) = (read_line(line, 0, vocabulary), 0..line.len());
            }
            census.count(reading, || marker::worst(line, span), start);
            start = end + 1;
        }
        census
    }

    #[inline(always)]
    fn count(&mut self, reading: Reading, marker: impl FnOnce() -> Option<Marker>, start: usize) {
        let Reading { pattern, wording: hash, rare_words, suspect, .. } = reading;
        let mut wording = Wording { hash, lines: 1, line: self.lines, start, rare_words, marker: None };
        self.lines += 1;
        if !suspect
            && let Some(known) = self.patterns.get_mut(&pattern)
            && known.lines >= ALWAYS_SEARCHED
        {
            return known.add(wording);
        }
        wording.marker = marker();
        self.add(pattern.wrapping_add(wording.severity().map_or(0, |severity| severity as u64)), wording);
        if self.patterns.len() > MAX_PATTERNS {
            self.forget_half();
        }
    }

    #[inline]
    fn add(&mut self, pattern: u64, first: Wording) {
        match self.patterns.entry(pattern) {
            Entry::Occupied(known) => known.into_mut().add(first),
            Entry::Vacant(new) => {
                new.insert(Pattern { lines: first.lines, first, others: Vec::new(), varied: false });
            }
        }
    }

    /// Frequent patterns are kept, or they would come back looking rare.
    #[cold]
    fn forget_half(&mut self) {
        let worth = |Pattern { lines, first, .. }: &Pattern| {
            let failure = first.severity() == Some(Severity::Failure);
            (failure, (*lines).min(ALWAYS_SEARCHED), first.rare_words, Reverse(first.line))
        };
        let mut worths: Vec<_> = self.patterns.values().map(worth).collect();
        let median = *worths.select_nth_unstable(MAX_PATTERNS / 2).1;
        self.patterns.retain(|_, pattern| worth(pattern) >= median);
    }

    fn followed_by(mut self, next: Self) -> Self {
        for (key, pattern) in next.patterns {
            let mut unlisted = pattern.lines;
            for wording in pattern.wordings() {
                self.add(key, Wording { line: self.lines + wording.line, ..*wording });
                unlisted -= wording.lines;
            }
            self.patterns.entry(key).and_modify(|merged| {
                merged.lines += unlisted;
                merged.varied |= pattern.varied;
            });
        }
        self.lines += next.lines;
        self
    }
}
