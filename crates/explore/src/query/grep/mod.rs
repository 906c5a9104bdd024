//! Searching for a pattern.
//!
//! A [`pattern`] is matched against the text's [`view`], which has no colours or `\u` escapes, and against JSON
//! strings as they read: the [`matcher`] joins the two. A first pass over all cores takes a [`survey`] of each
//! chunk of lines. The [`rows`] of a page then come from the few chunks that the page needs, and a long line gives
//! [`windows`]. [`groups`] counts matches by value, and [`nearest`] helps when there are none.

mod groups;
mod matcher;
mod nearest;
mod pattern;
mod rows;
mod survey;
mod syntax;
mod view;
mod windows;

use spill_proto::{Grep, Page, Refusal};

use self::pattern::Pattern;
use self::survey::Chunk;
use super::lines::Window;
use super::listing::Listing;
use super::page::PageBuilder;
use super::places::Places;
use crate::views::{Note, Views};

/// A pattern, and where in one text it matches.
pub struct Search {
    pattern: Pattern,
    window: Window,
    chunks: Vec<Chunk>,
    /// For the status of every page.
    notes: Vec<Note>,
    groups: Option<Listing>,
}

/// `last` is the previous search of the same text. It serves later pages, and speeds up other patterns.
pub fn page(
    mut page: PageBuilder,
    views: &Views,
    window: &Window,
    grep: &Grep,
    last: &mut Option<Search>,
) -> Result<Page, Refusal> {
    let search = match last.take().filter(|last| last.window == *window) {
        Some(same) if same.pattern.grep == *grep => same,
        other => Search::new(views, window, grep, other.as_ref().map(|other| &other.chunks[..]))?,
    };
    let search = last.insert(search);
    page.report(&search.notes);
    match &search.groups {
        Some(groups) => groups.page(page),
        None => {
            let places = Places::of(views, page.question.places);
            rows::fill(page, search, &views.text, places)
        }
    }
}

impl Search {
    fn new(views: &Views, window: &Window, grep: &Grep, earlier: Option<&[Chunk]>) -> Result<Self, Refusal> {
        let text = &views.text;
        let pattern = Pattern::new(grep, matches!(views.likely_kind().name, "json" | "python"))?;
        let chunks = survey::survey(text, window, &pattern, earlier);
        if window.bytes.len() == text.len() && chunks.iter().all(|chunk| chunk.ascii) {
            text.found_valid();
        }
        let total: usize = chunks.iter().map(|chunk| chunk.hits).sum();
        let mut notes = Vec::from_iter(text.garbled());
        if !grep.group && chunks.iter().any(|chunk| chunk.has_windows) {
            notes.push(Note::Count("matches", chunks.iter().map(|chunk| chunk.rows).sum()));
        }
        if let Some(cause) = &pattern.literal_because {
            notes.extend([Note::Flag("literal"), Note::Text("regex_error", cause.clone())]);
        }
        if total == 0 && !grep.invert {
            notes.push(Note::Text("hint", nearest::hint(&pattern, text, window)));
        }
        let groups = grep.group.then(|| groups::count(text, &chunks, &pattern));
        Ok(Self { pattern, window: window.clone(), chunks, notes, groups })
    }

    pub fn memory(&self) -> usize {
        self.chunks.capacity() * size_of::<Chunk>()
            + self.pattern.regex.memory_usage()
            + self.groups.as_ref().map_or(0, Listing::memory)
    }
}
