//! Cached copies of results that live elsewhere. They are charged to the owner, and are the first to be evicted.

use std::fs::File;

use futures_util::StreamExt;
use spill_proto::{Code, Id, Label, Part, Refusal};

use super::{Extent, Put, Record, Store, Writer};
use crate::clock::Time;
use crate::content::Chunks;

impl Store {
    pub fn open_cached(&self, copy: Id) -> Option<File> {
        let now = Time::now();
        let mut index = self.index();
        index.ledger.get(copy).filter(|it| it.record.copy_of.is_some() && !it.record.is_draft())?;
        index.ledger.update(copy, |entry| {
            entry.record.used = Time::default();
            entry.record.renewed = now;
            entry.opened = now;
        });
        drop(index);
        Some(self.open_unused(copy, Part::Payload).ok()?.file)
    }

    /// Stores `chunks` as `copy`, if they come to the `extent` of the `original`'s part.
    pub async fn cache(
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
}
