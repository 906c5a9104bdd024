//! The query workers, seen from outside a real daemon.

#[path = "../support/mod.rs"]
mod support;

mod confinement;
mod lifetime;
mod limits;

use std::fs;

use spill_client::blocking::Client;
use spill_client::{Id, Label, Op, Query, Refusal};
use support::{Daemon, eventually};

const ENDLESS: &str = "last(repeat(1))";

fn put(client: &Client, json: &str) -> Id {
    client.put(Label::default(), json.as_bytes()).unwrap().id
}

fn jq(client: &Client, id: Id, program: &str) -> Result<String, Refusal> {
    let page = client.explore(id, Query::new(Op::Jq { program: program.into() }));
    page.map(|page| page.body.trim().into()).map_err(spill_client::Error::into_refusal)
}

/// A line of `/proc/PID/status`, while the process exists.
fn status(pid: u32, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().into()))
}

fn is_alive(pid: u32) -> bool {
    status(pid, "State").is_some_and(|state| !state.starts_with(['Z', 'X']))
}

fn numbers_in(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

fn workers(daemon: &Daemon) -> Vec<u32> {
    let parent = Some(daemon.pid().to_string());
    numbers_in("/proc").filter(|&pid| status(pid, "PPid") == parent && is_alive(pid)).collect()
}

/// Waits until `count` workers have each spent a while computing.
fn busy_workers(daemon: &Daemon, count: usize) -> Vec<u32> {
    let user_ticks = |pid: u32| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        stat.rsplit_once(") ")?.1.split(' ').nth(11)?.parse::<u64>().ok()
    };
    eventually("the queries to run", || {
        let mut busy = workers(daemon);
        busy.retain(|&pid| user_ticks(pid) > Some(10));
        (busy.len() >= count).then_some(busy)
    })
}
