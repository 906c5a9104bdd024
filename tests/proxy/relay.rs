//! Every place where a result travels, and everything that must pass untouched.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Daemon, Home, MIB, McpClient, Wrapped, id_of, log, text_of, text_result};

fn call(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": { "name": tool, "arguments": arguments } })
}

fn large() -> Value {
    text_result(&log(2000, None))
}

#[test]
fn what_is_not_ours_passes_as_the_same_bytes() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &[]);
    let sampling = format!(r#"{{"id":1, "method":"sampling/createMessage","params":{}}}"#, large());
    for line in [
        &b"not json \xff"[..],
        b"",
        br#"{"method":"x/new","params":[1e400,"\ud800"]}"#,
        b"[]\r",
        sampling.as_bytes(),
    ] {
        proxy.server.send_line(line);
        assert_eq!(proxy.client.peer.line(), line);
        proxy.client.peer.send_line(line);
        assert_eq!(proxy.server.line(), line);
    }
    for method in ["resources/read", "prompts/get", "x/unknown"] {
        assert_eq!(proxy.exchange(method, json!({}), &large()), large());
    }
}

#[test]
fn ids_are_told_apart_by_type_and_direction() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &[]);
    proxy.client.peer.send(call(1, "t", json!({})));
    proxy.client.peer.send(json!({ "id": "1", "method": "resources/read" }));
    proxy.client.peer.send(json!({ "id": 1, "result": large() }));
    assert_eq!([(); 3].map(|()| proxy.server.receive())[2]["result"], large());
    proxy.server.send(json!({ "id": "1", "result": large() }));
    proxy.server.send(json!({ "id": 1, "result": large() }));
    assert_eq!(proxy.client.peer.receive()["result"], large());
    id_of(&proxy.client.peer.receive()["result"]);
}

#[test]
fn a_cancellation_is_forwarded_and_the_late_reply_still_spills() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &[]);
    proxy.client.peer.send(call(1, "t", json!({})));
    proxy.client.peer.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    assert_eq!([(); 2].map(|()| proxy.server.receive())[1]["method"], "notifications/cancelled");
    proxy.server.send(json!({ "id": 1, "result": large() }));
    id_of(&proxy.client.peer.receive()["result"]);
}

#[test]
fn a_cancelled_query_gets_no_reply_and_holds_up_nothing() {
    let home = Home::new();
    let (mut proxy, id) = (Wrapped::start(&home, &[]), home.put("[1]"));
    proxy.client.peer.send(call(
        "slow",
        "spill_explore",
        json!({ "id": id, "op": "jq", "jq_expr": "last(repeat(1))" }),
    ));
    assert_eq!(proxy.call("t", &text_result("meanwhile")), text_result("meanwhile"));
    proxy.client.peer.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "slow" } }));
    assert_eq!(proxy.client.explore(json!({ "id": id, "op": "jq", "jq_expr": "length" })).1, "1\n");
    assert_eq!(proxy.call("t", &text_result("next")), text_result("next"));
}

#[test]
fn a_batch_gets_one_reply_with_ours_in_it() {
    let home = Home::new();
    let (mut proxy, id) = (Wrapped::start(&home, &[]), home.put("stored\n"));
    let explore = call(2, "spill_explore", json!({ "id": id, "op": "read" }));
    proxy
        .client
        .peer
        .send_line(json!([call(1, "t", json!({})), explore, call(3, "t", json!({}))]).to_string());
    assert_eq!(proxy.server.receive(), json!([call(1, "t", json!({})), call(3, "t", json!({}))]));
    proxy.server.send_line(
        json!([{ "id": 3, "result": text_result("small") }, { "id": 1, "result": large() }]).to_string(),
    );
    let replies = proxy.client.peer.receive();
    assert_eq!(replies[0]["result"], text_result("small"));
    id_of(&replies[1]["result"]);
    assert!(replies[2]["id"] == 2 && text_of(&replies[2]["result"]).ends_with("stored\n"));

    proxy.client.peer.send_line(json!([explore]).to_string());
    assert_eq!(proxy.client.peer.receive(), json!([replies[2]]));
}

