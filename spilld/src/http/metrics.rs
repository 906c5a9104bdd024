//! Totals for Prometheus. They name no user, tool or result.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;

use super::{Rejection, Site, auth};
use crate::sys::lock;

#[derive(Default)]
pub struct Responses(Mutex<BTreeMap<u16, u64>>);

impl Responses {
    pub fn count(&self, status: StatusCode) {
        *lock(&self.0).entry(status.as_u16()).or_default() += 1;
    }
}

pub async fn metrics(
    State(site): State<Arc<Site>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Rejection> {
    let (daemon, settings) = (&site.daemon, site.daemon.settings());
    auth::token_holder(&settings, &headers)?;
    let usage = daemon.store.usage(None);
    let mut gauges = vec![
        ("results", "Results in the store", usage.entries),
        ("used_bytes", "Bytes charged against the cap", usage.bytes),
        ("max_bytes", "The cap on the store", settings.config.spill.store.max_total_bytes),
        ("connections", "Connections to the socket", daemon.connections.total()),
        ("writers", "Results being written", daemon.writers.total()),
    ];
    if let Some(archive) = daemon.archive_status() {
        gauges.push(("archive_pending", "Copies and removals yet to reach the archive", archive.pending));
        gauges.push(("archive_up", "Whether the last attempt succeeded", archive.error.is_none().into()));
    }
    let mut text = String::new();
    for (name, help, value) in gauges {
        text += &format!("{}spill_{name} {value}\n", heading(name, help, "gauge"));
    }
    text += &heading("lost_total", "Results that went without being removed", "counter");
    for (cause, count) in ["expired", "evicted", "damaged"].into_iter().zip(daemon.store.losses()) {
        text += &format!("spill_lost_total{{cause=\"{cause}\"}} {count}\n");
    }
    text += &heading("http_responses_total", "Responses on this port", "counter");
    for (code, count) in lock(&site.responses.0).iter() {
        text += &format!("spill_http_responses_total{{code=\"{code}\"}} {count}\n");
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

fn heading(name: &str, help: &str, kind: &str) -> String {
    format!("# HELP spill_{name} {help}.\n# TYPE spill_{name} {kind}\n")
}
