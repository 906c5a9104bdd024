//! Stored content as another tool's argument.

use serde_json::{Value, json};

use crate::support::{Home, Wrapped, log, text_of, text_result};

fn writer(home: &Home) -> Wrapped {
    let mut proxy = Wrapped::start(home, &["--expand-refs", "write*"]);
    let properties =
        json!({ "body": { "type": "string" }, "rows": { "type": "array" }, "config": { "type": "object" } });
    proxy.exchange(
        "tools/list",
        json!({}),
        &json!({ "tools": [{ "name": "write", "inputSchema": { "properties": properties } }] }),
    );
    proxy
}

/// The arguments as the server gets them.
fn received(proxy: &mut Wrapped, tool: &str, arguments: &Value) -> Value {
    let id = proxy.client.start("tools/call", json!({ "name": tool, "arguments": arguments }));
    let mut request = proxy.server.receive();
    proxy.server.send(json!({ "id": id, "result": text_result("ok") }));
    assert_eq!(proxy.client.peer.receive()["id"], id);
    request["params"]["arguments"].take()
}

#[test]
fn a_reference_becomes_text_or_json_to_suit_the_schema() {
    let (home, page) = (Home::new(), log(20_000, Some("é \"quoted\"")));
    let document = json!({ "page": page, "rows": [{ "n": 1 }, { "n": 2 }] });
    let (mut proxy, id) = (writer(&home), home.put(document.to_string()));
    let reference = |tail: &str| format!("{{{{spill:{id}{tail}}}}}");
    let sent = json!({ "body": reference("|.page"), "rows": reference("|.rows[] | {n}"), "config": reference(""), "other": 1 });
    assert_eq!(
        received(&mut proxy, "write", &sent),
        json!({ "body": page, "rows": document["rows"], "config": document, "other": 1 })
    );
    assert_eq!(
        received(&mut proxy, "write", &json!({ "body": reference("") }))["body"],
        document.to_string()
    );
}

#[test]
fn anywhere_else_it_stays_text() {
    let home = Home::new();
    let (mut proxy, reference) = (writer(&home), format!("{{{{spill:{}}}}}", home.put("secret")));
    let around = json!({ "body": format!("see {reference}"), "rows": [reference] });
    assert_eq!(received(&mut proxy, "write", &around), around);
    assert_eq!(received(&mut proxy, "send", &json!({ "body": reference })), json!({ "body": reference }));
}

#[test]
fn a_bad_reference_fails_the_call_before_the_tool_runs() {
    let home = Home::new();
    let (mut proxy, document, binary) = (writer(&home), home.put("{}"), home.put([0xff; 999]));
    let running = home.client().create(Default::default()).unwrap();
    for (reference, cause) in [
        ("a".repeat(20), "not_found"),
        ("nonsense".into(), "an id is"),
        (format!("{document}|.["), "bad_argument"),
        (format!("{document}|.missing"), "null"),
        (binary, "not UTF-8"),
        (running.id().to_string(), "running"),
    ] {
        let result = proxy.client.call("write", json!({ "body": format!("{{{{spill:{reference}}}}}") }));
        assert!(result["isError"] == true && text_of(&result).contains(cause), "{result}");
    }
    assert_eq!(received(&mut proxy, "write", &json!({ "body": "first" }))["body"], "first");
}
