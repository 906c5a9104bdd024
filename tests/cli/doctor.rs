//! `spill doctor`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::Home;
use crate::{listed, shell};

/// The exit status, and the first finding of `check` that has a fix, as `level: message; fix`.
fn complaint(home: &Home, flags: &str, check: &str) -> (i32, String) {
    let ran = shell(home, &format!("spill doctor --json {flags}"));
    let findings: Vec<Value> = serde_json::from_str(&ran.out).unwrap();
    let found = findings.iter().find(|finding| finding["check"] == check && finding["fix"].is_string());
    let found = found.unwrap_or_else(|| panic!("{}", ran.out));
    let [level, message, fix] = ["level", "message", "fix"].map(|key| found[key].as_str().unwrap());
    (ran.code.unwrap(), format!("{level}: {message}; {fix}"))
}

#[test]
fn a_sound_installation_passes_and_is_left_as_it_was() {
    let home = Home::new();
    let report = shell(&home, "spill doctor").clean();
    assert!(report.contains("stored, queried and removed") && !report.contains("FAIL"), "{report}");
    assert!(listed(&home).is_empty());
}

#[test]
fn each_fault_comes_with_its_fix() {
    let (code, said) = complaint(&Home::with("tll = \"1h\""), "", "config");
    assert!(code == 1 && said.contains("config.toml:3") && said.contains("`ttl`"), "{said}");
    let (code, said) = complaint(&Home::new(), "--socket absent.sock", "daemon");
    assert!(code == 1 && said.contains("absent.sock") && said.contains("SPILL_SOCKET"), "{said}");
    let (code, said) = complaint(&Home::with("min_free_mib = 1_000_000_000"), "", "space");
    assert!(code == 1 && said.contains("min_free_mib"), "{said}");

    let home = Home::new();
    home.put("x");
    fs::set_permissions(&home.paths.store, Permissions::from_mode(0o755)).unwrap();
    let (code, said) = complaint(&home, "", "permissions");
    assert!(code == 0 && said.contains("chmod 700"), "{said}");
    home.file(".claude.json", r#"{"mcpServers":{"a":{"command":"/moved/spill","args":["wrap","--","a"]}}}"#);
    let (code, said) = complaint(&home, "", "clients");
    assert!(code == 1 && said.contains("/moved/spill") && said.contains("--undo"), "{said}");
}

#[test]
fn an_entry_that_cannot_start_is_found_out() {
    let home = Home::new();
    fs::create_dir(home.path().join("old")).unwrap();
    let old = home.file("old/spill", "#!/bin/sh\necho 'error: unexpected argument' >&2; exit 2");
    fs::set_permissions(&old, Permissions::from_mode(0o755)).unwrap();
    for (entry, cause) in [
        (
            json!({ "command": "spill", "args": ["wrap", "--", "sh"], "env": { "PATH": "/opt/bin" } }),
            "its own PATH",
        ),
        (json!({ "command": "spill", "args": ["wrap", "--", "no-such-server"] }), "`no-such-server`"),
        (
            json!({ "command": "spill", "args": ["wrap", "--explore-via", "spill", "--", "sh"] }),
            "this file lacks",
        ),
        (json!({ "command": old, "args": ["mcp"] }), "unexpected argument"),
    ] {
        home.file(".claude.json", json!({ "mcpServers": { "a": entry } }).to_string());
        let (code, said) = complaint(&home, "", "clients");
        assert!(code == 1 && said.contains(cause), "{said}");
    }

    home.file(".claude.json", "{}");
    let (code, said) = complaint(&home, "", "clients");
    assert!(code == 0 && said.contains("not set up"), "{said}");
    shell(&home, "spill setup --yes --failed-commands").said(0, "");
    assert!(shell(&home, "spill doctor").clean().contains("the hook"));
    fs::remove_file(home.path().join(".claude/spill-shell-prefix")).unwrap();
    assert!(shell(&home, "spill doctor").said(1, "").contains("no command can run"));
}

#[test]
fn a_full_store_loses_nothing_to_the_test_result() {
    let home = Home::with("max_total_mib = 1");
    let [id, _] = [0, 1].map(|byte| home.put(vec![byte; 460_000]));
    assert!(complaint(&home, "", "store").1.contains("full"));
    assert_eq!(home.cat(&id).len(), 460_000);
}
