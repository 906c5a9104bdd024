//! Copies results to S3-compatible storage in the background, and clears out what has expired there.
//!
//! [`layout`] names the objects, [`bucket`] reads and writes them, [`outbox`] lists what is due, and this
//! module decides when.

mod bucket;
mod connect;
mod layout;
mod outbox;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use bucket::Bucket;
use bucket::Trouble;
pub use connect::variables;
use futures_util::{StreamExt, TryStreamExt, stream};
pub use outbox::Outbox;
use spill_proto::{ArchiveStatus, Id, Part};
use tokio::time::{sleep, timeout};

use crate::clock::Time;
use crate::daemon::Daemon;
use crate::store::{Change, Opened};
use crate::sys::lock;

const AT_ONCE: usize = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long a removal waits for the archive before leaving the rest to the background.
const REMOVAL_PATIENCE: Duration = Duration::from_secs(2);

/// Why each of the two tasks last failed, until it succeeds.
#[derive(Default)]
pub struct Health {
    copying: LastError,
    sweeping: LastError,
}

#[derive(Default)]
struct LastError(Mutex<Option<String>>);

impl LastError {
    fn get(&self) -> Option<String> {
        lock(&self.0).clone()
    }

    /// Tries until it succeeds, with longer and longer pauses.
    async fn persist<F: Future<Output = Result<(), Trouble>>>(&self, attempt: impl Fn() -> F) {
        let mut pause = FIRST_PAUSE;
        while let Err(trouble) = attempt().await {
            if lock(&self.0).replace(trouble.to_string()).is_none() {
                tracing::warn!("cannot use the archive: {trouble}");
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
        if lock(&self.0).take().is_some() {
            tracing::info!("the archive works again");
        }
    }
}

pub fn start(daemon: &Arc<Daemon>) {
    daemon.store.for_each(|record, expires| {
        if record.archived_until < Some(expires) {
            daemon.outbox.hear(&Change::Lasts(record));
        }
    });
    tokio::spawn(keep_copying(daemon.clone()));
    tokio::spawn(keep_sweeping(daemon.clone()));
}

async fn keep_copying(daemon: Arc<Daemon>) {
    let mut renewed = Instant::now();
    loop {
        // Renewals are gathered, so that a result that is read all the time costs few requests.
        let period = (daemon.store.lifetimes().ttl / 8).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let with_renewals = renewed.elapsed() >= period;
        daemon.archive_health.copying.persist(|| catch_up(&daemon, with_renewals)).await;
        if with_renewals {
            renewed = Instant::now();
        }
        let _ = timeout(period.saturating_sub(renewed.elapsed()), daemon.outbox.bell.notified()).await;
    }
}

async fn catch_up(daemon: &Daemon, with_renewals: bool) -> Result<(), Trouble> {
    let Some(bucket) = &daemon.settings().bucket else { return Ok(()) };
    let each = |ids: Vec<Id>| stream::iter(ids).map(Ok);
    each(daemon.store.unconfirmed_removals())
        .try_for_each_concurrent(AT_ONCE, |id| withdraw(daemon, bucket, id))
        .await?;
    each(daemon.outbox.waiting(with_renewals))
        .try_for_each_concurrent(AT_ONCE, |id| copy(daemon, bucket, id))
        .await
}

/// Makes the archive hold the result for as long as this node does.
async fn copy(daemon: &Daemon, bucket: &Bucket, id: Id) -> Result<(), Trouble> {
    let Ok(Opened { snapshot, file }) = daemon.store.open_unused(id, Part::Payload) else {
        return Ok(());
    };
    let (record, holding) = (&snapshot.record, bucket.holding(id).await?);
    if holding.is_removed() {
        daemon.store.drop_all(|gone| gone == id);
        return Ok(());
    }
    // First, so that a node that dies leaves nothing without a deadline.
    bucket.keep_until(id, snapshot.expires).await?;
    if !holding.is_whole || holding.has_lapsed(Time::now()) {
        // A result that is deleted here meanwhile stays without a record there, and lapses.
        if !bucket.write(id, Part::Payload, &file, record.payload.size).await? {
            return Ok(());
        }
        if record.recipe.size > 0 {
            let Ok(recipe) = daemon.store.open_unused(id, Part::Recipe) else { return Ok(()) };
            if !bucket.write(id, Part::Recipe, &recipe.file, record.recipe.size).await? {
                return Ok(());
            }
        }
        bucket.write_record(record, &daemon.settings().users).await?;
    }
    daemon.outbox.forget(id);
    daemon.store.set_archived_until(id, snapshot.expires);
    Ok(())
}

async fn withdraw(daemon: &Daemon, bucket: &Bucket, id: Id) -> Result<(), Trouble> {
    bucket.withdraw(id, daemon.store.lifetimes()).await?;
    daemon.store.confirm_removal(id);
    Ok(())
}

/// Every node sweeps the whole archive, so what a dead node left goes too.
async fn keep_sweeping(daemon: Arc<Daemon>) {
    loop {
        daemon.archive_health.sweeping.persist(|| sweep(&daemon)).await;
        sleep(daemon.settings().config.spill.store.gc_interval).await;
    }
}

async fn sweep(daemon: &Daemon) -> Result<(), Trouble> {
    let Some(bucket) = &daemon.settings().bucket else { return Ok(()) };
    let (holdings, now) = (bucket.holdings().await?, Time::now());
    // Among them are this node's own results, if they were removed while it was away.
    let removed: HashSet<Id> = holdings.iter().filter(|(_, it)| it.is_removed()).map(|(&id, _)| id).collect();
    daemon.store.drop_all(|id| removed.contains(&id));
    let untidy: Vec<Id> =
        holdings.into_iter().filter(|(_, it)| it.has_waste(now)).map(|(id, _)| id).collect();
    stream::iter(untidy).map(Ok).try_for_each_concurrent(AT_ONCE, |id| bucket.tidy(id)).await
}

impl Daemon {
    pub fn archive_status(&self) -> Option<ArchiveStatus> {
        let Health { copying, sweeping } = &self.archive_health;
        self.settings().bucket.as_ref()?;
        let pending = self.outbox.waiting(false).len() + self.store.unconfirmed_removals().len();
        Some(ArchiveStatus { pending: pending as u64, error: copying.get().or(sweeping.get()) })
    }

    /// Gives a removal the chance to reach the archive before it is acknowledged.
    pub async fn withdraw_soon(&self, id: Id) {
        self.outbox.bell.notify_one();
        if let Some(bucket) = &self.settings().bucket
            && self.store.is_removal_unconfirmed(id)
            && self.archive_health.copying.get().is_none()
        {
            let _ = timeout(REMOVAL_PATIENCE, Box::pin(withdraw(self, bucket, id))).await;
        }
    }
}
