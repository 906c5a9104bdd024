//! The example servers, which link the library and talk to a `spilld` that was started on its own.

use serde_json::json;
use spill_client::Id;

use crate::official::{Official, Sdk, test_each_client};
use crate::support::{Daemon, Home, eventually, example, id_of, text_of};
use crate::{HttpServer, Installed};

const ROWS: u32 = 30_000;

fn on_stdio(installed: &Installed, sdk: Sdk, home: &Home, daemon: &Daemon, name: &str) -> Official {
    let socket = format!("SPILL_SOCKET={}", daemon.socket.display());
    Official::stdio(installed, sdk, home, &["env", &socket, example(name).to_str().unwrap()])
}

fn id_in(text: &str) -> String {
    let mut words = text.split(|character: char| !character.is_ascii_alphanumeric());
    words.find(|word| word.parse::<Id>().is_ok()).unwrap_or_else(|| panic!("no id in {text}")).into()
}

/// Returns the id of the report.
fn check_report(client: &mut Official) -> String {
    assert_eq!(text_of(&client.call("report", json!({ "rows": 0 }))), "[]");
    let stub = client.call("report", json!({ "rows": ROWS }));
    assert!(stub.to_string().len() < 4000, "{stub}");
    let program = r#"map(select(.region == "eu")) | length"#;
    assert_eq!(client.explore(json!({ "id": id_of(&stub), "op": "jq", "jq_expr": program })), "10000");
    id_of(&stub)
}

/// Returns the id of the export.
fn check_export(client: &mut Official) -> String {
    let id = id_in(&text_of(&client.call("export", json!({ "rows": ROWS }))));
    eventually("the export to end", || {
        let status = text_of(&client.call("spill_explore", json!({ "id": id })));
        (!status.contains("running")).then_some(())
    });
    let count = client.explore(json!({ "id": id, "op": "jq", "jq_expr": "length", "slurp": true }));
    assert_eq!(count, ROWS.to_string());
    id
}

test_each_client!(both_examples_work_on_stdio);
fn both_examples_work_on_stdio(installed: &Installed, sdk: Sdk) {
    let (home, daemon) = (Home::new(), Daemon::start(""));
    check_report(&mut on_stdio(installed, sdk, &home, &daemon, "minimal_server"));
    let mut client = on_stdio(installed, sdk, &home, &daemon, "export_server");
    check_report(&mut client);
    check_export(&mut client);
    let id = id_in(&text_of(&client.call("shell", json!({ "command": "seq 100000" }))));
    assert_eq!(client.explore(json!({ "id": id, "op": "read", "line_offset": -1 })), "100000");
    assert_eq!(daemon.client().list().unwrap().len(), 4);
}

test_each_client!(over_http_two_tokens_cannot_see_each_others_results);
fn over_http_two_tokens_cannot_see_each_others_results(installed: &Installed, sdk: Sdk) {
    let (home, daemon) = (Home::new(), Daemon::start(""));
    let server = HttpServer::start(|port| {
        let mut command = home.command(example("export_server"));
        command.env("SPILL_SOCKET", &daemon.socket).args(["--listen", &format!("127.0.0.1:{port}")]);
        command
    });
    let mut clients = ["alice", "bob"].map(|token| Official::http(installed, sdk, &home, &server.url, token));
    if matches!(sdk, Sdk::Python2 | Sdk::TypeScript2) {
        assert_eq!(clients[0].revision.as_deref(), Some("2026-07-28"));
    }
    let ids = clients.each_mut().map(|client| [check_report(client), check_export(client)]);
    for (client, others) in clients.iter_mut().zip(ids.iter().rev()) {
        let mut read = |id: &str| {
            text_of(&client.call("spill_explore", json!({ "id": id, "op": "read" }))).replace(id, "ID")
        };
        let unknown = read(&"0".repeat(20));
        assert!(unknown.starts_with("not_found"), "{unknown}");
        others.iter().for_each(|id| assert_eq!(read(id), unknown));
    }
}
