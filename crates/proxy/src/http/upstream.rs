//! The remote server behind `--url`.

use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method, StatusCode};
use bytes::{Buf, Bytes};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Response, Url};

use super::EVENT_STREAM;
use super::access::is_loopback;
use super::events::{Event, Message, Parser};

const CONNECT_PATIENCE: Duration = Duration::from_secs(15);
/// Node and uvicorn close a connection after five idle seconds, and a POST that crosses the close cannot be sent again.
const IDLE_CONNECTION_LIFETIME: Duration = Duration::from_secs(4);
const MAX_REDIRECTS: usize = 5;

pub struct Upstream {
    client: reqwest::Client,
    url: Url,
    headers: HeaderMap,
}

impl Upstream {
    pub fn new(url: Url, headers: HeaderMap) -> anyhow::Result<Self> {
        spilld::install_tls_provider();
        let origin = url.origin();
        // Our headers are secrets, so they follow no redirect to another origin.
        let redirects = Policy::custom(move |attempt: Attempt| {
            let keeps_method =
                [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&attempt.status());
            let safe =
                keeps_method && attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
            if safe { attempt.follow() } else { attempt.stop() }
        });
        let mut client = reqwest::Client::builder()
            .redirect(redirects)
            .connect_timeout(CONNECT_PATIENCE)
            .pool_idle_timeout(IDLE_CONNECTION_LIFETIME);
        if url.host_str().is_some_and(is_loopback) {
            client = client.no_proxy();
        }
        if url.scheme() == "http" {
            // Without TLS there is no reason to load the system's certificates, or to fail for want of them.
            client = client.tls_certs_only([]);
        }
        Ok(Self { client: client.build()?, url, headers })
    }

    /// The error names the cause, but not the URL, which may hold a key.
    pub async fn send(&self, method: Method, headers: HeaderMap, body: Bytes) -> Result<Response, String> {
        let request =
            self.client.request(method, self.url.clone()).headers(headers).headers(self.headers.clone());
        request
            .body(body)
            .send()
            .await
            .map_err(|error| format!("the MCP server cannot be reached: {}", cause(error)))
    }
}

fn cause(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::from(error.without_url()))
}

pub fn has_type(headers: &HeaderMap, media_type: &str) -> bool {
    let given = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    given.is_some_and(|given| given.trim().eq_ignore_ascii_case(media_type))
}

/// A response's body as events. One that is not an event stream is a single event.
pub struct Events {
    response: Option<Response>,
    parser: Option<Parser>,
    unread: Bytes,
    limit: usize,
}

impl Events {
    pub fn new(response: Response, limit: usize) -> Self {
        let parser = has_type(response.headers(), EVENT_STREAM).then(|| Parser::new(limit));
        Self { response: Some(response), parser, unread: Bytes::new(), limit }
    }

    pub async fn next(&mut self) -> Result<Option<Event>, String> {
        let mut whole = Message::new(self.limit);
        while let Some(response) = &mut self.response {
            if let Some(parser) = &mut self.parser {
                let mut rest = &self.unread[..];
                let event = parser.next(&mut rest);
                self.unread.advance(self.unread.len() - rest.len());
                if event.is_some() {
                    return Ok(event);
                }
            }
            match response
                .chunk()
                .await
                .map_err(|error| format!("the MCP server's reply broke off: {}", cause(error)))?
            {
                Some(chunk) if self.parser.is_some() => self.unread = chunk,
                Some(chunk) => whole.push(&chunk),
                None => self.response = None,
            }
        }
        Ok((!whole.is_empty()).then(|| Event { fields: Vec::new(), data: Some(whole) }))
    }
}
