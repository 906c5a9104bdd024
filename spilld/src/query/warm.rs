//! The results that a worker keeps open, with their indexes.

use std::any::Any;
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

use spill_explore::Document;
use spill_proto::{Code, Id, Info, Query, Refusal};

use super::message::Answer;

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
    document: Document,
}

impl Documents {
    pub fn answer(&mut self, file: OwnedFd, info: &Info, query: &Query) -> Answer {
        let id = info.id;
        let stat = match rustix::fs::fstat(&file) {
            Ok(stat) => stat,
            Err(error) => {
                self.forget(id);
                let refusal = Code::Unavailable.because(format!("cannot read the result: {error}"));
                return Answer { result: Err(refusal), dropped: vec![id] };
            }
        };
        let warm = self.take(id).filter(|entry| entry.inode == stat.st_ino);
        let mut entry =
            warm.unwrap_or_else(|| Entry { id, inode: stat.st_ino, document: Document::new(file.into()) });
        let mut dropped = self.shrink(0);
        let outcome = catch_unwind(AssertUnwindSafe(|| entry.document.query(info, query)));
        // The order to forget a result that was deleted while its query waited has already gone by.
        if outcome.is_ok() && stat.st_nlink > 0 {
            self.0.push(entry);
            dropped.extend(self.shrink(1));
        } else {
            dropped.push(id);
        }
        Answer { result: outcome.unwrap_or_else(|panic| Err(fault(&*panic))), dropped }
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
