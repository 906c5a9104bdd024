//! Rebuilds the index at start-up. It reads no payload: each is checked when it is first opened.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustix::fs::OFlags;
use spill_proto::{Id, Part};

use super::dir::{Dir, OpenError, file_name};
use super::history::{Cause, History};
use super::index::Index;
use super::journal::{Event, Journal};
use super::ledger::{Entry, Ledger, Limits};
use super::record::{Writer, failed};
use super::{Listener, Shared, Store, seekable};
use crate::slots::Slots;
use crate::systemd;

/// About what a record takes in the journal.
const USUAL_RECORD_BYTES: u64 = 200;

#[derive(Default)]
struct Replay {
    entries: HashMap<Id, Box<Entry>>,
    history: History,
    unconfirmed_removals: BTreeSet<Id>,
}

impl Replay {
    fn apply(&mut self, event: Event) {
        match event {
            Event::Stored(record) => {
                drop(self.entries.insert(record.id, Entry::new(record.into_owned(), 0, false)))
            }
            Event::Grew { id, payload, at } => {
                self.entries.entry(id).and_modify(|entry| entry.record.written(payload, at));
            }
            Event::Touched { id, used, renewed } => {
                self.entries.entry(id).and_modify(|it| (it.record.used, it.record.renewed) = (used, renewed));
            }
            Event::Removed(id) => drop(self.entries.remove(&id)),
            Event::Lost(tombstone) => {
                self.entries.remove(&tombstone.id);
                self.history.bury(tombstone.into_owned());
            }
            Event::Saved { uid, total } => {
                if let Some(kept) = self.history.total(uid, &total.tool) {
                    *kept = total.into_owned();
                }
            }
            Event::Withdrawing(id) => drop(self.unconfirmed_removals.insert(id)),
            Event::Withdrawn(id) => drop(self.unconfirmed_removals.remove(&id)),
        }
    }
}

impl Store {
    /// `pipes` are those that systemd kept for writers from before the restart.
    pub fn recover(
        path: &Path,
        limits: Limits,
        settings_place: String,
        listener: Listener,
        mut pipes: HashMap<u64, OwnedFd>,
        slots: &Arc<Slots>,
    ) -> Result<Self, OpenError> {
        let failed = |cause| OpenError::Io { path: path.into(), cause };
        let dir = Arc::new(Dir::claim(path)?);
        let mut replay = Replay::default();
        let mut journal = Journal::open(&dir, |event| replay.apply(event))?;
        journal.expect_live(replay.entries.len() as u64 * USUAL_RECORD_BYTES);
        let mut index = Index {
            block_bytes: dir.block_bytes().map_err(failed)?,
            directory_bytes: dir.own_bytes().map_err(failed)?,
            dir: dir.clone(),
            ledger: Ledger::new(limits),
            journal,
            history: replay.history,
            writers: HashMap::new(),
            keepers: Default::default(),
            settings_place,
            unconfirmed_removals: replay.unconfirmed_removals,
            dropped_files: Vec::new(),
            listener,
            losses: [0; 3],
        };
        index.match_files(replay.entries).map_err(failed)?;

        let unfinished =
            index.ledger.records().filter_map(|it| Some((it.id, it.owner.uid, it.writer.clone()?)));
        let mut resumed = Vec::new();
        for (id, uid, writer) in unfinished.collect::<Vec<_>>() {
            let pipe = match writer {
                Writer::Stream { tag } | Writer::Raw { tag, .. } => pipes.remove(&tag),
                _ => None,
            };
            match index.settle(id, &writer, pipe.is_some()) {
                Ok(true) => resumed.push((id, uid, pipe)),
                Ok(false) => {}
                Err(_) => index.delete(id, Some(Cause::Damaged)),
            }
        }
        pipes.into_keys().for_each(systemd::drop_pipe);

        let store = Self(Arc::new(Shared { dir, disk_turn: Mutex::default(), index: Mutex::new(index) }));
        for (id, uid, pipe) in resumed {
            if let Err(refusal) = store.resume(id, pipe, slots.take(uid, u64::MAX)) {
                tracing::warn!(%id, "cannot resume a writer: {}", refusal.message);
            }
        }
        store.sweep();
        Ok(store)
    }
}

impl Index {
    /// Enters the results in the ledger, deletes the files that none of them owns, and drops those that lack one.
    fn match_files(&mut self, entries: HashMap<Id, Box<Entry>>) -> io::Result<()> {
        let mut missing = HashMap::with_capacity(entries.len());
        for (id, mut entry) in entries {
            let (payload, recipe) = (entry.record.payload.size, entry.record.recipe.size);
            entry.charge = self.charge_for(payload, recipe);
            missing.insert(id, [true, recipe > 0]);
            self.ledger.insert(entry);
        }
        for (id, part) in self.dir.result_files()? {
            if !missing.get_mut(&id).is_some_and(|parts| std::mem::take(&mut parts[part as usize])) {
                self.dir.destroy(&file_name(id, part));
            }
        }
        for (id, _) in missing.into_iter().filter(|(_, parts)| parts.contains(&true)) {
            self.delete(id, Some(Cause::Damaged));
        }
        Ok(())
    }

    /// Deals with a result that was being written, and says whether its writer can go on.
    fn settle(&mut self, id: Id, writer: &Writer, has_pipe: bool) -> io::Result<bool> {
        let name = file_name(id, Part::Payload);
        let len = self.dir.open(&name, OFlags::RDONLY)?.metadata()?.len();
        let payload = self.ledger.get(id).map(|entry| entry.record.payload).unwrap_or_default();
        match writer {
            Writer::File { boot } if boot.is_some() && *boot == seekable::boot_id() => {
                // Its writer may be at work this instant, so its allocation cannot be cut back.
                let allocated =
                    rustix::fs::fstat(self.dir.open(&name, OFlags::RDONLY)?)?.st_blocks as u64 * 512;
                let charge =
                    self.charge_for(allocated.max(payload.size).min(self.ledger.limits().max_file_bytes), 0);
                self.ledger.update(id, |entry| (entry.charge, entry.verified) = (charge, [true; 2]));
                Ok(true)
            }
            Writer::File { .. } => Err(io::ErrorKind::InvalidData.into()),
            _ if len < payload.size => Err(io::ErrorKind::InvalidData.into()),
            _ if has_pipe => {
                self.dir.truncate(&name, len)?;
                let charge = self.charge_for(len, 0);
                self.ledger.update(id, |entry| entry.charge = charge);
                Ok(true)
            }
            _ => {
                self.dir.truncate(&name, payload.size)?;
                let state = failed("the daemon stopped while it was being written");
                self.ledger.update(id, |entry| (entry.record.state, entry.record.writer) = (state, None));
                // If the journal is out of space, the next start comes to the same verdict.
                let _ = self.persist(id);
                Ok(false)
            }
        }
    }
}
