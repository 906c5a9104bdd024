//! What `spill setup` makes of each client's format, and that `--undo` takes it back.

use std::fs;

use serde_json::{Value, json};

use crate::spill;
use crate::support::{Home, McpClient, SPILL, id_of};

/// Wraps `text` as the file `name`. Gives the new text, what was shown, and the text after an undo with no backup.
fn there_and_back(name: &str, text: &str, flags: &[&str]) -> [String; 3] {
    let home = Home::new();
    let path = home.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    let setup = |flags: &[&str], words| {
        spill(&home, &[&["setup", "--yes", "--file", name], flags].concat()).said(0, words)
    };
    let shown = setup(flags, "");
    let wrapped = fs::read_to_string(&path).unwrap();
    setup(flags, "Nothing to change");
    setup(&["--undo"], "");
    assert_eq!(fs::read_to_string(&path).unwrap(), text, "with the backup, an undo is exact");
    fs::write(&path, &wrapped).unwrap();
    let _ = fs::remove_file(path.with_added_extension("spill-backup"));
    setup(&["--undo"], "");
    let own_path = fs::canonicalize(SPILL).unwrap();
    [wrapped.replace(own_path.to_str().unwrap(), "SPILL"), shown, fs::read_to_string(&path).unwrap()]
}

/// The same for a file of plain JSON. Gives the wrapped value and what was shown.
fn wrap_json(name: &str, config: &Value, flags: &[&str]) -> (Value, String) {
    let [wrapped, shown, undone] = there_and_back(name, &format!("{config:#}"), flags);
    assert_eq!(&serde_json::from_str::<Value>(&undone).unwrap(), config);
    (serde_json::from_str(&wrapped).unwrap(), shown)
}

#[test]
fn claude_code_has_servers_for_the_user_and_for_each_project() {
    let config = json!({
        "mcpServers": { "files": { "type": "stdio", "command": "npx", "args": ["-y", "a b", "--"], "env": { "K": "v" } } },
        "projects": { "/src/app": { "mcpServers": { "git": { "command": "mcp-git" } } } },
    });
    let (wrapped, shown) = wrap_json(".claude.json", &config, &[]);
    let files = json!({ "type": "stdio", "command": "SPILL", "args": ["wrap", "--", "npx", "-y", "a b", "--"], "env": { "K": "v" } });
    assert_eq!(wrapped["mcpServers"]["files"], files);
    assert_eq!(
        wrapped["projects"]["/src/app"]["mcpServers"]["git"]["args"],
        json!(["wrap", "--", "mcp-git"])
    );
    assert!(shown.contains("- npx -y 'a b' --") && shown.contains("git (in /src/app)"), "{shown}");
}

#[test]
fn vs_code_keeps_its_comments_commas_and_layout() {
    let text = r#"{
	// mine
	"servers": {
		"db": {
			"command": "uvx", // pinned below
			"args": [
				"db@1.2", /* not 1.3 */
				"${input:dsn}",
			],
		},
	},
	"big": 123456789012345678901234567890
}"#;
    let [wrapped, _, undone] = there_and_back(".vscode/mcp.json", text, &[]);
    let added = "\"wrap\",\n\t\t\t\t\"--\",\n\t\t\t\t\"uvx\",\n\t\t\t\t\"db@";
    assert_eq!(wrapped, text.replace("uvx", "SPILL").replace("\"db@", added));
    assert_eq!(undone, text);
}

#[test]
fn codex_keeps_its_comments_and_lists_the_explore_tool() {
    let text = r#"model = "o5" # fast

# documentation
[mcp_servers.docs]
command = "npx" # from nvm
args = [
  "-y", # no prompt
  "docs",
]
enabled_tools = ["search"]

[mcp_servers.docs.env]
KEY = 'v'

[mcp_servers.bare]
command = "bare"
"#;
    let [wrapped, _, undone] = there_and_back(".codex/config.toml", text, &[]);
    let expected = text
        .replace("= \"npx\"", "= \"SPILL\"")
        .replace("  \"-y\"", "  \"wrap\",\n  \"--\",\n  \"npx\",\n  \"-y\"")
        .replace("\"search\"", "\"search\", \"spill_explore\"")
        .replace("= \"bare\"", "= \"SPILL\"\nargs = [\"wrap\", \"--\", \"bare\"]");
    assert_eq!(wrapped, expected);
    assert_eq!(undone, text);
}

