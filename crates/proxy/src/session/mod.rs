//! One client's conversation with its server, as a state machine: an [`Event`] goes in, and [`Action`]s come out.
//!
//! It does no I/O and reads no clock. It alone decides what is sent, where and in which order, for every pairing of
//! transports. A request's life:
//!
//! 1. A frame from the client becomes a *post*: the one write to the server that it leads to. Its requests enter the
//!    table. If the proxy has work to do on some of them, the post waits for those *jobs* (`from_client`).
//! 2. Posts go to the server in order (`posts`).
//! 3. A reply takes its request out of the table, and goes out in a *delivery* on the request's *channel*. A delivery
//!    waits only for the storing of its own results (`from_server`).
//!
//! Whatever else takes a request out of the table is a cancellation, or is turned into an error reply that takes step 3.

mod asked;
mod channels;
mod from_client;
mod from_server;
mod interface;
mod parcel;
mod posts;
mod requests;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use asked::{Asked, Topic};
use channels::Channels;
use from_server::Delivery;
pub use interface::*;
use posts::{Post, PostQueue};
use requests::Requests;

pub struct Session<R> {
    rules: R,
    pairing: Pairing,
    /// The name of the MCP client.
    host: Option<Arc<str>>,
    requests: Requests,
    posts: BTreeMap<PostId, Post>,
    queue: PostQueue,
    /// Those that wait for a result to be stored.
    deliveries: BTreeMap<u64, Delivery>,
    channels: Channels,
    /// The jobs that are running for the client's calls, cancelled or not.
    call_jobs: BTreeSet<JobId>,
    /// The client has left, and the server has not been told yet.
    must_close_server: bool,
    /// Why the server will answer nothing more.
    server_gone: Option<String>,
    last_number: u64,
    actions: Vec<Action>,
}

impl<R: Rules> Session<R> {
    pub fn new(rules: R, pairing: Pairing, host: Option<Arc<str>>) -> Self {
        Self {
            rules,
            pairing,
            host,
            requests: Requests::default(),
            posts: BTreeMap::new(),
            queue: PostQueue::default(),
            deliveries: BTreeMap::new(),
            channels: Channels::default(),
            call_jobs: BTreeSet::new(),
            must_close_server: false,
            server_gone: None,
            last_number: 0,
            actions: Vec::new(),
        }
    }

    /// The actions must be carried out in their order, and before those of any later event.
    pub fn handle(&mut self, event: Event) -> impl Iterator<Item = Action> {
        match event {
            Event::FromClient(channel, Ok(frame)) => self.on_client_frame(channel, frame),
            Event::FromClient(channel, Err(oversized)) => self.on_oversized_from_client(channel, &oversized),
            Event::FromServer(source, Ok(frame)) => self.on_server_frame(source, frame),
            Event::FromServer(source, Err(oversized)) => self.on_oversized_from_server(source, &oversized),
            Event::Finished(job, output) if self.call_jobs.remove(&job) => self.on_call_done(job, output),
            Event::Finished(job, output) => self.on_stored(job, output),
            Event::Listening(channel) => self.on_listening(channel),
            Event::ChannelClosed(channel) => self.on_channel_closed(channel),
            Event::Posted(post, progress) => self.on_progress(post, progress),
            Event::ClientLeft => self.must_close_server = true,
            Event::ServerGone(reason) => self.on_server_gone(reason),
        }
        self.send_queued();
        if self.must_close_server && self.posts.values().all(Post::is_sent) {
            self.must_close_server = false;
            self.actions.push(Action::Server(ToServer::Close));
        }
        self.actions.drain(..)
    }

    pub fn host(&self) -> Option<Arc<str>> {
        self.host.clone()
    }

    /// Whether nothing is owed to either side.
    pub fn is_idle(&self) -> bool {
        self.requests.is_empty() && self.posts.is_empty() && self.deliveries.is_empty()
    }

    /// Whether a reply to this post is still wanted.
    pub fn awaits(&self, post: PostId) -> bool {
        self.posts.get(&post).is_some_and(Post::awaits_a_reply)
    }

    pub fn is_storing_for(&self, channel: ChannelId) -> bool {
        self.deliveries.values().any(|delivery| delivery.channel == channel)
    }

    /// Posts, deliveries and their parts are numbered in one sequence.
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn warn(&mut self, problem: impl Into<String>) {
        self.actions.push(Action::Warn(problem.into()));
    }
}
