//! Searching.
//!
//! A [`pattern`] is matched against the text's [`view`], which has no colours or `\u` escapes. A first pass
//! over all cores takes a [`survey`] of each chunk of lines. The [`rows`] of a page then come from the few
//! chunks that the page needs, and a long line gives [`windows`].

mod pattern;
mod rows;
mod survey;
mod view;
mod windows;

use spill_proto::{Page, Refusal};

use self::pattern::Pattern;
use self::survey::Chunk;
use super::page::PageBuilder;
use super::parsed::Parsed;
use super::source::Source;

/// A pattern, and where in one text it matches.
pub struct Search {
    pattern: Pattern,
    chunks: Vec<Chunk>,
}

impl Search {
    /// `last` is the previous search of the same text. It serves later pages, and speeds up other patterns.
    pub fn reuse<'a>(
        last: &'a mut Option<Self>,
        source: Source,
        pattern: &str,
        is_json: bool,
    ) -> Result<&'a Self, Refusal> {
        let search = match last.take() {
            Some(same) if same.pattern.text == pattern && same.covers(source) => same,
            other => {
                let earlier = other.filter(|other| other.covers(source)).map(|other| other.chunks);
                let pattern = Pattern::new(pattern, is_json)?;
                Self { chunks: survey::survey(source, &pattern, earlier.as_deref())?, pattern }
            }
        };
        Ok(last.insert(search))
    }

    fn covers(&self, source: Source) -> bool {
        self.chunks.last().map_or(0, |last| last.bytes.end) == source.len()
    }

    /// Whether a long line matches.
    pub fn has_windows(&self) -> bool {
        self.chunks.iter().any(|chunk| chunk.has_windows)
    }

    pub fn memory(&self) -> usize {
        self.chunks.capacity() * size_of::<Chunk>() + self.pattern.regex.memory_usage()
    }

    /// With `json`, windows get their paths.
    pub fn page(
        &self,
        page: PageBuilder,
        source: Source,
        context: u32,
        json: Option<&Parsed>,
    ) -> Result<Page, Refusal> {
        rows::fill(page, self, source, context as usize, json)
    }
}
