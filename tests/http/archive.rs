//! Results that outlive their node.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;
use spill_client::{Caller, Code};

use crate::authority::Authority;
use crate::cluster::{freeze_during, rows, spill};
use crate::curl::{curl, with_token};
use crate::node::{Node, OPS, three_nodes};
use crate::seaweed::Seaweed;
use crate::support::{MIB, eventually, require_root, text_result};
use crate::{UNKNOWN, assert_says, jq, put, read, refusal};

fn nodes(seaweed: &Seaweed, keys: &str) -> [Node; 3] {
    three_nodes(&Authority::new(), |_, node| {
        node.spill = keys.into();
        node.tables += &seaweed.table();
    })
}

fn caught_up(node: &Node) {
    let client = node.client();
    eventually("the archive to catch up", || client.status().unwrap().archive.filter(|it| it.pending == 0));
}

fn destroy(node: &mut Node) {
    caught_up(node);
    node.daemon.kill();
    fs::remove_dir_all(&node.daemon.store).unwrap();
}

#[test]
fn a_result_outlives_its_node_and_keeps_its_owner() {
    let Some(seaweed) = Seaweed::start() else { return };
    let ([mut a, b, c], rows) = (nodes(&seaweed, ""), rows());
    let id = spill(&a, &text_result(&rows));
    let link = a.client().link(id, Duration::from_secs(600)).unwrap();
    assert_eq!(jq(&b.client(), id, "length").unwrap(), "300000\n");
    b.get(id, &[]).assert_is(200, &rows);
    destroy(&mut a);

    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| c.get(id, &[]).assert_is(200, &rows));
        }
    });
    assert_eq!(c.files().len(), 1);
    assert_eq!(jq(&c.client(), id, ".[-1].n").unwrap(), "299999\n");
    assert!(
        serde_json::from_slice::<Value>(&c.client().original(id).unwrap()).unwrap() == text_result(&rows)
    );
    curl(&link.replace(&a.base, &c.base), &[]).assert_is(200, &rows);
    let [stranger, unknown] =
        [id.to_string(), format!("{UNKNOWN}a")].map(|id| with_token(&c.url(id), OPS, &[]));
    stranger.assert_is(503, unknown.body);

    a.restart();
    a.get(id, &[]).assert_is(200, &rows);
    with_token(&c.url(id), OPS, &[]).assert_same_404(&c.get(UNKNOWN, &[]));
    assert_eq!(refusal(c.client().with_caller(Caller::purpose("ops")).remove(id)).code, Code::NotFound);
    b.client().remove(id).unwrap();
    assert_eq!([&a, &b, &c].map(|node| node.get(id, &[]).status()), [404; 3]);
    assert!(seaweed.objects(id).iter().all(|name| name.starts_with("removed-")));
}

#[test]
fn the_archive_answers_for_a_peer_that_freezes_during_a_query() {
    let Some(seaweed) = Seaweed::start() else { return };
    let [a, b, c] = nodes(&seaweed, "");
    let id = put(&a.client(), "[1, 2]");
    caught_up(&a);
    let slow = "(now + 1.5) as $later | until(now > $later; .) | length";
    assert_eq!(freeze_during(&a, || jq(&b.client(), id, slow)).unwrap(), "2\n");
    assert_eq!(b.files().len(), 1);
    c.get(id, &[]).assert_is(200, "[1, 2]");
}

#[test]
fn what_a_dead_node_left_expires_and_what_was_removed_meanwhile_stays_so() {
    let Some(seaweed) = Seaweed::start() else { return };
    let [mut a, mut b, c] = nodes(&seaweed, "gc_interval = \"200ms\"");
    let removed = put(&b.client(), "x");
    caught_up(&b);
    b.daemon.kill();
    c.client().remove(removed).unwrap();
    b.restart();
    eventually("the node to catch up on the removal", || b.files().is_empty().then_some(()));

    a.spill = "ttl = \"10s\"".into();
    a.restart();
    let (unread, renewed) = (put(&a.client(), "unread"), put(&a.client(), "renewed"));
    destroy(&mut a);
    assert!(seaweed.objects(unread).contains(&"record".into()));
    c.get(renewed, &[]).assert_is(200, "renewed");
    eventually("the sweep", || seaweed.objects(unread).is_empty().then_some(()));
    assert_ne!(c.get(unread, &[]).status(), 200);
    b.get(renewed, &[]).assert_is(200, "renewed");
    assert_eq!(seaweed.objects("/not/"), ["ours"]);
}

