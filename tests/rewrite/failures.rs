//! Results that cannot be stored, or not whole.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use spill_client::{Builder, Call, Label, OnError};

use crate::fronts::{fronts, fronts_with, offered_calls};
use crate::support::{Home, McpClient, Wrapped, example, id_of, log, text_of, text_result};

#[test]
fn past_the_cap_the_start_and_the_last_lines_are_kept() {
    let home = Home::with("max_file_mib = 1");
    for mut front in fronts(&home, "another client") {
        let denied = front.call(&text_result(&log(50_000, None)));
        let stub = text_of(&denied);
        assert!(
            denied["isError"] == true && stub.contains("already run") && stub.contains("max_file_mib"),
            "{stub}"
        );
        assert!(stub.len() <= 2048 + 512 && stub.contains("/items/49999 "), "{stub}");
        let (status, body) =
            front.explore(&json!({ "id": id_of(&denied), "pattern": "/items/(9000|30000|49999) " }));
        assert_eq!((&status["status"], &status["total"]), (&json!("failed"), &json!(2)), "{body}");
        assert!(front.explore(&offered_calls(&stub)[0]).1.contains("/items/0 "));
    }
}

#[test]
fn a_client_that_shortens_results_itself_gets_what_cannot_be_stored_unless_that_is_denied() {
    let home = Home::with("max_file_mib = 1");
    let result = text_result(&log(20_000, None));
    for host in ["claude-code", "codex-mcp-client", "Visual Studio Code"] {
        for mut front in fronts(&home, host) {
            assert!(front.call(&result) == result, "{host}");
        }
    }
    assert_eq!(home.client().list().unwrap(), []);
    for mut front in
        fronts_with(&home, "claude-code", &["--on-error", "deny"], Builder::new().on_error(OnError::Deny))
    {
        assert_eq!(front.call(&result)["isError"], true);
    }
}

#[test]
fn a_late_preview_gives_way_to_the_head_and_the_tail() {
    let home = Home::new();
    let client = home.client();
    let info = client.put(Label::default(), log(9000, None).as_bytes()).unwrap();
    assert!(client.stub(Call::new("t"), &info, false).contains("kind: log"));
    let threads = std::fs::read_dir(format!("/proc/{}/task", client.status().unwrap().pid)).unwrap();
    let children =
        threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("children")).ok());
    for worker in children.collect::<String>().split_whitespace() {
        kill_process(Pid::from_raw(worker.parse().unwrap()).unwrap(), Signal::STOP).unwrap();
    }
    let stub = client.stub(Call::new("t"), &info, true);
    assert!(stub.len() <= 2048 + 512 && stub.contains("FAILED") && stub.contains("stored whole"), "{stub}");
    assert!(stub.contains("/items/0 ") && stub.contains("[…]") && stub.contains("/items/8999 "), "{stub}");
}

/// A way to have no store: what breaks a home, and the words that name it.
type Fault = (fn(&Home), &'static str);

const FAULTS: [Fault; 3] = [
    (|home| home.configure("ttl = "), "config.toml:3"),
    (|home| home.configure("threshold_bytes = \"big\""), "threshold_bytes"),
    (|home| drop(home.file(".local", "")), ".local/state/spill"),
];

/// `call` gives what the model gets of a JSON list with that many rows.
fn check_recovery(home: &Home, cause: &str, mut call: impl FnMut(usize) -> Value) {
    assert!(text_of(&call(2)).starts_with("[{"));
    let denied = call(9000);
    let stub = text_of(&denied);
    assert!(denied["isError"] == true && stub.contains(cause), "{stub}");
    assert!(stub.contains("[{") && stub.contains("[…]") && stub.ends_with("}]"), "{stub}");

    let _ = std::fs::remove_file(home.path().join(".local"));
    home.configure("");
    home.client();
    assert_eq!(home.run(&["jq", &id_of(&call(9000)), "length"], b""), b"9000\n");
}

#[test]
fn with_no_store_small_results_pass_large_ones_name_the_cause_and_mending_it_is_enough() {
    for (spoil, cause) in FAULTS {
        let home = Home::new();
        spoil(&home);
        let mut proxy = Wrapped::start(&home, &[]);
        let rows = |count| text_result(&json!(vec![json!({ "region": "eu" }); count]).to_string());
        check_recovery(&home, cause, |count| proxy.call("report", &rows(count)));

        let home = Home::new();
        spoil(&home);
        let mut linked = McpClient::connect(home.command(example("minimal_server")));
        check_recovery(&home, cause, |count| linked.call("report", json!({ "rows": count })));
    }
}

#[test]
fn a_server_starts_with_no_home_and_no_daemon() {
    let mut command = std::process::Command::new(example("minimal_server"));
    command.env_clear().env("SPILL_SOCKET", "/nonexistent/socket");
    let mut client = McpClient::connect(command);
    assert!(text_of(&client.call("report", json!({ "rows": 9000 }))).contains("/nonexistent/socket"));
}

#[test]
fn a_bad_edit_does_not_keep_a_new_server_from_the_running_daemon() {
    let home = Home::new();
    home.client();
    home.configure("ttl = ");
    id_of(
        &McpClient::connect(home.command(example("minimal_server"))).call("report", json!({ "rows": 9000 })),
    );
}
