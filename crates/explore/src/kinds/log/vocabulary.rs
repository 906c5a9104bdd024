//! Which words are usual in one text, learnt from a sample of its lines.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::words::{self, Word};
use super::{line_end, marker};
use crate::terminal;

const SAMPLE_LINES: usize = 1024;
/// A word is familiar if this many of the sampled lines have it.
const FAMILIAR: u16 = 3;
const SLOT_BITS: u32 = 12;

/// What a word adds to its line's pattern. A word that most lines have is a kind of its own.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Kind(pub u32);

impl Kind {
    /// The word may be a failure marker, so its line has to be searched.
    pub const SUSPECT: u32 = 1;
    /// The word is not in the vocabulary.
    pub const RARE: u32 = 2;
    const NUMBER: Self = Self(4);
    const FAMILIAR: Self = Self(8);
    const UNFAMILIAR: Self = Self(Self::RARE | Self::SUSPECT);
}

pub struct Vocabulary(Box<[(u32, Kind); 1 << SLOT_BITS]>);

struct Tally {
    lines: u16,
    last_line: u16,
    has_digits: bool,
    suspect: bool,
}

impl Vocabulary {
    pub fn of(text: &[u8]) -> Self {
        let mut tallies: HashMap<u64, Tally, _> =
            HashMap::with_capacity_and_hasher(SAMPLE_LINES, FixedState::default());
        let (mut sampled, mut scratch) = (0, Vec::new());
        for line in sample(text) {
            sampled += 1;
            let line = terminal::strip(line, &mut scratch);
            words::split(line, 0, |Word { hash, has_digits, start, len }| {
                let tally = tallies.entry(hash).or_insert(Tally {
                    lines: 0,
                    last_line: 0,
                    has_digits,
                    suspect: false,
                });
                if tally.last_line != sampled {
                    (tally.lines, tally.last_line) = (tally.lines + 1, sampled);
                    tally.suspect |= tally.lines == FAMILIAR && marker::may_be_in(&line[start..start + len]);
                }
            });
        }
        let mut usual: Vec<_> =
            tallies.into_iter().filter(|(hash, tally)| *hash != 0 && tally.lines >= FAMILIAR).collect();
        // Of two words that share a slot, the more frequent keeps it.
        usual.sort_unstable_by_key(|(hash, tally)| (tally.lines, *hash));

        let mut vocabulary = Self(Box::new([(1, Kind::NUMBER); 1 << SLOT_BITS]));
        for (hash, tally) in usual {
            let kind = match (tally.lines * 5 >= sampled * 2, tally.has_digits) {
                (true, _) => Kind((hash >> 32) as u32 & !0xf),
                (_, true) => Kind::NUMBER,
                (_, false) => Kind::FAMILIAR,
            };
            vocabulary.insert(hash, Kind(kind.0 | u32::from(tally.suspect)));
        }
        for status in marker::SERVER_ERRORS {
            words::split(status.as_bytes(), 0, |word| {
                vocabulary.insert(word.hash, Kind(Kind::NUMBER.0 | Kind::SUSPECT))
            });
        }
        vocabulary
    }

    fn insert(&mut self, hash: u64, kind: Kind) {
        self.0[slot(hash)] = (check(hash), kind);
    }

    #[inline(always)]
    pub fn kind(&self, word: Word) -> Kind {
        let (held, kind) = self.0[slot(word.hash)];
        let otherwise = std::hint::select_unpredictable(word.has_digits, Kind::NUMBER, Kind::UNFAMILIAR);
        std::hint::select_unpredictable(held == check(word.hash), kind, otherwise)
    }
}

#[inline(always)]
fn slot(hash: u64) -> usize {
    (hash >> (64 - SLOT_BITS)) as usize
}

#[inline(always)]
fn check(hash: u64) -> u32 {
    (hash >> 20) as u32
}

/// The starts of lines from all over `text`, at uneven steps so that no period in the text is matched.
fn sample(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let step = text.len() / SAMPLE_LINES + 1;
    let mut next_line = 0;
    (0..SAMPLE_LINES).filter_map(move |index| {
        let at = index * step + (words::mix(1, index as u64) >> 32) as usize % step;
        let nearby = text.get(at.max(next_line)..)?;
        let start = at.max(next_line) + memchr::memchr(b'\n', &nearby[..nearby.len().min(4096)])? + 1;
        next_line = line_end(&text[..text.len().min(start + words::MAX_LINE)], start);
        Some(&text[start..next_line])
    })
}
