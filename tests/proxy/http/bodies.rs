//! What a remote server's body may be, for a client on stdio and for one on HTTP.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use super::listen::Listening;
use super::{EVENTS, JSON, Message, Remote};
use crate::support::{Home, McpClient, id_of, log, require_tool, text_result};

/// The reply that each kind of client gets when the server answers its call with `headers` and `body`.
/// The server's connection stays open if `body` has no end.
fn replies(home: &Home, headers: &str, body: &[u8], has_end: bool) -> [Value; 2] {
    let remote = Remote::new();
    let flags = ["--url", &remote.url(), "--max-message-mib", "1"];
    let answer = || {
        let (request, _) = remote.post();
        assert!(request.header("user-agent").unwrap().starts_with("spill/"));
        let mut request = request.respond("200 OK", headers, "");
        request.stream.get_mut().write_all(body).ok();
        (!has_end).then_some(request)
    };
    let mut client = McpClient::spawn(home.spill(&[&["wrap"], &flags[..]].concat()));
    client.peer.send(json!({ "id": "x", "method": "tools/call", "params": { "name": "t" } }));
    let _open = answer();
    let on_stdio = client.peer.receive();

    let proxy = Listening::start(home, &flags);
    let sent = proxy.post("", "tools/call", json!({ "name": "t" }));
    let _open = answer();
    let mut response = Message::read(sent);
    assert_eq!(response.header("content-encoding"), None);
    let on_http = match response.header("content-type") {
        Some("application/json") => response.json(),
        _ => {
            let mut events = std::iter::repeat_with(|| response.chunk());
            serde_json::from_str(
                &events.find_map(|event| Some(event.split_once("data: ")?.1.to_owned())).unwrap(),
            )
            .unwrap()
        }
    };
    [on_stdio, on_http]
}

fn gzip(shell_command: &str) -> Option<Vec<u8>> {
    require_tool("gzip")?;
    Some(Command::new("sh").args(["-c", &format!("{shell_command} | gzip -1")]).output().unwrap().stdout)
}

#[test]
fn a_compressed_body_is_decoded() {
    let home = Home::new();
    let reply = json!({ "id": "x", "result": text_result(&log(2000, None)) });
    for (content_type, body) in [(JSON, reply.to_string()), (EVENTS, format!("data: {reply}\n\n"))] {
        let Some(body) = gzip(&format!("cat {}", home.file("body", body).display())) else { return };
        for reply in replies(&home, &format!("{content_type}content-encoding: gzip\r\n"), &body, true) {
            id_of(&reply["result"]);
        }
    }
}

#[test]
fn a_body_that_decodes_without_end_is_given_up() {
    let home = Home::new();
    let Some(body) = gzip("{ printf 'data: '; head -c 70000000 /dev/zero; }") else { return };
    for content_type in [JSON, EVENTS] {
        let headers = format!("{content_type}content-encoding: gzip\r\n");
        for reply in replies(&home, &headers, &body[..body.len() - 100], false) {
            assert!(
                reply["id"] == "x" && reply["error"]["message"].as_str().unwrap().contains("1 MiB"),
                "{reply}"
            );
        }
    }
}

#[test]
fn any_other_body_fails_its_call_with_the_status_and_content_type() {
    let home = Home::new();
    for (content_type, body) in [
        ("text/html", "<html>\n<p>Sign in</p>"),
        ("application/json", r#"{"status":"ok"}"#),
        ("application/json", r#"{"id":"x","error":"denied"}"#),
        ("application/json", ""),
        ("text/event-stream", "data: [DONE]\n\n"),
    ] {
        for reply in replies(&home, &format!("content-type: {content_type}\r\n"), body.as_bytes(), true) {
            let reason = reply["error"]["message"].as_str().unwrap();
            assert!(reply["id"] == "x" && reason.contains("200") && reason.contains(content_type), "{reply}");
        }
    }
}
