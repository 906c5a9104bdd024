//! Serves `--listen`: admits a request, reads it, and hands it to the backend.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use bytes::Bytes;
use futures_util::StreamExt;
use spill_client::Caller;

use super::access::{self, Access};
use super::wire::refusal;
use crate::message::{Collector, MessageLimit};

pub trait Backend: Send + Sync + 'static {
    fn handle(&self, incoming: Incoming) -> impl Future<Output = Response> + Send;
}

/// A request that has been admitted.
pub struct Incoming {
    pub method: Method,
    pub headers: HeaderMap,
    pub caller: Caller,
    pub body: Bytes,
}

struct Service<B> {
    access: Access,
    limit: MessageLimit,
    backend: Arc<B>,
}

pub async fn serve(
    address: SocketAddr,
    access: Access,
    limit: MessageLimit,
    backend: Arc<impl Backend>,
) -> anyhow::Result<()> {
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    // In one piece, for scripts that wait for it.
    let announcement = format!("listening on http://{}/mcp\n", listener.local_addr()?);
    eprint!("{announcement}");
    let cors = access.cors();
    let mut routes =
        axum::Router::new().fallback(handle).with_state(Arc::new(Service { access, limit, backend }));
    if let Some(cors) = cors {
        routes = routes.layer(cors);
    }
    spilld::serve_http(listener, routes).await;
    Ok(())
}

async fn handle<B: Backend>(State(service): State<Arc<Service<B>>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    if let Some(response) = service.access.refuse(&parts.headers) {
        return response;
    }
    if !matches!(parts.uri.path(), "/" | "/mcp" | "/mcp/") {
        return refusal(StatusCode::NOT_FOUND, "the MCP endpoint is /mcp");
    }
    let body = match read(body, &service.limit).await {
        Ok(body) => body,
        Err((status, reason)) => return refusal(status, &reason),
    };
    let caller = access::caller(&parts.headers);
    service.backend.handle(Incoming { method: parts.method, headers: parts.headers, caller, body }).await
}

async fn read(body: Body, limit: &MessageLimit) -> Result<Bytes, (StatusCode, String)> {
    let mut collector = Collector::new(limit);
    let mut chunks = body.into_data_stream();
    while collector.oversized().is_none()
        && let Some(chunk) = chunks.next().await
    {
        collector
            .push(&chunk.map_err(|error| (StatusCode::BAD_REQUEST, format!("the body broke off: {error}")))?);
    }
    collector.finish().map_err(|oversized| (StatusCode::PAYLOAD_TOO_LARGE, oversized.problem()))
}