#[test]
fn files_saved_on_windows_stay_that_way() {
    for (name, text) in [
        (
            "a.json",
            "\u{feff}{\r\n  \"mcpServers\": {\r\n    \"a\": {\r\n      \"command\": \"a\"\r\n    }\r\n  }\r\n}\r\n",
        ),
        ("a.toml", "\u{feff}# mine\r\n[mcp_servers.a]\r\ncommand = \"a\"\r\n"),
    ] {
        let [wrapped, _, undone] = there_and_back(name, text, &[]);
        assert!(wrapped.starts_with('\u{feff}') && wrapped.contains("\"wrap\""), "{wrapped:?}");
        assert_eq!(wrapped.matches('\n').count(), wrapped.matches("\r\n").count(), "{wrapped:?}");
        assert_eq!(undone, text);
    }
}

#[test]
fn where_names_may_clash_each_explore_tool_has_its_own() {
    let config = json!({ "mcpServers": { "my-db": { "command": "a" }, "My DB": { "command": "b" } } });
    let arguments = |name| {
        let servers = wrap_json(name, &config, &[]).0["mcpServers"].take();
        ["my-db", "My DB"].map(|server| servers[server]["args"][2].as_str().unwrap().to_owned())
    };
    assert_eq!(arguments(".cursor/mcp.json"), ["spill_explore_my_db", "spill_explore_my_db2"]);
    assert_eq!(arguments("unknown.json"), ["a", "spill_explore_my_db"]);
    assert_eq!(arguments(".mcp.json"), ["a", "b"]);
}

#[test]
fn a_remote_servers_url_and_key_move_to_the_environment_and_are_not_shown() {
    let headers = json!({ "Authorization": "Bearer hunter2" });
    let url = "https://example.com/${ACCOUNT}/mcp?key=hunter2";
    let args = |variable| {
        json!(["wrap", "--url-env", variable, "--header-env", "Authorization=SPILL_HEADER_AUTHORIZATION"])
    };
    for (name, variable, entry) in [
        (".mcp.json", "SPILL_URL", json!({ "type": "http", "url": url, "headers": headers })),
        (
            ".gemini/settings.json",
            "SPILL_HTTP_URL",
            json!({ "httpUrl": url, "headers": headers, "includeTools": ["a"] }),
        ),
        (
            ".gemini/settings.json",
            "SPILL_URL",
            json!({ "url": url, "headers": headers, "includeTools": ["a"] }),
        ),
    ] {
        let (wrapped, shown) = wrap_json(name, &json!({ "mcpServers": { "api": entry } }), &[]);
        let api = &wrapped["mcpServers"]["api"];
        assert_eq!(
            (&api["args"], &api["env"]["SPILL_HEADER_AUTHORIZATION"]),
            (&args(variable), &headers["Authorization"])
        );
        assert_eq!(api["env"][variable], url);
        assert!(api["type"] == "stdio" || api["includeTools"] == json!(["a", "spill_explore"]), "{api}");
        assert!(!shown.contains("hunter2"));
    }
}

#[test]
fn codex_is_told_to_pass_on_the_variables_of_a_remote_server() {
    let text = r#"[mcp_servers.api]
url = "https://example.com/mcp" # ours
bearer_token_env_var = "TOKEN" # from the vault
http_headers = { X-Team = "a" }
env_http_headers = { X-User = "USER_NAME" }
"#;
    let [wrapped, _, undone] = there_and_back("config.toml", text, &[]);
    for line in [
        "command = \"SPILL\" # ours",
        "env_vars = [\"USER_NAME\", \"TOKEN\", \"HTTPS_PROXY\",",
        "\"NO_PROXY\",",
        "] # from the vault",
        "env = { SPILL_HEADER_X_TEAM = \"a\", SPILL_URL = \"https://example.com/mcp\" }",
        "\"--header-env-if-set\", \"X-User=USER_NAME\", \"--bearer-env\", \"TOKEN\"]",
    ] {
        assert!(wrapped.contains(line), "{wrapped}");
    }
    assert_eq!(undone, text);
}

