//! What has yet to be copied to the archive. It only listens to the store, so no spill waits for the archive.

use std::collections::BTreeSet;
use std::sync::Mutex;

use spill_proto::Id;
use tokio::sync::Notify;

use crate::store::{Change, Record};
use crate::sys::lock;

/// Not in the journal, since all of it follows from the records.
pub struct Outbox {
    has_archive: bool,
    waiting: Mutex<Waiting>,
    /// Rings when there is something to upload or withdraw.
    pub bell: Notify,
}

#[derive(Default)]
struct Waiting {
    uploads: BTreeSet<Id>,
    /// Results that now last longer than the archive has promised.
    renewals: BTreeSet<Id>,
}

impl Outbox {
    pub fn new(has_archive: bool) -> Self {
        Self { has_archive, waiting: Mutex::default(), bell: Notify::new() }
    }

    pub fn takes(&self, record: &Record) -> bool {
        self.has_archive && record.writer.is_none() && record.copy_of.is_none()
    }

    pub fn hear(&self, change: &Change) {
        match change {
            Change::Lasts(record) if self.takes(record) => {
                let mut waiting = lock(&self.waiting);
                if record.archived_until.is_some() {
                    waiting.renewals.insert(record.id);
                } else if waiting.uploads.insert(record.id) {
                    self.bell.notify_one();
                }
            }
            Change::Gone(record) => self.forget(record.id),
            Change::Lasts(_) | Change::Rewritten(_) => {}
        }
    }

    pub fn forget(&self, id: Id) {
        let mut waiting = lock(&self.waiting);
        waiting.uploads.remove(&id);
        waiting.renewals.remove(&id);
    }

    pub fn waiting(&self, with_renewals: bool) -> Vec<Id> {
        let Waiting { uploads, renewals } = &*lock(&self.waiting);
        uploads.iter().chain(renewals.iter().filter(|_| with_renewals)).copied().collect()
    }
}
