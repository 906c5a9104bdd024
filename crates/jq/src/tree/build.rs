//! Fills an [`Index`] from the tokenizer.

use std::ops::Range;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry::{Occupied, Vacant};

use super::tape::{Entry, Fingerprint, Index, Tape, WIDE, decode, hash, kind};
use super::{MAX_DEPTH, ParseError};
use spill_json::halves::{self, Part};
use spill_json::{Container, Scalar, Visitor};

pub fn build(bytes: bytes::Bytes) -> Result<Tape, ParseError> {
    if u32::try_from(bytes.len()).is_err() {
        return Err(ParseError::TooLarge);
    }
    let is_utf8 = simdutf8::basic::from_utf8(&bytes).is_ok();
    let (mut first, second) = halves::scan(&bytes, |part| Builder::new(&bytes, part, is_utf8))?;
    if first.too_deep || second.as_ref().is_some_and(|second| second.too_deep) {
        return Err(ParseError::TooDeep);
    }
    let second_levels = match second {
        Some(second) => first.join(second),
        None => {
            first.close(bytes.len());
            0
        }
    };
    let index = first.index;
    Ok(Tape { bytes, index, second_levels, repeats: Default::default(), long_strings: Default::default() })
}

struct Builder<'a> {
    index: Index,
    bytes: &'a [u8],
    /// The part of `bytes` that it indexes.
    share: Range<usize>,
    /// The level that the next value goes to.
    depth: usize,
    /// How many containers were open at its start. The first part has their entries, and this has stand-ins.
    inherited: usize,
    /// The tag bits and the offset of the next value's key.
    key: Option<(u32, usize)>,
    /// The next key or string has escapes, or may not be UTF-8.
    encoded: bool,
    all_encoded: bool,
    too_deep: bool,
}

impl<'a> Builder<'a> {
    fn new(bytes: &'a [u8], part: &Part, is_utf8: bool) -> Self {
        let mut builder = Self {
            index: Index { levels: vec![Vec::new()], ..Index::default() },
            bytes,
            share: part.span.clone(),
            depth: 0,
            inherited: 0,
            key: None,
            encoded: !is_utf8,
            all_encoded: !is_utf8,
            too_deep: false,
        };
        // The top-level values are the members of one array. As an array, a stand-in has no keys to index.
        for _ in 0..=part.open.len() {
            builder.open(Container::Array, part.span.start);
        }
        builder.inherited = part.open.len();
        builder
    }

    /// Closes each open container with the members that `second` found for it. What is inside those members is
    /// not moved: the levels of `second` follow these, from the place that is returned.
    fn join(&mut self, mut second: Self) -> u16 {
        second.close(second.share.end);
        for level in (0..=second.inherited).rev() {
            let members = &second.index.levels[level + 1][second.index.levels[level][0].span()];
            let stand_ins = usize::from(level < second.inherited);
            let adopt = |member: &Entry| Entry { tag: member.tag | Entry::SECOND, ..*member };
            self.index.levels[level + 1].extend(members[stand_ins..].iter().map(adopt));
            self.close(second.share.end);
        }
        self.index.append(second.index)
    }

    #[inline(always)]
    fn push(&mut self, kind: u32, at: usize, start: usize, len: usize) {
        let (key, at) = self.key.take().unwrap_or((0, at));
        let Some(level) = self.index.levels.get_mut(self.depth) else { return };
        if level.len() == level.capacity() {
            grow(level, self.share.len() / (at - self.share.start).max(1));
        }
        level.push(Entry { tag: key | kind, at: at as u32, start: start as u32, len: len as u32 });
    }

    #[inline(always)]
    fn take_encoded(&mut self) -> bool {
        std::mem::replace(&mut self.encoded, self.all_encoded)
    }

