//! The writers that are handed a descriptor.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::process::Command;
use std::time::Duration;

use spill_client::{Caller, Code, Label, Op, Query, State};
use spill_proto::{Reply, Request};

use crate::support::{Daemon, MIB, eventually};
use crate::wire::Wire;
use crate::{assert_says, code, noise, read};

#[test]
fn a_stream_is_readable_while_it_grows_and_any_connection_can_finish_it() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let mut writer = client.create(Label::default()).unwrap();
    let id = writer.id();
    writer.write_all(b"one\n").unwrap();
    assert_eq!(client.wait(id, 0, Duration::MAX).unwrap().state, State::Running);
    assert_eq!(read(&client, id).unwrap(), b"one\n");
    assert_eq!(client.wait(id, 4, Duration::from_millis(20)).unwrap().size, 4);

    let other = Wire::greeted(&daemon);
    other.send(&Request::Finish { caller: Caller::Owner, id, size: 8 });
    writer.write_all(b"two\n").unwrap();
    assert!(matches!(other.reply(), Some(Reply::Info(info)) if info.state == State::Complete));
    assert_eq!(read(&client, id).unwrap(), b"one\ntwo\n");
}

#[test]
fn a_stream_that_is_dropped_or_too_long_fails_and_keeps_its_start() {
    let daemon = Daemon::start("max_file_mib = 1");
    let client = daemon.client();
    let mut dropped = client.create(Label::default()).unwrap();
    dropped.write_all(b"half").unwrap();
    let id = dropped.id();
    drop(dropped);
    assert!(matches!(client.wait(id, u64::MAX, Duration::MAX).unwrap().state, State::Failed { .. }));
    assert_eq!(read(&client, id).unwrap(), b"half");

    let mut long = client.create(Label::default()).unwrap();
    let error = eventually("the pipe to close", || long.write_all(&noise(1, 4 * MIB)).err());
    assert_says(error, "max_file_mib");
    assert_eq!(read(&client, long.id()).unwrap(), noise(1, MIB));
}

#[test]
fn a_rewritten_staged_file_replaces_what_was_streamed() {
    let home = crate::support::Home::new();
    let client = home.client();
    let staged = client.create_path(Label::named("out.txt")).unwrap();
    std::fs::write(staged.path(), "the first draft\n").unwrap();
    client.wait(staged.id(), 0, Duration::MAX).unwrap();
    std::fs::write(staged.path(), "final\n").unwrap();
    assert_eq!(read(&client, staged.finish().unwrap().id).unwrap(), b"final\n");
}

#[test]
fn a_raw_writer_may_fill_the_cap_exactly() {
    let daemon = Daemon::start("max_file_mib = 1");
    let client = daemon.client();
    for len in [0, 1, MIB - 1, MIB, MIB + 1] {
        let (pipe, pending) = client.create_raw(Label::default()).unwrap();
        File::from(pipe).write_all(&noise(1, len)).unwrap();
        let (id, verdict) = (pending.id(), pending.finish());
        assert_eq!(verdict.is_ok(), len <= MIB);
        assert_eq!(read(&client, id).unwrap() == noise(1, len), len <= MIB);
    }
}

#[test]
fn past_the_cap_a_raw_writer_lives_and_its_last_lines_are_kept() {
    let daemon = Daemon::start("max_file_mib = 1");
    let client = daemon.client();
    let (pipe, pending) = client.create_raw(Label::default()).unwrap();
    let id = pending.id();
    assert!(Command::new("seq").arg("900000").stdout(pipe).status().unwrap().success());
    assert_says(pending.finish().unwrap_err(), "max_file_mib");
    let text = String::from_utf8(read(&client, id).unwrap()).unwrap();
    let (head, tail) = text.split_once("\n[spill: output was dropped here]\n").unwrap();
    let whole: String = (1..=900_000).map(|n| format!("{n}\n")).collect();
    assert!(whole.starts_with(head) && whole.ends_with(&format!("\n{tail}")));
    assert!((MIB - 100..=MIB).contains(&text.len()) && tail.len() > 4000);
}

#[test]
fn removing_a_raw_result_does_not_kill_its_writer() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let (pipe, pending) = client.create_raw(Label::default()).unwrap();
    client.remove(pending.id()).unwrap();
    File::from(pipe).write_all(&noise(1, 4 * MIB)).unwrap();
    assert_eq!(code(pending.finish()), Code::NotFound);
    assert_eq!(client.status().unwrap().used_bytes, 0);
}

#[test]
fn a_file_is_allocated_seekable_and_sealed_when_its_last_writer_closes() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let (file, pending) = client.create_file(Label::default(), MIB as u64).unwrap();
    let (id, copy) = (pending.id(), file.try_clone().unwrap());
    assert!(file.metadata().unwrap().blocks() * 512 >= MIB as u64);
    file.write_all_at(b"[1, 2]\n", 0).unwrap();
    drop(file);
    assert_eq!(client.wait(id, 0, Duration::MAX).unwrap().state, State::Running);
    let shown = || client.explore(id, Query::new(Op::Read { line_offset: 0, jq: None })).unwrap().body;
    assert_eq!(shown(), "[1, 2]\n");
    copy.write_all_at(b"\n", 3).unwrap();
    drop(copy);
    assert_eq!(pending.finish().unwrap().size, 7);
    assert_eq!(shown(), "[1,\n2]\n");
    assert!(client.status().unwrap().used_bytes < 100_000, "what it did not use is refunded");
}

#[test]
fn a_file_may_outgrow_its_declared_size_but_not_the_cap() {
    let daemon = Daemon::start("max_file_mib = 1");
    let client = daemon.client();
    assert_eq!(code(client.create_file(Label::default(), MIB as u64 + 1)), Code::TooLarge);
    let (mut file, pending) = client.create_file(Label::default(), 10).unwrap();
    file.write_all(&noise(1, MIB)).unwrap();
    assert_eq!(client.wait(pending.id(), MIB as u64 - 1, Duration::MAX).unwrap().state, State::Running);
    assert!(client.status().unwrap().used_bytes > MIB as u64);
    for _ in 0..2 {
        file.write_all(&noise(2, MIB)).unwrap();
        eventually("the file to be cut back", || {
            (file.metadata().unwrap().len() == MIB as u64).then_some(())
        });
    }
    assert_eq!(read(&client, pending.id()).unwrap(), noise(1, MIB));
    assert_says(pending.finish().unwrap_err(), "max_file_mib");
}
