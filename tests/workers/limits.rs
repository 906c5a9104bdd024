//! A query past a limit fails alone.

use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpriority_process, kill_process};
use spill_client::{Cancel, Code, Op, Query};
use spill_proto::{Operation, Question};

use crate::support::{Daemon, eventually};
use crate::{ENDLESS, busy_workers, jq, put, workers};

fn assert_is_limited(program: &str, cause: &str) {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let id = put(&client, "[1,2,3]");
    let refusal = jq(&client, id, program).unwrap_err();
    assert!(refusal.code == Code::Limit && refusal.message.contains(cause), "{refusal}");
    assert_eq!(jq(&client, id, "add").unwrap(), "6");
}

#[test]
fn an_endless_query_runs_out_of_time() {
    assert_is_limited(ENDLESS, "5 seconds");
}

#[test]
fn a_greedy_query_runs_out_of_memory() {
    assert_is_limited(r#""x" * 1000000000 | length"#, "MiB of memory");
}

#[test]
fn endless_recursion_runs_out_of_stack() {
    assert_is_limited("def f: 1 + f; f", "recurs");
}

#[test]
fn deep_recursion_that_ends_gets_its_answer() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let program = "def depth: if . == 0 then 0 else 1 + (. - 1 | depth) end; .[0] | depth";
    assert_eq!(jq(&client, put(&client, "[10000]"), program).unwrap(), "10000");
}

#[test]
fn the_largest_page_arrives_whole() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let text = crate::support::log(100_000, None);
    let page =
        client.explore(put(&client, &text), Query::new(Op::Read { line_offset: 0, jq: None })).unwrap();
    assert!(page.body == text);
}

#[test]
fn time_in_which_a_query_could_not_run_does_not_count() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let id = put(&client, "[]");
    let query = thread::spawn(move || jq(&client, id, ENDLESS));
    let worker = busy_workers(&daemon, 1)[0];
    let signal = |signal| kill_process(Pid::from_raw(worker.cast_signed()).unwrap(), signal).unwrap();
    signal(Signal::STOP);
    thread::sleep(Duration::from_secs(6));
    assert!(!query.is_finished());
    signal(Signal::KILL);
    assert!(query.join().unwrap().unwrap_err().message.contains("killed"));
}

#[test]
fn a_preview_neither_waits_behind_long_queries_nor_shares_their_priority() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let id = put(&client, "[1,2,3]");
    let niceness = |pid: u32| getpriority_process(Pid::from_raw(pid.cast_signed())).unwrap();
    let cancels = [(); 12].map(|()| Cancel::default());
    thread::scope(|scope| {
        let flood = cancels.each_ref().map(|cancel| {
            let client = daemon.client().with_cancel(cancel.clone());
            scope.spawn(move || jq(&client, id, ENDLESS))
        });
        let busy = busy_workers(&daemon, 7);
        eventually("the long queries to give way", || {
            busy.iter().all(|&pid| niceness(pid) >= 10).then_some(())
        });
        let preview = client.explore(id, Question::new(Operation::Preview { budget: 500 }));
        let any_ended = flood.iter().any(|query| query.is_finished());
        let unlowered = workers(&daemon).into_iter().any(|pid| niceness(pid) == niceness(daemon.pid()));
        cancels.iter().for_each(Cancel::cancel);
        assert!(preview.unwrap().status.contains(r#""kind":"json""#));
        assert!(!any_ended && unlowered);
    });
}

#[test]
fn a_flood_of_runaway_queries_is_bounded_and_stalls_neither_puts_nor_reads() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let id = put(&client, "[1,2,3]");
    let cancels = [(); 40].map(|()| Cancel::default());
    thread::scope(|scope| {
        let flood = cancels.each_ref().map(|cancel| {
            let client = daemon.client().with_cancel(cancel.clone());
            scope.spawn(move || jq(&client, id, ENDLESS))
        });
        busy_workers(&daemon, 7);
        let read = Query::new(Op::Read { line_offset: 0, jq: None });
        let page = client.explore(put(&client, "still here"), read);
        let (all_ended, count) = (flood.iter().all(|query| query.is_finished()), workers(&daemon).len());
        cancels.iter().for_each(Cancel::cancel);
        assert_eq!(page.unwrap().body, "still here");
        assert!(!all_ended, "the read waited behind the runaway queries");
        assert!(count <= thread::available_parallelism().unwrap().get().max(16), "{count} workers");
    });
}
