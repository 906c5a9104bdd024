//! What the rewrite needs of the daemon.

use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use spill_proto::{Id, Info, Label, Operation, Question, Saving};

use super::preview::Preview;
use crate::Result;
use crate::blocking::Client;
use crate::text::clip;

/// A preview is late after this long, and [`PATIENCE_PER_MB`] more for each megabyte.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_PER_MB: Duration = Duration::from_millis(50);

pub trait Store {
    fn put(&self, label: Label, bytes: &[u8], recipe: &[u8]) -> Result<Info>;
    fn put_ends(&self, label: Label, bytes: &[u8]) -> Result<Info>;
    /// `None` if it failed or is late.
    fn preview(&self, id: Id, size: u64, budget: usize) -> Option<Preview>;
    fn all_present(&self, ids: &[Id]) -> Result<bool>;
    fn discard(&self, id: Id);
    fn count_saving(&self, tool: &str, original_bytes: u64, shown_bytes: u64);
}

impl Store for Client {
    fn put(&self, label: Label, bytes: &[u8], recipe: &[u8]) -> Result<Info> {
        self.put_with_recipe(label, bytes, recipe)
    }

    fn put_ends(&self, label: Label, bytes: &[u8]) -> Result<Info> {
        self.put_ends(label, bytes)
    }

    fn preview(&self, id: Id, size: u64, budget: usize) -> Option<Preview> {
        let patience = PATIENCE + PATIENCE_PER_MB * (size >> 20) as u32;
        let page =
            self.explore_within(id, Question::new(Operation::Preview { budget: budget as u64 }), patience);
        page.inspect_err(|error| tracing::warn!(%id, %error, "a result got no preview"))
            .ok()
            .map(Preview::from_page)
    }

    fn all_present(&self, ids: &[Id]) -> Result<bool> {
        Ok(self.renew(ids)?.is_empty())
    }

    fn discard(&self, id: Id) {
        let _ = self.remove(id);
    }

    fn count_saving(&self, tool: &str, original_bytes: u64, shown_bytes: u64) {
        // The tally is only for show, so losing one is no reason to fail.
        let _ =
            self.tally(Saving { tool: clip(tool, Label::MAX_TEXT), spills: 1, original_bytes, shown_bytes });
    }
}

impl Client {
    /// The head and the tail of a stored result, without the help of a worker.
    pub(super) fn preview_of_ends(&self, id: Id, budget: usize) -> Result<Preview> {
        let mut reader = self.open(id)?;
        let mut ends = Vec::new();
        let end_bytes = budget as u64 + 1;
        let head_bytes = reader.by_ref().take(end_bytes).read_to_end(&mut ends)? as u64;
        reader.seek(SeekFrom::Start(reader.info.size.saturating_sub(end_bytes).max(head_bytes)))?;
        reader.read_to_end(&mut ends)?;
        Ok(Preview::of_ends(&ends, reader.info.label.format.as_ref(), budget))
    }
}
