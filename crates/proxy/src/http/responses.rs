//! The open responses of one session behind `--listen`, each with its ordered queue.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::link::{Link, Port};
use crate::lock;
use crate::session::{ChannelId, Event, Outgoing, ToClient, ToServer};
use crate::workers::{Backpressure, Counted};

/// With this much waiting for a slow client, a server on a pipe is read no further.
const MAX_UNSENT_BYTES: usize = 4 << 20;

pub struct Responses {
    state: Mutex<State>,
    pub unsent: Arc<Backpressure>,
}

struct State {
    open: BTreeMap<ChannelId, UnboundedSender<(Queued, Counted)>>,
    opened: u64,
    last_used: Instant,
}

pub enum Queued {
    ForClient(ToClient),
    /// With HTTP on both sides, a post goes out with the headers of the request that it came in.
    ForServer(Outgoing),
}

/// The receiving end of one response's queue. Dropping it tells the session that the response is closed.
pub struct Channel {
    pub id: ChannelId,
    pub link: Arc<Link>,
    responses: Arc<Responses>,
    queue: UnboundedReceiver<(Queued, Counted)>,
}

impl Responses {
    pub fn new() -> Arc<Self> {
        let state = State { open: BTreeMap::new(), opened: 0, last_used: Instant::now() };
        Arc::new(Self { state: Mutex::new(state), unsent: Backpressure::new(MAX_UNSENT_BYTES) })
    }

    pub fn open(self: &Arc<Self>, link: &Arc<Link>) -> Channel {
        let (sender, queue) = mpsc::unbounded_channel();
        let mut state = lock(&self.state);
        state.opened += 1;
        let id = ChannelId(state.opened);
        state.open.insert(id, sender);
        Channel { id, link: link.clone(), responses: self.clone(), queue }
    }

    pub fn idle_for(&self) -> Duration {
        let state = lock(&self.state);
        if state.open.is_empty() { state.last_used.elapsed() } else { Duration::ZERO }
    }

    fn push(&self, channel: ChannelId, bytes: usize, item: Queued) {
        if let Some(queue) = lock(&self.state).open.get(&channel) {
            let _ = queue.send((item, self.unsent.count(bytes)));
        }
    }
}

impl Port<ToClient> for Responses {
    fn queue(&self, output: ToClient) {
        let bytes = output.message.as_ref().map_or(0, |message| message.len());
        self.push(output.channel, bytes, Queued::ForClient(output));
    }
}

impl Port<ToServer> for Responses {
    fn queue(&self, output: ToServer) {
        if let ToServer::Send(outgoing @ Outgoing { channel: Some(channel), .. }) = output {
            self.push(channel, 0, Queued::ForServer(outgoing));
        }
    }
}

impl Channel {
    pub async fn next(&mut self) -> Queued {
        match self.queue.recv().await {
            Some((item, _)) => item,
            None => unreachable!("the sender stays until the channel is dropped"),
        }
    }

    pub fn next_if_ready(&mut self) -> Option<Queued> {
        self.queue.try_recv().ok().map(|(item, _)| item)
    }

    /// Nothing more is queued after this.
    pub fn close(&self) {
        self.link.handle(Event::ChannelClosed(self.id));
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.close();
        let mut state = lock(&self.responses.state);
        state.open.remove(&self.id);
        state.last_used = Instant::now();
    }
}
