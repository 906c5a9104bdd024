//! What `spill setup` adds besides wrapping, and what it makes of an older setup's work.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Home, McpClient, SPILL};
use crate::{shell, shell_command};

fn write(home: &Home, name: &str, text: impl ToString) {
    fs::create_dir_all(home.path().join(name).parent().unwrap()).unwrap();
    home.file(name, text.to_string());
}

/// With `SPILL` for the path of our executable.
fn read(home: &Home, name: &str) -> Value {
    let text = fs::read_to_string(home.path().join(name)).unwrap();
    serde_json::from_str(&text.replace(SPILL, "SPILL")).unwrap()
}

/// Runs `spill setup --yes` in a project of its own, and gives what it showed.
#[track_caller]
fn setup(home: &Home, flags: &str) -> String {
    shell(home, &format!("mkdir -p app; cd app; spill setup --yes {flags}")).said(0, "")
}

fn fingerprint(home: &Home) -> String {
    shell(home, "find . -type f -exec md5sum {} + | sort").clean()
}

fn one_server(entry: Value) -> Value {
    json!({ "mcpServers": { "a": entry } })
}

#[test]
fn an_undo_restores_each_file_and_removes_the_new_ones_however_many_setups_there_were() {
    let home = Home::new();
    write(&home, ".claude.json", r#"{"mcpServers":{"a":{"command":"a","args":[]},"b":{"command":"b"}}}"#);
    write(
        &home,
        ".gemini/settings.json",
        "{ /* mine */ \"mcpServers\": {}, \"hooks\": {\"AfterTool\": []} }\r\n",
    );
    write(&home, ".config/opencode/opencode.json", r#"{"permission": "ask"}"#);
    write(&home, ".codex/config.toml", "[mcp_servers.a]\ncommand = 'a'\n\n[tui]\ntheme = 'dark' # mine\n");
    let before = fingerprint(&home);
    for flags in ["--server a", "", "--failed-commands", "--client codex"] {
        setup(&home, flags);
    }
    let permission = &read(&home, ".config/opencode/opencode.json")["permission"];
    assert_eq!(permission.to_string(), r#"{"*":"ask","spill_spill_explore":"allow"}"#);
    assert!(
        fs::read_to_string(home.path().join(".codex/config.toml")).unwrap().contains("[mcp_servers.spill]\n")
    );
    shell(&home, "spill setup --yes").said(0, "Nothing to change");
    setup(&home, "--undo");
    assert_eq!(fingerprint(&home), before);
}

#[test]
fn all_of_it_is_shown_first_and_the_users_own_settings_stay() {
    let home = Home::new();
    let hook = json!({ "matcher": "Edit", "hooks": [{ "type": "command", "command": "fmt" }] });
    let mut settings = json!({ "permissions": { "allow": ["Read"] }, "hooks": { "PostToolUse": [hook] } });
    write(&home, ".claude/settings.json", &settings);
    let shown = shell(&home, "spill setup --dry-run --failed-commands").said(0, "Nothing was written");
    for part in
        ["spill mcp", "mcp__spill__spill_explore", "spill hook claude-code", "CLAUDE_CODE_SHELL_PREFIX"]
    {
        assert!(shown.contains(part), "{shown}");
    }
    setup(&home, "--failed-commands");
    let mut edited = read(&home, ".claude/settings.json");
    assert_eq!(edited["hooks"]["PostToolUse"][0], hook);
    edited["model"] = "large".into();
    write(&home, ".claude/settings.json", edited.to_string().replace("SPILL", SPILL));

    setup(&home, "--no-hooks");
    settings["model"] = "large".into();
    let without_hooks = read(&home, ".claude/settings.json");
    assert!(without_hooks["hooks"] == settings["hooks"] && without_hooks["env"].is_null());
    assert!(!home.path().join(".claude/spill-shell-prefix").exists());
    setup(&home, "--undo");
    assert_eq!(read(&home, ".claude/settings.json"), settings);
}

#[test]
fn a_server_hides_its_tool_only_beside_the_one_that_serves_it() {
    let home = Home::new();
    for name in ["app/.cursor/mcp.json", "named.json"] {
        write(&home, name, one_server(json!({ "command": "a", "tools": ["b"] })));
    }
    setup(&home, "");
    setup(&home, "--file ../named.json");
    assert_eq!(read(&home, "named.json")["mcpServers"].as_object().unwrap().len(), 1);
    assert_eq!(read(&home, "named.json")["mcpServers"]["a"]["args"], json!(["wrap", "--", "a"]));
    let servers = read(&home, "app/.cursor/mcp.json")["mcpServers"].take();
    assert_eq!(servers["a"]["args"], json!(["wrap", "--explore-via", "spill", "--", "a"]));
    assert_eq!(servers["spill"], json!({ "command": "spill", "args": ["mcp"] }));

    let mut client = McpClient::connect(shell_command(&home, "exec spill mcp"));
    let (_, found) = client.explore(json!({ "id": home.put("one\ntwo\n"), "op": "grep", "pattern": "tw" }));
    assert!(found.contains("2:two"), "{found}");
}

#[test]
fn without_the_explore_server_there_is_no_hook_and_each_server_keeps_its_tool() {
    let mut taken = one_server(json!({ "command": "a" }));
    taken["mcpServers"]["spill"] = json!({ "command": "oil-spill-data" });
    for (config, rules, reason) in [
        (taken, json!({}), "another server has that name"),
        (
            one_server(json!({ "command": "a" })),
            json!({ "allowedMcpServers": [{ "serverName": "a" }] }),
            "does not list",
        ),
    ] {
        let home = Home::new();
        write(&home, ".claude.json", config);
        write(&home, ".claude/remote-settings.json", rules);
        assert!(setup(&home, "").contains(reason));
        assert_eq!(read(&home, ".claude.json")["mcpServers"]["a"]["args"], json!(["wrap", "--", "a"]));
        assert!(!home.path().join(".claude/settings.json").exists());
    }
}

#[test]
fn an_administrators_lists_see_what_they_saw_before() {
    let local = json!({ "command": "a", "args": ["b"] });
    let remote = json!({ "type": "http", "url": "https://a.example/mcp", "headers": { "X-Key": "k" } });
    for list in ["allowedMcpServers", "deniedMcpServers"] {
        for (entry, rule) in [
            (&local, json!({ "serverCommand": ["a", "b"] })),
            (&remote, json!({ "serverUrl": "https://*.example/*" })),
        ] {
            let home = Home::new();
            write(&home, ".claude.json", one_server(entry.clone()));
            setup(&home, "");
            assert_ne!(&read(&home, ".claude.json")["mcpServers"]["a"], entry);
            write(&home, ".claude/remote-settings.json", json!({ list: [rule] }));
            assert!(shell(&home, "spill doctor").said(1, "").contains("must not be wrapped"));
            setup(&home, "");
            assert!(setup(&home, "--also a").contains(list));
            assert_eq!(&read(&home, ".claude.json")["mcpServers"]["a"], entry);
        }
    }
}

#[test]
fn what_would_break_elsewhere_is_left_alone() {
    let home = Home::new();
    let own_path = one_server(json!({ "command": "a", "env": { "PATH": "/opt/bin" } }));
    let synced = json!({ "servers": { "synced": { "command": "a" } } });
    write(&home, "app/.mcp.json", &own_path);
    write(&home, ".claude.json", &own_path);
    write(&home, ".claude/settings.json", json!({ "env": { "CLAUDE_CODE_SHELL_PREFIX": "/bin/audit" } }));
    write(&home, ".config/Code/User/mcp.json", &synced);
    write(&home, ".config/Code/User/sync/mcp/lastSyncmcp.json", "{}");
    let shown = setup(&home, "--failed-commands");
    assert!(
        ["a PATH without spill", "syncs this file", "PREFIX already"].iter().all(|why| shown.contains(why)),
        "{shown}"
    );
    assert_eq!([read(&home, "app/.mcp.json"), read(&home, ".config/Code/User/mcp.json")], [own_path, synced]);
    assert_eq!(read(&home, ".claude.json")["mcpServers"]["a"]["command"], "SPILL");
    assert_eq!(read(&home, ".claude/settings.json")["env"]["CLAUDE_CODE_SHELL_PREFIX"], "/bin/audit");
}

#[test]
fn gemini_admits_the_server_only_where_it_has_a_list() {
    for (allowed, expected) in [(json!(["a"]), json!(["a", "spill"])), (json!([]), json!([]))] {
        let home = Home::new();
        write(&home, ".gemini/settings.json", json!({ "mcp": { "allowed": allowed } }));
        setup(&home, "");
        assert_eq!(read(&home, ".gemini/settings.json")["mcp"]["allowed"], expected);
    }
}

#[test]
fn an_older_wrapping_is_brought_up_to_date_and_keeps_the_users_flags() {
    let home = Home::new();
    let remote = ["wrap", "--url", "${env:SECRET}", "--header-env", "Key=SPILL_HEADER_KEY"];
    let local = ["wrap", "--tool-name", "spill_explore_b", "--skip", "read_*", "--", "b", "--", "c"];
    let old = json!({ "mcpServers": {
        "a": { "command": "/moved/spill", "args": remote, "env": { "SPILL_HEADER_KEY": "k" } },
        "b": { "command": "/moved/spill", "args": local, "tools": ["x", "spill_explore_b"] },
    } });
    write(&home, ".cursor/mcp.json", old);
    setup(&home, "");
    let servers = read(&home, ".cursor/mcp.json")["mcpServers"].take();
    let remote =
        ["wrap", "--explore-via", "spill", "--url-env", "SPILL_URL", "--header-env", "Key=SPILL_HEADER_KEY"];
    let env = json!({ "SPILL_HEADER_KEY": "k", "SPILL_URL": "${env:SECRET}" });
    assert_eq!(servers["a"], json!({ "command": "SPILL", "args": remote, "env": env }));
    let local = ["wrap", "--explore-via", "spill", "--skip", "read_*", "--", "b", "--", "c"];
    assert_eq!(servers["b"], json!({ "command": "SPILL", "args": local, "tools": ["x"] }));
    setup(&home, "--undo");
    let bare = json!({
        "a": { "url": "${env:SECRET}", "headers": { "Key": "k" } },
        "b": { "command": "b", "args": ["--", "c"], "tools": ["x"] },
    });
    assert_eq!(read(&home, ".cursor/mcp.json"), json!({ "mcpServers": bare }));
}
