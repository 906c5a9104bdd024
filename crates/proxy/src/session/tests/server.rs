//! The server's steps and the network's, and what the server must see.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::world::{World, bulk, messages_in, received, spelt};
use crate::session::channels::MAX_WAITING_NOTIFICATIONS;
use crate::session::{ChannelId, Event, Outgoing, Pairing, PostId, Progress, Purpose, Source};

#[derive(Default)]
pub struct Server {
    pub is_closed: bool,
    has_exited: bool,
    /// Something was lost on the way, so not every message can be expected.
    had_trouble: bool,
    exchanges: Vec<Exchange>,
    called: BTreeSet<u64>,
    cancelled: BTreeSet<u64>,
    /// How often each of its own requests was answered.
    answers: BTreeMap<String, usize>,
    /// The one session that it knows, and whether `initialized` has come in it.
    session: u32,
    is_initialized: bool,
    /// The session that the proxy's transport names in its posts.
    session_header: u32,
}

/// A post, from when it is sent until the server is done with it.
pub struct Exchange {
    pub post: PostId,
    pub channel: Option<ChannelId>,
    purpose: Purpose,
    session: u32,
    messages: Vec<Value>,
    stage: Stage,
    unanswered: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    InTransit,
    Read,
    /// The session has been told that it is accepted, or overdue.
    Reported,
}

impl Server {
    pub fn hang_up(&mut self, is_closed: impl Fn(&Exchange) -> bool) {
        self.had_trouble |=
            self.exchanges.iter().any(|exchange| is_closed(exchange) && exchange.stage == Stage::InTransit);
        self.exchanges.retain(|exchange| !is_closed(exchange));
    }
}

impl World {
    pub fn network_takes(&mut self, outgoing: Outgoing) {
        let Outgoing { post, channel, purpose, bytes, .. } = outgoing;
        if let Some(place) = self.client.untouched.iter().position(|frame| frame.as_bytes() == bytes) {
            assert!(place == 0 || self.server.had_trouble, "an untouched frame overtook another");
            self.client.untouched.remove(place);
        }
        let session = self.server.session_header;
        let messages = messages_in(&bytes);
        // A pipe stays open whatever becomes of a response, and so does the connection for an error of the proxy's.
        let channel = channel.filter(|_| self.pairing == Pairing::Reverse && messages[0]["error"].is_null());
        let exchange = Exchange {
            post,
            channel,
            purpose,
            session,
            messages,
            stage: Stage::InTransit,
            unanswered: Vec::new(),
        };
        self.server.exchanges.push(exchange);
    }

    /// A pipe keeps the order of posts, and HTTP does not.
    pub fn network_moves(&mut self) -> bool {
        let exchanges = &self.server.exchanges;
        let moving =
            Vec::from_iter((0..exchanges.len()).filter(|&index| exchanges[index].stage != Stage::Reported));
        let next =
            if self.pairing.has_http_server() { self.random.choice(moving) } else { moving.first().copied() };
        let Some(index) = next else { return false };
        let mut exchange = self.server.exchanges.remove(index);
        let post = exchange.post;
        let is_handshake = matches!(exchange.purpose, Purpose::Handshake | Purpose::Renewal);
        if exchange.stage == Stage::Read {
            exchange.stage = Stage::Reported;
            let is_silent = !exchange.unanswered.is_empty() && !is_handshake && self.one_in(2);
            self.server.exchanges.push(exchange);
            self.report(post, if is_silent { Progress::Overdue } else { Progress::Accepted });
        } else if self.pairing == Pairing::Bridge && !is_handshake && exchange.session != self.server.session
        {
            self.report(post, Progress::SessionLost("404".into()));
        } else {
            self.server_reads(&mut exchange);
            exchange.stage = if self.pairing.has_http_server() { Stage::Read } else { Stage::Reported };
            self.server.exchanges.insert(index, exchange);
        }
        true
    }

    fn server_reads(&mut self, exchange: &mut Exchange) {
        self.note(format!("the server reads {:?}", exchange.post));
        let server = &mut self.server;
        for message in &exchange.messages {
            match (message["method"].as_str(), message["id"].as_u64()) {
                (Some("initialize"), Some(id)) => {
                    server.session += 1;
                    server.session_header = server.session;
                    server.is_initialized = false;
                    exchange.unanswered.push(id);
                }
                (Some("notifications/initialized"), _) => server.is_initialized = true,
                (Some("notifications/cancelled"), _) => {
                    server.cancelled.extend(message["params"]["requestId"].as_u64())
                }
                (Some(_), Some(id)) => {
                    assert!(!server.cancelled.contains(&id), "a cancellation overtook call {id}");
                    assert!(server.called.insert(id), "call {id} ran twice");
                    assert!(
                        server.is_initialized || self.pairing.has_http_client(),
                        "{id} overtook `initialized`"
                    );
                    assert!(message["params"]["name"] == "plain" || message["params"]["expanded"] == true);
                    exchange.unanswered.push(id);
                }
                (Some(_), None) => {}
                (None, _) => *server.answers.get_mut(message["id"].as_str().unwrap()).unwrap() += 1,
            }
        }
    }

