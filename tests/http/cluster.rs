//! Three nodes that ask each other.

use std::io::Write;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};
use spill_client::{Call, Caller, Code, Id, Label, Op, Operation, Query, Question};

use crate::authority::Authority;
use crate::curl::{curl, with_token};
use crate::node::{Node, OPS, three_nodes};
use crate::support::{eventually, id_of, require_root, text_result};
use crate::{UNKNOWN, assert_says, jq, put, read, refusal, running};

/// Spills a tool result for the token `ci`.
pub fn spill(node: &Node, result: &Value) -> Id {
    let client = node.client().with_caller(Caller::purpose("ci"));
    let stub = client.rewrite(Call { tool: "rows", host: None }, result.to_string().as_bytes()).unwrap().json;
    id_of(&serde_json::from_str(&stub).unwrap()).parse().unwrap()
}

pub fn rows() -> String {
    json!((0..300_000).map(|n| json!({ "n": n, "s": "row" })).collect::<Vec<_>>()).to_string()
}

fn unknown_on(node: &str) -> Id {
    format!("{UNKNOWN}{node}").parse().unwrap()
}

#[test]
fn a_result_spilled_on_one_node_is_used_through_another() {
    let ([a, b, c], rows) = (three_nodes(&Authority::new(), |_, _| {}), rows());
    let id = spill(&a, &text_result(&rows));
    let through_b = b.client().with_caller(Caller::purpose("ci"));
    assert_eq!(jq(&through_b, id, ".[7].n").unwrap(), "7\n");
    assert_says(through_b.explore(id, Query::new(Op::Stat)).unwrap().status, &b.url(id));
    let download = b.get(id, &[]);
    download.assert_is(200, &rows);
    assert_eq!(download.head, a.get(id, &[]).head);
    b.get(id, &["--range", "1000-"]).assert_is(206, &rows[1000..]);
    let link = through_b.link(id, Duration::from_secs(600)).unwrap();
    curl(&link.replace(&b.base, &c.base), &[]).assert_is(200, &rows);
    assert_eq!((b.files(), c.files()), (vec![], vec![]));

    let arguments =
        json!({ "all": format!("{{{{spill:{id}}}}}"), "one": format!("{{{{spill:{id}|.[1]}}}}") });
    let expanded =
        through_b.expand_references(arguments.to_string().as_bytes(), &Value::Null).unwrap().unwrap();
    assert!(
        serde_json::from_slice::<Value>(&expanded).unwrap()
            == json!({ "all": rows, "one": { "n": 1, "s": "row" } })
    );
    assert!(serde_json::from_slice::<Value>(&through_b.original(id).unwrap()).unwrap() == text_result(&rows));
    assert_eq!(through_b.list().unwrap(), []);

    c.client().remove(id).unwrap();
    assert_eq!((a.files(), refusal(read(&through_b, id)).code), (vec![], Code::NotFound));
}

#[test]
fn a_running_result_is_followed_through_another_node() {
    let [a, b, _c] = three_nodes(&Authority::new(), |_, _| {});
    let mut writer = a.client().create(Label::default()).unwrap();
    writer.write_all(b"first ").unwrap();
    let curl = running::follow(&b, writer.id(), "first ");
    assert_eq!(read(&b.client(), writer.id()).unwrap(), b"first ");
    writer.write_all(b"second").unwrap();
    let id = writer.finish().unwrap().id;
    let output = curl.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"second"[..]));
    assert_eq!(read(&b.client(), id).unwrap(), b"first second");
}

#[test]
fn the_owner_check_holds_where_uids_differ() {
    if !require_root() {
        return;
    }
    let [a, b, _c] = three_nodes(&Authority::new(), |name, node| {
        let (ann, bob) = if name == "a" { (60_001, 60_002) } else { (60_002, 60_001) };
        node.tables += &format!("[cluster.users]\nann = {ann}\nbob = {bob}\n");
    });
    let (anns, unlisted) = [60_001, 60_003].map(|uid| a.as_user(uid, |client| put(client, "[1]"))).into();
    assert_eq!(b.as_user(60_002, |client| read(client, anns)).unwrap(), b"[1]");
    for (uid, id) in [(60_001, anns), (0, anns), (60_003, unlisted)] {
        b.as_user(uid, |client| {
            let refusals =
                [refusal(read(client, id)), refusal(jq(client, id, ".")), refusal(client.remove(id))];
            let expected =
                refusal(client.info(unknown_on("a"))).to_string().replace(UNKNOWN, &id.as_str()[..20]);
            assert_eq!(refusals.map(|refusal| refusal.to_string()), [&*expected; 3]);
        });
    }
    let of_ci = put(&a.client().with_caller(Caller::purpose("ci")), "x");
    with_token(&b.url(of_ci), OPS, &[]).assert_same_404(&b.get(unknown_on("a"), &[]));
}

#[test]
fn a_forged_node_name_is_an_unknown_id() {
    let [a, b, _c] = three_nodes(&Authority::new(), |_, _| {});
    let random = put(&a.client(), "x").as_str()[..20].to_owned();
    for node in ["", "b", "c", "d", "aa"] {
        let forged: Id = format!("{random}{node}").parse().unwrap();
        assert_eq!(refusal(jq(&b.client(), forged, ".")).code, Code::NotFound);
        b.get(forged, &[]).assert_same_404(&b.get(UNKNOWN, &[]));
    }
}

