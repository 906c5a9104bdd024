//! Runs explore queries in confined worker processes.
//!
//! A query that a model wrote can loop, overflow the stack or exhaust memory, so it never runs in the daemon.
//! A worker serves one uid and one query at a time. It sees only the descriptors that it is handed, and keeps
//! the indexes of recent results warm.
//!
//! In the daemon, `turns` decides when a query runs, `pool` picks its worker and `process` talks to it. In the
//! worker, `confine` gives up all access, `worker` answers and `warm` holds the indexes.

mod confine;
mod message;
mod pool;
mod process;
mod turns;
mod warm;
mod worker;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use spill_proto::{Code, Id, Info, Page, Question, Refusal};

use self::message::{Job, Order};
use self::pool::Pool;
use self::process::Failure;
use self::turns::{Turns, Weight};
pub use self::worker::worker_main;

/// Long enough for two rounds of queries that each run into their time limit.
const MAX_WAIT: Duration = Duration::from_secs(12);
const MIN_WORKERS: usize = 16;

/// A result, opened for reading.
pub struct Stored {
    pub file: OwnedFd,
    pub info: Info,
}

/// The daemon's workers. Clones share them, and they end with the last clone.
#[derive(Clone)]
pub struct Workers {
    turns: Arc<Turns>,
    pool: Arc<Pool>,
}

impl Default for Workers {
    fn default() -> Self {
        Self::new()
    }
}

impl Workers {
    /// Starts no process yet.
    pub fn new() -> Self {
        let capacity = std::thread::available_parallelism().map_or(0, usize::from).max(MIN_WORKERS);
        Self { turns: Turns::new(capacity), pool: Pool::new(capacity) }
    }

    /// `other` is the result that the question names beside `stored`. Dropping the future stops the work.
    pub async fn run(
        &self,
        uid: u32,
        stored: Stored,
        other: Option<Stored>,
        question: Question,
    ) -> Result<Page, Refusal> {
        let both = || [Some(&stored), other.as_ref()].into_iter().flatten();
        let ids: Vec<_> = both().map(|result| result.info.id).collect();
        let files: Vec<_> = both().map(|result| result.file.as_fd()).collect();
        let size = both().map(|result| result.info.size).sum();
        let weight = if question.jq.is_some() { Weight::Program } else { Weight::Scan };
        let job = Job {
            info: stored.info.clone(),
            other: other.as_ref().map(|other| other.info.clone()),
            question,
        };
        let order = Order::Run(Box::new(job)).packet()?;
        let _turn = tokio::time::timeout(MAX_WAIT, self.turns.take(uid, weight)).await.map_err(|_| {
            Code::Limit.because("too many queries are running. Wait for the others to end, then try again.")
        })?;
        loop {
            let lease = self.pool.lease(uid, &ids).map_err(|error| {
                tracing::warn!(%error, "cannot start a query worker");
                Code::Unavailable.because(format!("cannot start a query worker: {error}. Try again later."))
            })?;
            match lease.process.ask(&order, &files, size).await {
                Ok(answer) => {
                    lease.give_back(&answer.dropped);
                    return answer.result;
                }
                // It died while idle, through no fault of this query.
                Err(Failure::Unread(_)) if lease.reused => {}
                Err(Failure::Unread(refusal) | Failure::Stopped(refusal)) => return Err(refusal),
            }
        }
    }

    /// Has every worker close a result and drop its indexes. A busy one does so after its query.
    pub fn forget(&self, id: Id) {
        self.pool.forget(id);
    }

    /// Gets a worker ready for `uid` in the background. Must be called inside the runtime.
    pub fn warm(&self, uid: u32) {
        if self.pool.wants_spare(uid) {
            let pool = Arc::clone(&self.pool);
            tokio::spawn(async move { pool.add_spare(uid) });
        }
    }
}

/// Guards run in `Drop`, where a second panic would abort the daemon.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
