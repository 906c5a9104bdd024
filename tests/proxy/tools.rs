//! The added tool, and our changes to `tools/list`.

use serde_json::{Value, json};

use crate::support::{Home, SPILL, Wrapped, id_of, log, text_of, text_result};

fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object" }, "outputSchema": { "type": "object" } })
}

fn names(page: &Value) -> Vec<&str> {
    page["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn the_tool_is_added_once_and_schemas_go_on_every_page() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &[]);
    let first = proxy.exchange(
        "tools/list",
        json!({}),
        &json!({ "tools": [tool("a")], "nextCursor": "2", "ttlMs": 5 }),
    );
    let second = proxy.exchange("tools/list", json!({ "cursor": "2" }), &json!({ "tools": [tool("b")] }));
    assert_eq!(
        (names(&first), names(&second), &first["ttlMs"]),
        (vec!["a", "spill_explore"], vec!["b"], &json!(5))
    );
    assert!(!format!("{first}{second}").contains("outputSchema"));
    assert_eq!(proxy.exchange("tools/list", json!({}), &json!({ "tools": [] })), json!({ "tools": [] }));
}

#[test]
fn skipped_tools_and_views_keep_their_schemas_and_results() {
    let home = Home::new();
    let (mut proxy, result) = (Wrapped::start(&home, &["--skip", "raw*"]), text_result(&log(2000, None)));
    let mut view = tool("chart");
    view["_meta"] = json!({ "ui": { "resourceUri": "ui://chart" } });
    let page = proxy.exchange("tools/list", json!({}), &json!({ "tools": [view, tool("raw_dump")] }));
    assert_eq!(page["tools"].as_array().unwrap()[..2], [view, tool("raw_dump")]);
    assert!(proxy.call("chart", &result) == result && proxy.call("raw_dump", &result) == result);
}

#[test]
fn a_tool_of_the_same_name_is_never_shadowed() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &["--tool-name", "search"]);
    assert_eq!(
        names(&proxy.exchange("tools/list", json!({}), &json!({ "tools": [tool("search")] }))),
        ["search", "search_2"]
    );
    let shown = proxy.call("search", &text_result(&log(2000, None)));
    assert!(text_of(&shown).contains("call search_2 {"));
    assert!(
        text_of(&proxy.client.call("search_2", json!({ "id": id_of(&shown) }))).contains("\"lines\":2000")
    );
}

#[test]
fn stacked_proxies_act_as_one_even_with_two_stores() {
    let (home, inner) = (Home::new(), crate::support::Daemon::start(""));
    let socket = inner.socket.to_str().unwrap();
    let mut proxy =
        Wrapped::start(&home, &["--threshold-bytes", "4096", "--", SPILL, "wrap", "--socket", socket]);
    assert_eq!(
        names(&proxy.exchange("tools/list", json!({}), &json!({ "tools": [tool("a")] }))),
        ["a", "spill_explore"]
    );
    let id = id_of(&proxy.call("a", &text_result(&log(2000, None))));
    let page = proxy.client.call("spill_explore", json!({ "id": id, "op": "read" }));
    assert!(text_of(&page).contains("/items/0 ") && page.to_string().len() <= 4096);
    assert_eq!((home.client().status().unwrap().entries, inner.client().status().unwrap().entries), (0, 1));
}

#[test]
fn a_bad_call_gets_an_error_that_a_model_can_act_on() {
    let home = Home::new();
    let (mut proxy, id) = (Wrapped::start(&home, &[]), home.put("[1]"));
    for (arguments, opening) in [
        (json!({ "id": "../../etc/passwd" }), "bad_argument"),
        (json!({ "id": "a".repeat(20) }), "not_found"),
        (json!({ "id": id, "op": "jq", "jq_expr": ".[" }), "bad_argument"),
        (json!({ "id": id, "op": "grep", "pattern": "x".repeat(999_999) }), "limit"),
        (json!([]), "bad_argument: `id` is required"),
    ] {
        let result = proxy.client.call("spill_explore", arguments);
        assert!(result["isError"] == true && text_of(&result).starts_with(opening), "{result}");
    }
    assert_eq!(home.cat(&id), b"[1]");
}