#[test]
fn a_forwarding_loop_ends_after_one_hop() {
    let authority = Authority::new();
    let [a, mut b, mut c] = three_nodes(&authority, |_, _| {});
    let id = put(&a.client(), "x");
    // Each takes the other for `a`, and their certificates bear that out.
    b.tables = b.tables.replace(&a.peer_address(), &c.peer_address());
    c.tables = c.tables.replace(&a.peer_address(), &b.peer_address());
    for node in [&mut b, &mut c] {
        authority.issue(&["a", "b", "c"], node.daemon.path());
        node.restart();
    }
    assert_says(refusal(b.client().info(id)), "no call is forwarded twice");
    assert_eq!(c.get(id, &[]).status(), 503);
}

#[test]
fn the_other_result_of_a_question_may_be_on_any_node_and_is_hidden_like_the_first() {
    let [a, b, c] = three_nodes(&Authority::new(), |_, _| {});
    let acting = |node: &Node, purpose: &str| node.client().with_caller(Caller::purpose(purpose));
    let later = put(&acting(&b, "ci"), "[1,2]");
    let joined = |node: &Node, other: Id| {
        acting(node, "ci").explore(later, Question { other: Some(other), ..Question::jq(". - $other") })
    };
    assert_eq!(joined(&c, put(&acting(&a, "ci"), "[1]")).unwrap().body, "[2]\n");

    for (holder, name) in [(&a, "a"), (&b, "b")] {
        let foreign = put(&acting(holder, "ops"), "[1]");
        let answers = |other: Id| {
            let diff = Question { other: Some(other), ..Question::new(Operation::Diff { exact: true }) };
            [joined(&b, other), joined(&c, other), acting(&b, "ci").explore(later, diff)]
                .map(|answer| answer.unwrap_err().to_string().replace(other.as_str(), "ID"))
        };
        assert_eq!(answers(foreign), answers(unknown_on(name)));
        assert_says(&answers(foreign)[0], "not_found");
    }
}

#[test]
fn a_wrong_certificate_is_refused_on_both_sides() {
    let authority = Authority::new();
    let [a, mut b, _c] = three_nodes(&authority, |_, _| {});
    let (on_a, on_b) = (put(&a.client(), "x"), put(&b.client(), "x"));
    for (issuer, name, when_calling) in
        [(&Authority::new(), "b", "cannot ask node a"), (&authority, "d", "not on its list of peers")]
    {
        issuer.issue(&[name], b.daemon.path());
        b.restart();
        assert_says(refusal(b.client().info(on_a)), when_calling);
        assert_says(refusal(a.client().info(on_b)), "invalid peer certificate");
    }
    let without_one = curl(&format!("https://{}/peer/1", a.peer_address()), &["--insecure", "--data", "x"]);
    assert_eq!(without_one.status(), 0);
}

/// Freezes `holder` once `work` has been under way for a while, and prints how long the work took from then.
pub fn freeze_during<T: Send>(holder: &Node, work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let work = scope.spawn(work);
        std::thread::sleep(Duration::from_millis(700));
        holder.daemon.signal(Signal::STOP);
        let frozen = Instant::now();
        let outcome = work.join().unwrap();
        println!("ended {:?} after the freeze", frozen.elapsed());
        assert!(frozen.elapsed() < Duration::from_secs(15), "the call ran into its own time limit");
        outcome
    })
}

#[test]
fn a_peer_that_freezes_during_a_call_is_found_out() {
    let [a, b, _c] = three_nodes(&Authority::new(), |_, _| {});
    let mut writer = a.client().create(Label::default()).unwrap();
    writer.write_all(b"[1]\n").unwrap();
    let id = writer.id();
    let curl = running::follow(&b, id, "[1]\n");
    let client = b.client();
    let refusals = freeze_during(&a, || {
        std::thread::scope(|scope| {
            let query = scope.spawn(|| refusal(jq(&client, id, "last(range(1e12))")));
            let wait = refusal(client.wait(id, 4, Duration::MAX));
            assert_eq!(curl.wait_with_output().unwrap().status.code(), Some(18));
            [query.join().unwrap(), wait]
        })
    });
    refusals.iter().for_each(|refusal| {
        assert_says(refusal, "cannot ask node a, which this id names: it does not answer")
    });
}

#[test]
fn a_dead_or_frozen_peer_is_named_and_a_reload_drops_it() {
    let [mut a, mut b, c] = three_nodes(&Authority::new(), |_, _| {});
    let (on_a, on_c) = (put(&a.client(), "1"), put(&c.client(), "2"));
    assert_eq!(jq(&b.client(), on_c, ".").unwrap(), "2\n");
    a.daemon.kill();
    c.daemon.signal(Signal::STOP);
    assert_says(refusal(jq(&b.client(), on_c, ".")), "unavailable: cannot ask node c");
    let answer = b.get(on_a, &[]);
    assert_eq!(answer.status(), 503);
    assert_says(answer.text(), "cannot ask node a, which this id names: Connection refused");
    a.restart();
    b.get(on_a, &[]).assert_is(200, "1");

    b.tables = b.tables.replace("node = \"a\"", "node = \"gone\"");
    b.reload();
    eventually("the new list", || (b.get(on_a, &[]).status() == 404).then_some(()));
    assert_says(refusal(a.client().info(put(&b.client(), "x"))), "not on its list of peers");
}
