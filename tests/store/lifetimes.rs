//! Expiry, renewal and reloading.

use std::io::Write;
use std::time::Duration;

use rustix::process::Signal;
use spill_client::{Call, Caller, Code, Label, Op, Query, Saving};

use crate::support::{Daemon, MIB, eventually};
use crate::{assert_says, code, names_in, noise, put, read};

#[test]
fn an_expired_result_is_refused_before_any_sweep_and_after_a_restart() {
    let mut daemon = Daemon::start("ttl = \"100ms\"");
    let client = daemon.client();
    let id = put(&client, b"brief");
    std::thread::sleep(Duration::from_millis(150));
    assert_eq!(client.list().unwrap(), []);
    assert_eq!(code(client.open(id)), Code::Expired);
    daemon.restart();
    assert_eq!(code(client.open(id)), Code::Expired);
}

#[test]
fn the_sweep_deletes_what_nobody_asks_for() {
    let daemon = Daemon::start("ttl = \"100ms\"\ngc_interval = \"50ms\"");
    put(&daemon.client(), b"brief");
    eventually("the file to go", || (names_in(&daemon.store) == ["spill.journal"]).then_some(()));
}

#[test]
fn reading_and_renewing_restart_the_ttl_up_to_max_age() {
    let daemon = Daemon::start("ttl = \"1h\"");
    let client = daemon.client();
    let stored = client.put(Label::default(), b"x").unwrap();
    let after_read = client.open(stored.id).unwrap().info.expires;
    assert_eq!(client.renew(&[stored.id]).unwrap(), []);
    assert!(stored.expires < after_read && after_read < client.info(stored.id).unwrap().expires);

    let daemon = Daemon::start("ttl = \"1h\"\nmax_age = \"300ms\"");
    let client = daemon.client();
    let id = put(&client, b"x");
    eventually("it to expire", || (client.renew(&[id]).unwrap() == [id]).then_some(()));
}

#[test]
fn renewing_does_not_count_as_use() {
    let daemon = Daemon::start("max_entries = 2");
    let client = daemon.client();
    let [older, newer] = [b"1", b"2"].map(|bytes| put(&client, bytes));
    client.renew(&[older]).unwrap();
    put(&client, b"3");
    assert_eq!(client.renew(&[older, newer]).unwrap(), [older]);
}

#[test]
fn a_silent_writer_outlasts_the_ttl() {
    let daemon = Daemon::start("ttl = \"50ms\"\ngc_interval = \"10ms\"");
    let client = daemon.client();
    let mut writer = client.create(Label::default()).unwrap();
    std::thread::sleep(Duration::from_millis(200));
    writer.write_all(b"at last").unwrap();
    assert_eq!(client.wait(writer.id(), 0, Duration::MAX).unwrap().size, 7);
}

#[test]
fn a_reload_applies_a_good_file_and_keeps_the_old_values_on_a_bad_one() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let [older, newer] = [1, 2].map(|seed| put(&client, noise(seed, MIB)));
    daemon.configure("threshold_bytes = 4096\nmax_total_mib = 2");
    daemon.signal(Signal::HUP);
    let threshold = || client.limits(Call::new("any")).threshold_bytes;
    eventually("the client to hear of it", || (threshold() == 4096).then_some(()));
    assert_eq!((code(client.open(older)), read(&client, newer).is_ok()), (Code::Evicted, true));

    daemon.configure("max_total_mb = 9");
    daemon.signal(Signal::HUP);
    eventually("the complaint", || daemon.logged().contains("keeping the old settings").then_some(()));
    assert_says(daemon.logged(), "config.toml:2: unknown key `spill.max_total_mb`");
    assert_eq!(client.status().unwrap().max_total_bytes, 2 * MIB as u64);
}

#[test]
fn savings_count_the_pages_a_model_saw_and_survive_a_restart() {
    let mut daemon = Daemon::start("");
    let (owner, model) = (daemon.client(), daemon.client().with_caller(Caller::local()));
    let id = model.put(Label { tool: Some("logs".into()), ..Label::default() }, b"a line\n").unwrap().id;
    let saving = Saving { tool: "logs".into(), spills: 1, original_bytes: 9000, shown_bytes: 100 };
    model.tally(saving.clone()).unwrap();
    let query = Query::new(Op::Read { line_offset: 0, jq: None });
    owner.explore(id, query.clone()).unwrap();
    let page = model.explore(id, query).unwrap();
    daemon.restart();
    let shown_bytes = 100 + format!("{}\n{}", page.status, page.body).len() as u64;
    assert_eq!(owner.status().unwrap().savings, [Saving { shown_bytes, ..saving }]);

    (0..500)
        .for_each(|n| owner.tally(Saving { tool: n.to_string(), spills: 1, ..Saving::default() }).unwrap());
    let savings = owner.status().unwrap().savings;
    assert!(savings.len() < 200 && savings.iter().map(|saving| saving.spills).sum::<u64>() == 501);
}
