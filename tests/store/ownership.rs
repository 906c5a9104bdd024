//! Nobody can tell someone else's result from one that does not exist.

use std::time::Duration;

use spill_client::{Caller, Code, Id, Label, Op, Query, Question, Subject};
use spill_proto::{Part, Reply, Request};

use crate::support::{Daemon, require_root};
use crate::wire::Wire;
use crate::{ALICE, BOB, as_user, code, put, read};

const WITH_LINKS: &str = "max_entries = 3\n[http]\nlisten = \"127.0.0.1:0\"";

/// What every request that takes an id answers, with the id blanked out.
fn probe(daemon: &Daemon, caller: &Caller, id: Id) -> Vec<String> {
    let (wire, caller) = (Wire::greeted(daemon), || caller.clone());
    let requests = [
        Request::Open { caller: caller(), id, part: Part::Payload },
        Request::Open { caller: caller(), id, part: Part::Recipe },
        Request::Explore { caller: caller(), id, query: Query::new(Op::Stat) },
        Request::Wait { caller: caller(), id, beyond: u64::MAX, timeout: Duration::from_secs(30) },
        Request::Finish { caller: caller(), id, size: 0 },
        Request::Rewind { caller: caller(), id },
        Request::Link { caller: caller(), id, lifetime: Duration::from_secs(60) },
        Request::Renew { caller: caller(), ids: vec![id] },
        Request::Remove { caller: caller(), id },
        Request::List { caller: caller() },
    ];
    requests
        .iter()
        .map(|request| format!("{:?}", wire.ask(request).unwrap()).replace(id.as_str(), "ID"))
        .collect()
}

fn assert_hidden(daemon: &Daemon, caller: &Caller, ids: &[Id]) {
    let unknown = probe(daemon, caller, Id::new(12345, "").unwrap());
    assert_eq!(unknown.last().unwrap(), "List([])");
    ids.iter().for_each(|&id| assert_eq!(probe(daemon, caller, id), unknown));
}

fn person(purpose: &str, identity: &str) -> Caller {
    Caller::Subject(Subject { purpose: purpose.into(), identity: Some(identity.into()) })
}

fn http(credential: u8, identity: Option<&str>) -> Caller {
    Caller::Http { credential: [credential; 32], identity: identity.map(String::from) }
}

#[test]
fn another_uids_result_cannot_be_joined_to_ones_own() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::start("");
    let foreign = as_user(ALICE, &daemon, |client| put(client, b"[1]"));
    as_user(BOB, &daemon, |client| {
        let own = put(client, b"[2]");
        let answer = |other: Id| {
            let refused = client.explore(own, Question { other: Some(other), ..Question::jq("$other") });
            refused.unwrap_err().to_string().replace(other.as_str(), "ID")
        };
        assert_eq!(answer(foreign), answer(Id::new(12345, "").unwrap()));
    });
}

#[test]
fn another_uid_cannot_read_list_remove_or_detect_a_result() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::start(WITH_LINKS);
    let (evicted, kept, running) = as_user(ALICE, &daemon, |client| {
        let ids = [b"1", b"2", b"3"].map(|bytes| put(client, bytes));
        (ids[0], ids[2], client.create(Label::default()).unwrap())
    });
    for uid in [BOB, 0] {
        as_user(uid, &daemon, |client| {
            assert_hidden(&daemon, &Caller::Owner, &[evicted, kept, running.id()]);
            let status = client.status().unwrap();
            assert_eq!((status.entries, status.used_bytes), (0, 0));
        });
    }
    as_user(BOB, &daemon, |_| assert!(std::fs::read_dir(&daemon.store).is_err()));
    as_user(ALICE, &daemon, |client| {
        assert_eq!((code(client.open(evicted)), read(client, kept).unwrap()), (Code::Evicted, b"3".into()));
    });
}

#[test]
fn another_subject_cannot_either() {
    let daemon = Daemon::start(WITH_LINKS);
    let callers = [
        Caller::local(),
        Caller::purpose("ci"),
        person("ci", "ann"),
        person("ci", "bo"),
        http(1, None),
        http(2, None),
        http(1, Some("ann")),
    ];
    for owner in &callers {
        let client = daemon.client().with_caller(owner.clone());
        let ids = [b"1", b"2", b"3"].map(|bytes| put(&client, bytes));
        let running = client.create(Label::default()).unwrap();
        for stranger in callers.iter().filter(|&caller| caller != owner) {
            assert_hidden(&daemon, stranger, &[ids[0], ids[2], running.id()]);
        }
        assert_eq!(code(client.open(ids[0])), Code::Evicted);
        assert_eq!(read(&client, ids[2]).unwrap(), b"3");
        assert_eq!(read(&daemon.client(), ids[2]).unwrap(), b"3", "the uid itself sees everything");
        running.finish().unwrap();
    }
}

#[test]
fn a_result_without_a_subject_is_open_to_all_of_them_unless_it_is_for_the_user() {
    let daemon = Daemon::start(WITH_LINKS);
    let (owner, model) = (daemon.client(), daemon.client().with_caller(Caller::local()));
    let private = model.put(Label { user_only: true, ..Label::default() }, b"private").unwrap().id;
    assert_hidden(&daemon, &Caller::local(), &[private]);
    assert_eq!(read(&owner, private).unwrap(), b"private");
    assert_eq!(read(&model, put(&owner, b"shared")).unwrap(), b"shared");
}

#[test]
fn a_verified_identity_outlasts_its_token() {
    let daemon = Daemon::start("");
    let id = put(&daemon.client().with_caller(http(1, Some("ann"))), b"hers");
    assert_eq!(read(&daemon.client().with_caller(http(2, Some("ann"))), id).unwrap(), b"hers");
}

#[test]
fn the_same_nonce_from_two_users_names_two_results() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::start("");
    let [hers, his] = [ALICE, BOB].map(|uid| {
        as_user(uid, &daemon, |client| {
            let wire = Wire::greeted(&daemon);
            wire.begin_put(1, 4);
            wire.send_data(&uid.to_le_bytes());
            let Some(Reply::Info(info)) = wire.reply() else { panic!("not stored") };
            assert_eq!(read(client, info.id).unwrap(), uid.to_le_bytes());
            info.id
        })
    });
    assert_ne!(hers, his);
}

#[test]
fn only_trusted_users_get_a_writable_file_and_none_of_them_may_stop_the_daemon() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::start(&format!("trusted_users = [{ALICE}]"));
    as_user(BOB, &daemon, |client| assert_eq!(code(client.create_file(Label::default(), 1)), Code::Denied));
    as_user(ALICE, &daemon, |client| {
        assert!(matches!(Wire::greeted(&daemon).ask(&Request::Stop), Some(Reply::Refused(_))));
        client.create_file(Label::default(), 1).unwrap();
    });
}

#[test]
fn the_log_holds_neither_content_nor_names() {
    let mut daemon = Daemon::prepare("max_total_mib = 1");
    let mut command = daemon.command();
    command.env("SPILL_LOG", "trace");
    daemon.restart_with(command);
    let client = daemon.client().with_caller(person("ci", "hunter2"));
    for copies in [100_000, 100_000, 200_000] {
        if let Ok(info) = client.put(Label::named("hunter2"), "hunter2\n".repeat(copies).as_bytes()) {
            assert!(client.explore(info.id, Query::new(Op::Jq { program: "hunter2".into() })).is_err());
        }
    }
    crate::assert_says(daemon.logged(), "refused a result");
    assert!(!daemon.logged().contains("hunter2"));
}
