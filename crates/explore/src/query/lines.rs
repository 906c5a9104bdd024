//! Finds a line by its number.

use std::ops::Range;

use spill_json::parallel;
use spill_proto::{Code, Lines, Refusal};

/// A look-up scans this much.
const BLOCK: usize = 4 << 10;
/// One thread takes this much at a time.
const STRETCH: usize = 64 * BLOCK;

/// For each whole block seen so far, the line breaks up to its end.
#[derive(Default)]
pub struct LineIndex(Vec<usize>);

/// The whole lines that a question is about.
#[derive(Clone, PartialEq, Eq)]
pub struct Window {
    pub bytes: Range<usize>,
    /// Their indexes, from 0. It ends at `usize::MAX` if no last line was asked for.
    pub lines: Range<usize>,
}

impl LineIndex {
    pub fn memory(&self) -> usize {
        self.0.capacity() * size_of::<usize>()
    }

    /// The number of lines. The last need not end in a line break.
    pub fn count(&mut self, text: &[u8]) -> usize {
        self.extend(text, text.len());
        let blocks = text.len() / BLOCK;
        let rest = memchr::memchr_iter(b'\n', &text[blocks * BLOCK..]).count();
        self.before(blocks) + rest + usize::from(!matches!(text, [] | [.., b'\n']))
    }

    /// Where the line with this index starts, if so many line breaks exist.
    pub fn start_of(&mut self, text: &[u8], line: usize) -> Option<usize> {
        let Some(earlier_breaks) = line.checked_sub(1) else { return Some(0) };
        while self.before(self.0.len()) < line && self.0.len() < text.len() / BLOCK {
            self.extend(text, STRETCH.max(4 * self.0.len() * BLOCK));
        }
        let block = self.0.partition_point(|&breaks| breaks < line);
        let bytes = text.get(block * BLOCK..text.len().min((block + 1) * BLOCK))?;
        let found = memchr::memchr_iter(b'\n', bytes).nth(earlier_breaks - self.before(block));
        found.map(|at| block * BLOCK + at + 1)
    }

    pub fn window(&mut self, text: &[u8], lines: Option<Lines>) -> Result<Window, Refusal> {
        let Some(Lines { first, last }) = lines else {
            return Ok(Window { bytes: 0..text.len(), lines: 0..usize::MAX });
        };
        let index = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        let lines = index(first.saturating_sub(1))..last.map_or(usize::MAX, |last| index(last.max(first)));
        let Some(start) = self.start_of(text, lines.start).filter(|&start| start < text.len()) else {
            let count = self.count(text);
            return Err(Code::BadArgument.because(format!("there is no line {first}: the text has {count}")));
        };
        let end = last.and_then(|_| self.start_of(text, lines.end)).unwrap_or(text.len());
        Ok(Window { bytes: start..end, lines })
    }

    fn before(&self, block: usize) -> usize {
        block.checked_sub(1).map_or(0, |last| self.0[last])
    }

    fn extend(&mut self, text: &[u8], until: usize) {
        let new = text.get(self.0.len() * BLOCK..until.min(text.len()) / BLOCK * BLOCK).unwrap_or_default();
        let stretches = parallel::map(new.len().div_ceil(STRETCH), new.len(), |(), stretch| {
            let blocks = new[stretch * STRETCH..].chunks(BLOCK).take(STRETCH / BLOCK);
            blocks.map(|block| memchr::memchr_iter(b'\n', block).count()).collect::<Vec<_>>()
        });
        for breaks in stretches.into_iter().flatten() {
            self.0.push(self.before(self.0.len()) + breaks);
        }
    }
}
