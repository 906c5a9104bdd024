//! The results that a worker keeps open, with their indexes.

use std::any::Any;
use std::io;
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::io::Errno;
use spill_explore::Document;
use spill_proto::{Code, Id, Refusal};

use super::message::{Answer, Job};

/// The result that was queried last stays even if it alone is larger.
pub const MAX_BYTES: usize = 256 << 20;
const MAX_DOCUMENTS: usize = 64;

/// Least recently used first.
#[derive(Default)]
pub struct Documents(Vec<Entry>);

struct Entry {
    id: Id,
    /// The document holds its file open, so this number cannot pass to another.
    inode: u64,
    deleted: bool,
    document: Document,
}

impl Documents {
    /// `files` are those of the job's result and of its other one.
    pub fn answer(&mut self, job: &Job, files: Vec<OwnedFd>) -> Answer {
        let ids: Vec<_> =
            [Some(&job.info), job.other.as_ref()].into_iter().flatten().map(|info| info.id).collect();
        let mut files = files.into_iter();
        let opened: io::Result<Vec<_>> = ids.iter().map(|&id| self.open(id, files.next())).collect();
        let mut entries = match opened {
            Ok(entries) => entries,
            Err(error) => {
                ids.iter().for_each(|&id| self.forget(id));
                let refusal = Code::Unavailable.because(format!("cannot read the result: {error}"));
                return Answer { result: Err(refusal), dropped: ids };
            }
        };
        let mut dropped = self.shrink(0);
        let (own, others) = entries.split_at_mut(1);
        let other = others.first_mut().map(|entry| &mut entry.document).zip(job.other.as_ref());
        let outcome =
            catch_unwind(AssertUnwindSafe(|| own[0].document.answer(&job.info, &job.question, other)));
        for entry in entries.into_iter().rev() {
            self.forget(entry.id);
            // The order to forget a result that was deleted while its query waited has already gone by.
            if outcome.is_ok() && !entry.deleted {
                self.0.push(entry);
            } else {
                dropped.push(entry.id);
            }
        }
        dropped.extend(self.shrink(1));
        Answer { result: outcome.unwrap_or_else(|panic| Err(fault(&*panic))), dropped }
    }

    /// Takes the result out of those kept warm, or opens it afresh.
    fn open(&mut self, id: Id, file: Option<OwnedFd>) -> io::Result<Entry> {
        let file = file.ok_or(Errno::MFILE)?;
        let stat = rustix::fs::fstat(&file)?;
        let warm = self.take(id).filter(|entry| entry.inode == stat.st_ino);
        let document = warm.map_or_else(|| Document::new(file.into()), |entry| entry.document);
        Ok(Entry { id, inode: stat.st_ino, deleted: stat.st_nlink == 0, document })
    }

    pub fn forget(&mut self, id: Id) {
        self.take(id);
    }

    fn take(&mut self, id: Id) -> Option<Entry> {
        Some(self.0.remove(self.0.iter().position(|entry| entry.id == id)?))
    }

    /// Drops the oldest until the rest fit the budget, or only `keep` are left.
    fn shrink(&mut self, keep: usize) -> Vec<Id> {
        let mut bytes: usize = self.0.iter().map(|entry| entry.document.memory()).sum();
        let mut dropped = Vec::new();
        while self.0.len() > keep && (bytes > MAX_BYTES || self.0.len() > MAX_DOCUMENTS) {
            let oldest = self.0.remove(0);
            bytes -= oldest.document.memory();
            dropped.push(oldest.id);
        }
        dropped
    }
}

fn fault(panic: &(dyn Any + Send)) -> Refusal {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Code::Unavailable.because(format!(
        "the query ran into a fault in spill ({:.100}). The result is intact: try a different query.",
        text.unwrap_or("no message")
    ))
}
