//! Serves a stdio server over HTTP. Callers never share a process: each session gets one, and each token one for its
//! requests that have no session.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::http::header::ALLOW;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use spill_client::Caller;
use tokio::time::timeout;

use super::child::{Child, Stream};
use super::listen::{Backend, Incoming};
use super::wire::{self, SESSION_ID, refusal};
use super::{events, mirror};
use crate::lock;
use crate::message::{Kind, Message, Method as Asks};
use crate::session::ToClient;
use crate::spiller::Proxy;

const MAX_PROCESSES: usize = 64;
const IDLE_LIFETIME: Duration = Duration::from_mins(30);
/// A reply that takes longer comes as an event stream, with a comment this often.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// A caller, and its session if it has one.
type Key = (Caller, Option<HeaderValue>);

pub struct Host {
    proxy: Arc<Proxy>,
    command: Vec<OsString>,
    children: Mutex<HashMap<Key, Arc<Child>>>,
}

impl Backend for Host {
    async fn handle(&self, incoming: Incoming) -> Response {
        let key = (incoming.caller, incoming.headers.get(SESSION_ID).cloned());
        let outcome = match incoming.method {
            Method::POST => self.post(key, &incoming.headers, incoming.body).await,
            Method::GET if key.1.is_some() => self.find(&key).map(|child| event_stream(None, child.listen())),
            Method::DELETE if key.1.is_some() => self.find(&key).map(|child| {
                lock(&self.children).remove(&key);
                child.end();
                StatusCode::OK.into_response()
            }),
            _ => return (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response(),
        };
        outcome.unwrap_or_else(|(status, reason)| refusal(status, &reason))
    }
}

impl Host {
    pub fn start(proxy: Arc<Proxy>, command: Vec<OsString>) -> Arc<Self> {
        let host = Arc::new(Self { proxy, command, children: Mutex::default() });
        let swept = host.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_mins(1)).await;
                lock(&swept.children).retain(|_, child| child.idle_for() < IDLE_LIFETIME);
            }
        });
        host
    }

    async fn post(
        &self,
        mut key: Key,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response, (StatusCode, String)> {
        let frame = wire::parse(body);
        let kind = frame.single().map(|message| &message.kind);
        if matches!(kind, Some(Kind::NotJson | Kind::Unknown)) {
            return Err((
                StatusCode::BAD_REQUEST,
                "the body is not a JSON-RPC message, or a batch of 1 to 100,000".into(),
            ));
        }
        if let (Some(header), Some(Kind::Request(id, _))) =
            (mirror::mismatch(&frame, &self.proxy.gate, headers), kind)
        {
            let error =
                id.error(mirror::HEADER_MISMATCH, &format!("the header {header} does not match the body"));
            return Ok(wire::json(StatusCode::BAD_REQUEST, error));
        }
        let sessionless = frame.single().and_then(Message::revision).is_some();
        let is_handshake = !sessionless && matches!(kind, Some(Kind::Request(_, Asks::Initialize)));
        let has_requests = frame.messages.iter().any(|message| matches!(message.kind, Kind::Request(..)));
        if !sessionless && !is_handshake && key.1.is_none() {
            return Err((
                StatusCode::BAD_REQUEST,
                "the header Mcp-Session-Id is missing. Send initialize first".into(),
            ));
        }
        if sessionless || is_handshake {
            key.1 = is_handshake.then(new_session_id).transpose()?;
        }
        let child = if sessionless || is_handshake { self.find_or_spawn(&key)? } else { self.find(&key)? };
        let mut stream = child.send(frame, sessionless);
        let mut response = if has_requests {
            match timeout(HEARTBEAT, stream.next()).await.ok() {
                Some(ToClient { message: Some(reply), is_last: true, .. }) => {
                    wire::json(if sessionless { status_of(&reply) } else { StatusCode::OK }, reply)
                }
                first => event_stream(first, stream),
            }
        } else {
            child.caught_up().await;
            StatusCode::ACCEPTED.into_response()
        };
        response.headers_mut().extend(key.1.map(|id| (SESSION_ID, id)));
        Ok(response)
    }

    fn find(&self, key: &Key) -> Result<Arc<Child>, (StatusCode, String)> {
        let child = lock(&self.children).get(key).filter(|child| child.is_running()).cloned();
        child.ok_or((StatusCode::NOT_FOUND, "there is no such session. Send initialize again".into()))
    }

    fn find_or_spawn(&self, key: &Key) -> Result<Arc<Child>, (StatusCode, String)> {
        let mut children = lock(&self.children);
        children.retain(|_, child| child.is_running());
        if let Some(child) = children.get(key) {
            return Ok(child.clone());
        }
        if children.len() >= MAX_PROCESSES {
            // The caller who holds the most gives one up, so that one flood cannot lock the others out.
            let held = |caller: &Caller| children.keys().filter(|key| key.0 == *caller).count();
            let victim = children
                .iter()
                .max_by_key(|(key, child)| (held(&key.0), child.idle_for()))
                .map(|(key, _)| key.clone());
            victim.and_then(|key| children.remove(&key)).inspect(|child| child.end());
        }
        let child = Child::spawn(&self.proxy, &self.command, key.0.clone());
        let child = child.map_err(|error| (StatusCode::BAD_GATEWAY, format!("{error:#}")))?;
        children.insert(key.clone(), child.clone());
        Ok(child)
    }
}

fn new_session_id() -> Result<HeaderValue, (StatusCode, String)> {
    let id = || Some(format!("{:016x}{:016x}", getrandom::u64().ok()?, getrandom::u64().ok()?));
    id().and_then(|id| id.parse().ok())
        .ok_or((StatusCode::INTERNAL_SERVER_ERROR, "there is no randomness".into()))
}

/// Since 2026-07-28 some errors have an HTTP status of their own.
fn status_of(reply: &Bytes) -> StatusCode {
    let reply = wire::parse(reply.clone());
    match reply.single().and_then(|reply| Some(reply.error()?.get("code")?.raw)) {
        Some(b"-32601") => StatusCode::NOT_FOUND,
        Some(b"-32020" | b"-32021" | b"-32022") => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

/// Where there is no message to send, a comment keeps the connection alive.
fn event_stream(first: Option<ToClient>, rest: Stream) -> Response {
    let unless_last = |output: &Option<ToClient>, rest| {
        Some(rest).filter(|_| !output.as_ref().is_some_and(|output| output.is_last))
    };
    let rest = stream::unfold(unless_last(&first, rest), move |rest| async move {
        let mut rest: Stream = rest?;
        let output = timeout(HEARTBEAT, rest.next()).await.ok();
        let rest = unless_last(&output, rest);
        Some((output, rest))
    });
    wire::event_stream(Body::from_stream(stream::iter([first]).chain(rest).map(|output| {
        let mut out = Vec::new();
        match output.and_then(|output| output.message) {
            Some(message) => events::write(b"event: message\n", Some(&message), &mut out),
            None => events::write(b":\n", None, &mut out),
        }
        Ok::<_, Infallible>(out)
    })))
}
