//! With HTTP on both sides: one request of the client's, and the one to the server that mirrors it.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream;

use super::events;
use super::responses::{Channel, Queued};
use super::upstream::{Reply, Upload, Upstream};
use super::wire::{self, JSON, refusal};
use crate::message::{self, Frame, Message, Received};
use crate::session::{Event, Outgoing, PostId, Progress, Source};

/// They describe one connection, or a body that we may change.
const OWN_HEADERS: [&str; 12] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub fn passed_on(mut headers: HeaderMap) -> HeaderMap {
    OWN_HEADERS.iter().for_each(|name| _ = headers.remove(*name));
    headers
}

pub struct Exchange {
    /// For the server.
    pub headers: HeaderMap,
    channel: Channel,
    upstream: Arc<Upstream>,
    post: Option<PostId>,
    /// What the session has given us for the client.
    unsent: VecDeque<Bytes>,
    /// The session owes nothing more on this response.
    is_answered: bool,
}

impl Exchange {
    pub fn new(channel: Channel, upstream: Arc<Upstream>, headers: HeaderMap) -> Self {
        Self { headers, channel, upstream, post: None, unsent: VecDeque::new(), is_answered: false }
    }

    /// Gives the session the client's body, and returns what goes to the server, if anything.
    pub async fn submit(&mut self, body: Bytes) -> Option<Outgoing> {
        self.channel.link.handle(Event::FromClient(self.channel.id, Ok(wire::parse(body))));
        while !self.is_answered {
            match self.channel.next().await {
                Queued::ForServer(outgoing) => return Some(outgoing),
                queued => self.take(queued),
            }
        }
        None
    }

    /// `None` if the server has said nothing yet, and our own replies are all that the client still waits for.
    pub async fn post(&mut self, outgoing: Outgoing) -> Option<Result<Reply, String>> {
        self.post = Some(outgoing.post);
        let upload = Upload::new();
        let upstream = self.upstream.clone();
        let link = self.channel.link.clone();
        let sent = upstream.send_watched(Method::POST, self.headers.clone(), outgoing.bytes.clone(), &upload);
        let mut sent = pin!(upload.timing(&link, &outgoing, sent));
        while !self.is_answered || self.unsent.is_empty() {
            tokio::select! {
                reply = &mut sent => {
                    self.report(Progress::Accepted);
                    return Some(reply);
                }
                queued = self.channel.next() => self.take(queued),
            }
        }
        None
    }

    pub fn own_response(mut self) -> Response {
        self.unsent_as_body()
            .map_or(StatusCode::ACCEPTED.into_response(), |body| wire::json(StatusCode::OK, body))
    }

    pub async fn respond(mut self, mut reply: Reply) -> Response {
        let mut status = reply.status;
        let mut headers = passed_on(reply.headers.clone());
        if reply.is_event_stream() {
            let relay =
                StreamRelay { exchange: self, reply: Some(reply), is_resumable: false, broke_off: None };
            return (status, headers, Body::from_stream(stream::try_unfold(relay, StreamRelay::next)))
                .into_response();
        }
        let body = match reply.next().await {
            Ok(event) => event.and_then(|event| event.data).unwrap_or(Ok(Bytes::new())),
            Err(reason) => return self.fail(reason),
        };
        let original = body.as_ref().ok().cloned().unwrap_or_default();
        let body = body.map(wire::parse);
        let is_for_session =
            body.as_ref().map_or(true, |frame| frame.messages.iter().any(Message::is_json_rpc));
        if !status.is_success() {
            // The status fails the whole of a batch, so our own replies to it do not go out.
            self.unsent.clear();
        }
        if is_for_session {
            self.relay(body).await;
        } else if status.is_success() && status != StatusCode::ACCEPTED {
            self.report(Progress::Ended(reply.failure()));
        }
        if status.is_success() {
            self.report(Progress::Interrupted);
        }
        let Some(body) = self.unsent_as_body() else {
            return (status, headers, Body::from(original)).into_response();
        };
        if wire::media_type(&headers).as_deref() != Some(JSON) {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        }
        headers.remove(CONTENT_ENCODING);
        if !is_for_session {
            status = StatusCode::OK;
        }
        (status, headers, Body::from(body)).into_response()
    }

