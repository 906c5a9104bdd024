//! The ways to the client. Over HTTP each response is one, and ends when nothing more is owed on it.

use std::collections::{BTreeMap, VecDeque};
use std::mem::take;

use bytes::Bytes;

use super::{Action, ChannelId, Pairing, PostId, Purpose, Rules, Session, Source, ToClient};
use crate::message::{Frame, INTERNAL_ERROR, Kind, Message, Method, RequestId};

/// How many of the server's notifications, and of its requests, wait while no response is open to carry them.
pub const MAX_WAITING_NOTIFICATIONS: usize = 64;
pub const MAX_WAITING_REQUESTS: usize = 1024;

#[derive(Default)]
pub struct Channels {
    open: BTreeMap<ChannelId, Channel>,
    waiting: VecDeque<Message>,
    waiting_requests: usize,
}

#[derive(Default)]
struct Channel {
    /// What it answers. `None` for a stream that the client opened to listen.
    post: Option<PostId>,
    /// The posts and deliveries that keep it open.
    holds: usize,
    progress_tokens: Vec<RequestId>,
    is_subscription: bool,
}

impl Channels {
    pub fn open_for_post(&mut self, id: ChannelId, post: PostId, frame: &Frame) {
        let tokens = frame.messages.iter().filter_map(Message::offered_progress_token);
        let is_subscription =
            frame.single().is_some_and(|message| matches!(message.kind, Kind::Request(_, Method::Subscribe)));
        let progress_tokens = tokens.map(|token| RequestId::new(&token)).collect();
        self.open.insert(id, Channel { post: Some(post), holds: 1, progress_tokens, is_subscription });
    }

    pub fn hold(&mut self, id: ChannelId) {
        if let Some(channel) = self.open.get_mut(&id) {
            channel.holds += 1;
        }
    }

    fn newest(&self, wanted: impl Fn(&Channel) -> bool) -> impl Iterator<Item = ChannelId> {
        self.open.iter().rev().filter(move |(_, channel)| wanted(channel)).map(|(id, _)| *id)
    }
}

impl<R: Rules> Session<R> {
    pub(super) fn send_to_client(&mut self, channel: ChannelId, message: Bytes) {
        self.actions.push(Action::Client(ToClient { channel, message: Some(message), is_last: false }));
    }

    pub(super) fn release(&mut self, id: ChannelId) {
        let Some(channel) = self.channels.open.get_mut(&id) else { return };
        channel.holds -= 1;
        if channel.holds > 0 {
            return;
        }
        self.channels.open.remove(&id);
        // A reply that is known to be the last can be a plain body instead of a stream.
        match self.actions.last_mut() {
            Some(Action::Client(last)) if last.channel == id => last.is_last = true,
            _ => self.actions.push(Action::Client(ToClient { channel: id, message: None, is_last: true })),
        }
    }

    pub(super) fn on_listening(&mut self, id: ChannelId) {
        self.channels.open.insert(id, Channel { holds: 1, ..Channel::default() });
        match self.server_gone {
            Some(_) => self.release(id),
            None => self.route_waiting(),
        }
    }

    pub(super) fn end_listening(&mut self) {
        self.channels.waiting.clear();
        self.channels.waiting_requests = 0;
        for id in Vec::from_iter(self.channels.newest(|channel| channel.post.is_none())) {
            self.release(id);
        }
    }

    /// Our own work for it stops. The server's goes on, but for a request without a session: that is how it is cancelled.
    pub(super) fn on_channel_closed(&mut self, id: ChannelId) {
        let Some(post_id) = self.channels.open.remove(&id).and_then(|channel| channel.post) else { return };
        let post = self.posts.get(&post_id);
        let cancels = post.is_some_and(|post| post.is_sent() && post.purpose == Purpose::Sessionless);
        let abandoned = self.abandon_post(post_id);
        self.discard(post_id);
        if cancels && self.pairing == Pairing::Host {
            abandoned
                .iter()
                .for_each(|request| _ = self.post_own(None, request.cancellation(), Purpose::Other));
        }
    }

    /// Where a message goes that answers no open request.
    pub(super) fn channel_for(&self, source: Source, message: &Message) -> Option<ChannelId> {
        match self.pairing {
            Pairing::Pipes | Pairing::Bridge => Some(ChannelId::STDIO),
            Pairing::Reverse => source.channel,
            Pairing::Host => self.choose_response(message),
        }
    }

    /// stdio does not say which call a log line or a sampling request is for, so the newest call gets it. But a
    /// request must not be lost with a call that it is not for, so among several calls it prefers the listening stream.
    fn choose_response(&self, message: &Message) -> Option<ChannelId> {
        let listening = || self.channels.newest(|channel| channel.post.is_none()).next();
        if matches!(message.kind, Kind::Reply(Some(_)) | Kind::NotJson) {
            return None;
        }
        if let Some(subscription) = message.subscription() {
            let (_, post) = self.requests.find(&RequestId::new(&subscription), |_| true)?;
            return self.posts.get(&post)?.channel;
        }
        if let Some(token) = message.reported_progress_token().map(|token| RequestId::new(&token)) {
            return self
                .channels
                .newest(|channel| channel.progress_tokens.contains(&token))
                .next()
                .or_else(listening);
        }
        let mut calls = self.channels.newest(|channel| {
            let post = channel.post.and_then(|post| self.posts.get(&post));
            !channel.is_subscription && post.is_some_and(|post| post.is_sent() && post.awaits_a_reply())
        });
        let newest = calls.next();
        if is_request(message) && calls.next().is_some() {
            listening().or(newest)
        } else {
            newest.or_else(listening)
        }
    }

    /// Keeps a message that has no response to go on. A request that cannot be kept is answered with an error.
    pub(super) fn keep_waiting(&mut self, message: Message) {
        let requests = self.channels.waiting_requests;
        let notifications = self.channels.waiting.len() - requests;
        let is_about_a_call = message.subscription().or(message.reported_progress_token()).is_some();
        match &message.kind {
            Kind::Request(..) if requests < MAX_WAITING_REQUESTS && !is_about_a_call => {
                self.channels.waiting_requests += 1;
                self.channels.waiting.push_back(message);
            }
            Kind::Request(id, _) => {
                let problem = "the MCP client has no stream open to take the server's request";
                self.warn(problem);
                self.post_own(None, id.error(INTERNAL_ERROR, problem), Purpose::Other);
            }
            Kind::Notification(_) if notifications < MAX_WAITING_NOTIFICATIONS && !is_about_a_call => {
                self.channels.waiting.push_back(message);
            }
            _ => {}
        }
    }

    /// A request takes any response that opens, since the server waits for it. A notification waits for a listener.
    pub(super) fn route_waiting(&mut self) {
        if self.channels.waiting.is_empty() {
            return;
        }
        let is_listening = self.channels.newest(|channel| channel.post.is_none()).next().is_some();
        self.channels.waiting_requests = 0;
        for message in take(&mut self.channels.waiting) {
            if is_listening || is_request(&message) {
                self.on_server_frame(Source::default(), message.into());
            } else {
                self.channels.waiting.push_back(message);
            }
        }
    }
}

fn is_request(message: &Message) -> bool {
    matches!(message.kind, Kind::Request(..))
}
