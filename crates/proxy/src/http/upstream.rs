//! The remote server behind `--url`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, LOCATION};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use bytes::{Buf, Bytes};
use futures_util::stream;
use reqwest::redirect::Policy;
use reqwest::{Body, Url};
use tokio::sync::watch;
use tokio::time::timeout;

use super::events::{Event, Parser};
use super::wire::{self, EVENT_STREAM};
use crate::link::Link;
use crate::message::{Collector, MessageLimit};
use crate::session::{self, Outgoing, Progress};

const USER_AGENT: &str = concat!("spill/", env!("CARGO_PKG_VERSION"));
const CONNECT_PATIENCE: Duration = Duration::from_secs(15);
/// Node and uvicorn close a connection after five idle seconds, and a POST that crosses the close cannot be sent again.
const IDLE_CONNECTION_LIFETIME: Duration = Duration::from_secs(4);
const MAX_REDIRECTS: usize = 5;
const UPLOAD_CHUNK_BYTES: usize = 256 << 10;
/// A message over the limit is read this much further, for the id at its end and for what follows it. Then the
/// response is given up, since a small compressed body can decode to any size.
const MAX_EXCESS_BYTES: usize = 64 << 20;

pub struct Upstream {
    client: reqwest::Client,
    url: Url,
    headers: HeaderMap,
    limit: MessageLimit,
}

/// Whether the last byte of a request's body has gone out.
pub struct Upload(watch::Sender<bool>);

impl Upstream {
    pub fn new(url: Url, mut headers: HeaderMap, limit: MessageLimit) -> anyhow::Result<Self> {
        spilld::install_tls_provider();
        let mut client = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .redirect(Policy::none())
            .connect_timeout(CONNECT_PATIENCE)
            .pool_idle_timeout(IDLE_CONNECTION_LIFETIME);
        if url.host_str().is_some_and(wire::is_loopback) {
            client = client.no_proxy();
            // Compressing for the same machine only takes time.
            headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        }
        if url.scheme() == "http" {
            // Without TLS there is no reason to load the system's certificates, or to fail for want of them.
            client = client.tls_certs_only([]);
        }
        Ok(Self { client: client.build()?, url, headers, limit })
    }

    /// For a request whose upload nobody waits for.
    pub async fn send(&self, method: Method, headers: HeaderMap, body: Bytes) -> Result<Reply, String> {
        self.send_watched(method, headers, body, &Upload::new()).await
    }

    /// The error names the cause, but not the URL, which may hold a key.
    pub async fn send_watched(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
        upload: &Upload,
    ) -> Result<Reply, String> {
        let mut url = self.url.clone();
        let mut redirects = 0;
        loop {
            let mut request = self.client.request(method.clone(), url.clone());
            request = request.headers(headers.clone()).headers(self.headers.clone());
            if !body.is_empty() {
                request = request.header(CONTENT_LENGTH, body.len()).body(upload.start(body.clone()));
            }
            let response = request.send().await;
            let response =
                response.map_err(|error| format!("the MCP server cannot be reached: {}", cause(error)))?;
            match redirect(&url, &response).filter(|_| redirects < MAX_REDIRECTS) {
                Some(next) => url = next,
                None => return Ok(Reply::new(response, &self.limit)),
            }
            redirects += 1;
        }
    }
}

/// Only to the same origin, since our headers are secrets, and only if the method stays. The HTTP client cannot do
/// this for us, as it cannot send a watched body twice.
fn redirect(from: &Url, response: &reqwest::Response) -> Option<Url> {
    let keeps_method =
        [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&response.status());
    let location = response.headers().get(LOCATION).filter(|_| keeps_method)?;
    let target = from.join(location.to_str().ok()?).ok().filter(|target| target.origin() == from.origin())?;
    // The user name and password stay.
    let mut next = from.clone();
    next.set_path(target.path());
    next.set_query(target.query());
    Some(next)
}

fn cause(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::from(error.without_url()))
}

impl Upload {
    pub fn new() -> Self {
        Self(watch::Sender::new(false))
    }

