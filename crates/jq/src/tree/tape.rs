//! The layout of the index, and reading from it.
//!
//! Every value is one [`Entry`], in the list for its depth. The members of a container are therefore
//! neighbours: length and `.[n]` cost nothing, and finding a key compares a few integers in a row.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::hash::{BuildHasher, Hasher};
use std::ops::Range;
use std::rc::Rc;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use hashbrown::HashTable;
use prefetch_index::prefetch_index;

use crate::value::order::same_text;
use crate::value::{Value, number};
use spill_json as json;

/// An object with more members than this has a hash table.
pub const WIDE: usize = 128;

/// The low bits of a tag.
pub mod kind {
    pub const NULL: u32 = 0;
    pub const FALSE: u32 = 1;
    pub const TRUE: u32 = 2;
    pub const NUMBER: u32 = 3;
    /// A string whose bytes are its text.
    pub const PLAIN: u32 = 4;
    pub const ENCODED: u32 = 5;
    pub const ARRAY: u32 = 6;
    pub const OBJECT: u32 = 7;
}

#[derive(Clone, Copy)]
pub struct Entry {
    /// The kind, the flags below and the key's [`Fingerprint`].
    pub tag: u32,
    /// Where the key starts in the bytes, or else the value.
    pub at: u32,
    /// For a scalar, its bytes without quotes. For a container, its members in the next level.
    pub start: u32,
    pub len: u32,
}

impl Entry {
    /// The key needs decoding, or is too long for its fingerprint to hold the length.
    pub const ODD_KEY: u32 = 8;
    /// The members were indexed by the second thread, so they are in [`Tape::second_levels`].
    pub const SECOND: u32 = 16;
    /// An object that is written as an array. Its keys are those of [`Tape::HEADER`].
    pub const ROW: u32 = 32;

    pub fn kind(self) -> u32 {
        self.tag & 7
    }

    pub fn span(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    pub fn fingerprint(self) -> Fingerprint {
        Fingerprint(self.tag & !63)
    }

    #[inline(always)]
    pub fn key(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        let rest = &bytes[self.at as usize + 1..];
        if self.tag & Self::ODD_KEY == 0 {
            Cow::Borrowed(&rest[..self.fingerprint().len()])
        } else {
            Cow::Owned(Self::odd_key(rest))
        }
    }

    #[cold]
    fn odd_key(rest: &[u8]) -> Vec<u8> {
        let mut len = 0;
        while rest[len] != b'"' {
            len += 1 + usize::from(rest[len] == b'\\');
        }
        decode(&rest[..len])
    }
}

/// A key's length and 16 bits of its hash, placed as in a tag.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint(pub u32);

impl Fingerprint {
    pub const MAX_LEN: usize = 0x3ff;

    #[inline(always)]
    pub fn of(key: &[u8]) -> Self {
        Self(hash(key) as u32 & !0xffff | (key.len().min(Self::MAX_LEN) as u32) << 6)
    }

    fn len(self) -> usize {
        (self.0 >> 6) as usize & Self::MAX_LEN
    }
}

#[inline(always)]
pub fn hash(key: &[u8]) -> u64 {
    let mut hasher = const { FixedState::with_seed(0) }.build_hasher();
    hasher.write(key);
    hasher.finish()
}

/// The text of a string's body, as valid UTF-8.
pub fn decode(body: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    json::unescape(body, &mut text);
    match json::lossy(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(mended) => mended.into_bytes(),
    }
}

/// The level of an object's members, and the index of the first.
pub type MembersId = (u16, u32);

#[derive(Default)]
pub struct Index {
    pub levels: Vec<Vec<Entry>>,
    /// The positions of a wide object's members, by the hash of their key.
    pub tables: HashMap<MembersId, HashTable<u32>>,
    /// For an object that repeats a key, the members as written.
    pub repeated: HashMap<MembersId, Range<usize>>,
}

impl Index {
    /// Puts the levels of `other` after its own, and returns where they start.
    pub fn append(&mut self, other: Self) -> u16 {
        let shift = self.levels.len() as u16;
        self.levels.extend(other.levels);
        self.tables.extend(other.tables.into_iter().map(|(id, table)| ((id.0 + shift, id.1), table)));
        self.repeated.extend(other.repeated.into_iter().map(|(id, span)| ((id.0 + shift, id.1), span)));
        shift
    }
}

pub struct Tape {
    pub bytes: bytes::Bytes,
    /// Level 0 holds one array, whose members are the top-level values.
    pub index: Index,
    /// Where the levels of the second thread start.
    pub second_levels: u16,
    /// The number of [`Self::replaced_members`], and the first of them.
    pub repeats: OnceCell<(usize, u32)>,
    /// Long strings by their offset, so that a query decodes each once.
    pub long_strings: RefCell<HashMap<u32, Value>>,
}

impl Tape {
    /// The level and the index of a table's first value: an object whose keys all rows share.
    const HEADER: (u16, u32) = (1, 0);

