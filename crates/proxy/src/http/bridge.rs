//! A client on stdio and a server on HTTP. Here we are the HTTP client, so the session is ours to keep.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use bytes::Bytes;
use reqwest::Response;
use spill_client::raw::Node;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use super::events::Message;
use super::upstream::{Events, Upstream};
use super::{JSON, PROTOCOL_VERSION, SESSION_ID, mirror};
use crate::jsonrpc::{self, RequestId};
use crate::lock;
use crate::relay::Relay;
use crate::stdio::Front;

/// How long the messages behind a handshake or a notification wait for it.
const ORDER_PATIENCE: Duration = Duration::from_secs(30);
const GOODBYE_PATIENCE: Duration = Duration::from_secs(1);
const DEFAULT_RETRY: Duration = Duration::from_secs(1);
const MIN_RETRY: Duration = Duration::from_millis(10);
/// Attempts in a row to reopen a stream, before giving it up.
const MAX_RECONNECTS: u32 = 5;
const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

struct Bridge {
    relay: Arc<Relay>,
    front: Arc<Front>,
    upstream: Upstream,
    runtime: Handle,
    state: Mutex<State>,
    renewing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// The session id and the revision, once the handshake has given them.
    session: HeaderMap,
    /// Kept to open a new session if the server forgets this one.
    initialize: Option<Bytes>,
    /// Since 2026-07-28, closing a request's stream is how it is cancelled.
    closable: HashMap<RequestId, AbortHandle>,
    standalone_stream: Option<AbortHandle>,
}

/// One POST.
struct Exchange {
    body: Bytes,
    mirrored: HeaderMap,
    requests: Vec<RequestId>,
    is_handshake: bool,
}

/// Where a stream can be picked up again.
#[derive(Default)]
struct Position {
    last_event: Option<HeaderValue>,
    retry: Option<Duration>,
}

pub fn run(relay: &Arc<Relay>, upstream: Upstream) -> anyhow::Result<()> {
    let (front, runtime) = (Front::new(relay)?, Handle::current());
    let (state, renewing) = Default::default();
    let bridge = Arc::new(Bridge { relay: relay.clone(), front, upstream, runtime, state, renewing });
    bridge.front.pump(|message| {
        if let Some(accepted) = bridge.dispatch(message) {
            let _ = bridge.runtime.block_on(async { timeout(ORDER_PATIENCE, accepted).await });
        }
    });
    while bridge.front.is_awaited() {
        std::thread::sleep(Duration::from_millis(10));
    }
    if bridge.headers().contains_key(SESSION_ID) {
        let goodbye = bridge.upstream.send(Method::DELETE, bridge.headers(), Bytes::new());
        let _ = bridge.runtime.block_on(timeout(GOODBYE_PATIENCE, goodbye));
    }
    Ok(())
}

impl Bridge {
    /// Starts to send a message. If later ones must not overtake it, returns what ends when they may go.
    fn dispatch(self: &Arc<Self>, line: &[u8]) -> Option<oneshot::Receiver<()>> {
        let root = jsonrpc::parse(line).unwrap_or(Node::opaque(line));
        let is = |method| jsonrpc::has_method(&root, method);
        if let Some(stream) = jsonrpc::cancelled(&root).and_then(|id| lock(&self.state).closable.remove(&id))
        {
            stream.abort();
            return None;
        }
        let (body, mirrored) = (Bytes::copy_from_slice(root.raw), mirror::headers(&root, &self.relay.gate));
        let exchange =
            Exchange { body, mirrored, requests: jsonrpc::requests(&root), is_handshake: is("initialize") };
        let closable = exchange.requests.first().filter(|_| !exchange.mirrored.is_empty()).cloned();
        let in_order = exchange.is_handshake || exchange.requests.is_empty();
        let (bridge, opens_stream, (done, ended)) =
            (self.clone(), is("notifications/initialized"), oneshot::channel());
        let mut state = lock(&self.state);
        let task = self.runtime.spawn(async move {
            bridge.exchange(exchange).await;
            if opens_stream {
                bridge.open_standalone_stream();
            }
            drop(done);
        });
        state.closable.retain(|_, stream| !stream.is_finished());
        state.closable.extend(closable.map(|id| (id, task.abort_handle())));
        in_order.then_some(ended)
    }

