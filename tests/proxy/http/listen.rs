//! The test as the HTTP client, in front of a remote server or a command.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{EVENTS, JSON, Message, Remote};
use crate::support::{Home, MIB, PATIENCE, Peer, eventually, id_of, log, text_of, text_result};

const ANN: &str = "authorization: Bearer ann\r\n";
const BOB: &str = "authorization: Bearer bob\r\n";

pub struct Listening {
    process: Child,
    address: String,
}

impl Listening {
    pub fn start(home: &Home, flags: &[&str]) -> Self {
        let mut process =
            home.spill(&[&["wrap", "--listen", "0"], flags].concat()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { process, address: line.split('/').nth(2).expect(&line).into() }
    }

    /// In front of a command whose every process is played by the test.
    fn with_command(home: &Home) -> (Self, impl Fn() -> Peer) {
        let remote = Remote::new();
        let connect = format!(
            "exec 3<>/dev/tcp/127.0.0.1/{} 4<&0; cat <&4 >&3 & exec cat <&3",
            remote.0.local_addr().unwrap().port()
        );
        let next_process = move || {
            let stream = remote.0.accept().unwrap().0;
            Peer::new(stream.try_clone().unwrap(), stream)
        };
        (Self::with_script(home, &connect), next_process)
    }

    pub fn with_script(home: &Home, script: &str) -> Self {
        let tokens = home.file("tokens", "ann\nbob\n");
        Self::start(home, &["--token-file", tokens.to_str().unwrap(), "--", "bash", "-c", script])
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    fn send(&self, method: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let host =
            if headers.contains("host: ") { String::new() } else { format!("host: {}\r\n", self.address) };
        let request = format!(
            "{method} /mcp HTTP/1.1\r\n{host}{JSON}content-length: {}\r\n{headers}\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    pub fn post(&self, headers: &str, method: &str, params: Value) -> TcpStream {
        self.send(
            "POST",
            headers,
            &json!({ "jsonrpc": "2.0", "id": "x", "method": method, "params": params }).to_string(),
        )
    }

    fn stat(&self, headers: &str, id: &str) -> String {
        let call = json!({ "name": "spill_explore", "arguments": { "id": id } });
        text_of(&Message::read(self.post(headers, "tools/call", call)).json()["result"])
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn large_reply() -> Value {
    json!({ "id": "x", "result": text_result(&log(2000, None)) })
}

#[test]
fn events_pass_one_by_one_and_each_credential_sees_only_its_own_spills() {
    let (home, remote) = (Home::new(), Remote::new());
    let proxy = Listening::start(&home, &["--url", &remote.url()]);
    let sent = proxy.post(&format!("{ANN}mcp-param-x: 1\r\n"), "tools/call", json!({ "name": "t" }));
    let (request, _) = remote.post();
    assert_eq!(
        [request.header("authorization"), request.header("mcp-param-x")],
        [Some("bearer ann"), Some("1")]
    );
    let mut request = request.respond("200 OK", EVENTS, ": alive\n\n");
    let mut response = Message::read(sent);
    assert_eq!(response.chunk(), ": alive\n\n");
    request.write(&format!("id: e1\nretry: 5\ndata: {}\n\n", large_reply()));
    let event = response.chunk();
    let id = id_of(
        &serde_json::from_str::<Value>(event.strip_prefix("id: e1\nretry: 5\ndata: ").unwrap()).unwrap()["result"],
    );
    assert!(proxy.stat(ANN, &id).contains("\"lines\":2000"));
    assert!(proxy.stat(BOB, &id).starts_with("not_found") && proxy.stat("", &id).starts_with("not_found"));
}

#[test]
fn statuses_pass_and_a_resumed_stream_is_rewritten_for_the_right_tool() {
    let (home, remote) = (Home::new(), Remote::new());
    let (proxy, session) = (Listening::start(&home, &["--url", &remote.url()]), "mcp-session-id: s\r\n");
    let sent = proxy.post(session, "tools/call", json!({ "name": "slow" }));
    remote.post().0.respond("200 OK", EVENTS, "id: e1\ndata:\n\n");
    Message::read(sent).chunk();
    let sent = proxy.send("GET", &format!("{session}last-event-id: e1\r\n"), "");
    remote.accept().respond("200 OK", EVENTS, &format!("data: {}\n\n", large_reply()));
    id_of(&Message::read(sent).event()["result"]);
    assert_eq!(home.client().list().unwrap()[0].label.tool.as_deref(), Some("slow"));

    let sent = proxy.send("DELETE", session, "");
    remote.accept().respond("401 No", "www-authenticate: Bearer realm=r\r\n", "{\"why\":1}");
    let mut response = Message::read(sent);
    assert_eq!((response.status(), response.header("www-authenticate")), ("401", Some("bearer realm=r")));
    assert_eq!(response.json(), json!({ "why": 1 }));
}

#[test]
fn a_foreign_host_or_origin_and_a_wrong_token_are_refused() {
    let home = Home::new();
    let (proxy, _) = Listening::with_command(&home);
    for (headers, status) in [
        (format!("{ANN}host: evil.example\r\n"), "403"),
        (format!("{ANN}origin: https://evil.example\r\n"), "403"),
        ("authorization: Bearer eve\r\n".into(), "401"),
        (String::new(), "401"),
        (format!("{ANN}origin: http://localhost:6274\r\nmcp-session-id: guess\r\n"), "404"),
    ] {
        assert_eq!(Message::read(proxy.post(&headers, "ping", json!({}))).status(), status, "{headers}");
    }
}

#[test]
fn only_pages_at_a_named_origin_may_read_replies() {
    let (home, remote) = (Home::new(), Remote::new());
    let tokens = home.file("tokens", "ann\n");
    let flags = [
        "--url",
        &remote.url(),
        "--allow-origin",
        "https://App.example/",
        "--token-file",
        tokens.to_str().unwrap(),
    ];
    let proxy = Listening::start(&home, &flags);
    let allowed = |origin: &str| {
        let asks = "access-control-request-method: POST\r\naccess-control-request-headers: authorization\r\n";
        let response = Message::read(proxy.send("OPTIONS", &format!("origin: {origin}\r\n{asks}"), ""));
        assert_eq!(
            (response.status(), response.header("access-control-allow-headers")),
            ("200", Some("authorization"))
        );
        response.header("access-control-allow-origin") == Some(origin)
    };
    assert_eq!(
        ["https://app.example", "https://evil.example", "http://localhost:1"].map(allowed),
        [true, false, false]
    );
    let refused = Message::read(proxy.post("origin: https://app.example\r\n", "ping", json!({})));
    assert_eq!(
        (refused.status(), refused.header("access-control-allow-origin")),
        ("401", Some("https://app.example"))
    );
    assert!(refused.header("access-control-expose-headers").unwrap().contains("mcp-session-id"));
}

#[test]
fn a_connection_that_sends_no_request_is_closed() {
    let home = Home::new();
    let (proxy, _) = Listening::with_command(&home);
    let mut silent = TcpStream::connect(&proxy.address).unwrap();
    silent.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_command_gets_a_process_for_each_session() {
    let home = Home::new();
    let (proxy, next_process) = Listening::with_command(&home);
    let (ann, mut server) = open_session(&proxy, next_process);
    assert_eq!(Message::read(proxy.post(&ann.replace(ANN, BOB), "ping", json!({}))).status(), "404");

    let sent = proxy.post(&ann, "tools/call", json!({ "name": "t" }));
    server.receive();
    server.send(json!({ "id": "x", "method": "roots/list" }));
    let mut response = Message::read(sent);
    assert_eq!(response.event()["method"], "roots/list");
    assert_eq!(Message::read(proxy.send("POST", &ann, "{\"id\":\"x\",\n\"result\":{}}")).status(), "202");
    assert_eq!(server.receive(), json!({ "id": "x", "result": {} }));
    server.send(large_reply());
    assert!(proxy.stat(&ann, &id_of(&response.event()["result"])).contains("\"lines\":2000"));

    server.send(json!({ "method": "notifications/tools/list_changed" }));
    let mut standalone = Message::read(proxy.send("GET", &ann, ""));
    standalone.chunk();
    assert_eq!(standalone.event()["method"], "notifications/tools/list_changed");
    let _calls = [1, 2].map(|id| {
        (proxy.send("POST", &ann, &json!({ "id": id, "method": "ping" }).to_string()), server.receive())
    });
    server.send(json!({ "id": "for which call?", "method": "roots/list" }));
    assert_eq!(standalone.event()["method"], "roots/list");
    assert_eq!(Message::read(proxy.send("DELETE", &ann, "")).status(), "200");
    assert_eq!(Message::read(proxy.post(&ann, "ping", json!({}))).status(), "404");
}

#[test]
fn without_sessions_clients_that_use_the_same_ids_are_kept_apart() {
    let home = Home::new();
    let (proxy, next_process) = Listening::with_command(&home);
    let params = |tool| json!({ "name": tool, "_meta": { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "progressToken": "p" } });
    let headers = |tool| {
        format!("{ANN}mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n")
    };
    assert_eq!(
        Message::read(proxy.post(&headers("a"), "tools/call", params("b"))).json()["error"]["code"],
        -32020
    );

    let (first, mut server) = (proxy.post(&headers("a"), "tools/call", params("a")), next_process());
    let a = server.receive();
    let (second, b) = (proxy.post(&headers("b"), "tools/call", params("b")), server.receive());
    server.send(json!({ "method": "notifications/progress", "params": { "progressToken": a["params"]["_meta"]["progressToken"] } }));
    server.send(json!({ "id": b["id"], "result": text_result("b") }));
    assert_eq!(
        Message::read(second).json(),
        json!({ "jsonrpc": "2.0", "id": "x", "result": text_result("b") })
    );
    assert_eq!(Message::read(first).event()["params"]["progressToken"], "p");
    assert_eq!(server.receive()["params"]["requestId"], a["id"]);
}

/// Returns the headers for Ann's requests in a new session, and its server.
fn open_session(proxy: &Listening, next_process: impl Fn() -> Peer) -> (String, Peer) {
    let (sent, mut server) = (proxy.post(ANN, "initialize", json!({})), next_process());
    let request = server.receive();
    server.send(json!({ "id": request["id"], "result": {} }));
    (format!("{ANN}mcp-session-id: {}\r\n", Message::read(sent).header("mcp-session-id").unwrap()), server)
}

#[test]
fn a_server_that_talks_before_it_has_read_a_large_request_is_heard() {
    let home = Home::new();
    let script = r#"head -c 1 >/dev/null; yes '{"method":"log"}' | head -n 100000; head -n 1 >/dev/null
        echo '{"id":"x","result":{}}'; exec cat"#;
    let proxy = Listening::with_script(&home, script);
    let mut response = Message::read(proxy.post(ANN, "initialize", json!({ "bulk": "x".repeat(MIB) })));
    assert_eq!(
        std::iter::repeat_with(|| response.event()).position(|event| event["id"] == "x"),
        Some(100_000)
    );
}

#[test]
fn a_server_that_exits_at_once_fails_every_call() {
    let home = Home::new();
    let proxy = Listening::with_script(&home, "exit 1");
    // The longer the request takes to pass on, the likelier it is that the server is gone by then.
    for bulk in (0..20).map(|step| "x".repeat(step * 100_000)) {
        let failure = Message::read(proxy.post(ANN, "initialize", json!({ "bulk": bulk }))).json();
        assert!(failure["error"]["message"].as_str().unwrap().contains("exited"), "{failure}");
    }
}

#[test]
fn a_cancelled_call_gives_its_connection_back() {
    let home = Home::new();
    let (proxy, next_process) = Listening::with_command(&home);
    let (ann, mut server) = open_session(&proxy, next_process);
    let sent = proxy.post(&ann, "tools/call", json!({ "name": "t" }));
    server.receive();
    let cancel = json!({ "method": "notifications/cancelled", "params": { "requestId": "x" } });
    assert_eq!(Message::read(proxy.send("POST", &ann, &cancel.to_string())).status(), "202");
    assert_eq!(server.receive(), cancel);
    let mut response = Message::read(sent);
    assert_eq!([response.chunk(), response.chunk()], [":\n\n", ""]);
}

#[test]
fn the_servers_own_requests_never_go_out_with_an_explore_call() {
    let home = Home::new();
    let (proxy, next_process) = Listening::with_command(&home);
    let ((ann, mut server), id) = (open_session(&proxy, next_process), home.put("[1]"));
    let sent = proxy.post(&ann, "tools/call", json!({ "name": "t" }));
    server.receive();
    let slow = json!({ "name": "spill_explore", "arguments": { "id": id, "jq_expr": "last(repeat(1))" } });
    let used = home.client().list().unwrap()[0].expires;
    let _query =
        proxy.send("POST", &ann, &json!({ "id": 2, "method": "tools/call", "params": slow }).to_string());
    eventually("the query starts", || (home.client().list().unwrap()[0].expires > used).then_some(()));
    server.send(json!({ "id": 1, "method": "roots/list" }));
    assert_eq!(Message::read(sent).event()["method"], "roots/list");
}

#[test]
fn a_reply_that_spells_out_a_null_method_reaches_its_call() {
    let home = Home::new();
    let (proxy, next_process) = Listening::with_command(&home);
    let (ann, mut server) = open_session(&proxy, next_process);
    let sent = proxy.post(&ann, "ping", json!({}));
    server.receive();
    server.send(json!({ "id": "x", "method": null, "result": {} }));
    let mut response = Message::read(sent);
    assert_eq!(response.header("content-type"), Some("application/json"));
    assert_eq!(response.json()["result"], json!({}));
}

#[test]
fn a_request_of_the_servers_waits_for_a_stream_behind_any_number_of_notifications() {
    let home = Home::new();
    let (proxy, next_process) = Listening::with_command(&home);
    let (ann, mut server) = open_session(&proxy, next_process);
    // A subscription carries only its own messages, so its reply shows that all before it have been routed.
    let subscription = proxy.post(&ann, "subscriptions/listen", json!({}));
    server.receive();
    (0..100).for_each(|_| server.send(json!({ "method": "notifications/message" })));
    server.send(json!({ "id": 1, "method": "roots/list" }));
    server.send(json!({ "id": "x", "result": {} }));
    Message::read(subscription);
    let mut standalone = Message::read(proxy.send("GET", &ann, ""));
    standalone.chunk();
    server.send(json!({ "method": "last" }));
    let methods = std::iter::repeat_with(|| standalone.event()["method"].take());
    assert!(methods.take_while(|method| method != "last").any(|method| method == "roots/list"));
}

#[test]
fn in_front_of_a_url_our_reply_to_a_batch_comes_whatever_the_server_says() {
    let (home, remote) = (Home::new(), Remote::new());
    let (proxy, session) = (Listening::start(&home, &["--url", &remote.url()]), "mcp-session-id: s\r\n");
    let ours = json!({ "id": 1, "method": "tools/call", "params": { "name": "spill_explore" } });
    let send_with = |theirs: Value| proxy.send("POST", session, &json!([ours, theirs]).to_string());

    let sent = send_with(json!({ "method": "x/note" }));
    remote.post().0.respond("202 Accepted", "", "");
    assert_eq!(Message::read(sent).json()[0]["id"], 1);

    let sent = send_with(json!({ "id": 2, "method": "ping" }));
    remote.post().0.respond("200 OK", JSON, r#"[{"id":2,"result":{}}]"#);
    let replies = Message::read(sent).json();
    assert!(replies[0]["id"] == 2 && replies[1]["id"] == 1);

    let sent = send_with(json!({ "id": 3, "method": "ping" }));
    let _unanswered = remote.post();
    let cancel = json!({ "method": "notifications/cancelled", "params": { "requestId": 3 } });
    let _cancelling = proxy.send("POST", session, &cancel.to_string());
    assert_eq!(remote.post().1, cancel);
    assert_eq!(Message::read(sent).json()[0]["id"], 1);
}

#[test]
fn a_call_whose_cancellation_came_first_never_runs() {
    let home = Home::new();
    let (proxy, next_process) = Listening::with_command(&home);
    let (ann, mut server) = open_session(&proxy, next_process);
    let cancel = json!({ "method": "notifications/cancelled", "params": { "requestId": 7 } });
    Message::read(proxy.send("POST", &ann, &cancel.to_string()));
    let _late = Message::read(proxy.send("POST", &ann, r#"{"id":7,"method":"tools/call"}"#));
    let _next = proxy.post(&ann, "ping", json!({}));
    assert_eq!([server.receive(), server.receive()].map(|mut message| message["method"].take())[1], "ping");
}