    /// Answers some requests of one post, but none whose cancellation it has seen.
    pub fn server_replies(&mut self) -> bool {
        let Server { exchanges, cancelled, .. } = &mut self.server;
        exchanges.iter_mut().for_each(|exchange| exchange.unanswered.retain(|id| !cancelled.contains(id)));
        exchanges.retain(|exchange| exchange.stage != Stage::Reported || !exchange.unanswered.is_empty());
        let busy =
            Vec::from_iter((0..exchanges.len()).filter(|&index| !exchanges[index].unanswered.is_empty()));
        let Some(index) = self.random.choice(busy) else { return false };
        let exchange = &mut exchanges[index];
        let is_batch = exchange.messages.len() > 1 && self.random.bool();
        let ids =
            Vec::from_iter(exchange.unanswered.drain(..if is_batch { exchange.unanswered.len() } else { 1 }));
        let is_call = !matches!(exchange.purpose, Purpose::Handshake | Purpose::Renewal);
        let source = self.source(index);
        let mut is_untouched = is_call;
        let mut replies = Vec::new();
        for id in &ids {
            let result = match self.random.u32(0..12) {
                0..3 if is_call => json!({ "content": [], "large": true }),
                3 if is_call && !is_batch => bulk(),
                _ => json!({ "content": [] }),
            };
            let call = &self.client.calls[id];
            is_untouched &= result == json!({ "content": [] }) && !call.has_company && !call.is_cancelled;
            let mut reply = json!({ "id": id, "result": result });
            if self.one_in(4) {
                reply["method"] = Value::Null;
            }
            replies.push(reply);
        }
        let frame = spelt(&replies, is_batch);
        self.server_sends(source, &frame, is_untouched);
        // As a resumed stream does.
        if is_call && self.pairing == Pairing::Bridge && self.one_in(10) {
            self.server_sends(source, &frame, false);
        }
        true
    }

    pub fn server_speaks(&mut self) {
        let exchanges = &self.server.exchanges;
        let open = (0..exchanges.len()).filter(|&index| !exchanges[index].unanswered.is_empty());
        let source = match self.random.choice(Vec::from_iter(open)) {
            _ if self.server.has_exited => return,
            Some(index) => self.source(index),
            None if self.pairing == Pairing::Reverse => return,
            None => Source::default(),
        };
        let arrives_now = self.pairing != Pairing::Host && !self.is_ended(source);
        let id = format!("s{}", self.server.answers.len());
        match self.random.u32(0..8) {
            0 => self.server_sends(source, "<html>", self.pairing == Pairing::Pipes),
            1 => {
                for count in 0..=MAX_WAITING_NOTIFICATIONS {
                    self.server_sends(
                        source,
                        &spelt(&[json!({ "method": "log", "params": count })], false),
                        arrives_now,
                    );
                }
            }
            _ if self.is_ended(source) => {}
            kind => {
                let params = if kind == 2 { bulk() } else { json!({}) };
                self.server.answers.insert(id.clone(), 0);
                let request = json!({ "id": id, "method": "sampling/createMessage", "params": params });
                self.server_sends(source, &spelt(&[request], false), arrives_now && kind != 2);
            }
        }
    }

    pub fn server_has_trouble(&mut self) {
        if !self.pairing.has_http_server() {
            if self.one_in(10) && !self.server.has_exited {
                self.server.has_exited = true;
                self.server.had_trouble = true;
                self.server.exchanges.clear();
                self.feed("the server exits", Event::ServerGone("exited".into()));
            }
        } else if self.pairing == Pairing::Bridge && self.server.is_initialized && self.one_in(2) {
            self.note("the server forgets its session".into());
            self.server.session += 1;
            self.server.had_trouble = true;
        } else if let Some(index) = self.random.choice(0..self.server.exchanges.len()) {
            // A handshake that breaks off halfway leaves a session that nothing can be said about.
            let exchange = &self.server.exchanges[index];
            if exchange.purpose == Purpose::Other
                || exchange.purpose == Purpose::Renewal && exchange.stage == Stage::InTransit
            {
                let post = self.server.exchanges.remove(index).post;
                self.server.had_trouble = true;
                self.report(post, Progress::Ended("the connection broke".into()));
            }
        }
    }

    /// A frame that `is_untouched` must reach the client at once, whatever is being stored, and as the same bytes.
    fn server_sends(&mut self, source: Source, frame: &str, is_untouched: bool) {
        self.client.last_received.clear();
        self.feed(format!("server, {source:?}: {frame:.300}"), Event::FromServer(source, received(frame)));
        assert!(
            !is_untouched || self.client.last_received == [frame.as_bytes()],
            "a frame was held or changed"
        );
    }

    fn report(&mut self, post: PostId, progress: Progress) {
        self.feed(format!("{post:?} is {progress:?}"), Event::Posted(post, progress));
    }

    fn source(&self, exchange: usize) -> Source {
        let Exchange { post, channel, .. } = self.server.exchanges[exchange];
        Source { post: Some(post).filter(|_| self.pairing.has_http_server()), channel }
    }

    fn is_ended(&self, source: Source) -> bool {
        source.channel.is_some_and(|channel| !self.client.is_open(channel))
    }

    pub fn check_the_server(&self) {
        let server = &self.server;
        for (id, answers) in &server.answers {
            let is_accounted_for = *answers == 1 || *answers == 0 && server.had_trouble;
            assert!(is_accounted_for, "the server's request {id} got {answers} answers");
        }
        assert!(
            self.client.untouched.is_empty() || server.had_trouble,
            "never sent: {:?}",
            self.client.untouched
        );
    }
}