#[test]
fn a_task_spills_once_however_its_result_is_asked_for() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &[]);
    for handle in [json!({ "task": { "taskId": "old" } }), json!({ "resultType": "task", "taskId": "new" })] {
        assert_eq!(proxy.call("export", &handle), handle);
    }
    let old = [(); 2].map(|()| id_of(&proxy.exchange("tasks/result", json!({ "taskId": "old" }), &large())));
    let state = json!({ "taskId": "new", "status": "completed", "result": large() });
    let polled = proxy.exchange("tasks/get", json!({ "taskId": "new" }), &state);
    proxy.server.send(json!({ "method": "notifications/tasks", "params": state }));
    assert_eq!(proxy.client.peer.receive()["params"], polled);
    assert!(old[0] == old[1] && polled["status"] == "completed" && id_of(&polled["result"]) != old[0]);
    let tools: Vec<_> =
        home.client().list().unwrap().into_iter().map(|info| info.label.tool.unwrap()).collect();
    assert_eq!(tools, ["export", "export"]);
}

#[test]
fn an_oversized_error_spills_and_keeps_its_code() {
    let home = Home::new();
    let error = json!({ "code": -32000, "message": "the build failed", "data": { "log": log(2000, None) } });
    let line = Wrapped::start(&home, &[]).exchange_raw(
        "tools/call",
        json!({ "name": "t" }),
        &format!("\"error\":{error}"),
    );
    let shown = &serde_json::from_slice::<Value>(&line).unwrap()["error"];
    assert!(
        line.len() < 3500
            && shown["code"] == -32000
            && shown["message"].as_str().unwrap().starts_with("the build failed")
    );
    let original = home.run(&["cat", "--original", shown["data"]["spill.id"].as_str().unwrap()], b"");
    assert_eq!(serde_json::from_slice::<Value>(&original).unwrap(), error);
}

#[test]
fn a_message_over_the_limit_fails_its_call_and_the_connection_lives() {
    let home = Home::new();
    let (mut proxy, bulk) =
        (Wrapped::start(&home, &["--max-message-mib", "1"]), text_result(&"x".repeat(3 * MIB)));
    proxy.client.peer.send(call("a", "t", json!({})));
    proxy.server.receive();
    proxy.server.send(json!({ "result": bulk, "id": "a" }));
    proxy.client.peer.send(call("b", "t", bulk));
    let mut failed = [(); 2].map(|()| proxy.client.peer.receive());
    failed.sort_by_key(|reply| reply["id"].to_string());
    for (reply, id) in failed.iter().zip(["a", "b"]) {
        assert!(
            reply["id"] == id && reply["error"]["message"].as_str().unwrap().contains("1 MiB"),
            "{reply}"
        );
    }
    proxy.client.peer.send_line(json!([call("c", "t", json!("x".repeat(MIB)))]).to_string());
    let failed = proxy.client.peer.receive();
    assert!(failed["id"].is_null() && failed["error"]["message"].as_str().unwrap().contains("1 MiB"));
    assert_eq!(proxy.call("t", &text_result("alive")), text_result("alive"));
}

#[test]
fn a_spill_that_waits_for_the_daemon_holds_up_nothing_in_the_other_direction() {
    let (home, daemon) = (Home::new(), Daemon::start(""));
    let mut proxy = Wrapped::start(&home, &["--socket", daemon.socket.to_str().unwrap()]);
    proxy.client.peer.send(call(1, "t", json!({})));
    proxy.server.receive();
    daemon.signal(Signal::STOP);
    proxy.server.send(json!({ "id": 1, "result": large() }));
    proxy.client.peer.send(json!({ "id": 2, "method": "ping" }));
    assert_eq!(proxy.server.receive()["method"], "ping");
    daemon.signal(Signal::CONT);
    id_of(&proxy.client.peer.receive()["result"]);
}