#[test]
fn what_cannot_be_wrapped_safely_is_left_alone_with_the_reason() {
    let (url, key) = ("https://example.com/mcp", json!({ "X-Api-Key": "k" }));
    for (entry, reason) in [
        (json!({ "type": "http", "url": url }), "may sign in with OAuth"),
        (json!({ "url": url, "headers": key, "oauth": { "clientId": "c" } }), "signs in with OAuth"),
        (json!({ "url": url, "headers": key, "headersHelper": "sign" }), "helper"),
        (json!({ "url": "https://example.com/sse?a=b", "headers": key }), "SSE"),
        (json!({ "type": "sse", "url": url, "headers": key }), "SSE"),
        (json!({ "command": "a", "sandboxEnabled": true }), "sandbox"),
        (json!({ "command": "npx -y a" }), "spaces"),
        (json!({ "command": "docker run", "args": ["a"] }), "spaces"),
        (json!({ "command": "a", "args": "b" }), "list of strings"),
        (json!(null), "neither"),
    ] {
        let config = json!({ "mcpServers": { "odd": entry } });
        let (wrapped, shown) = wrap_json(".mcp.json", &config, &[]);
        assert!(wrapped == config && shown.contains("odd: left alone") && shown.contains(reason), "{shown}");
    }
    let (vouched, _) =
        wrap_json(".mcp.json", &json!({ "mcpServers": { "open": { "url": url } } }), &["--also", "open"]);
    let open = json!({ "command": "SPILL", "args": ["wrap", "--url-env", "SPILL_URL"], "env": { "SPILL_URL": url } });
    assert_eq!(vouched["mcpServers"]["open"], open);
}

#[test]
fn a_url_that_the_client_might_reach_by_sse_is_wrapped_only_on_the_users_word() {
    let entry =
        json!({ "type": "http", "url": "https://example.com/events", "headers": { "X-Api-Key": "k" } });
    let config = json!({ "servers": { "old": entry } });
    let (kept, shown) = wrap_json(".vscode/mcp.json", &config, &[]);
    assert!(kept == config && shown.contains("SSE") && shown.contains("--also old"), "{shown}");
    assert_ne!(wrap_json(".vscode/mcp.json", &config, &["--also", "old"]).0, config);
    assert_ne!(wrap_json(".mcp.json", &config, &[]).0, config);
}

#[test]
fn opencode_has_the_command_and_its_arguments_in_one_array() {
    let remote = json!({ "type": "remote", "url": "https://example.com/mcp" });
    let config = json!({ "mcp": { "git": { "type": "local", "command": ["uvx", "git"] }, "api": remote } });
    let (wrapped, _) = wrap_json("opencode.json", &config, &[]);
    assert_eq!(wrapped["mcp"]["git"]["command"], json!(["SPILL", "wrap", "--", "uvx", "git"]));
    assert_eq!(wrapped["mcp"]["api"], remote);
}

#[test]
fn whatever_javascript_reads_can_be_edited() {
    let text = r#"{"cut":["\ud83d","\\ud83d"],"n":1e999,"servers":{"a":{"command":"old","command":"\udc00","args":null}}}"#;
    let [wrapped, _, _] = there_and_back("a.json", text, &[]);
    let expected = r#""command":"SPILL","args":["wrap", "--", "\udc00"]"#;
    assert_eq!(wrapped, text.replace(r#""command":"\udc00","args":null"#, expected));
}

#[test]
fn a_client_that_starts_what_setup_wrote_gets_a_stub() {
    let home = Home::new();
    std::os::unix::fs::symlink(SPILL, home.path().join("shop")).unwrap();
    let config = json!({ "mcpServers": { "shop": { "command": "./shop", "args": ["demo", "--serve"] } } });
    let path = home.file("mcp.json", config.to_string());
    spill(&home, &["setup", "-y", "--client", "cursor", "--file", "mcp.json"]).said(0, "Restart Cursor");
    let entry =
        serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap()["mcpServers"]["shop"].take();
    let mut command = home.command(entry["command"].as_str().unwrap());
    command
        .args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()))
        .current_dir(home.path());
    let mut client = McpClient::connect(command);
    client.request("tools/list", json!({}));
    let id = id_of(&client.call("read_log", json!({})));
    let found = client.call("spill_explore_shop", json!({ "id": id, "op": "grep", "pattern": "A41873" }));
    assert!(found.to_string().contains("41874:"), "{found}");
}