    fn fail(mut self, reason: String) -> Response {
        self.report(Progress::Ended(reason.clone()));
        if self.unsent.is_empty() { refusal(StatusCode::BAD_GATEWAY, &reason) } else { self.own_response() }
    }

    /// Waits for any storing, since the events of a stream must keep the order of their ids.
    async fn relay(&mut self, frame: Received<Frame>) {
        let id = self.channel.id;
        self.channel.link.handle(Event::FromServer(Source { post: self.post, channel: Some(id) }, frame));
        while self.channel.link.look(|session| session.is_storing_for(id)) {
            let queued = self.channel.next().await;
            self.take(queued);
        }
        self.take_ready();
    }

    fn report(&mut self, progress: Progress) {
        if let Some(post) = self.post {
            self.channel.link.handle(Event::Posted(post, progress));
        }
        self.take_ready();
    }

    fn take_ready(&mut self) {
        while let Some(queued) = self.channel.next_if_ready() {
            self.take(queued);
        }
    }

    fn take(&mut self, queued: Queued) {
        match queued {
            Queued::ForClient(output) => {
                self.unsent.extend(output.message);
                self.is_answered |= output.is_last;
            }
            Queued::ForServer(outgoing) => self.post_aside(outgoing),
        }
    }

    /// Sends an error of our own, for a request of the server's that could not be passed on.
    fn post_aside(&self, outgoing: Outgoing) {
        let upstream = self.upstream.clone();
        let link = self.channel.link.clone();
        let mut headers = self.headers.clone();
        headers.extend(wire::content_headers());
        tokio::spawn(async move {
            let sent = upstream.send(Method::POST, headers, outgoing.bytes).await;
            link.handle(Event::Posted(
                outgoing.post,
                sent.map_or_else(Progress::Ended, |_| Progress::Accepted),
            ));
        });
    }

    /// A plain body holds one frame, so several become one batch.
    fn unsent_as_body(&mut self) -> Option<Bytes> {
        if self.unsent.len() <= 1 {
            return self.unsent.pop_front();
        }
        let messages = self.unsent.drain(..).flat_map(|frame| wire::parse(frame).messages);
        Some(message::batch(messages.map(|message| message.bytes())).into())
    }
}

struct StreamRelay {
    exchange: Exchange,
    /// `None` once it has ended.
    reply: Option<Reply>,
    /// An event has had an id, so the client can ask for the rest of the stream.
    is_resumable: bool,
    broke_off: Option<String>,
}

impl StreamRelay {
    /// The next piece of the client's stream.
    async fn next(mut self) -> Result<Option<(Vec<u8>, Self)>, String> {
        let mut out = Vec::new();
        while out.is_empty() {
            if let Some(message) = self.exchange.unsent.pop_front() {
                events::write(b"", Some(&message), &mut out);
                break;
            }
            let Some(reply) = &mut self.reply else { return self.broke_off.map_or(Ok(None), Err) };
            tokio::select! {
                event = reply.next() => match event {
                    Ok(Some(event)) => self.pass_on(event, &mut out).await,
                    Ok(None) => self.end(None),
                    Err(reason) => self.end(Some(reason)),
                },
                queued = self.exchange.channel.next() => self.exchange.take(queued),
            }
        }
        Ok(Some((out, self)))
    }

    async fn pass_on(&mut self, event: events::Event, out: &mut Vec<u8>) {
        self.is_resumable |= event.field("id").is_some();
        let data = match event.data {
            Some(data) if !events::is_blank(&data) => {
                self.exchange.relay(data.map(wire::parse)).await;
                self.exchange.unsent.pop_front()
            }
            blank => blank.and_then(Result::ok),
        };
        events::write(&event.fields, data.as_deref(), out);
    }

    fn end(&mut self, broke_off: Option<String>) {
        let Some(reply) = self.reply.take() else { return };
        self.exchange.report(match self.is_resumable {
            true => Progress::Interrupted,
            false => Progress::Ended(broke_off.clone().unwrap_or_else(|| reply.failure())),
        });
        // Unless an error reply says so, the client's stream must break off too.
        self.broke_off = broke_off.filter(|_| self.exchange.unsent.is_empty());
    }
}