    async fn exchange(self: &Arc<Self>, exchange: Exchange) {
        let Err(reason) = self.try_exchange(&exchange).await else { return };
        tracing::warn!("{reason}");
        exchange.requests.iter().for_each(|id| self.front.fail(id, &reason));
    }

    async fn try_exchange(self: &Arc<Self>, exchange: &Exchange) -> Result<(), String> {
        let response = self.post(exchange).await?;
        if !response.status().is_success() {
            return self.relay_refusal(response, exchange).await;
        }
        let answered = || !exchange.requests.iter().any(|id| self.front.session.is_pending(id));
        let mut position = Position::default();
        let mut outcome = self.relay_stream(response, &mut position, exchange.is_handshake, answered).await;
        let mut fruitless = 0;
        while !answered() && position.last_event.is_some() && fruitless < MAX_RECONNECTS {
            sleep(position.retry.unwrap_or(DEFAULT_RETRY)).await;
            outcome = self.resume(&mut position, answered).await;
            fruitless = if outcome.is_ok() { 0 } else { fruitless + 1 };
        }
        if answered() {
            Ok(())
        } else {
            outcome.and(Err("the MCP server ended its reply without an answer".into()))
        }
    }

    async fn post(self: &Arc<Self>, exchange: &Exchange) -> Result<Response, String> {
        if exchange.is_handshake {
            lock(&self.state).initialize = Some(exchange.body.clone());
            return self.shake_hands(exchange.body.clone()).await;
        }
        let send = || {
            let mut headers = self.headers();
            headers.extend(exchange.mirrored.clone());
            self.upstream.send(Method::POST, headers, exchange.body.clone())
        };
        let session = self.headers().remove(SESSION_ID);
        let response = send().await?;
        if response.status() != StatusCode::NOT_FOUND || session.is_none() {
            return Ok(response);
        }
        // The server has forgotten the session, so it did not run the request. A client on stdio cannot know.
        let renewing = self.renewing.lock().await;
        if self.headers().remove(SESSION_ID) == session {
            self.renew_session().await?;
        }
        drop(renewing);
        send().await
    }

    async fn shake_hands(&self, initialize: Bytes) -> Result<Response, String> {
        let response = self.upstream.send(Method::POST, content_headers(), initialize).await?;
        if response.status().is_success() {
            let session = &mut lock(&self.state).session;
            session.remove(SESSION_ID);
            session.extend(response.headers().get(SESSION_ID).map(|id| (SESSION_ID, id.clone())));
        }
        Ok(response)
    }

    async fn renew_session(self: &Arc<Self>) -> Result<(), String> {
        let initialize = lock(&self.state).initialize.clone().unwrap_or_default();
        let mut reply = Events::new(self.shake_hands(initialize).await?, self.relay.max_message_bytes);
        while reply.next().await?.is_some_and(|event| event.into_message().is_none()) {}
        self.upstream.send(Method::POST, self.headers(), Bytes::from_static(INITIALIZED)).await?;
        self.open_standalone_stream();
        Ok(())
    }

    /// Over stdio an error needs its request's id, which an HTTP error may lack.
    async fn relay_refusal(self: &Arc<Self>, response: Response, exchange: &Exchange) -> Result<(), String> {
        let status = response.status();
        let body =
            Events::new(response, self.relay.max_message_bytes).next().await?.and_then(|event| event.data);
        let error = body.as_ref().and_then(|body| jsonrpc::parse(body.bytes())?.get("error").cloned());
        let Some(error) = error.filter(|error| error.get("code").is_some()) else {
            let hint = if status == StatusCode::UNAUTHORIZED { ". See spill wrap --bearer-env" } else { "" };
            return Err(format!("the MCP server answered {status}{hint}"));
        };
        for id in &exchange.requests {
            let mut reply = Message::new(usize::MAX);
            reply.push(&id.reply("error", error.raw));
            self.relay_message(reply);
        }
        Ok(())
    }

