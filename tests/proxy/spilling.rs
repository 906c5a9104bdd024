//! What becomes of a result.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Home, Wrapped, eventually, id_of, log, text_of, text_result};

fn original(home: &Home, id: &str) -> Value {
    serde_json::from_slice(&home.run(&["cat", "--original", id], b"")).unwrap()
}

#[test]
fn a_result_at_the_threshold_passes_byte_for_byte_and_one_over_it_spills() {
    let home = Home::new();
    let mut proxy = Wrapped::start(&home, &[]);
    let frame = r#"{"z":1.10, "big":123456789012345678901234567890,"content":[{"type":"text","text":"caf\u00e9PAD"}]}"#;
    for (size, passes) in [(65536, true), (65537, false)] {
        let result = frame.replace("PAD", &"x".repeat(size - frame.len() + 3));
        let line = proxy.exchange_raw("tools/call", json!({ "name": "t" }), &format!("\"result\":{result}"));
        assert_eq!(String::from_utf8(line).unwrap().contains(&result), passes);
    }
}

#[test]
fn a_log_is_stored_whole_and_found_again_through_another_proxy_and_daemon() {
    let (home, text) = (Home::new(), log(50_000, Some("payment declined code=7F3A")));
    let result = json!({ "content": text_result(&text)["content"], "structuredContent": { "content": text }, "isError": true });
    let shown = Wrapped::start(&home, &[]).call("logs", &result);
    let (id, stub) = (id_of(&shown), text_of(&shown));
    assert!(stub.len() <= 2048 + 512 && stub.contains("FAILED") && stub.contains("code=7F3A"), "{stub}");
    assert_eq!((&shown["isError"], shown.get("structuredContent")), (&json!(true), None));
    home.run(&["stop"], b"");
    let (_, found) =
        Wrapped::start(&home, &[]).client.explore(json!({ "id": id, "op": "grep", "pattern": "7F[0-9]A" }));
    assert_eq!(found, "25001:payment declined code=7F3A\n");
    assert_eq!((home.cat(&id), original(&home, &id)), (text.into_bytes(), result));
    let status = home.client().status().unwrap();
    assert_eq!(status.entries, 1);
}

#[test]
fn every_kind_of_block_comes_back_in_the_original() {
    let home = Home::new();
    let result = json!({
        "content": [
            { "type": "text", "text": log(2000, None), "annotations": { "priority": 1 } },
            { "type": "text", "text": "for your eyes\n".repeat(999), "annotations": { "audience": ["user"] } },
            { "type": "audio", "mimeType": "audio/wav", "data": "AQID".repeat(300_000) },
            { "type": "resource", "resource": { "uri": "file:///a", "text": "a\n".repeat(9999) } },
            { "type": "hologram", "frames": vec![7; 9999] },
        ],
        "_meta": { "trace": "t".repeat(99_999), "page": 1 },
    });
    let mut proxy = Wrapped::start(&home, &[]);
    let shown = proxy.call("t", &result);
    assert!(shown.to_string().len() < 5000 && text_of(&shown).contains("/items/1999 "));
    assert_eq!(original(&home, &id_of(&shown)), result);
    let private = home.client().list().unwrap().into_iter().find(|info| info.label.user_only).unwrap().id;
    assert!(
        text_of(&proxy.client.call("spill_explore", json!({ "id": private, "op": "read" })))
            .starts_with("not_found")
    );
    assert!(home.cat(private.as_str()).starts_with(b"for your eyes"));
}

#[test]
fn a_failed_spill_denies_with_a_preview_or_warns() {
    let (home, result) = (Home::with("max_file_mib = 1"), text_result(&log(50_000, None)));
    let denied = Wrapped::start(&home, &[]).call("t", &result);
    let text = text_of(&denied);
    assert!(
        denied["isError"] == true && text.contains("already run") && text.contains("/items/49999 "),
        "{text}"
    );
    assert_eq!(Wrapped::start(&home, &["--on-error", "warn"]).call("t", &result), result);
}

#[test]
fn with_no_daemon_at_the_named_socket_small_results_pass_and_large_ones_are_denied() {
    let home = Home::with("threshold_bytes = 4096");
    let mut proxy = Wrapped::start(&home, &["--socket", "/nonexistent/socket"]);
    assert_eq!(proxy.call("t", &text_result("fine")), text_result("fine"));
    assert!(
        text_of(&proxy.call("t", &text_result(&log(100, None))))
            .contains("no spilld is listening at /nonexistent")
    );
    assert!(!home.paths.socket.exists());
}

#[test]
fn rules_apply_by_tool_and_flags_override_the_file() {
    let home = Home::with(
        "threshold_bytes = 4096\n[spill.tools.\"raw_*\"]\nskip = true\n[spill.tools.roomy]\nthreshold_bytes = 9000",
    );
    let (mut proxy, result) = (Wrapped::start(&home, &[]), text_result(&log(100, None)));
    assert_eq!(
        [proxy.call("raw_dump", &result), proxy.call("roomy", &result)],
        [result.clone(), result.clone()]
    );
    assert!(proxy.call("other", &result).to_string().len() <= 4096);
    assert_eq!(Wrapped::start(&home, &["--threshold-bytes", "9000"]).call("other", &result), result);
}

#[test]
fn a_host_with_its_own_cap_gets_a_lower_threshold() {
    let (home, result) = (Home::new(), text_result(&log(200, None)));
    let mut proxy = Wrapped::start(&home, &[]);
    assert_eq!(proxy.call("t", &result), result);
    proxy.exchange("initialize", json!({ "clientInfo": { "name": "Cline" } }), &json!({}));
    let id = id_of(&proxy.call("t", &result));
    assert!(
        proxy
            .client
            .call("spill_explore", json!({ "id": id, "op": "read", "max_bytes": 99_999 }))
            .to_string()
            .len()
            < 8000
    );

    let call =
        |host| json!({ "name": "t", "_meta": { "io.modelcontextprotocol/clientInfo": { "name": host } } });
    let failure = json!({ "content": result["content"], "isError": true });
    assert_eq!(proxy.exchange("tools/call", call("claude-code"), &result), result);
    id_of(&proxy.exchange("tools/call", call("claude-code"), &failure));
    id_of(&proxy.exchange("tools/call", call("opencode"), &text_result(&"1\n".repeat(2500))));
}

#[test]
fn a_reloaded_threshold_reaches_a_running_proxy() {
    let (home, result) = (Home::new(), text_result(&log(100, None)));
    let mut proxy = Wrapped::start(&home, &[]);
    assert_eq!(proxy.call("t", &result), result);
    home.configure("threshold_bytes = 4096");
    kill_process(Pid::from_raw(home.client().status().unwrap().pid as i32).unwrap(), Signal::HUP).unwrap();
    eventually("the new threshold", || (proxy.call("t", &result) != result).then_some(()));
}

#[test]
fn results_live_as_long_as_their_proxy() {
    let home = Home::with("ttl = \"3s\"\nkeep_alive = true");
    let mut proxy = Wrapped::start(&home, &[]);
    let (kept, idle) = (id_of(&proxy.call("t", &text_result(&log(2000, None)))), home.put("idle"));
    std::thread::sleep(Duration::from_secs(4));
    assert!(text_of(&proxy.client.call("spill_explore", json!({ "id": idle }))).starts_with("expired"));
    assert_eq!(proxy.client.explore(json!({ "id": kept })).0["lines"], 2000);
}
