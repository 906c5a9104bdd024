//! A client on stdio and a server on HTTP. This file holds the session's headers, and keeps its streams open.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use bytes::Bytes;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use super::events;
use super::mirror;
use super::upstream::{Reply, Upload, Upstream};
use super::wire::{self, PROTOCOL_VERSION, SESSION_ID, content_headers};
use crate::link::{Link, Port};
use crate::lock;
use crate::message::without_byte_order_mark;
use crate::session::{Event, Outgoing, Pairing, PostId, Progress, Purpose, Source, ToServer};
use crate::spiller::Proxy;
use crate::stdio::Front;

const GOODBYE_PATIENCE: Duration = Duration::from_secs(1);
const DEFAULT_RETRY: Duration = Duration::from_secs(1);
const MIN_RETRY: Duration = Duration::from_millis(10);
/// Attempts in a row to reopen a stream, before giving it up.
const MAX_RECONNECTS: u32 = 5;
const OLD_TRANSPORT_HINT: &str = ". It may use the old HTTP+SSE transport, which spill does not speak: see spill setup --undo --server NAME";

struct Bridge {
    proxy: Arc<Proxy>,
    link: Arc<Link>,
    upstream: Upstream,
    /// The session id and the revision, once the handshake has given them.
    session_headers: Mutex<HeaderMap>,
    listener: Mutex<Option<AbortHandle>>,
}

/// Where a stream can be picked up again.
#[derive(Default)]
struct Position {
    last_event: Option<HeaderValue>,
    retry: Option<Duration>,
}

impl Position {
    fn pause(&self) -> Duration {
        self.retry.unwrap_or(DEFAULT_RETRY).max(MIN_RETRY)
    }
}

impl Port<ToServer> for UnboundedSender<ToServer> {
    fn queue(&self, output: ToServer) {
        let _ = self.send(output);
    }
}

pub fn run(proxy: &Arc<Proxy>, upstream: Upstream, runtime: &Handle) -> anyhow::Result<()> {
    let (sender, queue) = mpsc::unbounded_channel();
    let front = Front::new(proxy, Pairing::Bridge, Arc::new(sender))?;
    let bridge = Arc::new(Bridge {
        proxy: proxy.clone(),
        link: front.link.clone(),
        upstream,
        session_headers: Mutex::default(),
        listener: Mutex::default(),
    });
    runtime.spawn(bridge.clone().follow(queue));
    front.read_client();
    front.finish(|| false);
    if bridge.headers().contains_key(SESSION_ID) {
        let goodbye = bridge.upstream.send(Method::DELETE, bridge.headers(), Bytes::new());
        let _ = runtime.block_on(timeout(GOODBYE_PATIENCE, goodbye));
    }
    Ok(())
}

impl Bridge {
    async fn follow(self: Arc<Self>, mut queue: UnboundedReceiver<ToServer>) {
        let mut exchanges = BTreeMap::<PostId, AbortHandle>::new();
        let mut sweep_at = 0;
        while let Some(output) = queue.recv().await {
            match output {
                ToServer::Send(outgoing) => {
                    let headers = self.headers_for(&outgoing);
                    let post = outgoing.post;
                    exchanges
                        .insert(post, tokio::spawn(self.clone().exchange(outgoing, headers)).abort_handle());
                }
                ToServer::Abort(post) => exchanges.remove(&post).iter().for_each(AbortHandle::abort),
                ToServer::UseRevision(revision) => {
                    lock(&self.session_headers)
                        .extend(revision.parse().map(|value| (PROTOCOL_VERSION, value)));
                }
                ToServer::Close => {}
            }
            if exchanges.len() > sweep_at {
                exchanges.retain(|_, exchange| !exchange.is_finished());
                sweep_at = 2 * exchanges.len();
            }
        }
    }

    fn headers_for(&self, outgoing: &Outgoing) -> HeaderMap {
        if matches!(outgoing.purpose, Purpose::Handshake | Purpose::Renewal) {
            return content_headers();
        }
        let mut headers = self.headers();
        if outgoing.purpose == Purpose::Sessionless {
            headers.extend(mirror::headers(&wire::parse(outgoing.bytes.clone()), &self.proxy.gate));
        }
        headers
    }

    async fn exchange(self: Arc<Self>, outgoing: Outgoing, headers: HeaderMap) {
        let upload = Upload::new();
        let outcome = upload.timing(&self.link, &outgoing, self.converse(&outgoing, headers, &upload)).await;
        self.link.handle(Event::Posted(outgoing.post, outcome.unwrap_or_else(Progress::Ended)));
    }