    async fn relay_stream(
        self: &Arc<Self>,
        response: Response,
        position: &mut Position,
        is_handshake: bool,
        done: impl Fn() -> bool,
    ) -> Result<(), String> {
        let mut events = Events::new(response, self.relay.max_message_bytes);
        while !done()
            && let Some(event) = events.next().await?
        {
            position.retry = event.retry().or(position.retry);
            position.last_event = event
                .field("id")
                .and_then(|id| HeaderValue::from_bytes(id).ok())
                .or(position.last_event.take());
            let Some(message) = event.into_message() else { continue };
            if is_handshake && let Some(revision) = agreed_revision(message.bytes()) {
                lock(&self.state).session.insert(PROTOCOL_VERSION, revision);
            }
            self.relay_message(message);
        }
        // The stream of a cancelled call may still hold messages, and one that is read to its end can be used again.
        let bridge = self.clone();
        self.runtime.spawn(async move {
            while let Ok(Ok(Some(event))) = timeout(GOODBYE_PATIENCE, events.next()).await {
                let Some(message) = event.into_message() else { continue };
                bridge.relay_message(message);
            }
        });
        Ok(())
    }

    fn relay_message(self: &Arc<Self>, message: Message) {
        let to_client = |reply: &[u8]| self.front.send(&jsonrpc::on_one_line(reply.into()));
        message.relay(|line| {
            self.front.session.relay_from_server(line, to_client, |error| drop(self.dispatch(error)))
        });
    }

    async fn reopen(&self, position: &Position) -> Result<Response, String> {
        let mut headers = self.headers();
        headers.extend(position.last_event.clone().map(|id| (HeaderName::from_static("last-event-id"), id)));
        self.upstream.send(Method::GET, headers, Bytes::new()).await
    }

    async fn resume(
        self: &Arc<Self>,
        position: &mut Position,
        done: impl Fn() -> bool,
    ) -> Result<(), String> {
        let response = self.reopen(position).await?;
        if !response.status().is_success() {
            return Err(format!(
                "the MCP server answered {} when its stream was reopened",
                response.status()
            ));
        }
        self.relay_stream(response, position, false, done).await
    }

    fn open_standalone_stream(self: &Arc<Self>) {
        let stream = self.runtime.spawn(self.clone().follow_standalone_stream());
        lock(&self.state).standalone_stream.replace(stream.abort_handle()).inspect(AbortHandle::abort);
    }

    /// The stream for what the server sends on its own. It outlasts any outage, but the server need not offer one.
    async fn follow_standalone_stream(self: Arc<Self>) {
        let (mut position, mut failures) = (Position::default(), 0);
        loop {
            failures = match self.reopen(&position).await {
                Ok(response) if response.status().is_success() => {
                    u32::from(self.relay_stream(response, &mut position, false, || false).await.is_err())
                }
                Ok(response) if response.status() == StatusCode::METHOD_NOT_ALLOWED => return,
                Ok(response) if response.status().is_client_error() && failures == MAX_RECONNECTS => return,
                _ => MAX_RECONNECTS.min(failures + 1),
            };
            sleep(position.retry.unwrap_or(DEFAULT_RETRY).max(MIN_RETRY) * (1 << failures)).await;
        }
    }

    fn headers(&self) -> HeaderMap {
        let mut headers = content_headers();
        headers.extend(lock(&self.state).session.clone());
        headers
    }
}

fn content_headers() -> HeaderMap {
    let accepted = HeaderValue::from_static("application/json, text/event-stream");
    HeaderMap::from_iter([(ACCEPT, accepted), (CONTENT_TYPE, HeaderValue::from_static(JSON))])
}

fn agreed_revision(reply: &[u8]) -> Option<HeaderValue> {
    jsonrpc::parse(reply)?.at(&["result", "protocolVersion"])?.text()?.parse().ok()
}
