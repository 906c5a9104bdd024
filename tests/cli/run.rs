//! `spill run`.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Home, MIB, eventually, log};
use crate::{listed, shell, spill};

#[test]
fn small_output_is_printed_in_order_and_not_kept() {
    let home = Home::new();
    let ran = shell(&home, "echo in | spill run -- sh -c 'cat; echo err >&2; echo out; exit 3'");
    assert_eq!((ran.code, ran.out.as_str(), ran.err.as_str()), (Some(3), "in\nerr\nout\n", ""));
    assert!(listed(&home).is_empty());
}

#[test]
fn large_output_is_stored_and_previewed() {
    let home = Home::new();
    let text = log(5000, Some("error: link failed"));
    home.file("log", &text);
    let stub = spill(&home, &["run", "cat", "log"]).clean();
    let stored = &listed(&home)[0];
    let id = stored["id"].as_str().unwrap();
    assert!(stub.len() < 3000 && stub.contains("error: link failed") && stub.contains(id), "{stub}");
    assert!(stored["name"] == "cat log" && home.cat(id) == text.as_bytes());
    assert_eq!(spill(&home, &["status", "--json"]).json()["savings"][0]["original_bytes"], text.len());
}

#[test]
fn lost_output_is_a_failure_though_the_command_runs_to_its_end() {
    let home = Home::with("max_file_mib = 1");
    let job = format!("yes | head -c {}; echo last words; touch finished", 3 * MIB);
    let stub = spill(&home, &["run", "--", "sh", "-c", &job]).said(125, "output was lost");
    assert!(stub.contains("last words") && home.path().join("finished").exists(), "{stub}");
    spill(&home, &["run", "--", "sh", "-c", &format!("{job}; exit 9")]).said(9, "output was lost");
}

#[test]
fn a_command_that_cannot_run_exits_as_in_a_shell() {
    let home = Home::new();
    spill(&home, &["run", "no-such-program"]).said(127, "no-such-program");
    spill(&home, &["run", home.file("plain", "").to_str().unwrap()]).said(126, "Permission denied");
    assert!(listed(&home).is_empty());
    spill(&home, &["--socket", "absent.sock", "run", "touch", "ran"]).said(125, "was not run");
    assert!(!home.path().join("ran").exists());
}

#[test]
fn a_signal_is_passed_on_and_the_output_still_shown() {
    let home = Home::new();
    for signal in [Signal::TERM, Signal::USR1] {
        let mut command = home.spill(&["run", "--", "sh", "-c", "echo started; exec sleep 60"]);
        let run = command.stdout(Stdio::piped()).spawn().unwrap();
        eventually("the command to start", || {
            listed(&home).first().filter(|result| result["size"] == 8).map(drop)
        });
        kill_process(Pid::from_child(&run), signal).unwrap();
        let ended = run.wait_with_output().unwrap();
        assert_eq!(
            (ended.status.code(), &ended.stdout[..]),
            (Some(128 + signal.as_raw()), &b"started\n"[..])
        );
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let survivor = shell(&Home::new(), "trap '' HUP; spill run -- sh -c 'kill -HUP $$; echo alive'");
    assert_eq!(survivor.clean(), "alive\n");
}

#[test]
fn a_background_process_neither_hangs_the_command_nor_loses_its_output() {
    let home = Home::new();
    let job = "(for _ in $(seq 600); do test -e go && break; sleep 0.1; done; echo late) & echo early";
    assert_eq!(spill(&home, &["run", "--", "sh", "-c", job]).said(0, "spill cat --follow"), "early\n");
    home.file("go", "");
    let id = spill(&home, &["ls", "-q"]).clean();
    assert_eq!(spill(&home, &["cat", "--follow", id.trim()]).clean(), "early\nlate\n");
}
