//! Watches a file that a trusted client writes by itself, and seals it when the last writer has closed it.

use std::fs::File;
use std::io;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;
use spill_proto::{Code, Part, Refusal, State};

use super::dir::{checksum, file_name};
use super::index::disk_trouble;
use super::record::failed;
use super::writing::Writing;
use super::{Change, Extent};
use crate::access::digest;
use crate::sys::has_writer;

/// No event comes before a write has landed, so watching more closely would not make the cap exact.
const INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

pub fn boot_id() -> Option<u128> {
    std::fs::read("/proc/sys/kernel/random/boot_id").ok().map(|id| digest(&[&id]))
}

pub struct Watcher {
    writing: Writing,
    /// Read-only, or it would count as a writer itself.
    file: File,
    /// The length that has been charged for and published.
    size: u64,
    failure: Option<String>,
}

impl Watcher {
    pub fn new(writing: Writing) -> Result<Self, Refusal> {
        let file = writing
            .store
            .dir()
            .open(&file_name(writing.id, Part::Payload), OFlags::RDONLY)
            .map_err(disk_trouble)?;
        let record = writing.index()?.snapshot(writing.id)?.record;
        has_writer(&file).map_err(|error| {
            let message =
                format!("the store's filesystem has no leases ({error}). Use a raw descriptor or a path");
            Code::Unavailable.because(message)
        })?;
        let failure = match record.state {
            State::Failed { reason } => Some(reason),
            _ => None,
        };
        Ok(Self { writing, file, size: record.payload.size, failure })
    }

    pub fn run(mut self) {
        if let Err(error) = self.watch() {
            self.writing.end(Extent::default(), Some(&format!("the file cannot be read back: {error}")));
        }
    }

    fn watch(&mut self) -> io::Result<()> {
        while self.writing.check().is_ok() {
            // Asked first, so that the length read next is final if no writer is left.
            let open = has_writer(&self.file)?;
            self.follow(self.file.metadata()?.len())?;
            if !open {
                let payload = checksum(&self.file, Extent::default(), self.size)?;
                // Bytes that a query has seen may have been overwritten since.
                (self.writing.store.index().listener)(Change::Rewritten(self.writing.id));
                self.writing.end(payload, self.failure.as_deref());
                break;
            }
            self.pause();
        }
        Ok(())
    }

    fn follow(&mut self, len: u64) -> io::Result<()> {
        if len > self.size && self.failure.is_none() {
            let allowed = self.writing.index().and_then(|index| index.check_size(len));
            if let Err(refusal) = allowed.and_then(|()| self.writing.reserve(&self.file, len, len)) {
                self.fail(len, refusal.message);
            }
        }
        if len > self.size && self.failure.is_some() {
            return self.writing.store.dir().truncate(&file_name(self.writing.id, Part::Payload), self.size);
        }
        if len != self.size {
            self.size = len;
            // Only a deleted result cannot be published, and the loop sees that next.
            let _ = self.writing.publish(Extent { size: len, crc: 0 });
        }
        Ok(())
    }

    /// Keeps as much of the file's `len` bytes as has been charged for.
    fn fail(&mut self, len: u64, reason: String) {
        if let Ok(index) = self.writing.index() {
            let charge = index.ledger.get(self.writing.id).map_or(0, |entry| entry.charge);
            let most = len.min(charge).min(index.ledger.limits().largest_result());
            let mut sizes = (0..=most / index.block_bytes).rev().map(|blocks| blocks * index.block_bytes);
            self.size = self.size.max(sizes.find(|&size| index.charge_for(size, 0) <= charge).unwrap_or(0));
        }
        // If the journal cannot take it now, sealing tries again.
        let _ =
            self.writing.amend(|record| (record.payload.size, record.state) = (self.size, failed(&reason)));
        self.failure = Some(reason);
    }

    /// A client that waits for the result rings the bell, and so need not sit out the interval.
    fn pause(&self) {
        if let Some(bell) = &self.writing.control.bell
            && poll(&mut [PollFd::new(bell, PollFlags::IN)], Some(&INTERVAL)) == Ok(1)
        {
            let _ = rustix::io::read(bell, &mut [0; 8]);
        }
    }
}
