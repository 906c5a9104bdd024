//! Memory and descriptors under long use. For the full sizes:
//! `SPILL_OPERATIONS=100000 SPILL_ENTRIES=50000 cargo test --release --test store scale -- --nocapture`.

use std::fs::{self, File};
use std::io::Write;
use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use spill_client::{Label, Op, Query};

use crate::support::{Daemon, MIB, eventually};
use crate::wire::Wire;
use crate::{names_in, noise, put, read, scaled};

/// `field` is a line of `/proc/PID/status`.
fn memory(daemon: &Daemon, field: &str) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", daemon.pid())).unwrap();
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<usize>().ok());
    kib.unwrap() << 10
}

fn descriptors(daemon: &Daemon) -> usize {
    names_in(format!("/proc/{}/fd", daemon.pid()).as_ref()).len()
}

#[test]
fn descriptors_and_memory_stay_flat() {
    let operations = scaled("SPILL_OPERATIONS", 6000);
    let daemon = Daemon::start("max_total_mib = 4");
    let (client, bytes) = (daemon.client(), noise(1, 20_000));
    // Ten operations each.
    let rounds = |count: usize| {
        for _ in 0..count {
            let id = put(&client, &bytes);
            assert_eq!(read(&client, id).unwrap().len(), bytes.len());
            client.explore(id, Query::new(Op::Stat)).unwrap();
            let (pipe, pending) = client.create_raw(Label::default()).unwrap();
            File::from(pipe).write_all(&bytes).unwrap();
            let raw = pending.finish().unwrap().id;
            client.remove(raw).unwrap();
            assert!(client.open(raw).is_err());
            client.create(Label::default()).unwrap().finish().unwrap();
            Wire::greeted(&daemon).begin_put(1, 100);
        }
    };
    rounds(operations / 40);
    let before = (descriptors(&daemon), memory(&daemon, "RssAnon"));
    rounds(operations / 10);
    eventually("the descriptors to be closed", || (descriptors(&daemon) <= before.0 + 2).then_some(()));
    let after = (descriptors(&daemon), memory(&daemon, "RssAnon"));
    println!("descriptors and heap bytes: {before:?} before {operations} operations, {after:?} after");
    // The list of evicted ids is still filling up to its bound.
    assert!(after.1 < before.1 + 3 * MIB);
}

#[test]
fn many_connections_and_entries_take_little_memory() {
    let entries = scaled("SPILL_ENTRIES", 3000);
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let mut daemon = Daemon::start("");
    let client = daemon.client();
    let label =
        |n| Label { tool: Some("read_text_file".into()), ..Label::named(format!("/var/log/app/{n}.log")) };
    let ids: Vec<_> = (0..entries).map(|n| client.put(label(n), b"small").unwrap().id).collect();
    let idle: Vec<_> = (0..1000).map(|_| Wire::greeted(&daemon)).collect();
    let peak = memory(&daemon, "VmHWM");
    drop(idle);
    daemon.kill();
    let began = Instant::now();
    daemon.restart();
    assert_eq!(read(&client, ids[0]).unwrap(), b"small");
    let (restart, peak_after) = (began.elapsed(), memory(&daemon, "VmHWM"));
    println!(
        "{entries} entries: peak {peak} bytes with 1000 connections; restart in {restart:?}, peak {peak_after}"
    );
    assert_eq!(client.status().unwrap().entries, entries as u64);
    assert!(peak.max(peak_after) < 64 * MIB);
}
