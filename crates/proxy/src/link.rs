//! Runs one session: takes events from any thread, and carries out its actions.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use spill_client::Cancel;

use crate::lock;
use crate::message::{INTERNAL_ERROR, Kind};
use crate::session::{Action, Event, Job, JobId, JobOutput, Pairing, Session, ToClient, ToServer, Work};
use crate::spiller::Spiller;
use crate::workers::{self, Backpressure};

/// With this much waiting to be stored, the server is read no further.
const MAX_STORING_BYTES: usize = 512 << 20;

/// A transport's side towards one peer.
pub trait Port<T>: Send + Sync {
    /// Called under the session's lock, which is what keeps the order. It must not block.
    fn queue(&self, output: T);
    /// Called after the lock is released, if anything was queued.
    fn flush(self: Arc<Self>, _may_wait: bool) {}
}

pub struct Link {
    state: Mutex<State>,
    pairing: Pairing,
    spiller: Spiller,
    client: Arc<dyn Port<ToClient>>,
    server: Arc<dyn Port<ToServer>>,
    storing: Arc<Backpressure>,
}

struct State {
    session: Session<Spiller>,
    /// What stops each running job.
    jobs: BTreeMap<JobId, Cancel>,
}

impl Link {
    pub fn new(
        spiller: Spiller,
        pairing: Pairing,
        host: Option<Arc<str>>,
        client: Arc<dyn Port<ToClient>>,
        server: Arc<dyn Port<ToServer>>,
    ) -> Arc<Self> {
        let state = State { session: Session::new(spiller.clone(), pairing, host), jobs: BTreeMap::new() };
        let storing = Backpressure::new(MAX_STORING_BYTES);
        Arc::new(Self { state: Mutex::new(state), pairing, spiller, client, server, storing })
    }

    /// A thread that reads one peer may wait for the other to take what it wrote, as that peer would without us. It
    /// never waits for the peer that it reads, which may itself be waiting to be read.
    pub fn handle(self: &Arc<Self>, event: Event) {
        let may_wait_for_client = matches!(event, Event::FromServer(..) | Event::Finished(..));
        let may_wait_for_server = matches!(event, Event::FromClient(..)) && !self.pairing.has_http_client();
        let mut wrote_to_client = false;
        let mut wrote_to_server = false;
        let mut warnings = Vec::new();
        let mut state = lock(&self.state);
        let State { session, jobs } = &mut *state;
        if let Event::Finished(job, _) = &event {
            jobs.remove(job);
        }
        for action in session.handle(event) {
            wrote_to_client |= matches!(action, Action::Client(_));
            wrote_to_server |= matches!(action, Action::Server(_));
            match action {
                Action::Client(output) => self.client.queue(output),
                Action::Server(output) => self.server.queue(output),
                Action::Start(job) => self.start(jobs.entry(job.id).or_default().clone(), job),
                Action::Stop(job) => jobs.get(&job).into_iter().for_each(Cancel::cancel),
                Action::Warn(problem) => warnings.push(problem),
            }
        }
        drop(state);
        warnings.iter().for_each(|problem| tracing::warn!("{problem}"));
        // What cannot wait goes first, so that it is under way while we wait for the other.
        if wrote_to_server && !may_wait_for_server {
            self.server.clone().flush(false);
        }
        if wrote_to_client {
            self.client.clone().flush(may_wait_for_client);
        }
        if wrote_to_server && may_wait_for_server {
            self.server.clone().flush(true);
        }
    }

    pub fn look<T>(&self, read: impl FnOnce(&Session<Spiller>) -> T) -> T {
        read(&lock(&self.state).session)
    }

    /// Blocks while too much waits to be stored.
    pub fn wait_for_room(&self) {
        self.storing.wait_for_room();
    }

    fn start(self: &Arc<Self>, cancel: Cancel, job: Job) {
        let (workers, counted) = match job.work {
            Work::Call => (&workers::CALLS, None),
            Work::Store => (&workers::STORING, Some(self.storing.count(job.message.bytes().len()))),
        };
        let link = self.clone();
        workers.run(move || {
            let output = catch_unwind(AssertUnwindSafe(|| link.spiller.run(&job, cancel)));
            let finished = Event::Finished(job.id, output.unwrap_or_else(|_| after_a_panic(&job)));
            // Its buffer is free for the next message by the time that the client can ask for one.
            drop(job);
            link.handle(finished);
            drop(counted);
        });
    }
}

/// A fault of ours must not leave a request unanswered, or lose a result.
fn after_a_panic(job: &Job) -> JobOutput {
    JobOutput::ForClient(match &job.message.kind {
        Kind::Request(id, _) => {
            id.error(INTERNAL_ERROR, "spill failed on this call. Its log says why").into()
        }
        _ => job.message.bytes(),
    })
}
