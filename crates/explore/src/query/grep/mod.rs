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

use spill_proto::{Format, Grep, Page, Refusal};

use self::pattern::Pattern;
use self::survey::Chunk;
use super::lines::Window;
use super::page::PageBuilder;
use super::places::Places;
use crate::views::Views;

/// A pattern, and where in one text it matches.
pub struct Search {
    pattern: Pattern,
    window: Window,
    chunks: Vec<Chunk>,
}

impl Search {
    pub fn memory(&self) -> usize {
        self.chunks.capacity() * size_of::<Chunk>() + self.pattern.regex.memory_usage()
    }
}

/// `last` is the previous search of the same text. It serves later pages, and speeds up other patterns.
pub fn page(
    page: PageBuilder,
    views: &Views,
    window: &Window,
    grep: &Grep,
    last: &mut Option<Search>,
) -> Result<Page, Refusal> {
    let search = match last.take().filter(|last| last.window == *window) {
        Some(same) if same.pattern.text == grep.pattern => same,
        other => {
            let pattern = Pattern::new(&grep.pattern, views.likely_format() != Format::Text)?;
            let chunks =
                survey::survey(&views.text, window, &pattern, other.as_ref().map(|other| &other.chunks[..]));
            Search { pattern, window: window.clone(), chunks }
        }
    };
    let search = last.insert(search);
    let places = Places::of(views, search.chunks.iter().any(|chunk| chunk.has_windows));
    rows::fill(page, search, &views.text, grep.context as usize, places)
}
