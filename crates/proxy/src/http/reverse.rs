//! HTTP on both sides. Methods, statuses, headers and events go on as they came, and the server keeps its sessions.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use spill_client::{Caller, Recent};

use super::events::{self, Event, Message};
use super::listen::{self, Incoming, refusal};
use super::upstream::{Events, Upstream, has_type};
use super::{EVENT_STREAM, SESSION_ID, access, mirror};
use crate::relay::{Relay, Session};
use crate::{jsonrpc, lock};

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

pub struct Reverse {
    relay: Arc<Relay>,
    upstream: Arc<Upstream>,
    /// The token is for us, so the server must not see it.
    has_own_tokens: bool,
    /// A resumed stream answers a request that came on another connection.
    sessions: Mutex<Recent<(Caller, HeaderValue), Arc<Session>, 1024>>,
}

impl Reverse {
    pub fn new(relay: Arc<Relay>, upstream: Upstream, has_own_tokens: bool) -> Self {
        Self { relay, upstream: Arc::new(upstream), has_own_tokens, sessions: Mutex::default() }
    }

    pub async fn handle(&self, Incoming { method, mut headers, caller, mut body }: Incoming) -> Response {
        let key = headers.get(SESSION_ID).map(|id| (caller.clone(), id.clone()));
        let known = key.as_ref().and_then(|key| lock(&self.sessions).get(key).cloned());
        let session = known.unwrap_or_else(|| Session::new(&self.relay, caller, None));
        if let Some(job) = super::relaying(body.len(), || session.on_client_message(&body)) {
            let mut routed = listen::run_job(job).await;
            let Some(changed) = routed.to_server else { return listen::reply(routed.to_client.pop()) };
            headers.extend(
                jsonrpc::parse(&changed)
                    .map(|root| mirror::headers(&root, &self.relay.gate))
                    .unwrap_or_default(),
            );
            body = changed.into();
        }
        let mut forwarded = passed_on(headers.clone());
        if self.has_own_tokens {
            forwarded.remove(AUTHORIZATION);
        }
        let response = match self.upstream.send(method, forwarded.clone(), body).await {
            Ok(response) => response,
            Err(reason) => return refusal(StatusCode::BAD_GATEWAY, &reason),
        };
        let (status, reply_headers) = (response.status(), passed_on(response.headers().clone()));
        if let Some(id) =
            reply_headers.get(SESSION_ID).or(headers.get(SESSION_ID)).cloned().filter(|_| status.is_success())
        {
            headers.insert(SESSION_ID, id.clone());
            let caller = access::caller(&headers);
            let session = if key.is_some() { session.clone() } else { session.handed_to(caller.clone()) };
            lock(&self.sessions).insert((caller, id), session);
        }
        let replies = Replies { session, upstream: self.upstream.clone(), headers: forwarded };
        let mut events = Events::new(response, self.relay.max_message_bytes);
        let body = if has_type(&reply_headers, EVENT_STREAM) {
            Body::from_stream(stream::try_unfold((events, replies), |(mut events, replies)| async {
                Ok::<_, String>(events.next().await?.map(|event| (replies.event(event), (events, replies))))
            }))
        } else {
            match events.next().await {
                Ok(event) => {
                    event.and_then(|event| replies.relay(event.data?).pop()).unwrap_or_default().into()
                }
                Err(reason) => return refusal(StatusCode::BAD_GATEWAY, &reason),
            }
        };
        (status, reply_headers, body).into_response()
    }
}

fn passed_on(mut headers: HeaderMap) -> HeaderMap {
    OWN_HEADERS.iter().for_each(|name| _ = headers.remove(*name));
    headers
}

/// What the replies to one request need.
struct Replies {
    session: Arc<Session>,
    upstream: Arc<Upstream>,
    headers: HeaderMap,
}

impl Replies {
    fn event(&self, Event { mut fields, data }: Event) -> Vec<u8> {
        let (mut messages, mut out) =
            (data.map(|data| self.relay(data)).unwrap_or_default().into_iter(), Vec::new());
        events::write(&std::mem::take(&mut fields), messages.next().as_deref(), &mut out);
        messages.for_each(|message| events::write(&fields, Some(&message), &mut out));
        out
    }

    fn relay(&self, message: Message) -> Vec<Vec<u8>> {
        let to_client = RefCell::new(Vec::new());
        let to_server = |error: &[u8]| {
            let (upstream, headers, body) = (self.upstream.clone(), self.headers.clone(), error.to_vec());
            tokio::spawn(async move { upstream.send(Method::POST, headers, body.into()).await });
        };
        message.relay(|line| {
            self.session.relay_from_server(
                line,
                |reply| to_client.borrow_mut().push(reply.to_vec()),
                to_server,
            )
        });
        to_client.into_inner()
    }
}
