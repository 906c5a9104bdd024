//! Takes and frees disk space, one caller at a time and outside the index's lock.
//!
//! Taking turns keeps the cap exact: what was evicted is gone before anything new is allocated, and each claim
//! sees the free space that is really left. Those who only read never wait for a turn.

use std::io;

use spill_proto::Refusal;

use super::Store;
use super::index::{Index, Space, disk_trouble};
use super::journal::Journal;
use crate::sys::{blocking, lock};

/// Proof of the turn. Its holder must not call [`Store::on_disk`] or [`Store::change`], or drop a writer.
pub struct Turn<'a>(&'a Store);

impl Store {
    pub(super) fn on_disk<T>(&self, work: impl FnOnce(&Turn) -> T) -> T {
        blocking(|| {
            let _alone = lock(&self.0.disk_turn);
            let turn = Turn(self);
            turn.destroy_dropped_files();
            let outcome = work(&turn);
            turn.destroy_dropped_files();
            turn.rewrite_journal_if_due();
            outcome
        })
    }

    /// Works on the index, and then does on disk what that has left to do.
    pub(super) fn change<T>(&self, work: impl FnOnce(&mut Index) -> T) -> T {
        let mut index = self.index();
        let outcome = work(&mut index);
        let has_chores = !index.dropped_files.is_empty() || index.is_journal_due();
        drop(index);
        if has_chores {
            self.on_disk(|_| ());
        }
        outcome
    }
}

impl Turn<'_> {
    /// `charge` makes room in the index. That room is free on disk too when this returns.
    pub fn claim<T>(
        &self,
        charge: impl FnOnce(&mut Index, Space) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let space = self.space().map_err(disk_trouble)?;
        let charged = charge(&mut self.0.index(), space);
        self.destroy_dropped_files();
        charged
    }

    fn space(&self) -> io::Result<Space> {
        let dir = self.0.dir();
        Ok(Space { free_bytes: dir.free_bytes()?, directory_bytes: dir.own_bytes()? })
    }

    fn destroy_dropped_files(&self) {
        let names = std::mem::take(&mut self.0.index().dropped_files);
        names.iter().for_each(|name| self.0.dir().destroy(name));
    }

    fn rewrite_journal_if_due(&self) {
        let Some(frames) = self.0.index().begin_journal_rewrite() else { return };
        let successor = Journal::write_successor(self.0.dir(), &frames);
        let predecessor = self.0.index().journal.finish_rewrite(self.0.dir(), successor);
        // Closing it frees its blocks, which is why it is handed out of the lock.
        if let Err(error) = predecessor {
            tracing::warn!("cannot rewrite the journal: {error}");
            Journal::discard_successor(self.0.dir());
        }
    }
}
