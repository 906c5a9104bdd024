//! Writes to the server: their order, and what becomes of their requests.
//!
//! A pipe keeps the order by itself. Over HTTP each post has a connection of its own, so there a cancellation waits
//! until its call has arrived, and for a client on stdio everything waits for a handshake or a notification.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::time::Duration;

use bytes::Bytes;

use super::parcel::Parcel;
use super::requests::{Key, Past, Request};
use super::{
    Action, ChannelId, Outgoing, Pairing, PostId, Progress, Purpose, Rules, Session, Source, ToServer,
};
use crate::message::{self, Frame, INTERNAL_ERROR, Message, RequestId, error_object};

/// How long the posts behind a handshake or a notification wait for it.
const BARRIER_PATIENCE: Duration = Duration::from_secs(30);
/// A server may say nothing until a call is done. Its call counts as arrived this long after the last byte went out,
const CALL_PATIENCE: Duration = Duration::from_secs(1);
/// and as long again for each MiB that may still have been in the socket's buffer.
const SOCKET_BUFFER_MIB: usize = 4;
const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

pub struct Post {
    /// Where its replies go.
    pub channel: Option<ChannelId>,
    pub parcel: Parcel,
    pub purpose: Purpose,
    /// Its requests that are in the table, by part.
    pub awaited: BTreeMap<u64, RequestId>,
    /// A batch gets one reply, so ours go out with the server's, or alone once none is awaited.
    pub own_replies: Vec<Bytes>,
    /// The posts whose calls it cancels.
    pub after: Vec<PostId>,
    stage: Stage,
    /// It has met a lost session, and gets no further try.
    is_retry: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Preparing,
    Queued,
    Sent,
    Arrived,
}

impl Post {
    pub fn new(channel: Option<ChannelId>, parcel: Parcel, purpose: Purpose) -> Self {
        Self {
            channel,
            parcel,
            purpose,
            awaited: BTreeMap::new(),
            own_replies: Vec::new(),
            after: Vec::new(),
            stage: Stage::Preparing,
            is_retry: false,
        }
    }

    pub fn is_sent(&self) -> bool {
        self.stage >= Stage::Sent
    }

    pub fn awaits_a_reply(&self) -> bool {
        !self.awaited.is_empty() || self.purpose == Purpose::Renewal
    }

    pub fn mark_arrived(&mut self) {
        self.stage = Stage::Arrived;
        self.parcel.clear();
    }

    fn keys(&self) -> Vec<Key> {
        self.awaited.iter().map(|(part, id)| (id.clone(), *part)).collect()
    }
}

#[derive(Default)]
pub struct PostQueue {
    /// The posts that are ready to go, oldest first.
    ready: BTreeSet<PostId>,
    /// A step of a session's renewal, which goes before them all.
    first: Option<PostId>,
    /// Nothing is sent until this post has arrived.
    barrier: Option<PostId>,
    /// The client's `initialize`, kept to open a new session.
    handshake: Option<Bytes>,
    /// The posts that were sent since the last renewal began, and may still be lost.
    in_this_session: BTreeSet<PostId>,
}

impl<R: Rules> Session<R> {
    /// Takes a request out of the table and out of its post.
    pub(super) fn settle(&mut self, key: Key, past: fn(Request) -> Past) {
        let Some(request) = self.requests.remove(&key) else { return };
        if let Some(post) = self.posts.get_mut(&request.post) {
            post.awaited.remove(&key.1);
        }
        self.requests.remember(key.0, past(request));
    }

    /// Sends the server a message of the proxy's own.
    pub(super) fn post_own(
        &mut self,
        about: Option<ChannelId>,
        bytes: impl Into<Bytes>,
        purpose: Purpose,
    ) -> PostId {
        let id = PostId(self.next_number());
        let mut parcel = Parcel::new(false);
        parcel.add_changed(id.0, bytes.into());
        about.inspect(|channel| self.channels.hold(*channel));
        self.posts.insert(id, Post { is_retry: true, ..Post::new(about, parcel, purpose) });
        self.advance(id);
        id
    }

