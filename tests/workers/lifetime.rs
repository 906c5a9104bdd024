//! When workers start, are reused and end.

use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use spill_client::Cancel;

use crate::support::{Daemon, eventually};
use crate::{ENDLESS, busy_workers, is_alive, jq, put, status, workers};

fn wait_for_end(pid: u32) {
    eventually("the worker to end", || (!is_alive(pid)).then_some(()));
}

#[test]
fn a_put_readies_one_worker_and_queries_reuse_it() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    assert!(workers(&daemon).is_empty());
    let ids = ["[1]", "[1,2]"].map(|json| put(&client, json));
    let ready = eventually("a worker", || Some(workers(&daemon)).filter(|workers| !workers.is_empty()));
    for _ in 0..20 {
        assert_eq!(ids.map(|id| jq(&client, id, "length").unwrap()), ["1", "2"]);
        assert!(jq(&client, ids[0], "not jq(").is_err());
    }
    assert_eq!((ready.len(), workers(&daemon)), (1, ready));
}

#[test]
fn cancelling_a_call_kills_its_query() {
    let daemon = Daemon::start("");
    let cancel = Cancel::default();
    let client = daemon.client().with_cancel(cancel.clone());
    let id = put(&client, "[]");
    let query = thread::spawn(move || jq(&client, id, ENDLESS));
    let cancelled = busy_workers(&daemon, 1)[0];
    // This one starts later, so the time limit cannot be what ends the first while it runs on.
    let other = daemon.client();
    let witness = thread::spawn(move || jq(&other, id, ENDLESS));
    busy_workers(&daemon, 2);
    cancel.cancel();
    wait_for_end(cancelled);
    assert!(query.join().unwrap().is_err() && !witness.is_finished());
    eventually("the worker to be reaped", || status(cancelled, "State").is_none().then_some(()));
}

#[test]
fn a_busy_worker_dies_with_the_daemon() {
    let mut daemon = Daemon::start("");
    let client = daemon.client();
    let id = put(&client, "[]");
    thread::spawn(move || jq(&client, id, ENDLESS));
    let worker = busy_workers(&daemon, 1)[0];
    daemon.kill();
    wait_for_end(worker);
}

#[test]
fn a_worker_that_died_while_idle_is_replaced_unnoticed() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let id = put(&client, "[1,2,3]");
    assert_eq!(jq(&client, id, "length").unwrap(), "3");
    for worker in workers(&daemon) {
        kill_process(Pid::from_raw(worker.cast_signed()).unwrap(), Signal::KILL).unwrap();
        wait_for_end(worker);
    }
    assert_eq!(jq(&client, id, "length").unwrap(), "3");
}

#[test]
fn results_beyond_the_warm_ones_are_still_answered_rightly() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let ids: Vec<_> = (0..100).map(|n| put(&client, &format!("[{n}]"))).collect();
    for (n, &id) in ids.iter().enumerate().cycle().take(200) {
        assert_eq!(jq(&client, id, ".[0]").unwrap(), n.to_string());
    }
}
