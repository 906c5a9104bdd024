//! Serves a stdio server over HTTP. Callers never share a process: each session gets one, and each token one for its
//! requests that have no session.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use spill_client::Caller;
use spill_client::raw::Node;
use tokio::time::timeout;

use super::child::{Child, EXITED, Stream};
use super::listen::{self, Incoming, refusal};
use super::router::Delivery;
use super::{EVENT_STREAM, SESSION_ID, events, mirror};
use crate::jsonrpc::{self, RequestId};
use crate::lock;
use crate::relay::Relay;

const MAX_PROCESSES: usize = 64;
const IDLE_LIFETIME: Duration = Duration::from_mins(30);
/// A reply that takes longer comes as an event stream, with a comment this often.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// A caller, and its session if it has one.
type Key = (Caller, Option<HeaderValue>);

pub struct Host {
    relay: Arc<Relay>,
    command: Vec<OsString>,
    children: Mutex<HashMap<Key, Arc<Child>>>,
}

impl Host {
    pub fn start(relay: Arc<Relay>, command: Vec<OsString>) -> Arc<Self> {
        let host = Arc::new(Self { relay, command, children: Mutex::default() });
        let swept = host.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_mins(1)).await;
                lock(&swept.children).retain(|_, child| child.idle_for() < IDLE_LIFETIME);
            }
        });
        host
    }

    pub async fn handle(&self, incoming: Incoming) -> Response {
        let key = (incoming.caller, incoming.headers.get(SESSION_ID).cloned());
        let outcome = match incoming.method {
            Method::POST => self.post(key, &incoming.headers, &incoming.body).await,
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

    async fn post(
        &self,
        mut key: Key,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Response, (StatusCode, String)> {
        let root = jsonrpc::parse(body).ok_or((StatusCode::BAD_REQUEST, "the body is not JSON".into()))?;
        if let (Some(header), Some(id)) =
            (mirror::mismatch(&root, &self.relay.gate, headers), RequestId::of(&root))
        {
            let error =
                id.error(mirror::HEADER_MISMATCH, &format!("the header {header} does not match the body"));
            return Ok(listen::json(StatusCode::BAD_REQUEST, error));
        }
        let sessionless = mirror::revision(&root).is_some();
        let is_handshake = !sessionless && jsonrpc::has_method(&root, "initialize");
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
        let mut response = match child.send(&root, sessionless).await {
            None => listen::reply(None),
            Some(mut stream) => match timeout(HEARTBEAT, stream.next()).await {
                Ok(Some(Delivery { message, is_last: true })) => {
                    listen::json(if sessionless { status_of(&message) } else { StatusCode::OK }, message)
                }
                Ok(None) if !child.is_running() => return Err((StatusCode::BAD_GATEWAY, EXITED.into())),
                first => event_stream(first.ok().flatten(), stream),
            },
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
        let child = Child::spawn(&self.relay, &self.command, key.0.clone());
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
fn status_of(reply: &[u8]) -> StatusCode {
    let root = jsonrpc::parse(reply).unwrap_or(Node::opaque(reply));
    match root.at(&["error", "code"]).map(|code| code.raw) {
        Some(b"-32601") => StatusCode::NOT_FOUND,
        Some(b"-32020" | b"-32021" | b"-32022") => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

fn event_stream(first: Option<Delivery>, rest: Stream) -> Response {
    let rest = stream::unfold(rest, |mut rest| async {
        let delivery =
            timeout(HEARTBEAT, rest.next()).await.map_or(Some(None), |delivery| delivery.map(Some))?;
        Some((delivery, rest))
    });
    let body = stream::iter([first]).chain(rest).map(|delivery| {
        let mut out = Vec::new();
        match delivery {
            Some(delivery) => events::write(b"event: message\n", Some(&delivery.message), &mut out),
            None => events::write(b":\n", None, &mut out),
        }
        Ok::<_, Infallible>(out)
    });
    let headers = [(CONTENT_TYPE, EVENT_STREAM), (CACHE_CONTROL, "no-cache")];
    (headers, [("x-accel-buffering", "no")], Body::from_stream(body)).into_response()
}