    /// Takes a post as far as it can go now. Call it after any change to one.
    pub(super) fn advance(&mut self, id: PostId) {
        let Some(post) = self.posts.get_mut(&id) else { return };
        if !post.is_sent() && post.parcel.is_empty() {
            post.mark_arrived();
            self.queue.ready.remove(&id);
        } else if post.stage == Stage::Preparing && post.parcel.is_ready() {
            post.stage = Stage::Queued;
            self.queue.ready.insert(id);
        }
        if post.awaits_a_reply() {
            return;
        }
        let has_arrived = post.stage == Stage::Arrived;
        let own_replies = take(&mut post.own_replies);
        if let (Some(channel), Some(first)) = (post.channel, own_replies.first()) {
            let replies =
                if post.parcel.is_batch { message::batch(&own_replies).into() } else { first.clone() };
            self.send_to_client(channel, replies);
        }
        if has_arrived {
            self.discard(id);
        }
    }

    /// Forgets a post that awaits nothing.
    pub(super) fn discard(&mut self, id: PostId) {
        self.queue.ready.remove(&id);
        self.queue.in_this_session.remove(&id);
        if let Some(channel) = self.posts.remove(&id).and_then(|post| post.channel) {
            self.release(channel);
        }
    }

    /// Abandons all of its requests, and returns their ids.
    pub(super) fn abandon_post(&mut self, id: PostId) -> Vec<RequestId> {
        let keys = self.posts.get(&id).map(Post::keys).unwrap_or_default();
        keys.iter().for_each(|key| self.abandon(key.clone(), id));
        keys.into_iter().map(|(request, _)| request).collect()
    }

    pub(super) fn send_queued(&mut self) {
        while let Some(id) = self.next_to_send() {
            self.queue.ready.remove(&id);
            match self.server_gone.clone() {
                Some(reason) => self.fail(id, &reason),
                None => self.send(id),
            }
        }
    }

    fn next_to_send(&mut self) -> Option<PostId> {
        let is_under_way = |id: &PostId| self.posts.get(id).is_some_and(|post| post.stage != Stage::Arrived);
        if self.queue.barrier.as_ref().is_some_and(is_under_way) {
            return None;
        }
        self.queue.barrier = None;
        let may_go =
            |id: &&PostId| self.posts.get(id).is_none_or(|post| !post.after.iter().any(is_under_way));
        self.queue.first.take().or_else(|| self.queue.ready.iter().find(may_go).copied())
    }

    fn send(&mut self, id: PostId) {
        let Some(post) = self.posts.get_mut(&id) else { return };
        let bytes = post.parcel.bytes();
        let is_barrier = self.pairing == Pairing::Bridge
            && (post.purpose == Purpose::Handshake || post.awaited.is_empty());
        let buffered_mib = SOCKET_BUFFER_MIB.min(bytes.len() >> 20) as u32;
        let patience = if is_barrier { BARRIER_PATIENCE } else { CALL_PATIENCE * (1 + buffered_mib) };
        if self.pairing == Pairing::Bridge {
            self.queue.barrier = is_barrier.then_some(id);
            self.queue.in_this_session.insert(id);
            if post.purpose == Purpose::Handshake {
                self.queue.handshake = Some(bytes.clone());
            }
        }
        post.stage = Stage::Sent;
        let outgoing = Outgoing { post: id, channel: post.channel, bytes, purpose: post.purpose, patience };
        self.actions.push(Action::Server(ToServer::Send(outgoing)));
        if !self.pairing.has_http_server() {
            post.mark_arrived();
            self.advance(id);
            self.route_waiting();
        }
    }

