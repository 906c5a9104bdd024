//! How `spill setup` finds files, asks, and writes.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use crate::support::Home;
use crate::{shell, spill};

const ONE_SERVER: &str = r#"{"mcpServers": {"a": {"command": "a"}}}"#;

fn read(home: &Home, name: &str) -> String {
    fs::read_to_string(home.path().join(name)).unwrap()
}

#[test]
fn the_configs_of_all_clients_are_found() {
    let home = Home::new();
    spill(&home, &["setup"]).said(1, "--file PATH");
    let users = [
        ".claude.json",
        ".cursor/mcp.json",
        ".config/Code/User/mcp.json",
        ".codex/config.toml",
        ".copilot/mcp-config.json",
        ".gemini/settings.json",
    ];
    let projects = ["app/.mcp.json", "app/.vscode/mcp.json"];
    for name in users.iter().chain(&projects) {
        fs::create_dir_all(home.path().join(name).parent().unwrap()).unwrap();
        home.file(name, if name.ends_with("toml") { "mcp_servers.a.command = 'a'" } else { ONE_SERVER });
    }
    shell(&home, "cd app; spill setup --yes --client gemini").said(0, "Gemini CLI");
    assert_eq!(
        users.map(|name| read(&home, name).contains("wrap")),
        [false, false, false, false, false, true]
    );
    let shown = shell(&home, "cd app; spill setup --yes").said(0, "Wrote");
    assert!(shown.contains("already wrapped") && shown.contains("whoever shares it"), "{shown}");
    assert!(shown.contains("left alone: most of its models") && !read(&home, users[3]).contains("wrap"));
    shell(&home, "spill setup --yes --client codex").said(0, "Restart Codex");
    assert!(users.iter().all(|name| read(&home, name).contains("/spill\"")));
    assert!(projects.iter().all(|name| read(&home, name).contains(": \"spill\"")));
}

#[test]
fn nothing_is_written_without_a_yes() {
    let home = Home::new();
    home.file("a.json", ONE_SERVER);
    assert!(spill(&home, &["setup", "--file", "a.json"]).said(1, "--yes").contains("wrap -- a"));
    shell(&home, "echo n | spill setup --file a.json").said(1, "nothing was written");
    spill(&home, &["setup", "--file", "a.json", "--dry-run"]).said(0, "Nothing was written");
    spill(&home, &["setup", "--file", "a.json", "-y", "--server", "b"]).said(2, "no server is named `b`");
    assert_eq!(read(&home, "a.json"), ONE_SERVER);
    shell(&home, "echo y | spill setup --file a.json").said(0, "Wrote");
    assert_eq!(read(&home, "a.json.spill-backup"), ONE_SERVER);
}

#[test]
fn a_link_stays_a_link_and_a_mode_stays_as_it_was() {
    let home = Home::new();
    let real = home.file("dotfile", ONE_SERVER);
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink("dotfile", home.path().join("a.json")).unwrap();
    spill(&home, &["setup", "--file", "a.json", "-y"]).said(0, "Wrote");
    assert!(home.path().join("a.json").is_symlink() && read(&home, "dotfile").contains("wrap"));
    let mode = |name| home.path().join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("dotfile"), mode("a.json.spill-backup")], [0o640, 0o600]);
}

#[test]
fn a_file_that_changes_while_we_ask_is_not_overwritten() {
    let home = Home::new();
    let path = home.file("a.json", ONE_SERVER);
    let mut command = home.spill(&["setup", "--file", path.to_str().unwrap()]);
    let mut setup =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    setup.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    home.file("a.json", "{}");
    setup.stdin.take().unwrap().write_all(b"y\n").unwrap();
    let ended = setup.wait_with_output().unwrap();
    assert!(!ended.status.success() && String::from_utf8_lossy(&ended.stderr).contains("changed meanwhile"));
    assert_eq!(read(&home, "a.json"), "{}");
}

#[test]
fn an_undo_keeps_what_was_edited_since() {
    let home = Home::new();
    home.file("a.json", ONE_SERVER);
    shell(&home, r#"spill setup --file a.json -y; sed -i 's/^{/{"theme": 1, /' a.json; spill setup --file a.json -y --undo"#).said(0, "");
    let undone: serde_json::Value = serde_json::from_str(&read(&home, "a.json")).unwrap();
    assert_eq!(undone, serde_json::json!({ "theme": 1, "mcpServers": { "a": { "command": "a" } } }));
}

#[test]
fn a_broken_file_is_named_and_does_not_stop_the_others() {
    let home = Home::new();
    let deep = "[".repeat(100_000);
    for (text, cause) in [
        (&b"{\n\"mcpServers\": {\"a\": }}"[..], "line 2"),
        (b"[]", "JSON object"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
        (deep.as_bytes(), "depth"),
    ] {
        let broken = home.file("broken.json", text);
        home.file("good.json", ONE_SERVER);
        spill(&home, &["setup", "-y", "--file", "broken.json", "--file", "good.json"]).said(1, cause);
        assert!(fs::read(broken).unwrap() == text && read(&home, "good.json").contains("wrap"));
    }
}
