//! Local copies of results that live elsewhere. They are charged to the owner, and are the first to be evicted.

use std::fs::File;

use futures_util::StreamExt;
use spill_proto::{Code, Id, Label, Part, Refusal};

use super::{Extent, Put, Record, Store, Writer};
use crate::clock::Time;
use crate::content::Chunks;

impl Store {
    pub async fn open_copy(&self, copy: Id) -> Option<File> {
        let opened = {
            let (mut books, now) = (self.books(), Time::now());
            books.ledger.get(copy).filter(|it| it.record.copy_of.is_some() && !it.record.is_draft())?;
            books.ledger.update(copy, |entry| {
                (entry.record.used, entry.record.renewed, entry.opened) = (Time::default(), now, now);
            });
            books.open(copy, Part::Payload).ok()?
        };
        Some(self.verify(opened, Part::Payload).await.ok()?.file)
    }

    /// Stores `chunks` as `copy`, if they come to the `extent` of the `original`'s part.
    pub async fn fetch_copy(
        &self,
        copy: Id,
        original: &Record,
        extent: Extent,
        mut chunks: Chunks,
    ) -> Result<(), Refusal> {
        let id = original.id;
        let failed =
            |why: &str| Code::Unavailable.because(format!("cannot fetch result {id}: {why}. Try again"));
        let record =
            Record { copy_of: Some(id), ..Record::new(copy, original.owner, Label::default(), Writer::Put) };
        let Put::Begun(mut draft) = self.put(record, extent.size, 0)? else { return Ok(()) };
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| failed(&error.to_string()))?;
            if draft.payload().size + chunk.len() as u64 > extent.size {
                return Err(failed("it is longer than its record says"));
            }
            draft.write(Part::Payload, &chunk)?;
        }
        // A file that is being written has no checksum yet.
        let unsummed = matches!(original.writer, Some(Writer::File { .. }));
        if draft.payload() == extent || (unsummed && draft.payload().size == extent.size) {
            return draft.commit().map(drop);
        }
        Err(failed("its bytes do not match their checksum"))
    }

    /// Deletes the results that have been removed elsewhere, and the copies of them.
    pub fn drop_all(&self, is_removed: impl Fn(Id) -> bool) {
        let mut books = self.books();
        let doomed = books.ledger.records().filter(|record| is_removed(record.copy_of.unwrap_or(record.id)));
        for id in doomed.map(|record| record.id).collect::<Vec<_>>() {
            books.delete(id, None);
        }
    }
}
