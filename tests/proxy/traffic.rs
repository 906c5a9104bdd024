//! Many calls at once, cut at random places, through every pairing of transports.

use std::collections::HashMap;
use std::io::Write;

use serde_json::{Value, json};

use super::http::listen::Listening;
use crate::support::{Home, McpClient, Peer, text_of, text_result};

/// Answers each request with its own arguments as the result.
const ECHO: &str =
    r#"exec sed -un 's/"method":"[a-z/]*","params":{"name":"echo","arguments":/"result":/; T; s/}$//p'"#;
/// Calls in flight.
const WINDOW: usize = 16;

/// Writes in pieces of random sizes, so that the proxy wakes at every place in a message.
struct Chopped<W>(W, fastrand::Rng);

impl<W: Write> Write for Chopped<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let most = 1 << self.1.u32(0..14);
        self.0.write(&bytes[..self.1.usize(1..=most).min(bytes.len())])
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}

fn echo(id: usize, method: &str, result: &Value) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{"name":"echo","arguments":{result}}}}}"#
    )
}

/// `SPILL_CALLS` makes it longer.
fn every_call_is_answered_once_and_whole(home: &Home, arguments: &[&str]) {
    let calls = std::env::var("SPILL_CALLS").map_or(400, |calls| calls.parse().unwrap());
    let mut command = home.spill(&[&["wrap"], arguments].concat());
    command.env("TOKEN", "ann");
    let mut client = McpClient::spawn_with(command, |input| Chopped(input, fastrand::Rng::with_seed(1)));
    client.peer.send_line(echo(calls, "initialize", &json!({ "protocolVersion": "2025-11-25" })));
    assert_eq!(client.peer.receive()["id"], calls);
    let (mut random, mut awaited) = (fastrand::Rng::with_seed(2), HashMap::new());
    for id in 0..calls {
        let lines = if id % 20 == 0 { random.usize(5_000..20_000) } else { random.usize(0..50) };
        let text = format!("{id} \"é\"\n").repeat(lines);
        client.peer.send_line(echo(id, "tools/call", &text_result(&text)));
        awaited.insert(id as u64, text);
        while awaited.len() > WINDOW.min(calls - id - 1) {
            check_reply(home, &mut client.peer, &mut awaited);
        }
    }
}

fn check_reply(home: &Home, peer: &mut Peer, awaited: &mut HashMap<u64, String>) {
    let reply = peer.receive();
    let sent = awaited.remove(&reply["id"].as_u64().unwrap()).expect("one reply for each call");
    let got = match reply["result"]["_meta"]["spill.id"].as_str() {
        Some(id) => home.client().open(id.parse().unwrap()).unwrap().read_all().unwrap(),
        None => text_of(&reply["result"]).into_bytes(),
    };
    assert!(got == sent.as_bytes() && reply.to_string().len() < 66_000, "{:.300}", reply.to_string());
}

#[test]
fn on_stdio() {
    every_call_is_answered_once_and_whole(&Home::new(), &["--", "sh", "-c", ECHO]);
}

#[test]
fn from_stdio_over_http_through_a_reverse_proxy_to_a_command() {
    let home = Home::new();
    let host = Listening::with_script(&home, ECHO);
    let reverse = Listening::start(&home, &["--url", &host.url()]);
    every_call_is_answered_once_and_whole(&home, &["--url", &reverse.url(), "--bearer-env", "TOKEN"]);
}
