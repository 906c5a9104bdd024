//! Splits a scan across the cores.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// A scan is bound by memory, so more threads than this gain little.
const MAX_THREADS: usize = 8;
/// Less than this is scanned sooner than a thread starts.
const BYTES_PER_THREAD: usize = 512 << 10;
/// A preview is made in parts from this size on. A fuzzer gets there only with a small one.
pub const SPLIT_FROM: usize = if cfg!(fuzzing) { 2 << 10 } else { 2 * BYTES_PER_THREAD };

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// The results of `job` for `0..jobs`, in order. Together the jobs cover about `bytes` bytes.
///
/// Each thread has one `S` to reuse. Threads take jobs as they become free, so a busy core delays little.
pub fn map<S: Default, T: Send>(
    jobs: usize,
    bytes: usize,
    job: impl Fn(&mut S, usize) -> T + Sync,
) -> Vec<T> {
    let wanted = (bytes / BYTES_PER_THREAD).min(jobs).min(MAX_THREADS);
    let threads = if wanted > 1 { wanted.min(*CORES) } else { 1 };
    let next = AtomicUsize::new(0);
    let work = || {
        let mut scratch = S::default();
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < jobs);
        std::iter::from_fn(claim).map(|index| (index, job(&mut scratch, index))).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        // If no thread can be had, this one does all the work.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut done = work();
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}
