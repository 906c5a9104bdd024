//! One text that operations work on, and what is kept warm about it.

use spill_proto::{Operation, Page, Refusal};

use super::lines::{LineIndex, Window};
use super::listing::Listing;
use super::page::PageBuilder;
use super::{cursor, grep, outline, passages, read};
use crate::compare;
use crate::views::{Text, Views};

/// The stored text, or the text that a `jq_expr` yields.
pub struct Subject {
    pub views: Views,
    pub lines: LineIndex,
    matches: Option<grep::Search>,
    passages: passages::Kept,
    /// The last one, and the question that it answers.
    listing: Option<(u64, Listing)>,
}

impl Subject {
    pub fn new(text: Text) -> Self {
        Self {
            views: Views::new(text),
            lines: LineIndex::default(),
            matches: None,
            passages: passages::Kept::default(),
            listing: None,
        }
    }

    pub fn memory(&self) -> usize {
        let text = &self.views.text;
        (if text.copied { text.len() } else { 0 })
            + self.views.memory()
            + self.lines.memory()
            + self.matches.as_ref().map_or(0, grep::Search::memory)
            + self.passages.memory()
            + self.listing.as_ref().map_or(0, |(_, listing)| listing.memory())
    }

    pub fn read(&mut self, page: PageBuilder, line_offset: i64) -> Result<Page, Refusal> {
        let window = self.window(&page)?;
        read::read(page, &self.views.text, &window, &mut self.lines, line_offset)
    }

    pub fn grep(&mut self, mut page: PageBuilder, grep: &spill_proto::Grep) -> Result<Page, Refusal> {
        let window = self.finished_window(&mut page)?;
        grep::page(page, &self.views, &window, grep, &mut self.matches)
    }

    pub fn search(&mut self, mut page: PageBuilder, query: &str) -> Result<Page, Refusal> {
        let window = self.finished_window(&mut page)?;
        passages::page(page, &self.views, &window, query, &mut self.passages)
    }

    pub fn outline(&mut self, mut page: PageBuilder, depth: u32) -> Result<Page, Refusal> {
        let window = self.finished_window(&mut page)?;
        self.list(page, |views| outline::outline(views, &window, depth))
    }

    pub fn schema(&mut self, page: PageBuilder, depth: u32) -> Result<Page, Refusal> {
        self.list(page, |views| outline::schema(views, depth))
    }

    pub fn diff(&mut self, page: PageBuilder, earlier: &Views) -> Result<Page, Refusal> {
        let exact = page.question.operation == Operation::Diff { exact: true };
        if earlier.text.partial {
            self.listing = None;
        }
        self.list(page, |later| compare::listing(earlier, later, exact))
    }

    fn list(
        &mut self,
        page: PageBuilder,
        make: impl FnOnce(&Views) -> Result<Listing, Refusal>,
    ) -> Result<Page, Refusal> {
        let asked = cursor::fingerprint(page.question);
        let listing = match self.listing.take().filter(|(answered, _)| *answered == asked) {
            Some((_, listing)) => listing,
            None => make(&self.views)?,
        };
        self.listing.insert((asked, listing)).1.page(page)
    }

    fn window(&mut self, page: &PageBuilder) -> Result<Window, Refusal> {
        self.lines.window(&self.views.text, page.question.lines)
    }

    /// Withholds a last line that is still being written, and says so.
    fn finished_window(&mut self, page: &mut PageBuilder) -> Result<Window, Refusal> {
        if !page.is_growing() {
            return self.window(page);
        }
        page.report(self.views.text.withheld().as_slice());
        self.lines.window(&self.views.text.finished_lines(), page.question.lines)
    }
}