    pub(super) fn on_progress(&mut self, id: PostId, progress: Progress) {
        let Some(post) = self.posts.get_mut(&id).filter(|post| post.is_sent()) else { return };
        let is_handshake = matches!(post.purpose, Purpose::Handshake | Purpose::Renewal);
        match progress {
            // Later posts need the revision, which only the reply gives.
            Progress::Accepted if is_handshake => {}
            Progress::Accepted => post.mark_arrived(),
            Progress::Overdue if post.purpose == Purpose::Renewal => {
                self.actions.push(Action::Server(ToServer::Abort(id)));
                self.fail(id, "the MCP server forgot its session, and did not open a new one in time");
            }
            // It keeps its bytes, since the server may yet say that the session is lost.
            Progress::Overdue => post.stage = Stage::Arrived,
            Progress::SessionLost(reason) if post.is_retry => self.fail(id, &reason),
            Progress::SessionLost(_) => self.retry_in_a_new_session(id),
            Progress::Interrupted => {
                post.mark_arrived();
                self.abandon_post(id);
            }
            Progress::Ended(reason) => self.fail(id, &reason),
        }
        self.advance(id);
    }

    fn retry_in_a_new_session(&mut self, id: PostId) {
        if let Some(post) = self.posts.get_mut(&id) {
            post.stage = Stage::Preparing;
            post.is_retry = true;
        }
        self.queue.barrier.take_if(|barrier| *barrier == id);
        // Otherwise another post has met the same loss first.
        if self.queue.in_this_session.contains(&id)
            && let Some(handshake) = self.queue.handshake.clone()
        {
            self.queue.in_this_session.clear();
            self.queue.first = Some(self.post_own(None, handshake, Purpose::Renewal));
        }
    }

    /// Takes the reply to our own `initialize`, which the client must not see.
    pub(super) fn on_renewal_reply(&mut self, id: PostId, reply: &Message) {
        if let Some(error) = reply.error() {
            return self.answer_with_error(id, error.raw);
        }
        self.discard(id);
        self.queue.first = Some(self.post_own(None, INITIALIZED, Purpose::Initialized));
    }

    pub(super) fn fail(&mut self, id: PostId, reason: &str) {
        let is_lost = |post: &Post| post.awaits_a_reply() || post.stage == Stage::Sent;
        if self.server_gone.is_none() && self.posts.get(&id).is_some_and(is_lost) {
            self.warn(reason);
        }
        self.answer_with_error(id, &error_object(INTERNAL_ERROR, reason));
    }

    /// Answers the post's open requests as if the server had sent this error for each.
    pub(super) fn answer_with_error(&mut self, id: PostId, error: &[u8]) {
        let Some(post) = self.posts.get_mut(&id) else { return };
        if post.purpose == Purpose::Renewal {
            return self.give_up_renewal(id, error);
        }
        post.mark_arrived();
        self.queue.ready.remove(&id);
        let mut replies: Vec<_> =
            post.awaited.values().map(|request| request.reply("error", error)).collect();
        if post.parcel.is_batch && !replies.is_empty() {
            replies = vec![message::batch(replies)];
        }
        for frame in replies {
            self.on_server_frame(Source { post: Some(id), channel: None }, Frame::parse(frame));
        }
        self.advance(id);
    }

    /// The posts that met the loss fail with the renewal. The next one to meet it starts another.
    fn give_up_renewal(&mut self, renewal: PostId, error: &[u8]) {
        self.discard(renewal);
        let is_retry = |id: &&PostId| self.posts.get(id).is_some_and(|post| post.is_retry);
        for id in Vec::from_iter(self.queue.ready.iter().filter(is_retry).copied()) {
            self.answer_with_error(id, error);
        }
    }

    pub(super) fn on_server_gone(&mut self, reason: String) {
        self.server_gone = Some(reason.clone());
        for id in self.sent_posts(|_| true) {
            self.fail(id, &reason);
        }
        self.end_listening();
    }

    pub(super) fn sent_posts(&self, wanted: impl Fn(&Post) -> bool) -> Vec<PostId> {
        self.posts.iter().filter(|(_, post)| post.is_sent() && wanted(post)).map(|(id, _)| *id).collect()
    }
}
