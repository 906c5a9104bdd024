//! Downloads, clusters and the archive, with real daemons, curl, Chromium and SeaweedFS on loopback.

#[path = "../support/mod.rs"]
mod support;

#[path = "../store/calls.rs"]
mod calls;

mod archive;
mod authority;
mod cluster;
mod crowds;
mod curl;
mod downloads;
mod links;
mod node;
mod running;
mod seaweed;
mod tokens;

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU8, Ordering};

use calls::{as_user, put, read, refusal};
use spill_client::blocking::Client;
use spill_client::{Error, Id, Op, Query};

const UNKNOWN: &str = "0123456789abcdefghjk";

/// A loopback address for one server, so that its ports are known beforehand and stay free across a restart.
fn own_address() -> Ipv4Addr {
    static NEXT: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    Ipv4Addr::new(127, high, low, NEXT.fetch_add(1, Ordering::Relaxed))
}

fn jq(client: &Client, id: Id, program: &str) -> Result<String, Error> {
    Ok(client.explore(id, Query::new(Op::Jq { program: program.into() }))?.body)
}

#[track_caller]
fn assert_says(text: impl ToString, expected: &str) {
    assert!(text.to_string().contains(expected), "{:?} lacks {expected:?}", text.to_string());
}
