//! An answer that is worked out whole, kept, and then given a page at a time.

use spill_proto::{Page, Refusal};

use super::page::{PageBuilder, Status, Stop};
use crate::views::Note;

#[derive(Default)]
pub struct Listing {
    /// Each ends in a line break.
    pub rows: Vec<u8>,
    /// For the status of every page.
    pub notes: Vec<Note>,
}

impl Listing {
    pub fn memory(&self) -> usize {
        self.rows.capacity()
    }

    pub(super) fn page(&self, mut page: PageBuilder) -> Result<Page, Refusal> {
        page.report(&self.notes);
        let [mut start, mut sent] = page.cursor()?.unwrap_or_default();
        let rest = self.rows.get(start..).unwrap_or_default();
        let mut stop = None;
        let mut shown = 0;
        for row in rest.split_inclusive(|&byte| byte == b'\n') {
            if shown == page.limit() {
                stop = Some(Stop::Limit);
                break;
            }
            if !page.push(row, &mut sent) {
                stop = Some(Stop::Budget);
                break;
            }
            start += row.len();
            shown += 1;
        }
        let position = [start, sent];
        Ok(page.finish(Status::default().with("shown", shown), stop.map(|stop| (stop, &position[..]))))
    }
}
