//! Tables, short ids, help, pipes, and the daemon that comes and goes by itself.

use spill_proto::{Label, Saving};

use crate::support::{Daemon, Home, log};
use crate::{Ran, listed, shell, spill};

#[test]
fn ls_shows_tool_size_age_and_expiry() {
    let home = Home::new();
    assert_eq!(spill(&home, &["ls"]).said(0, "nothing is stored"), "");
    let label = Label { tool: Some("git_log".into()), ..Label::named("history") };
    let id = home.client().put(label, &[b'x'; 3072]).unwrap().id;
    let table = spill(&home, &["ls"]).clean();
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..4], [id.as_str(), "git_log", "3.0", "KiB"]);
    assert!(row[4].ends_with('s') && row[5] == "in" && row[6] == "24h", "{table}");
    assert_eq!(row[7..], ["complete", "history"]);
}

#[test]
fn status_draws_use_and_savings() {
    let home = Home::with("max_total_mib = 4");
    let client = home.client();
    client.put(Label::default(), &vec![0; 2_000_000]).unwrap();
    for (tool, original_bytes) in [("small", 1 << 20), ("large", 4 << 20)] {
        client.tally(Saving { tool: tool.into(), spills: 1, original_bytes, shown_bytes: 0 }).unwrap();
    }
    let status = spill(&home, &["status"]).clean();
    let bars: Vec<_> =
        status.lines().map(|line| line.matches('█').count()).filter(|&cells| cells > 0).collect();
    assert_eq!(bars, [12, 1, 24, 6], "{status}");
    let json = spill(&home, &["status", "--json"]).json();
    assert!(json["pid"].is_u64() && json["used_bytes"].is_u64() && json["entries"] == 1);
    assert_eq!(json["dir"], home.paths.store.to_str().unwrap());
}

#[test]
fn no_escape_in_a_name_reaches_the_terminal() {
    let home = Home::new();
    let client = home.client();
    let name = "a\x1b]0;title\x07\r\nb\u{9b}2J\u{202e}";
    let id = client.put(Label { tool: Some(name.into()), ..Label::named(name) }, b"x").unwrap().id;
    client.tally(Saving { tool: name.into(), spills: 1, original_bytes: 9, shown_bytes: 1 }).unwrap();
    for args in [&["ls"][..], &["status"], &["stat", id.as_str()], &["put", name], &["cat", name]] {
        let Ran { out, err, .. } = spill(&home, args);
        let shown = out + &err;
        assert!(
            shown.contains("title") && !shown.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']),
            "{shown}"
        );
    }
    assert_eq!(spill(&home, &["ls"]).out.lines().count(), 2);
    assert_eq!(listed(&home)[0]["name"], name);
}

#[test]
fn an_id_can_be_cut_to_a_prefix_that_is_unique() {
    let home = Home::new();
    let client = home.client();
    // Among 33 ids, two share a first character.
    let mut ids: Vec<_> =
        (0..33).map(|n| (client.put(Label::default(), &[n]).unwrap().id.to_string(), n)).collect();
    ids.sort();
    let (id, byte) = &ids.windows(2).find(|pair| pair[0].0[..1] == pair[1].0[..1]).unwrap()[0];
    assert_eq!(home.cat(&id[..12]), [*byte]);
    spill(&home, &["rm", &id[..1]]).said(1, "Give more of it");
    spill(&home, &["cat", "uuuu"]).said(1, "not_found");
    spill(&home, &["rm", ""]).said(1, "is not an id");
    spill(&home, &["cat", "../passwd"]).said(2, "is not an id");
    assert_eq!(listed(&home).len(), 33);
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let home = Home::new();
    let id = home.put(log(20_000, None));
    for command in
        [format!("cat {id}"), format!("read {id}"), format!("grep {id} GET"), "completions bash".into()]
    {
        shell(&home, &format!("set -o pipefail; spill {command} | head -c 1")).clean();
        shell(&home, &format!("spill {command} >/dev/full")).said(1, "No space left");
    }
}

#[test]
fn every_help_has_an_example() {
    let home = Home::new();
    for command in spill_cli::command().get_subcommands() {
        let help = spill(&home, &[command.get_name(), "--help"]).clean();
        let examples = help.split_once("Example").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("spill {}", command.get_name())), "{help}");
    }
    spill(&home, &[]).said(2, "spill demo");
    spill(&home, &["grep"]).said(2, "required");
}

#[test]
fn stop_waits_for_the_daemon_and_keeps_the_results() {
    let home = Home::new();
    let id = home.put("kept");
    let pid = spill(&home, &["status", "--json"]).json()["pid"].clone();
    home.configure("ttl = \"soon\"");
    spill(&home, &["ls"]).said(0, "config.toml:3: `spill.ttl`");
    spill(&home, &["stop"]).clean();
    assert!(std::fs::read_link(format!("/proc/{pid}/exe")).is_err());
    spill(&home, &["stop"]).said(0, "no daemon");
    home.configure("");
    assert_eq!(home.cat(&id), b"kept");
}

#[test]
fn a_named_socket_is_the_only_one_tried() {
    let (home, daemon) = (Home::new(), Daemon::start(""));
    let id = Ran::from(home.spill(&["put"]).env("SPILL_SOCKET", &daemon.socket)).clean();
    assert_eq!(spill(&home, &["ls", "-q", "--socket", daemon.socket.to_str().unwrap()]).clean(), id);
    spill(&home, &["--socket", "absent.sock", "ls"]).said(1, "absent.sock");
    assert!(!home.paths.state.exists());
}

#[test]
fn link_says_what_it_needs() {
    let home = Home::new();
    let link = spill(&home, &["link", &home.put("x")]);
    assert!(link.code != Some(0) && link.err.contains("[http]"), "{link:?}");
}
