//! Downloads, health and metrics over HTTP.

mod auth;
mod download;
mod follow;
mod metrics;
mod presentation;
mod range;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::map_response_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use spill_proto::{Code, Format, Id, Refusal};

use crate::daemon::Daemon;

/// On every response. With them a browser neither runs, guesses at, embeds nor keeps what it is sent.
const GUARDS: [(&str, &str); 5] = [
    ("content-security-policy", "default-src 'none'; frame-ancestors 'none'; sandbox"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

struct Site {
    daemon: Arc<Daemon>,
    responses: metrics::Responses,
    /// Of recent downloads whose writers declared none.
    formats: Mutex<HashMap<Id, Format>>,
}

pub fn routes(daemon: Arc<Daemon>) -> Router {
    let site = Arc::new(Site { daemon, responses: Default::default(), formats: Mutex::default() });
    Router::new()
        .route("/spill/{id}", get(download::download))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics::metrics))
        .fallback(async || Rejection::not_found())
        .layer(map_response_with_state(site.clone(), finish))
        .with_state(site)
}

/// It takes the store's lock, so it hangs if the store does. A peer or an archive that is down is no reason
/// to take this node out of service.
async fn health(State(site): State<Arc<Site>>) -> (StatusCode, &'static str) {
    match site.daemon.store.was_deleted() {
        true => (StatusCode::SERVICE_UNAVAILABLE, "the store has been deleted\n"),
        false => (StatusCode::OK, "ok\n"),
    }
}

async fn finish(State(site): State<Arc<Site>>, mut response: Response) -> Response {
    site.responses.count(response.status());
    for (name, value) in GUARDS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

struct Rejection(StatusCode, String);

impl Rejection {
    /// It names no id, so that it is the same for all.
    fn not_found() -> Self {
        Self(StatusCode::NOT_FOUND, "not_found: there is no such result".into())
    }
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.code {
            Code::NotFound | Code::Denied => return Self::not_found(),
            Code::Expired | Code::Evicted => StatusCode::GONE,
            Code::BadArgument => StatusCode::BAD_REQUEST,
            Code::TooLarge => StatusCode::INSUFFICIENT_STORAGE,
            Code::Limit | Code::Unavailable | Code::Full => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, refusal.to_string())
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let advice = match self.0 {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "5")]),
            _ => None,
        };
        (self.0, advice, self.1 + "\n").into_response()
    }
}
