//! What depends on the MCP client.

use serde_json::{Value, json};
use spill_client::Builder;

use crate::fronts::{fronts, fronts_with};
use crate::support::{Home, Wrapped, id_of, log, text_of, text_result};

fn typed_tool() -> Value {
    json!({ "name": "tool", "inputSchema": { "type": "object" }, "outputSchema": { "type": "object" } })
}

fn call_with_id(call_id: &str) -> Value {
    json!({ "name": "tool", "arguments": {}, "_meta": { "callId": call_id } })
}

#[test]
fn a_script_gets_the_whole_result_and_the_schema_and_the_model_gets_a_stub() {
    let home = Home::with("threshold_bytes = 9000");
    let mut result = text_result(&log(2000, None));
    result["structuredContent"] = json!({ "lines": 2000 });
    let from_script = call_with_id("exec-0b6f2c1e-7d55-4a0e-9f0a-3c1d2e4f5a6b");
    for mut front in fronts(&home, "codex-mcp-client") {
        assert_eq!(front.list(json!([typed_tool()]))[0], typed_tool());
        assert!(front.call_with(from_script.clone(), &result) == result);
        id_of(&front.call_with(call_with_id("call_0001"), &result));
    }
    for mut front in fronts(&home, "another client") {
        assert_eq!(front.list(json!([typed_tool()]))[0].get("outputSchema"), None);
        id_of(&front.call_with(from_script.clone(), &result));
    }
}

#[test]
fn in_opencodes_code_mode_every_result_passes_whole() {
    let home = Home::new();
    let result = text_result(&log(2000, None));
    for (variables, passes) in [
        (&[("OPENCODE_EXPERIMENTAL_CODE_MODE", "1")][..], true),
        (&[("OPENCODE_EXPERIMENTAL", "true")], true),
        (&[("OPENCODE_EXPERIMENTAL", "true"), ("OPENCODE_EXPERIMENTAL_CODE_MODE", "0")], false),
    ] {
        let mut command = home.spill(&["wrap"]);
        command.envs(variables.iter().copied());
        let mut proxy = Wrapped::around(&home, command);
        proxy.exchange("initialize", json!({ "clientInfo": { "name": "opencode" } }), &json!({}));
        assert_eq!(proxy.call("tool", &result) == result, passes, "{variables:?}");
    }
}

#[test]
fn a_tool_gets_the_room_that_it_asks_of_its_client_and_no_more() {
    let home = Home::new();
    let tools =
        json!([{ "name": "tool", "inputSchema": {}, "_meta": { "anthropic/maxResultSizeChars": 200_000 } }]);
    let within = text_result(&log(2000, None));
    for (host, is_addressed) in [("claude-code", true), ("gemini-cli-mcp-client", false)] {
        for mut front in fronts(&home, host) {
            front.list(tools.clone());
            assert_eq!(front.call(&within) == within, is_addressed, "{host}");
            id_of(&front.call(&text_result(&log(4000, None))));
        }
    }
}

#[test]
fn with_a_shared_explore_tool_none_is_listed_and_stubs_spell_its_name_for_the_client() {
    let home = Home::new();
    for (host, name) in [
        ("claude-code", "mcp__spill__spill_explore"),
        ("gemini-cli-mcp-client", "mcp_spill_spill_explore"),
        ("opencode", "spill_spill_explore"),
        ("another client", "spill_explore"),
    ] {
        for mut front in
            fronts_with(&home, host, &["--explore-via", "spill"], Builder::new().explore_via("spill"))
        {
            assert_eq!(front.list(json!([typed_tool()])).as_array().unwrap().len(), 1);
            let stub = text_of(&front.call(&text_result(&log(2000, None))));
            assert!(stub.contains(&format!("call {name} {{")), "{stub}");
        }
    }
}

#[test]
fn explore_replies_stay_under_a_cap_on_lines_and_lose_none() {
    let home = Home::new();
    let text = "a\nb\nc\nd\n".repeat(1500);
    for mut front in fronts(&home, "opencode") {
        let id = id_of(&front.call(&text_result(&text)));
        let read = front.pages(json!({ "id": id, "op": "read", "max_bytes": 50_000 }));
        let found = front.pages(json!({ "id": id, "pattern": "b", "context": 2, "max_bytes": 50_000 }));
        assert!(read.iter().chain(&found).all(|page| page.lines().count() < 2000));
        assert!(read.concat() == text);
        assert_eq!(found.concat().matches(":b\n").count(), 1500);
    }
}
