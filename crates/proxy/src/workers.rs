//! Threads for work that blocks. Each kind has its own, so that a frozen daemon holds up nothing else.

use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use crate::lock;

const IDLE_LIFETIME: Duration = Duration::from_secs(2);

/// Explore calls, and the expansion of references.
pub static CALLS: Workers = Workers::new(512);
pub static STORING: Workers = Workers::new(32);
/// Writes that their caller must not wait for, and clean-up.
pub static CHORES: Workers = Workers::new(512);

/// Starts threads as they are needed. With all of them busy, work waits for its turn.
pub struct Workers {
    max_threads: usize,
    /// Only its pool of blocking threads is used.
    runtime: OnceLock<Runtime>,
}

impl Workers {
    const fn new(max_threads: usize) -> Self {
        Self { max_threads, runtime: OnceLock::new() }
    }

    pub fn run(&self, work: impl FnOnce() + Send + 'static) {
        let runtime = self.runtime.get_or_init(|| {
            let mut builder = Builder::new_current_thread();
            builder.max_blocking_threads(self.max_threads).thread_keep_alive(IDLE_LIFETIME);
            builder.build().expect("a runtime without I/O asks nothing of the system")
        });
        runtime.spawn_blocking(work);
    }
}

/// Counts the bytes that wait in memory, so that whoever reads more of them can pause, as on a full pipe.
pub struct Backpressure {
    max_bytes: usize,
    waiting_bytes: Mutex<usize>,
    has_room: Condvar,
}

/// Its bytes count until it is dropped.
pub struct Counted {
    backpressure: Arc<Backpressure>,
    bytes: usize,
}

impl Backpressure {
    pub fn new(max_bytes: usize) -> Arc<Self> {
        Arc::new(Self { max_bytes, waiting_bytes: Mutex::new(0), has_room: Condvar::new() })
    }

    pub fn count(self: &Arc<Self>, bytes: usize) -> Counted {
        *lock(&self.waiting_bytes) += bytes;
        Counted { backpressure: self.clone(), bytes }
    }

    pub fn wait_for_room(&self) {
        drop(self.has_room.wait_while(lock(&self.waiting_bytes), |waiting| *waiting > self.max_bytes));
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let mut waiting = lock(&self.backpressure.waiting_bytes);
        if *waiting > self.backpressure.max_bytes {
            self.backpressure.has_room.notify_all();
        }
        *waiting -= self.bytes;
    }
}