    /// Hides the header, and makes an object of each array in the value after it.
    pub fn name_cells(&mut self) {
        let root = &mut self.index.levels[0][0];
        (root.start, root.len) = (1, 1);
        let rows = self.index.levels[1][1];
        let level = self.level_inside(rows, 1);
        for row in &mut self.index.levels[usize::from(level)][rows.span()] {
            row.tag |= kind::OBJECT | Entry::ROW;
        }
    }

    pub fn memory(&self) -> usize {
        let entries = self.index.levels.iter().map(|level| size_of_val(level.as_slice()));
        entries.chain(self.index.tables.values().map(HashTable::allocation_size)).sum()
    }

    /// Where the members start that a later one of the same key replaces.
    pub fn replaced_members(&self) -> impl Iterator<Item = u32> {
        self.index.repeated.iter().flat_map(move |(&(level, _), written)| {
            let mut seen = HashSet::default();
            let from_last = self.index.levels[usize::from(level)][written.clone()].iter().rev();
            from_last.filter(move |entry| !seen.insert(entry.key(&self.bytes))).map(|entry| entry.at)
        })
    }

    #[inline(always)]
    fn level_inside(&self, container: Entry, level: u16) -> u16 {
        level + 1 + if container.tag & Entry::SECOND == 0 { 0 } else { self.second_levels }
    }

    /// Has the processor fetch the start of a value, which a loop will soon reach.
    #[inline(always)]
    fn prefetch(&self, entry: Entry, level: u16) {
        for line in 0..3 {
            prefetch_index(&self.bytes, entry.at as usize + 64 * line);
        }
        if entry.kind() >= kind::ARRAY {
            let members = &self.index.levels[usize::from(self.level_inside(entry, level))];
            // Four entries fill a cache line. A row's wanted cell may be any, and no search of its keys leads there.
            let lines = if entry.tag & Entry::ROW == 0 { 2 } else { (entry.len as usize / 4 + 1).min(8) };
            for line in 0..lines {
                prefetch_index(members, entry.start as usize + 4 * line);
            }
        }
    }

    fn decoded(&self, entry: Entry) -> Value {
        let text = || Value::from_utf8(decode(&self.bytes[entry.span()]));
        if entry.len < 4096 {
            return text();
        }
        self.long_strings.borrow_mut().entry(entry.start).or_insert_with(text).clone()
    }
}

/// A container on a tape.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub tape: &'a Rc<Tape>,
    pub level: u16,
    pub index: u32,
}

impl<'a> Node<'a> {
    pub fn root(tape: &'a Rc<Tape>) -> Self {
        Self { tape, level: 0, index: 0 }
    }

    #[inline(always)]
    pub fn entry(self) -> Entry {
        self.tape.index.levels[usize::from(self.level)][self.index as usize]
    }

