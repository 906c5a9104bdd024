//! Serves `--listen`: admits a request, reads it, and hands it to the backend.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use spill_client::raw::quote;
use spill_client::{Caller, Cancel};

use super::JSON;
use super::access::{self, Access};
use super::host::Host;
use super::reverse::Reverse;
use crate::relay::{Job, Relay, Routed};

const INVALID_REQUEST: i32 = -32600;

pub enum Backend {
    Url(Reverse),
    Command(Arc<Host>),
}

/// A request that has been admitted.
pub struct Incoming {
    pub method: Method,
    pub headers: HeaderMap,
    pub caller: Caller,
    pub body: Bytes,
}

struct Service {
    relay: Arc<Relay>,
    access: Access,
    backend: Backend,
}

pub async fn serve(
    address: SocketAddr,
    relay: Arc<Relay>,
    access: Access,
    backend: Backend,
) -> anyhow::Result<()> {
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    // In one piece, for scripts that wait for it.
    let announcement = format!("listening on http://{}/mcp\n", listener.local_addr()?);
    eprint!("{announcement}");
    let cors = access.cors();
    let mut routes =
        axum::Router::new().fallback(handle).with_state(Arc::new(Service { relay, access, backend }));
    if let Some(cors) = cors {
        routes = routes.layer(cors);
    }
    spilld::serve_http(listener, routes).await;
    Ok(())
}

async fn handle(State(service): State<Arc<Service>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    if let Some(response) = service.access.refuse(&parts.headers) {
        return response;
    }
    if !matches!(parts.uri.path(), "/" | "/mcp" | "/mcp/") {
        return refusal(StatusCode::NOT_FOUND, "the MCP endpoint is /mcp");
    }
    let limit = service.relay.max_message_bytes;
    let Ok(body) = axum::body::to_bytes(body, limit).await else {
        return refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            &format!("a message may be {} MiB at most", limit >> 20),
        );
    };
    let incoming = Incoming {
        method: parts.method,
        caller: access::caller(&parts.headers),
        headers: parts.headers,
        body,
    };
    match &service.backend {
        Backend::Url(reverse) => reverse.handle(incoming).await,
        Backend::Command(host) => host.handle(incoming).await,
    }
}

/// Runs `job` off the async threads. A client that hangs up stops it.
pub async fn run_job(job: Job) -> Routed {
    struct CancelOnDrop(Vec<Cancel>);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.iter().for_each(Cancel::cancel);
        }
    }
    let _guard = CancelOnDrop(job.cancels());
    tokio::task::spawn_blocking(|| job.run()).await.unwrap_or_default()
}

pub fn json(status: StatusCode, message: Vec<u8>) -> Response {
    (status, [(CONTENT_TYPE, JSON)], Body::from(message)).into_response()
}

/// Our own reply to a POST, if it has one.
pub fn reply(message: Option<Vec<u8>>) -> Response {
    message.map_or_else(|| StatusCode::ACCEPTED.into_response(), |message| json(StatusCode::OK, message))
}

/// An HTTP error, with its reason in a JSON-RPC error that has no id.
pub fn refusal(status: StatusCode, reason: &str) -> Response {
    let reason = quote(reason);
    json(
        status,
        format!(r#"{{"jsonrpc":"2.0","error":{{"code":{INVALID_REQUEST},"message":{reason}}}}}"#)
            .into_bytes(),
    )
}