#[test]
fn cancelling_the_servers_part_of_a_batch_frees_ours() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &[]);
    let explore = call(2, "spill_explore", json!({ "id": home.put("stored\n") }));
    proxy.client.peer.send_line(json!([call(1, "t", json!({})), explore]).to_string());
    assert_eq!(proxy.server.receive()[0]["id"], 1);
    proxy.client.peer.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    assert_eq!(proxy.server.receive()["method"], "notifications/cancelled");
    assert_eq!(proxy.client.peer.receive()[0]["id"], 2);
}

#[test]
fn an_oversized_request_of_the_servers_is_refused_while_the_client_is_writing() {
    let home = Home::new();
    // It reads on only once all that it says has been taken, and then shows the second line that it is sent.
    let script = r#"head -c 1 >/dev/null
        for id in 1 2; do printf '{"id":%s,"method":"x","params":"' $id; head -c 2000000 /dev/zero | tr '\0' x; echo '"}'; done
        sed -n '2{s/"id":1/"id":"refusal"/p;q}'"#;
    let mut client =
        McpClient::spawn(home.spill(&["wrap", "--max-message-mib", "1", "--", "sh", "-c", script]));
    client.peer.send(json!({ "method": "x/note", "params": "x".repeat(900_000) }));
    let refusal = client.peer.receive();
    assert!(refusal["id"] == "refusal" && refusal["error"]["message"].as_str().unwrap().contains("1 MiB"));
}

#[test]
fn an_empty_cursor_is_a_later_page_once_the_server_has_given_it() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &[]);
    let mut tools_listed = |params, next_cursor: Option<&str>| {
        let page = json!({ "tools": [{ "name": "t" }], "nextCursor": next_cursor });
        proxy.exchange("tools/list", params, &page)["tools"].as_array().unwrap().len()
    };
    assert_eq!(tools_listed(json!({ "cursor": "" }), None), 2);
    assert_eq!(tools_listed(json!({ "cursor": null }), Some("")), 2);
    assert_eq!(tools_listed(json!({ "cursor": "" }), None), 1);
}

#[test]
fn polls_of_a_task_that_are_answered_together_store_it_once() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &[]);
    let polls = [(); 8].map(|()| proxy.client.start("tasks/result", json!({ "taskId": "a" })));
    polls.iter().for_each(|_| _ = proxy.server.receive());
    proxy.server.send_line(json!(polls.map(|id| json!({ "id": id, "result": large() }))).to_string());
    let replies = proxy.client.peer.receive();
    assert!((1..8).all(|poll| id_of(&replies[poll]["result"]) == id_of(&replies[0]["result"])));
    assert_eq!(home.client().status().unwrap().entries, 1);
}

#[test]
fn a_result_that_is_being_stored_when_the_server_exits_still_arrives() {
    let home = Home::new();
    let reply = home.file("reply", json!({ "id": 1, "result": large() }).to_string());
    let request = call(1, "t", json!({})).to_string();
    let script = r#"read _; cat "$0""#;
    let output = home.run(&["wrap", "--", "sh", "-c", script, reply.to_str().unwrap()], request.as_bytes());
    id_of(&serde_json::from_slice::<Value>(&output).unwrap()["result"]);
}

#[test]
fn with_a_frozen_daemon_only_the_large_reply_waits() {
    let home = Home::new();
    let daemon = Daemon::start("");
    let socket = ["--socket", daemon.socket.to_str().unwrap()];
    let mut started_before = Wrapped::start(&home, &socket);
    started_before.call("t", &text_result("small"));
    daemon.signal(Signal::STOP);
    let mut proxies = [started_before, Wrapped::start(&home, &socket)];
    for proxy in &mut proxies {
        let id = proxy.client.start("tools/call", json!({ "name": "t" }));
        proxy.server.receive();
        proxy.server.send(json!({ "id": id, "result": large() }));
        assert_eq!(proxy.call("t", &text_result("small")), text_result("small"));
        assert_eq!(proxy.exchange("ping", json!({}), &json!({})), json!({}));
    }
    daemon.signal(Signal::CONT);
    for proxy in &mut proxies {
        id_of(&proxy.client.peer.receive()["result"]);
    }
}
