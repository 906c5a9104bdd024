//! Downloads of results that are still being written.

use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use spill_client::{Id, Label};

use crate::curl::command;
use crate::node::{CI, Node};

/// curl's exit status when a body ends before it should.
const CUT_SHORT: Option<i32> = Some(18);

/// Starts a download, and waits until `start` has come.
pub fn follow(node: &Node, id: Id, start: &str) -> Child {
    let mut curl = command(&node.url(id), &["--oauth2-bearer", CI, "--no-buffer"]);
    let mut curl = curl.stdout(Stdio::piped()).spawn().unwrap();
    let mut got = vec![0; start.len()];
    curl.stdout.as_mut().unwrap().read_exact(&mut got).unwrap();
    assert_eq!(got, start.as_bytes());
    curl
}

#[test]
fn a_download_follows_the_writer_to_the_end() {
    let node = Node::started();
    let mut writer = node.client().create(Label::default()).unwrap();
    writer.write_all(b"first ").unwrap();
    let (id, curl) = (writer.id(), follow(&node, writer.id(), "first "));

    let head = node.get(id, &["--head"]);
    let headers = ["spill-status", "etag", "content-length"].map(|name| head.header(name));
    assert_eq!(headers, [Some("running"), None, None]);
    let part = node.get(id, &["--range", "1-3"]);
    part.assert_is(206, "irs");
    assert_eq!(part.header("content-range"), Some("bytes 1-3/*"));
    assert_eq!(node.get(id, &["--http1.0"]).status(), 503);

    writer.write_all(b"second").unwrap();
    writer.finish().unwrap();
    let output = curl.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"second"[..]));
}

#[test]
fn what_a_failed_writer_left_never_looks_whole() {
    let node = Node::started();
    let mut writer = node.client().create(Label::named("build.log")).unwrap();
    writer.write_all(b"half").unwrap();
    let (id, mut curl) = (writer.id(), follow(&node, writer.id(), "half"));
    drop(writer);
    assert_eq!(curl.wait().unwrap().code(), CUT_SHORT);
    let later = node.get(id, &[]);
    later.assert_is(200, "half");
    assert_eq!(later.header("spill-status"), Some("failed"));
    assert_eq!(later.header("content-disposition"), Some("attachment; filename=\"build.log.partial\""));
}

#[test]
fn a_download_fails_if_the_writer_goes_back_over_what_was_sent() {
    let node = Node::started();
    let (file, pending) = node.client().create_file(Label::default(), 100).unwrap();
    file.write_all_at(b"draft", 0).unwrap();
    node.client().wait(pending.id(), 4, Duration::MAX).unwrap();
    let mut curl = follow(&node, pending.id(), "draft");
    file.write_all_at(b"final", 0).unwrap();
    drop(file);
    assert_eq!(curl.wait().unwrap().code(), CUT_SHORT);
    node.get(pending.finish().unwrap().id, &[]).assert_is(200, "final");
}