#[test]
fn an_outage_holds_up_no_spill_shows_in_the_status_and_is_made_good() {
    let Some(seaweed) = Seaweed::start() else { return };
    let [mut a, b, _c] = nodes(&seaweed, "");
    let removed = put(&a.client(), "x");
    caught_up(&a);
    seaweed.signal(Signal::STOP);
    let ids: Vec<_> = (0..20).map(|n| put(&a.client(), n.to_string())).collect();
    let error = eventually("the outage to show", || a.client().status().unwrap().archive?.error);
    assert!(ids.iter().all(|id| !error.contains(id.as_str())), "{error}");
    a.client().remove(removed).unwrap();
    a.restart();
    assert_eq!(a.client().status().unwrap().archive.unwrap().pending, 21);
    assert_eq!([b.get(removed, &[]).status(), b.get(ids[0], &[]).status()], [404, 200]);

    seaweed.signal(Signal::CONT);
    let recovered = || a.client().status().unwrap().archive.filter(|it| it.error.is_none());
    eventually("the error to clear", recovered);
    destroy(&mut a);
    b.get(ids[19], &[]).assert_is(200, "19");
    assert!(!seaweed.objects(removed).contains(&"record".into()));
}

#[test]
fn the_archive_knows_users_by_name_and_hears_of_renewals() {
    let Some(seaweed) = require_root().then(Seaweed::start).flatten() else { return };
    let [mut a, b, _c] = three_nodes(&Authority::new(), |name, node| {
        node.spill = "ttl = \"40s\"".into();
        let ann = if name == "a" { 60_001 } else { 60_002 };
        node.tables += &format!("[cluster.users]\nann = {ann}\n{}", seaweed.table());
    });
    let id = a.as_user(60_001, |client| put(client, "hers"));
    caught_up(&a);
    let before = seaweed.objects(id).len();
    a.as_user(60_001, |client| client.renew(&[id])).unwrap();
    eventually("the renewal", || (seaweed.objects(id).len() > before).then_some(()));
    let expires = a.as_user(60_001, |client| client.info(id)).unwrap().expires;
    destroy(&mut a);
    assert_eq!(b.as_user(60_002, |client| client.info(id)).unwrap().expires, expires);
    assert_eq!(b.as_user(60_002, |client| read(client, id)).unwrap(), b"hers");
    assert_eq!(refusal(b.as_user(60_001, |client| read(client, id))).code, Code::Unavailable);
}

#[test]
fn a_lone_node_fetches_back_within_its_quota_and_serves_nothing_damaged() {
    let Some(seaweed) = Seaweed::start() else { return };
    let mut node = Node::prepare();
    node.spill = "max_total_mib = 2".into();
    node.tables += &seaweed.table();
    node.restart();
    let client = node.client();
    let stored = [b'a', b'b', b'c'].map(|byte| {
        let id = put(&client, vec![byte; MIB]);
        caught_up(&node);
        (id, byte)
    });
    for (id, byte) in stored {
        assert!(read(&client, id).unwrap() == vec![byte; MIB]);
        assert_eq!(node.files().len(), 1);
    }
    let damaged = put(&client, "right");
    destroy(&mut node);
    assert_eq!(seaweed.write(&format!("spill/{damaged}/payload-0"), "wrong").status(), 200);
    node.spill = "max_total_mib = 1".into();
    node.restart();
    assert_says(refusal(read(&client, damaged)), "do not match their checksum");
    assert_eq!((node.get(stored[0].0, &[]).status(), node.files()), (507, vec![]));
}