    /// Runs `exchange`, and meanwhile tells the session when the post is overdue.
    pub async fn timing<T>(
        &self,
        link: &Arc<Link>,
        outgoing: &Outgoing,
        exchange: impl Future<Output = T>,
    ) -> T {
        let mut is_done = self.0.subscribe();
        let report = async {
            // After a redirect the body goes out again.
            while is_done.wait_for(|done| *done).await.is_ok()
                && timeout(outgoing.patience, is_done.changed()).await.is_ok()
            {}
            link.handle(session::Event::Posted(outgoing.post, Progress::Overdue));
            std::future::pending().await
        };
        tokio::select! {
            biased;
            outcome = exchange => outcome,
            never = report => never,
        }
    }

    fn start(&self, mut body: Bytes) -> Body {
        let is_done = self.0.clone();
        is_done.send_replace(false);
        Body::wrap_stream(stream::iter(std::iter::from_fn(move || {
            let chunk =
                Some(body.split_to(body.len().min(UPLOAD_CHUNK_BYTES))).filter(|chunk| !chunk.is_empty())?;
            if body.is_empty() {
                is_done.send_replace(true);
            }
            Some(Ok::<_, Infallible>(chunk))
        })))
    }
}

/// The server's response, with its body decoded. A body that is not an event stream is a single event.
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// `None` once it has been read to its end.
    response: Option<reqwest::Response>,
    body: Reading,
    unread: Bytes,
}

enum Reading {
    Events(Parser),
    Whole(Option<Collector>),
}

impl Reply {
    fn new(mut response: reqwest::Response, limit: &MessageLimit) -> Self {
        let headers = std::mem::take(response.headers_mut());
        let body = match wire::media_type(&headers).as_deref() {
            Some(EVENT_STREAM) => Reading::Events(Parser::new(limit)),
            _ => Reading::Whole(Some(Collector::new(limit))),
        };
        Self { status: response.status(), headers, response: Some(response), body, unread: Bytes::new() }
    }

    pub fn is_event_stream(&self) -> bool {
        matches!(self.body, Reading::Events(_))
    }

    pub fn is_read(&self) -> bool {
        self.response.is_none()
    }

    /// Why a call has failed, if this response was all that it got.
    pub fn failure(&self) -> String {
        let content = wire::media_type(&self.headers).unwrap_or("no content type".into());
        let seen = format!("{} ({content:.80})", self.status);
        match self.status {
            StatusCode::UNAUTHORIZED => {
                format!("the MCP server answered {seen}. See spill wrap --bearer-env")
            }
            status if status.is_success() => {
                format!("the MCP server ended its reply, {seen}, without an answer")
            }
            _ => format!("the MCP server answered {seen}"),
        }
    }

    /// Safe to cancel: nothing that was read is lost.
    pub async fn next(&mut self) -> Result<Option<Event>, String> {
        while let Some(response) = &mut self.response {
            let mut rest = &self.unread[..];
            let (event, oversized) = match &mut self.body {
                Reading::Events(parser) => (parser.next(&mut rest), parser.oversized()),
                Reading::Whole(collector) => {
                    collector.iter_mut().for_each(|collector| collector.push(std::mem::take(&mut rest)));
                    (None, collector.as_ref().and_then(Collector::oversized))
                }
            };
            self.unread.advance(self.unread.len() - rest.len());
            if event.is_some() {
                return Ok(event);
            }
            if let Some(oversized) = oversized.filter(|oversized| oversized.excess() > MAX_EXCESS_BYTES) {
                return Err(oversized.problem());
            }
            let chunk = response.chunk().await;
            match chunk.map_err(|error| format!("the MCP server's reply broke off: {}", cause(error)))? {
                Some(chunk) => self.unread = chunk,
                None => self.response = None,
            }
        }
        let Reading::Whole(collector) = &mut self.body else { return Ok(None) };
        Ok(collector.take().map(|body| Event { fields: Vec::new(), data: Some(body.finish()) }))
    }
}
