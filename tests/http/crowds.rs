//! Slow and numerous clients.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::node::{CI, Node};
use crate::support::{MIB, PATIENCE, eventually};
use crate::{jq, put};

fn connect(node: &Node) -> TcpStream {
    let stream = TcpStream::connect(node.address()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn peak_memory(node: &Node) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", node.daemon.pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

#[test]
fn a_crowd_that_never_finishes_a_request_starves_nobody_and_is_dropped() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let node = Node::started();
    let mut crowd: Vec<_> = (0..600).map(|_| connect(&node)).collect();
    // Those past the cap for one address may be closed already.
    crowd.iter_mut().for_each(|stream| drop(stream.write_all(b"GET /healthz HTTP/1.1\r\nx: ")));
    let id = put(&node.client(), "[42]");
    assert_eq!(jq(&node.client(), id, ".[0]").unwrap(), "42\n");
    node.get(id, &["--interface", &node.ip.to_string()]).assert_is(200, "[42]");
    for mut stream in crowd {
        let ended = stream.read_to_end(&mut Vec::new());
        assert!(!ended.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock));
    }
    eventually("their address to be served", || (node.get(id, &[]).status() == 200).then_some(()));
}

#[test]
fn readers_that_stall_hold_no_copies_in_memory() {
    let (node, bytes) = (Node::started(), vec![b'x'; 60 * MIB]);
    let id = put(&node.client(), &bytes);
    node.get(id, &["--range", "0-0"]).assert_is(206, "x");
    let before = peak_memory(&node);
    let stall = |_| {
        let mut stream = connect(&node);
        write!(stream, "GET /spill/{id} HTTP/1.1\r\nauthorization: Bearer {CI}\r\n\r\n").unwrap();
        stream.read_exact(&mut [0; 1000]).unwrap();
        stream
    };
    let _stalled: Vec<_> = (0..32).map(stall).collect();
    node.get(id, &[]).assert_is(200, &bytes);
    assert!(peak_memory(&node) < before + 8 * MIB);
}

#[test]
fn an_oversized_head_is_refused() {
    let node = Node::started();
    let header = format!("x: {}", "y".repeat(100_000));
    assert_eq!(node.get(put(&node.client(), "x"), &["--header", &header]).status(), 431);
}