    /// Sends one post, and relays what comes back for as long as a reply is awaited.
    async fn converse(
        self: &Arc<Self>,
        outgoing: &Outgoing,
        headers: HeaderMap,
        upload: &Upload,
    ) -> Result<Progress, String> {
        let Outgoing { post, purpose, ref bytes, .. } = *outgoing;
        let has_session = headers.contains_key(SESSION_ID);
        let body = bytes.slice_ref(without_byte_order_mark(bytes));
        let reply = self.upstream.send_watched(Method::POST, headers, body, upload).await?;
        let mut failure = reply.failure();
        match reply.status {
            StatusCode::NOT_FOUND if has_session => return Ok(Progress::SessionLost(failure)),
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED if purpose == Purpose::Handshake => {
                failure += OLD_TRANSPORT_HINT;
            }
            status if status.is_success() => self.note_accepted(outgoing, &reply),
            _ => {}
        }
        let is_awaited = || self.link.look(|session| session.awaits(post));
        let mut position = Position::default();
        let mut outcome = self.relay(reply, Some(post), &mut position, is_awaited).await;
        let mut fruitless = 0;
        while is_awaited() && position.last_event.is_some() && fruitless < MAX_RECONNECTS {
            sleep(position.pause()).await;
            outcome = self.resume(post, &mut position, is_awaited).await;
            fruitless = if outcome.is_ok() { 0 } else { fruitless + 1 };
        }
        outcome.map(|()| Progress::Ended(failure))
    }

    fn note_accepted(self: &Arc<Self>, outgoing: &Outgoing, reply: &Reply) {
        match (outgoing.purpose, reply.headers.get(SESSION_ID)) {
            (Purpose::Handshake | Purpose::Renewal, Some(id)) => {
                lock(&self.session_headers).insert(SESSION_ID, id.clone());
            }
            (Purpose::Initialized, _) => {
                let listener = tokio::spawn(self.clone().listen());
                lock(&self.listener).replace(listener.abort_handle()).inspect(AbortHandle::abort);
            }
            _ => {}
        }
        self.link.handle(Event::Posted(outgoing.post, Progress::Accepted));
    }

    async fn relay(
        self: &Arc<Self>,
        mut reply: Reply,
        post: Option<PostId>,
        position: &mut Position,
        is_wanted: impl Fn() -> bool,
    ) -> Result<(), String> {
        while is_wanted() {
            let Some(event) = reply.next().await? else { return Ok(()) };
            position.retry = event.retry().or(position.retry);
            let id = event.field("id").and_then(|id| HeaderValue::from_bytes(id).ok());
            position.last_event = id.or(position.last_event.take());
            self.hand_over(post, event);
        }
        if reply.is_read() {
            return Ok(());
        }
        // The stream of a cancelled call may still hold messages, and one that is read to its end can be used again.
        let bridge = self.clone();
        tokio::spawn(async move {
            while let Ok(Ok(Some(event))) = timeout(GOODBYE_PATIENCE, reply.next()).await {
                bridge.hand_over(post, event);
            }
        });
        Ok(())
    }

    fn hand_over(&self, post: Option<PostId>, event: events::Event) {
        if let Some(message) = event.into_message() {
            self.link.handle(Event::FromServer(Source { post, channel: None }, message.map(wire::parse)));
            self.link.wait_for_room();
        }
    }

    async fn reopen(&self, position: &Position) -> Result<Reply, String> {
        let mut headers = self.headers();
        headers.extend(position.last_event.clone().map(|id| (HeaderName::from_static("last-event-id"), id)));
        self.upstream.send(Method::GET, headers, Bytes::new()).await
    }

    async fn resume(
        self: &Arc<Self>,
        post: PostId,
        position: &mut Position,
        is_awaited: impl Fn() -> bool,
    ) -> Result<(), String> {
        let reply = self.reopen(position).await?;
        if !reply.status.is_success() || !reply.is_event_stream() {
            return Err(format!("{} when its stream was reopened", reply.failure()));
        }
        self.relay(reply, Some(post), position, is_awaited).await
    }

    /// The stream for what the server sends on its own. It outlasts any outage, but the server need not offer one.
    async fn listen(self: Arc<Self>) {
        let mut position = Position::default();
        let mut failures = 0;
        loop {
            failures = match self.reopen(&position).await {
                Ok(reply) if reply.status.is_success() && reply.is_event_stream() => {
                    u32::from(self.relay(reply, None, &mut position, || true).await.is_err())
                }
                Ok(reply) if reply.status == StatusCode::METHOD_NOT_ALLOWED => return,
                Ok(reply) if !reply.status.is_server_error() && failures == MAX_RECONNECTS => return,
                _ => MAX_RECONNECTS.min(failures + 1),
            };
            sleep(position.pause() * (1 << failures)).await;
        }
    }

    fn headers(&self) -> HeaderMap {
        let mut headers = content_headers();
        headers.extend(lock(&self.session_headers).clone());
        headers
    }
}
