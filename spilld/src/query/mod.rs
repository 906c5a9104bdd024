//! Runs explore queries in confined worker processes.
//!
//! A query that a model wrote can loop, overflow the stack or exhaust memory, so it never runs in the daemon.
//! A worker serves one uid and one query at a time. It sees only the descriptors that it is handed, and keeps
//! the indexes of recent results warm.
//!
//! In the daemon, `turns` decides when a query runs, `pool` picks its worker, `process` talks to it and
//! `watch` stops it at a limit. In the worker, `confine` gives up all access, `worker` answers and `warm` holds the indexes.

mod confine;
mod message;
mod pool;
mod process;
mod turns;
mod usage;
mod warm;
mod watch;
mod worker;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use spill_proto::{Code, Id, Info, Operation, Page, Question, Refusal};
use tokio::time::Instant;

use self::message::{Job, Order};
use self::pool::Pool;
use self::process::Failure;
use self::turns::{Turns, Weight};
pub use self::worker::worker_main;

/// How long a query may wait for its turn, and may take in all on a busy machine. Clients and peers wait longer.
const MAX_WAIT: Duration = Duration::from_secs(20);
const MAX_DELAY: Duration = Duration::from_secs(28);
const MIN_WORKERS: usize = 16;

/// A result, opened for reading.
pub struct Stored {
    pub file: OwnedFd,
    pub info: Info,
}

/// The daemon's workers. Clones share them, and they end with the last clone.
#[derive(Clone)]
pub struct Workers {
    query_turns: Arc<Turns>,
    /// Apart, so that a preview never waits behind queries.
    preview_turns: Arc<Turns>,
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
        let previews = capacity / 2;
        Self {
            query_turns: Turns::new(capacity),
            preview_turns: Turns::new(previews),
            pool: Pool::new(capacity + previews),
        }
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
        let is_preview = matches!(question.operation, Operation::Preview { .. });
        let job = Job {
            info: stored.info.clone(),
            other: other.as_ref().map(|other| other.info.clone()),
            question,
        };
        let order = Order::Run(Box::new(job)).packet()?;
        let deadline = Instant::now() + MAX_DELAY;
        let turns = if is_preview { &self.preview_turns } else { &self.query_turns };
        let _turn =
            tokio::time::timeout(MAX_WAIT, turns.take(uid, weight)).await.map_err(|_| watch::too_busy())?;
        loop {
            let lease = self.pool.lease(uid, &ids, is_preview).map_err(|error| {
                tracing::warn!(%error, "cannot start a query worker");
                Code::Unavailable.because(format!("cannot start a query worker: {error}. Try again later."))
            })?;
            let outcome = tokio::select! {
                outcome = lease.process.ask(&order, &files, size) => outcome,
                refusal = watch::until_limit(&lease.process, &self.pool, is_preview, deadline) => return Err(refusal),
            };
            match outcome {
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
