//! HTTP on both sides. Methods, statuses, headers and events go on as they came, and the server keeps its sessions.

use std::sync::{Arc, Mutex};

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::Response;
use spill_client::{Caller, Recent};

use super::exchange::{Exchange, passed_on};
use super::listen::{Backend, Incoming};
use super::responses::Responses;
use super::upstream::{Reply, Upstream};
use super::wire::{self, SESSION_ID, refusal};
use super::{access, mirror};
use crate::link::Link;
use crate::lock;
use crate::session::{Pairing, Purpose, Session};
use crate::spiller::{Proxy, Spiller};

pub struct Reverse {
    proxy: Arc<Proxy>,
    upstream: Arc<Upstream>,
    /// The token is for us, so the server must not see it.
    has_own_tokens: bool,
    /// A cancellation or a resumed stream is about a request that came on another connection.
    conversations: Mutex<Recent<(Caller, HeaderValue), Conversation, 1024>>,
}

#[derive(Clone)]
struct Conversation {
    link: Arc<Link>,
    responses: Arc<Responses>,
}

impl Backend for Reverse {
    async fn handle(&self, Incoming { method, headers, caller, body }: Incoming) -> Response {
        let key = headers.get(SESSION_ID).map(|id| (caller.clone(), id.clone()));
        let known = key.and_then(|key| lock(&self.conversations).get(&key).cloned());
        let conversation = known.unwrap_or_else(|| self.begin(caller, None));
        let mut exchange = self.exchange(&conversation, &headers);
        let reply = if method == Method::POST {
            let Some(outgoing) = exchange.submit(body.clone()).await else { return exchange.own_response() };
            if outgoing.purpose == Purpose::Sessionless && outgoing.bytes.as_ptr() != body.as_ptr() {
                exchange
                    .headers
                    .extend(mirror::headers(&wire::parse(outgoing.bytes.clone()), &self.proxy.gate));
            }
            let Some(reply) = exchange.post(outgoing).await else { return exchange.own_response() };
            reply
        } else {
            self.upstream.send(method, exchange.headers.clone(), body).await
        };
        match reply {
            Ok(reply) => {
                self.remember(conversation, headers, &reply);
                exchange.respond(reply).await
            }
            Err(reason) => refusal(StatusCode::BAD_GATEWAY, &reason),
        }
    }
}

impl Reverse {
    pub fn new(proxy: Arc<Proxy>, upstream: Upstream, has_own_tokens: bool) -> Self {
        Self { proxy, upstream: Arc::new(upstream), has_own_tokens, conversations: Mutex::default() }
    }

    fn begin(&self, caller: Caller, host: Option<Arc<str>>) -> Conversation {
        let spiller = Spiller { proxy: self.proxy.clone(), caller, keep_alive: None };
        let responses = Responses::new();
        let link = Link::new(spiller, Pairing::Reverse, host, responses.clone(), responses.clone());
        Conversation { link, responses }
    }

    fn exchange(&self, conversation: &Conversation, headers: &HeaderMap) -> Exchange {
        let mut headers = passed_on(headers.clone());
        if self.has_own_tokens {
            headers.remove(AUTHORIZATION);
        }
        Exchange::new(conversation.responses.open(&conversation.link), self.upstream.clone(), headers)
    }

    /// Keeps the conversation of a session that the server has accepted, or has just opened.
    fn remember(&self, mut conversation: Conversation, mut request: HeaderMap, reply: &Reply) {
        let id =
            reply.headers.get(SESSION_ID).or(request.get(SESSION_ID)).filter(|_| reply.status.is_success());
        let Some(id) = id.cloned() else { return };
        let is_new = request.insert(SESSION_ID, id.clone()).is_none();
        // A caller without credentials is known by its session from now on.
        let caller = access::caller(&request);
        if is_new {
            conversation = self.begin(caller.clone(), conversation.link.look(Session::host));
        }
        lock(&self.conversations).insert((caller, id), conversation);
    }
}
