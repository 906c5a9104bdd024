//! The client's steps, and what it must see.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::world::{World, bulk, messages_in, received, spelt};
use crate::session::{ChannelId, Event, Pairing, ToClient};

#[derive(Default)]
pub struct Client {
    pub calls: BTreeMap<u64, Call>,
    last_number: u64,
    /// The responses that have neither ended nor been closed, and whether each is a listening stream.
    streams: BTreeMap<ChannelId, bool>,
    /// The frames that nothing gives a reason to change, in their order, until they go to the server.
    pub untouched: Vec<String>,
    /// The server's requests that it has not answered yet.
    asked: Vec<Value>,
    ever_asked: BTreeSet<String>,
    pub last_received: Vec<Vec<u8>>,
}

pub struct Call {
    pub channel: ChannelId,
    pub is_cancelled: bool,
    /// It came in a batch with a call that the proxy works on.
    pub has_company: bool,
    replies: usize,
}

impl Client {
    pub fn is_open(&self, channel: ChannelId) -> bool {
        channel == ChannelId::STDIO || self.streams.contains_key(&channel)
    }
}

impl World {
    pub fn shake_hands(&mut self) {
        let id = self.number();
        self.client_sends(&[json!({ "id": id, "method": "initialize" })], false);
        self.client_sends(&[json!({ "method": "notifications/initialized" })], false);
    }

    pub fn client_calls(&mut self) {
        let call = self.new_call();
        // On a connection of its own, a cancellation can reach us before its call.
        if self.pairing.has_http_client() && self.one_in(10) {
            self.client_sends(&[cancellation(&call["id"])], false);
            self.client_sends(std::slice::from_ref(&call), false);
            return self.mark_cancelled(call["id"].as_u64().unwrap());
        }
        self.client_sends(&[call], false);
    }

    pub fn client_sends_a_batch(&mut self) {
        let mut messages = Vec::new();
        for _ in 0..self.random.usize(1..5) {
            messages.push(match self.random.u32(0..6) {
                0 => self.new_notification(),
                1 => cancellation(&self.recent_number().into()),
                _ => self.new_call(),
            });
        }
        self.client_sends(&messages, true);
    }

    pub fn client_cancels(&mut self) {
        let id = self.recent_number();
        self.client_sends(&[cancellation(&id.into())], false);
    }

    pub fn client_notifies(&mut self) {
        let notification = self.new_notification();
        self.client_sends(&[notification], false);
    }

    pub fn client_answers(&mut self) -> bool {
        let Some(id) = self.client.asked.pop() else { return false };
        let result = if !self.pairing.has_http_client() && self.one_in(5) { bulk() } else { json!({}) };
        self.client_sends(&[json!({ "id": id, "result": result })], false);
        true
    }

    /// An HTTP client is told by a status, before the session hears of it.
    pub fn client_sends_too_much(&mut self) {
        if !self.pairing.has_http_client() {
            let id = self.number();
            self.client_sends(&[json!({ "id": id, "method": "tools/call", "params": bulk() })], false);
        }
    }

    pub fn client_opens_or_closes_a_stream(&mut self) {
        if self.pairing == Pairing::Host && self.one_in(3) {
            return self.client_listens();
        }
        let Some(channel) = self.random.choice(self.client.streams.keys().copied()) else { return };
        self.client.streams.remove(&channel);
        let calls = self.client.calls.values_mut().filter(|call| call.channel == channel);
        calls.for_each(|call| call.is_cancelled = true);
        self.server.hang_up(|exchange| exchange.channel == Some(channel));
        self.feed(format!("the client closes {channel:?}"), Event::ChannelClosed(channel));
    }

    pub fn client_listens(&mut self) {
        let channel = ChannelId(self.number());
        self.client.streams.insert(channel, true);
        self.feed(format!("the client listens on {channel:?}"), Event::Listening(channel));
    }

    fn client_sends(&mut self, messages: &[Value], is_batch: bool) {
        let mut channel = ChannelId::STDIO;
        if self.pairing.has_http_client() {
            channel = ChannelId(self.number());
            self.client.streams.insert(channel, false);
        }
        let has_company = messages
            .iter()
            .any(|message| message["params"]["name"].as_str().is_some_and(|name| name != "plain"));
        for id in messages
            .iter()
            .filter(|message| message["method"].is_string())
            .filter_map(|message| message["id"].as_u64())
        {
            self.client.calls.insert(id, Call { channel, is_cancelled: false, has_company, replies: 0 });
        }
        let frame = spelt(messages, is_batch);
        let cancelled: Vec<_> =
            messages.iter().filter_map(|message| message["params"]["requestId"].as_u64()).collect();
        if !has_company && cancelled.is_empty() && received(&frame).is_ok() {
            self.client.untouched.push(frame.clone());
        }
        cancelled.into_iter().for_each(|id| self.mark_cancelled(id));
        self.feed(
            format!("client on {channel:?}: {frame:.300}"),
            Event::FromClient(channel, received(&frame)),
        );
    }

    fn mark_cancelled(&mut self, id: u64) {
        self.client.calls.entry(id).and_modify(|call| call.is_cancelled = true);
        self.client
            .untouched
            .retain(|frame| !messages_in(frame.as_bytes()).iter().any(|message| message["id"] == id));
    }

    pub fn client_receives(&mut self, output: ToClient) {
        let is_open = self.client.is_open(output.channel);
        if output.is_last {
            assert!(self.client.streams.remove(&output.channel).is_some(), "a response ended twice");
        }
        let Some(frame) = output.message.filter(|_| is_open) else { return };
        let messages = messages_in(&frame);
        assert!(
            !messages.is_empty() || !self.pairing.has_http_server(),
            "the client got what is not JSON-RPC"
        );
        for message in messages {
            assert!(message["result"]["large"].is_null(), "a large result was not stored");
            if let Some(id) = message["id"].as_str() {
                assert!(self.client.ever_asked.insert(id.into()), "a request of the server's came twice");
                self.client.asked.push(id.into());
            } else if let Some(id) = message["id"].as_u64() {
                let call = self.client.calls.get_mut(&id).unwrap();
                call.replies += 1;
                assert_eq!((call.replies, call.channel), (1, output.channel), "the replies to {id}");
            }
        }
        self.client.last_received.push(frame.into());
    }

    pub fn check_the_client(&self) {
        for (id, call) in &self.client.calls {
            assert!(call.replies == 1 || call.is_cancelled, "request {id} got no reply");
        }
        let unended = self.client.streams.iter().find(|(_, is_listening)| !**is_listening);
        assert_eq!(unended, None, "a response never ended");
    }

    fn number(&mut self) -> u64 {
        self.client.last_number += 1;
        self.client.last_number
    }

    fn recent_number(&mut self) -> u64 {
        let recent = Vec::from_iter(self.client.calls.keys().skip(1).rev().take(6).copied());
        self.random.choice(recent).unwrap_or(0)
    }

    fn new_call(&mut self) -> Value {
        let tool = self.random.choice(["plain", "plain", "plain", "explore", "expand"]);
        json!({ "id": self.number(), "method": "tools/call", "params": { "name": tool } })
    }

    fn new_notification(&mut self) -> Value {
        json!({ "method": "notifications/progress", "params": { "progress": self.number() } })
    }
}

fn cancellation(id: &Value) -> Value {
    json!({ "method": "notifications/cancelled", "params": { "requestId": id } })
}
