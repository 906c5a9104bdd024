//! Downloads, clusters and the archive, with real daemons, curl, Chromium and SeaweedFS on loopback.

#[path = "../support/mod.rs"]
mod support;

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

use spill_client::blocking::Client;
use spill_client::{Error, Id, Label, Op, Query, Refusal};

const UNKNOWN: &str = "0123456789abcdefghjk";

/// A loopback address for one server, so that its ports are known beforehand and stay free across a restart.
fn own_address() -> Ipv4Addr {
    static NEXT: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    Ipv4Addr::new(127, high, low, NEXT.fetch_add(1, Ordering::Relaxed))
}

fn put(client: &Client, bytes: impl AsRef<[u8]>) -> Id {
    client.put(Label::default(), bytes.as_ref()).unwrap().id
}

fn read(client: &Client, id: Id) -> Result<Vec<u8>, Error> {
    Ok(client.open(id)?.read_all()?)
}

fn jq(client: &Client, id: Id, program: &str) -> Result<String, Error> {
    Ok(client.explore(id, Query::new(Op::Jq { program: program.into() }))?.body)
}

#[track_caller]
fn refusal<T>(outcome: Result<T, Error>) -> Refusal {
    match outcome {
        Err(Error::Refused(refusal)) => refusal,
        Err(other) => panic!("not a refusal: {other}"),
        Ok(_) => panic!("it was not refused"),
    }
}

#[track_caller]
fn assert_says(text: impl ToString, expected: &str) {
    assert!(text.to_string().contains(expected), "{:?} lacks {expected:?}", text.to_string());
}
