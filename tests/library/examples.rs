use std::process::Command;

use serde_json::json;

use crate::support::{Daemon, McpClient, eventually, example, id_of, text_of};

fn command(name: &str, daemon: &Daemon) -> Command {
    let mut command = Command::new(example(name));
    command.env("HOME", daemon.path()).env("SPILL_SOCKET", &daemon.socket);
    command
}

#[test]
fn every_writer_works_from_both_fronts() {
    let daemon = Daemon::start("");
    for name in ["writers_async", "writers_blocking"] {
        let output = command(name, &daemon).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        for line in
            ["put: all at once", "writer: bit by bit", "raw fd: from a child", "file fd: ", "path: by name"]
        {
            assert!(printed.contains(line), "{output:?}");
        }
    }
}

#[test]
fn one_line_gives_a_server_spilling_and_the_explore_tool() {
    let daemon = Daemon::start("");
    let mut client = McpClient::connect(command("minimal_server", &daemon));
    assert_eq!(client.request("tools/list", json!({}))["result"]["tools"][1]["name"], "spill_explore");
    assert!(text_of(&client.call("report", json!({ "rows": 2 }))).starts_with("[{"));
    let id = id_of(&client.call("report", json!({ "rows": 9000 })));
    assert_eq!(client.explore(json!({ "id": id, "op": "jq", "jq_expr": "length" })).1, "9000\n");
}

#[test]
fn tools_store_their_own_output() {
    let daemon = Daemon::start("");
    let mut client = McpClient::connect(command("export_server", &daemon));
    let id_in = |result| text_of(&result).split([' ', '.', ':']).nth(2).unwrap().to_owned();
    let export = id_in(client.call("export", json!({ "rows": 20_000 })));
    eventually("the export", || {
        (client.explore(json!({ "id": export })).0["status"] != "running").then_some(())
    });
    assert_eq!(client.explore(json!({ "id": export, "jq_expr": "length", "slurp": true })).1, "20000\n");
    let output = id_in(client.call("shell", json!({ "command": "echo out; echo err >&2" })));
    assert_eq!(client.explore(json!({ "id": output, "op": "read" })).1, "out\nerr\n");
}
