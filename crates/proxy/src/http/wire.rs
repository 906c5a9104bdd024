//! The names and shapes that Streamable HTTP gives to things.

use std::net::IpAddr;

use axum::body::Body;
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;

use crate::message::{Frame, error_object};

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";
const INVALID_REQUEST: i32 = -32600;
/// Parsing more than this would hold up the other connections of an async thread.
const QUICKLY_PARSED_BYTES: usize = 1 << 20;

pub fn parse(bytes: Bytes) -> Frame {
    if bytes.len() <= QUICKLY_PARSED_BYTES {
        return Frame::parse(bytes);
    }
    tokio::task::block_in_place(|| Frame::parse(bytes))
}

/// Without its parameters, and in lower case.
pub fn media_type(headers: &HeaderMap) -> Option<String> {
    let value = headers.get(CONTENT_TYPE)?.to_str().ok()?;
    Some(value.split(';').next()?.trim().to_ascii_lowercase())
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || ip_address(host).is_some_and(|address| address.is_loopback())
}

pub fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// What every POST to a server says of its body, and of the replies that we take.
pub fn content_headers() -> HeaderMap {
    let accepted = HeaderValue::from_static("application/json, text/event-stream");
    HeaderMap::from_iter([(ACCEPT, accepted), (CONTENT_TYPE, HeaderValue::from_static(JSON))])
}

pub fn json(status: StatusCode, message: impl Into<Body>) -> Response {
    (status, [(CONTENT_TYPE, JSON)], message.into()).into_response()
}

pub fn event_stream(events: Body) -> Response {
    let headers = [(CONTENT_TYPE, EVENT_STREAM), (CACHE_CONTROL, "no-cache")];
    (headers, [("x-accel-buffering", "no")], events).into_response()
}

/// An HTTP error, with its reason in a JSON-RPC error that has no id.
pub fn refusal(status: StatusCode, reason: &str) -> Response {
    json(status, [br#"{"jsonrpc":"2.0","error":"#, &error_object(INVALID_REQUEST, reason)[..], b"}"].concat())
}
