//! Removes results on request. A removal that others must hear of is remembered, across restarts, until they have.

use spill_proto::{Id, Refusal};

use super::journal::Event;
use super::{Record, Store};
use crate::access::Access;

impl Store {
    pub fn remove(
        &self,
        access: &Access,
        id: Id,
        needs_confirming: impl Fn(&Record) -> bool,
    ) -> Result<(), Refusal> {
        self.on_disk(|_| {
            let mut index = self.index();
            if needs_confirming(&index.find(access, id)?.record) {
                index.unconfirmed_removals.insert(id);
                index.note(&Event::Withdrawing(id));
            }
            index.delete(id, None);
            Ok(())
        })
    }

    pub fn unconfirmed_removals(&self) -> Vec<Id> {
        self.index().unconfirmed_removals.iter().copied().collect()
    }

    pub fn is_removal_unconfirmed(&self, id: Id) -> bool {
        self.index().unconfirmed_removals.contains(&id)
    }

    pub fn confirm_removal(&self, id: Id) {
        self.change(|index| {
            if index.unconfirmed_removals.remove(&id) {
                index.note(&Event::Withdrawn(id));
            }
        });
    }

    /// Deletes the results that have been removed elsewhere, and the cached copies of them.
    pub fn drop_all(&self, is_removed: impl Fn(Id) -> bool) {
        self.change(|index| {
            let doomed =
                index.ledger.records().filter(|record| is_removed(record.copy_of.unwrap_or(record.id)));
            for id in doomed.map(|record| record.id).collect::<Vec<_>>() {
                index.delete(id, None);
            }
        });
    }
}
