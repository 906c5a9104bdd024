//! The official servers, unmodified, behind `spill wrap`.

use std::fs;

use serde_json::{Value, json};

use crate::Installed;
use crate::official::{Official, Sdk, test_each_client};
use crate::support::{Home, SPILL, id_of, log, require_tool, text_of};

const ORDERS: usize = 220_000;

fn orders() -> String {
    let order = |n: usize| {
        let status = if n == 123_456 { "disputed" } else { "paid" };
        format!(
            r#"{{"id":{n},"status":"{status}","amount":{},"note":"café order number {n} of the year 2027"}}"#,
            n % 997
        )
    };
    format!("[{}]", (0..ORDERS).map(order).collect::<Vec<_>>().join(",\n"))
}

fn filesystem(installed: &Installed, sdk: Sdk, home: &Home, flags: &[&str]) -> Official {
    let server = ["--", &installed.node_program("mcp-server-filesystem"), home.path().to_str().unwrap()];
    Official::wrapped(installed, sdk, home, &[flags, &server].concat())
}

test_each_client!(a_20_mb_file_gives_a_stub_and_answers_jq);
fn a_20_mb_file_gives_a_stub_and_answers_jq(installed: &Installed, sdk: Sdk) {
    let (home, orders) = (Home::new(), orders());
    assert!(orders.len() >= 20_000_000);
    let mut client = filesystem(installed, sdk, &home, &[]);
    assert!(client.tools.iter().any(|tool| tool == "spill_explore"));
    let stub = client.call("read_text_file", json!({ "path": home.file("orders.json", &orders) }));
    assert!(stub.to_string().len() < 4000, "{stub}");
    let program = r#"[length, (.[] | select(.status == "disputed") | .id)]"#;
    let answer = client.explore(json!({ "id": id_of(&stub), "op": "jq", "jq_expr": program }));
    assert_eq!(answer, format!("[{ORDERS},123456]"));
    assert!(home.cat(&id_of(&stub)) == orders.as_bytes());
    let small = client.call("read_text_file", json!({ "path": home.file("small.txt", "hello") }));
    assert_eq!(
        (text_of(&small).as_str(), &small["structuredContent"]),
        ("hello", &json!({ "content": "hello" }))
    );
}

#[test]
fn without_spill_that_file_is_too_much_for_the_typescript_clients() {
    let Some(installed) = Installed::find() else { return };
    let home = Home::new();
    let server = [&installed.node_program("mcp-server-filesystem"), home.path().to_str().unwrap()];
    let path = home.file("orders.json", orders());
    for sdk in [Sdk::TypeScript1, Sdk::TypeScript2] {
        let outcome =
            Official::stdio(&installed, sdk, &home, &server).call("read_text_file", json!({ "path": path }));
        assert!(
            outcome["error"].as_str().is_some_and(|error| error.contains("closed")),
            "{:.200}",
            outcome.to_string()
        );
    }
}

#[test]
fn a_5_mb_file_goes_from_one_server_to_another_by_reference() {
    let Some(installed) = Installed::find() else { return };
    let (home, text) = (Home::new(), log(85_000, Some("\"quotes\", a \\, 多语言 and {{spill:text}}\r")));
    assert!(text.len() >= 5_000_000);
    let mut reader = filesystem(&installed, Sdk::TypeScript2, &home, &[]);
    let mut writer = filesystem(&installed, Sdk::Python2, &home, &["--expand-refs", "write_file"]);
    let read = json!({ "path": home.file("original.log", &text) });
    let stub = reader.call("read_text_file", read.clone());
    let copy = home.path().join("copy.log");
    let write = json!({ "path": copy, "content": format!("{{{{spill:{}}}}}", id_of(&stub)) });
    let written = writer.call("write_file", write.clone());
    assert!(fs::read(copy).is_ok_and(|bytes| bytes == text.as_bytes()), "{written}");
    let through_client: usize = [read, stub, write, written].iter().map(|part| part.to_string().len()).sum();
    assert!(through_client < 4000, "{through_client} bytes");
}

test_each_client!(a_large_commit_from_the_git_server_is_searchable);
fn a_large_commit_from_the_git_server_is_searchable(installed: &Installed, sdk: Sdk) {
    let Some(git) = require_tool("git") else { return };
    let home = Home::new();
    home.file("server.log", log(10_000, Some("payment declined")));
    home.file(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    for arguments in ["init -q -b main", "add server.log", "commit -qm Log"] {
        assert!(
            home.command(&git)
                .current_dir(home.path())
                .args(arguments.split(' '))
                .status()
                .unwrap()
                .success()
        );
    }
    let server = installed.path("python1/bin/mcp-server-git");
    let mut client = Official::wrapped(installed, sdk, &home, &["--", &server]);
    assert!(
        text_of(&client.call("git_status", json!({ "repo_path": home.path() }))).contains("On branch main")
    );
    let stub = client.call("git_show", json!({ "repo_path": home.path(), "revision": "HEAD" }));
    let found = client.explore(json!({ "id": id_of(&stub), "op": "grep", "pattern": "declined" }));
    let matches: Vec<_> = found.lines().filter(|line| !line.starts_with("@ ")).collect();
    assert!(matches.len() == 1 && matches[0].ends_with(":+payment declined"), "{found}");
}

test_each_client!(the_everything_server_answers_as_it_does_directly);
fn the_everything_server_answers_as_it_does_directly(installed: &Installed, sdk: Sdk) {
    let (home, server) = (Home::new(), installed.node_program("mcp-server-everything"));
    let mut direct = Official::stdio(installed, sdk, &home, &[&server, "stdio"]);
    let mut wrapped = Official::wrapped(installed, sdk, &home, &["--", &server, "stdio"]);
    assert_eq!(wrapped.revision, direct.revision);
    assert_eq!(wrapped.tools, [&direct.tools[..], &["spill_explore".into()]].concat());
    let calls: [(&str, Value); 6] = [
        ("get-sum", json!({ "a": 2, "b": 3 })),
        ("get-tiny-image", json!({})),
        ("get-resource-links", json!({ "count": 3 })),
        ("get-structured-content", json!({ "location": "Chicago" })),
        ("get-annotated-message", json!({ "messageType": "error", "includeImage": true })),
        ("trigger-long-running-operation", json!({ "duration": 0.1, "steps": 2 })),
    ];
    for (tool, arguments) in calls {
        let expected = direct.call(tool, arguments.clone());
        assert!(expected["content"].is_array() && expected["isError"] != true, "{expected}");
        assert_eq!(wrapped.call(tool, arguments), expected);
    }
    let message = log(5000, None);
    let stub = wrapped.call("echo", json!({ "message": message }));
    assert!(home.cat(&id_of(&stub)) == format!("Echo: {message}").as_bytes());
}

test_each_client!(a_stub_from_a_wrapped_server_is_explored_through_the_shared_tool);
fn a_stub_from_a_wrapped_server_is_explored_through_the_shared_tool(installed: &Installed, sdk: Sdk) {
    let home = Home::new();
    let mut files = filesystem(installed, sdk, &home, &["--explore-via", "spill"]);
    let mut shared = Official::stdio(installed, sdk, &home, &[SPILL, "mcp"]);
    assert!(shared.tools == ["spill_explore"] && !files.tools.contains(&shared.tools[0]));
    let path = home.file("server.log", log(10_000, Some("payment declined")));
    let stub = files.call("read_text_file", json!({ "path": path }));
    let found = shared.explore(json!({ "id": id_of(&stub), "op": "grep", "pattern": "declined" }));
    assert_eq!(found, "5001:payment declined");
}
