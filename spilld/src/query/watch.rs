//! Watches a running query, and says when it has to be stopped.

use std::time::Duration;

use spill_proto::{Code, Refusal};
use tokio::time::Instant;

use super::pool::Pool;
use super::process::Process;

const MAX_TIME: Duration = Duration::from_secs(5);
/// A query that has run this long gives way to previews and short queries.
const LONG_QUERY: Duration = Duration::from_millis(100);
const TICK: Duration = Duration::from_millis(50);

/// Ends only with the reason for stopping the query.
pub async fn until_limit(process: &Process, pool: &Pool, is_preview: bool, deadline: Instant) -> Refusal {
    let mut ran = Duration::ZERO;
    let mut last_tick = Instant::now();
    let mut last_cpu = process.cpu_time();
    loop {
        tokio::time::sleep(TICK).await;
        let elapsed = last_tick.elapsed();
        let cpu = process.cpu_time();
        // Time spent waiting for a core does not count, and time on several cores counts once.
        ran += cpu.zip(last_cpu).map_or(elapsed, |(now, before)| now.saturating_sub(before).min(elapsed));
        last_tick += elapsed;
        last_cpu = cpu;
        if ran >= LONG_QUERY && !is_preview {
            process.lower_priority();
        }
        if ran >= MAX_TIME {
            return out_of_time();
        }
        if last_tick >= deadline {
            return too_busy();
        }
        if pool.must_free_memory(process) {
            return Code::Limit.because(
                "all queries together needed more than half of the machine's memory, and this was the largest. \
                 Run it alone, or try one that builds less.",
            );
        }
    }
}

pub fn too_busy() -> Refusal {
    Code::Limit.because("too many queries are running. Wait for the others to end, then try again.")
}

fn out_of_time() -> Refusal {
    Code::Limit.because(format!(
        "the query was stopped after {} seconds. Try one that does less: filter before sorting or grouping, \
         take a slice such as .[:1000], bound a generator with limit(n; f), or use a simpler pattern.",
        MAX_TIME.as_secs()
    ))
}
