//! Finds a line by its number.

use spill_proto::Refusal;

use super::source::{CHUNK, Source};
use spill_json::parallel;

/// A look-up reads this much.
const BLOCK: usize = 4 << 10;
/// The first extension covers this much, and each later one four times what is covered.
const FIRST_STEP: usize = 4 * CHUNK;

/// For each whole block seen so far, the line breaks up to its end. It stays right while a result grows.
#[derive(Default)]
pub struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn memory(&self) -> usize {
        self.0.capacity() * size_of::<usize>()
    }

    /// The number of lines. The last need not end in a line break.
    pub fn count(&mut self, source: Source) -> Result<usize, Refusal> {
        self.extend(source, source.len())?;
        let (blocks, mut buffer) = (source.len() / BLOCK, Vec::new());
        let rest =
            memchr::memchr_iter(b'\n', source.read(blocks * BLOCK..source.len(), &mut buffer)?).count();
        let last = source.read(source.len().saturating_sub(1)..source.len(), &mut buffer)?;
        Ok(self.before(blocks) + rest + usize::from(!matches!(last, [] | [b'\n'])))
    }

    /// Where the line with this index starts, if so many line breaks exist.
    pub fn start_of(&mut self, source: Source, line: usize) -> Result<Option<usize>, Refusal> {
        let Some(earlier_breaks) = line.checked_sub(1) else { return Ok(Some(0)) };
        while self.before(self.0.len()) < line && self.0.len() < source.len() / BLOCK {
            self.extend(source, FIRST_STEP.max(4 * self.0.len() * BLOCK))?;
        }
        let block = self.0.partition_point(|&breaks| breaks < line);
        let mut buffer = Vec::new();
        let bytes = source.read(block * BLOCK..(block + 1) * BLOCK, &mut buffer)?;
        let found = memchr::memchr_iter(b'\n', bytes).nth(earlier_breaks - self.before(block));
        Ok(found.map(|at| block * BLOCK + at + 1))
    }

    fn before(&self, block: usize) -> usize {
        block.checked_sub(1).map_or(0, |last| self.0[last])
    }

    fn extend(&mut self, source: Source, until: usize) -> Result<(), Refusal> {
        let (start, end) = (self.0.len() * BLOCK, until.min(source.len()) / BLOCK * BLOCK);
        let length = end.saturating_sub(start);
        let chunks = parallel::map(length.div_ceil(CHUNK), length, |buffer, chunk| {
            let bytes = source.read(start + chunk * CHUNK..end.min(start + (chunk + 1) * CHUNK), buffer)?;
            Ok(bytes.chunks(BLOCK).map(|block| memchr::memchr_iter(b'\n', block).count()).collect::<Vec<_>>())
        });
        for breaks in chunks.into_iter().collect::<Result<Vec<_>, Refusal>>()?.into_iter().flatten() {
            self.0.push(self.before(self.0.len()) + breaks);
        }
        Ok(())
    }
}