    /// Gives the object that just closed a table if it is wide, and one member per key: as in jq, the last
    /// value in the first place. Returns where its members now start.
    #[inline(never)]
    fn index_object(&mut self, level: usize, start: usize) -> usize {
        let (bytes, entries) = (self.bytes, &mut self.index.levels[level]);
        let written = start..entries.len();
        let mut unique: Vec<Entry> = Vec::with_capacity(written.len());
        let mut table = HashTable::<u32>::with_capacity(written.len());
        for &entry in &entries[start..] {
            let key = entry.key(bytes);
            let key_of = |position: &u32| unique[*position as usize].key(bytes);
            match table.entry(hash(&key), |other| key_of(other) == key, |other| hash(&key_of(other))) {
                Occupied(slot) => unique[*slot.get() as usize] = entry,
                Vacant(slot) => {
                    slot.insert(unique.len() as u32);
                    unique.push(entry);
                }
            }
        }
        let repeats = unique.len() < written.len();
        let start = if repeats { written.end } else { start };
        if unique.len() > WIDE {
            self.index.tables.insert((level as u16, start as u32), table);
        }
        if repeats {
            entries.extend(unique);
            self.index.repeated.insert((level as u16, start as u32), written);
        }
        start
    }
}

/// Makes room for the rest of the text at the rate seen so far, since moving a level costs as much as filling it.
#[cold]
fn grow(level: &mut Vec<Entry>, text_per_text_read: usize) {
    let factor = if level.len() < 1024 { 3 } else { text_per_text_read.min(64) };
    level.reserve_exact(level.len().max(2) * factor.max(1) + level.len() / 4);
}

#[inline(always)]
fn may_repeat_a_key(members: &[Entry]) -> bool {
    let mut seen = [0_u64; 16];
    members.iter().enumerate().any(|(position, entry)| {
        let (word, bit) = (&mut seen[(entry.tag >> 28) as usize], 1 << (entry.tag >> 22 & 63));
        let suspect = *word & bit != 0;
        *word |= bit;
        suspect && members[..position].iter().any(|earlier| earlier.fingerprint() == entry.fingerprint())
    })
}

impl Visitor for Builder<'_> {
    #[inline(always)]
    fn open(&mut self, container: Container, start: usize) {
        if self.index.levels.len() == self.depth + 1 {
            self.too_deep |= self.depth > MAX_DEPTH;
            if !self.too_deep {
                self.index.levels.push(Vec::new());
            }
        }
        let first_member = self.index.levels.get(self.depth + 1).map_or(0, Vec::len);
        self.push(
            if container == Container::Object { kind::OBJECT } else { kind::ARRAY },
            start,
            first_member,
            0,
        );
        self.depth += 1;
    }

    #[inline(always)]
    fn close(&mut self, _: usize) {
        self.depth -= 1;
        let Some([parents, members, ..]) = self.index.levels.get_mut(self.depth..) else { return };
        let Some(parent) = parents.last_mut() else { return };
        let members = &members[parent.start as usize..];
        parent.len = members.len() as u32;
        if parent.kind() == kind::OBJECT && (members.len() > WIDE || may_repeat_a_key(members)) {
            let written = parent.start as usize;
            let start = self.index_object(self.depth + 1, written);
            let len = self.index.levels[self.depth + 1].len() - start;
            if let Some(parent) = self.index.levels[self.depth].last_mut() {
                (parent.start, parent.len) = (start as u32, len as u32);
            }
        }
    }

    #[inline(always)]
    fn key(&mut self, span: Range<usize>) {
        let body = &self.bytes[span.start + 1..span.end - 1];
        let tag = if self.take_encoded() || body.len() >= Fingerprint::MAX_LEN {
            Fingerprint::of(&decode(body)).0 | Entry::ODD_KEY
        } else {
            Fingerprint::of(body).0
        };
        self.key = Some((tag, span.start));
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: Scalar, span: Range<usize>) {
        let (kind, quote) = match scalar {
            Scalar::Null => (kind::NULL, 0),
            Scalar::False => (kind::FALSE, 0),
            Scalar::True => (kind::TRUE, 0),
            Scalar::Number => (kind::NUMBER, 0),
            Scalar::String => (if self.take_encoded() { kind::ENCODED } else { kind::PLAIN }, 1),
        };
        self.push(kind, span.start, span.start + quote, span.end - span.start - 2 * quote);
    }

    #[inline(always)]
    fn escapes(&mut self) {
        self.encoded = true;
    }
}
