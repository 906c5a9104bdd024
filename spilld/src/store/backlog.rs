//! What has yet to reach the archive. The store only keeps the list, so it never waits for the archive.

use std::collections::BTreeSet;
use std::sync::Arc;

use spill_proto::{Id, Part};
use tokio::sync::Notify;

use super::books::Books;
use super::journal::Event;
use super::{Opened, Record, Store};
use crate::clock::Time;

#[derive(Default)]
pub struct Backlog {
    /// `None` without an archive.
    bell: Option<Arc<Notify>>,
    uploads: BTreeSet<Id>,
    /// Results that now last longer than the archive has promised.
    renewals: BTreeSet<Id>,
    /// These are in the journal. The others follow from the records.
    pub withdrawals: BTreeSet<Id>,
}

impl Backlog {
    /// Takes note that the record is new, or lasts longer.
    pub fn changed(&mut self, record: &Record) {
        let Some(bell) = self.bell.as_ref().filter(|_| belongs_in_archive(record)) else { return };
        if record.archived_until.is_some() {
            self.renewals.insert(record.id);
        } else if self.uploads.insert(record.id) {
            bell.notify_one();
        }
    }

    pub fn forget(&mut self, id: Id) {
        self.uploads.remove(&id);
        self.renewals.remove(&id);
    }
}

fn belongs_in_archive(record: &Record) -> bool {
    record.writer.is_none() && record.copy_of.is_none()
}

impl Books {
    /// Takes note that the owner is removing the result.
    pub fn withdraw(&mut self, id: Id) {
        let archived = self.ledger.get(id).is_some_and(|entry| belongs_in_archive(&entry.record));
        let Some(bell) = self.backlog.bell.as_ref().filter(|_| archived) else { return };
        bell.notify_one();
        self.backlog.withdrawals.insert(id);
        self.note(&Event::Withdrawing(id));
    }
}

impl Store {
    /// Gives the bell that rings when there is something to upload or withdraw.
    pub fn start_backlog(&self) -> Arc<Notify> {
        let Books { ledger, backlog, .. } = &mut *self.books();
        let bell = backlog.bell.insert(Arc::default()).clone();
        let behind = ledger.records().filter(|record| record.archived_until < Some(ledger.expires(record)));
        behind.for_each(|record| backlog.changed(record));
        bell
    }

    pub fn uploads(&self, with_renewals: bool) -> Vec<Id> {
        let backlog = &self.books().backlog;
        backlog.uploads.iter().chain(backlog.renewals.iter().filter(|_| with_renewals)).copied().collect()
    }

    pub fn withdrawals(&self) -> Vec<Id> {
        self.books().backlog.withdrawals.iter().copied().collect()
    }

    pub fn is_withdrawing(&self, id: Id) -> bool {
        self.books().backlog.withdrawals.contains(&id)
    }

    /// How many uploads and withdrawals are waiting.
    pub fn pending(&self) -> u64 {
        let backlog = &self.books().backlog;
        (backlog.uploads.len() + backlog.withdrawals.len()) as u64
    }

    /// Opens a part for the archive, which does not count as use.
    pub async fn open_unused(&self, id: Id, part: Part) -> Option<Opened> {
        let opened = self.books().open(id, part).ok()?;
        self.verify(opened, part).await.ok()
    }

    pub fn archived(&self, id: Id, until: Time) {
        let mut books = self.books();
        books.ledger.update(id, |entry| entry.record.archived_until = Some(until));
        books.backlog.forget(id);
        // It may have been read during the upload.
        if let Ok(snapshot) = books.snapshot(id)
            && snapshot.expires > until
        {
            books.backlog.changed(&snapshot.record);
        }
        // If this is lost, the next start asks the archive again.
        let _ = books.persist(id);
    }

    pub fn withdrawn(&self, id: Id) {
        let mut books = self.books();
        if books.backlog.withdrawals.remove(&id) {
            books.note(&Event::Withdrawn(id));
        }
    }
}