    #[inline(always)]
    pub fn members(self) -> Members<'a> {
        let entry = self.entry();
        Members::new(self.tape, self.tape.level_inside(entry, self.level), entry.span())
    }

    /// The members that have an object's keys, in its order. For a row there may be more than it has cells.
    #[inline(always)]
    pub fn keys(self) -> Members<'a> {
        let (level, index) = Tape::HEADER;
        if self.entry().tag & Entry::ROW == 0 { self } else { Self { level, index, ..self } }.members()
    }

    #[inline(always)]
    pub fn prefetch(self) {
        self.tape.prefetch(self.entry(), self.level);
    }

    /// The keys and indices that lead from here to an offset in the bytes.
    pub fn keys_to(mut self, offset: usize) -> Vec<Value> {
        let mut keys = Vec::new();
        while self.entry().kind() >= kind::ARRAY {
            let mut members = self.members();
            if let Some(written) = self.tape.index.repeated.get(&(members.level, members.first))
                && members.len() > 0
            {
                members = Members::new(self.tape, members.level, written.clone());
            }
            let after = members.entries.partition_point(|entry| entry.at as usize <= offset);
            let Some(position) = after.checked_sub(1) else { break };
            keys.push(match self.entry() {
                entry if entry.tag & Entry::ROW != 0 => self.keys().key(position),
                entry if entry.kind() == kind::OBJECT => members.key(position),
                _ => position.into(),
            });
            (self.level, self.index) = (members.level, members.first + position as u32);
        }
        keys
    }
}

/// The members of a container on a tape.
#[derive(Clone, Copy)]
pub struct Members<'a> {
    tape: &'a Rc<Tape>,
    level: u16,
    first: u32,
    entries: &'a [Entry],
}

impl<'a> Members<'a> {
    #[inline(always)]
    fn new(tape: &'a Rc<Tape>, level: u16, span: Range<usize>) -> Self {
        Self { tape, level, first: span.start as u32, entries: &tape.index.levels[usize::from(level)][span] }
    }

    pub fn len(self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn prefetch(self, position: usize) {
        if let Some(&entry) = self.entries.get(position) {
            self.tape.prefetch(entry, self.level);
        }
    }

    #[inline(always)]
    pub fn value(self, position: usize) -> Value {
        let entry = self.entries[position];
        let index = self.first + position as u32;
        match entry.kind() {
            kind::NULL => Value::Null,
            kind::FALSE => Value::Bool(false),
            kind::TRUE => Value::Bool(true),
            kind::NUMBER => number::parse(&self.tape.bytes[entry.span()]).unwrap_or_default(),
            kind::PLAIN if entry.len <= u16::MAX.into() => {
                Value::StoredText(entry.len as u16, entry.start, self.tape.clone())
            }
            kind::ARRAY => Value::StoredArray(self.level, index, self.tape.clone()),
            kind::OBJECT => Value::StoredObject(self.level, index, self.tape.clone()),
            _ => self.tape.decoded(entry),
        }
    }

    pub fn key(self, position: usize) -> Value {
        let entry = self.entries[position];
        match entry.key(&self.tape.bytes) {
            Cow::Borrowed(key) => Value::StoredText(key.len() as u16, entry.at + 1, self.tape.clone()),
            Cow::Owned(key) => Value::from_utf8(key),
        }
    }

    /// The position of a key.
    #[inline(always)]
    pub fn find(self, key: &[u8], fingerprint: Fingerprint) -> Option<usize> {
        let matches = |entry: &Entry| {
            entry.fingerprint() == fingerprint && same_text(&entry.key(&self.tape.bytes), key)
        };
        if self.entries.len() <= WIDE {
            let likely = self.entries.iter().position(|entry| entry.fingerprint() == fingerprint)?;
            if same_text(&self.entries[likely].key(&self.tape.bytes), key) {
                return Some(likely);
            }
            return self.entries.iter().position(matches);
        }
        let table = self.tape.index.tables.get(&(self.level, self.first))?;
        table
            .find(hash(key), |&position| matches(&self.entries[position as usize]))
            .map(|&found| found as usize)
    }
}
