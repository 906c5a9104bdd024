//! Builds a tape on two cores.
//!
//! One thread scans the text from its start. The other starts in the middle, not knowing what is open there or
//! even whether it is in a string, and indexes every container that it can scan whole. A container's index
//! depends on nothing outside it, so the first thread adopts those that it arrives at, and wrong guesses are
//! never used.

use std::ops::Range;
use std::sync::OnceLock;

use super::build::Builder;
use super::tape::{Entry, Index, Tape};
use super::{MAX_DEPTH, ParseError};
use spill_json::parallel;
use spill_json::{self as json, Container, Scalar, Visitor};

const MIN_SPLIT: usize = 1 << 20;
/// Text that fails to be JSON this early starts no thread.
const PROBE: usize = 8 << 10;

pub fn build(bytes: bytes::Bytes, range: Range<usize>) -> Result<Tape, ParseError> {
    if u32::try_from(range.end).is_err() {
        return Err(ParseError::TooLarge);
    }
    let text = &bytes[range.clone()];
    let is_utf8 = simdutf8::basic::from_utf8(text).is_ok();
    let is_split = text.len() >= MIN_SPLIT && json::halves::may_begin_json(&text[..PROBE]);
    let middle = if is_split { range.start.midpoint(range.end) } else { range.end };

    let ahead = OnceLock::new();
    let get_ahead = || ahead.get_or_init(|| Ahead::index(&bytes, middle..range.end, is_utf8));
    let from_start = || {
        let builder = Builder::new(&bytes, range.start..middle, is_utf8);
        let mut adopter = Adopter { builder, middle, get_ahead: &get_ahead, next: 0 };
        adopter.open(Container::Array, 0);
        json::scan(text, &mut adopter)?;
        adopter.close(text.len());
        if adopter.builder.too_deep { Err(ParseError::TooDeep) } else { Ok(adopter.builder.index) }
    };
    let job = |(): &mut (), job| {
        if job == 0 {
            return from_start();
        }
        get_ahead();
        Ok(Index::default())
    };
    let mut index = if is_split { parallel::map(2, text.len(), job).swap_remove(0) } else { from_start() }?;
    let adopted_level = ahead.into_inner().map_or(0, |ahead| index.append(ahead.index) + 1);
    Ok(Tape { bytes, index, adopted_level, long_strings: Default::default() })
}

/// What the second thread found.
struct Ahead {
    index: Index,
    /// In order, each with its end.
    containers: Vec<(Entry, u32)>,
}

impl Ahead {
    fn index(bytes: &[u8], share: Range<usize>, is_utf8: bool) -> Self {
        let mut at = share.start;
        let builder = Builder::new(bytes, share.clone(), is_utf8);
        let mut guesser = Guesser { builder, containers: Vec::new() };
        while let Some(skip) = memchr::memchr2(b'{', b'[', &bytes[at..share.end]) {
            at += skip;
            guesser.builder.restart(at);
            let Err(stop) = json::scan(&bytes[at..share.end], &mut guesser) else { break };
            at += stop.at.max(1);
        }
        let mut index = guesser.builder.index;
        index.levels[0] = Vec::new();
        Self { index, containers: guesser.containers }
    }
}

/// The events that both threads only pass on.
macro_rules! forward_to_builder {
    () => {
        #[inline(always)]
        fn open(&mut self, container: Container, start: usize) {
            self.builder.open(container, start);
        }

        #[inline(always)]
        fn key(&mut self, span: Range<usize>) {
            self.builder.key(span);
        }

        #[inline(always)]
        fn scalar(&mut self, scalar: Scalar, span: Range<usize>) {
            self.builder.scalar(scalar, span);
        }

        #[inline(always)]
        fn escapes(&mut self) {
            self.builder.escapes();
        }
    };
}

struct Guesser<'a> {
    builder: Builder<'a>,
    containers: Vec<(Entry, u32)>,
}

impl Visitor for Guesser<'_> {
    forward_to_builder!();

    #[inline(always)]
    fn close(&mut self, end: usize) {
        self.builder.close(end);
        if self.builder.depth == 0 {
            let whole = self.builder.index.levels[0].pop();
            self.containers.extend(whole.map(|entry| (entry, (self.builder.base + end) as u32)));
        }
    }
}

struct Adopter<'a> {
    builder: Builder<'a>,
    middle: usize,
    /// Waits for the second thread, or does its work if there is none.
    get_ahead: &'a dyn Fn() -> &'a Ahead,
    /// The first container found ahead that the scan has not passed.
    next: usize,
}

impl Adopter<'_> {
    #[inline(never)]
    fn adopt(&mut self, start: usize) -> Option<usize> {
        let (ahead, at) = ((self.get_ahead)(), (self.builder.base + start) as u32);
        while ahead.containers.get(self.next)?.0.at < at {
            self.next += 1;
        }
        let (entry, end) = ahead.containers[self.next];
        if entry.at != at || self.builder.depth + ahead.index.levels.len() > MAX_DEPTH {
            return None;
        }
        self.builder.push(entry.kind() | Entry::ADOPTED, start, entry.start as usize, entry.len as usize);
        Some(end as usize - self.builder.base)
    }
}

impl Visitor for Adopter<'_> {
    forward_to_builder!();

    #[inline(always)]
    fn known_container(&mut self, start: usize) -> Option<usize> {
        if self.builder.base + start < self.middle { None } else { self.adopt(start) }
    }

    #[inline(always)]
    fn close(&mut self, end: usize) {
        self.builder.close(end);
    }
}
