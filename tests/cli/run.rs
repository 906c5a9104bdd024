//! `spill run`. What it does when the store fails is in `tests/harm`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{Daemon, Home, MIB, SPILL, eventually, log};
use crate::{listed, shell, spill};

/// Starts `spill run` on a script, with all three streams piped.
fn start(home: &Home, script: &str) -> Child {
    let mut command = home.spill(&["run", "--", "sh", "-c", script]);
    command.current_dir(home.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn wait_for_file(home: &Home, name: &str) {
    eventually(name, || home.path().join(name).exists().then_some(()));
}

#[test]
fn small_output_is_printed_in_order_and_needs_no_daemon() {
    let home = Home::new();
    let ran = shell(&home, "echo in | spill run -- sh -c 'cat; echo err >/dev/stderr; echo out; exit 3'");
    assert_eq!((ran.code, ran.out.as_str(), ran.err.as_str()), (Some(3), "in\nerr\nout\n", ""));
    assert!(!home.paths.state.exists());
}

#[test]
fn large_output_is_stored_previewed_and_announced_once() {
    let home = Home::new();
    let text = log(5000, Some("error: link failed"));
    home.file("log", &text);
    let stub = spill(&home, &["run", "cat", "log"]).said(0, "only a preview");
    let stored = &listed(&home)[0];
    let id = stored["id"].as_str().unwrap();
    assert!(stub.len() < 3000 && stub.contains("error: link failed") && stub.contains(id), "{stub}");
    assert!(stored["name"] == "cat log" && home.cat(id) == text.as_bytes());
    assert_eq!(spill(&home, &["status", "--json"]).json()["savings"][0]["original_bytes"], text.len());
    assert!(!shell(&home, "spill run cat log 2>&1").clean().contains("only a preview"));
}

#[test]
fn the_threshold_is_lower_for_a_failure_unless_one_is_set() {
    let is_whole = |home: &Home, flags: &str, size: usize, code: i32| {
        let ran = shell(home, &format!("spill run {flags} -- sh -c 'yes | head -c {size}; exit {code}'"));
        assert_eq!(ran.code, Some(code));
        ran.out.len() == size && ran.err.is_empty()
    };
    let home = Home::new();
    assert!(is_whole(&home, "", 25_000, 0) && !is_whole(&home, "", 25_001, 0));
    assert!(is_whole(&home, "", 9_000, 1) && !is_whole(&home, "", 9_001, 1));
    assert!(is_whole(&home, "--threshold-bytes 65536", 65_536, 1));
    assert!(is_whole(&Home::with("[spill.tools.run]\nskip = true"), "", MIB, 1));
    let other = Daemon::start("threshold_bytes = 4096");
    assert!(!is_whole(&home, &format!("--socket {}", other.socket.display()), 5000, 0));
}

#[test]
fn past_the_cap_the_start_and_the_last_lines_are_kept_and_the_status_too() {
    for keys in ["max_file_mib = 1", "max_total_mib = 1"] {
        let home = Home::with(keys);
        let stub = spill(&home, &["run", "seq", "900000"]).said(0, "only the start and the last lines");
        assert!(stub.contains("900000"), "{stub}");
        let stored = &listed(&home)[0];
        let text = spill(&home, &["cat", stored["id"].as_str().unwrap()]).said(1, "max_file_mib");
        let (head, tail) = text.split_once("\n[spill: output was dropped here]\n").unwrap();
        let whole: String = (1..=900_000).map(|n| format!("{n}\n")).collect();
        assert!(whole.starts_with(head) && head.len() > 800_000);
        assert!(whole.ends_with(&format!("\n{tail}")) && tail.len() > 4000);
    }
}

#[test]
fn a_command_that_cannot_run_exits_as_in_a_shell() {
    let home = Home::new();
    spill(&home, &["run", "no-such-program"]).said(127, "no-such-program");
    spill(&home, &["run", home.file("plain", "echo ran").to_str().unwrap()]).said(126, "Permission denied");
    assert_eq!(shell(&home, "chmod +x plain; spill run ./plain").clean(), "ran\n");
}

#[test]
fn a_signal_ends_it_as_it_ends_the_command_and_the_output_is_still_shown() {
    for signal in [Signal::TERM, Signal::USR1, Signal::ALARM, Signal::KILL] {
        let home = Home::new();
        let run = start(&home, "echo started; touch ready; exec sleep 600");
        wait_for_file(&home, "ready");
        kill_process(Pid::from_child(&run), signal).unwrap();
        let ended = run.wait_with_output().unwrap();
        assert_eq!((ended.status.signal(), &ended.stdout[..]), (Some(signal.as_raw()), &b"started\n"[..]));
        assert_eq!(String::from_utf8_lossy(&ended.stderr), "");
    }
}

#[test]
fn a_signal_to_the_group_reaches_the_command_once() {
    let counter = "trap 'echo interrupted; touch seen' INT; trap 'exit 5' TERM; touch ready
        while :; do sleep 0.05 & wait; done";
    // Under `setsid`, the command is not in the group.
    for prefix in [&[][..], &["setsid"]] {
        let home = Home::new();
        let mut command = home.command("env");
        command.args(["--default-signal=INT", SPILL, "run"]).args(prefix).args(["sh", "-c", counter]);
        let run = command.current_dir(home.path()).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let pid = Pid::from_child(&run);
        wait_for_file(&home, "ready");
        let children = format!("/proc/{0}/task/{0}/children", run.id());
        eventually("the witness", || {
            (fs::read_to_string(&children).unwrap().split_whitespace().count() == 3).then_some(())
        });
        // Held back, a second signal cannot merge with the first.
        kill_process(pid, Signal::STOP).unwrap();
        kill_process_group(pid, Signal::INT).unwrap();
        if prefix.is_empty() {
            wait_for_file(&home, "seen");
        }
        kill_process(pid, Signal::CONT).unwrap();
        wait_for_file(&home, "seen");
        kill_process(pid, Signal::TERM).unwrap();
        let ended = run.wait_with_output().unwrap();
        assert_eq!((ended.status.code(), &ended.stdout[..]), (Some(5), &b"interrupted\n"[..]));
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let survivor = shell(&Home::new(), "trap '' HUP; spill run -- sh -c 'kill -HUP $$; echo alive'");
    assert_eq!(survivor.clean(), "alive\n");
    let masks = |prefix| {
        let script =
            format!("env --ignore-signal=CHLD --block-signal=USR1 {prefix} grep ^Sig[BI] /proc/self/status");
        shell(&Home::new(), &script).clean()
    };
    assert_eq!(masks("spill run --"), masks(""));
}

#[test]
fn the_command_gets_its_descriptors_and_learns_when_its_reader_has_gone() {
    let home = Home::new();
    assert_eq!(shell(&home, "spill run -- sh -c 'echo three >&3' 3>file; cat file").clean(), "three\n");
    let endless = "spill run -- sh -c 'while :; do echo x; sleep 0.1; done' | true; echo ${PIPESTATUS[0]}";
    assert_eq!(shell(&home, endless).clean(), "141\n");
    shell(&home, "spill run echo x >/dev/full").said(125, "No space left");
}

#[test]
fn a_quiet_command_shows_what_it_has_said_and_nothing_twice() {
    let home = Home::new();
    let mut run = start(&home, "printf 'name? '; read -r name; echo \"hello $name\"");
    let mut prompt = [0; 6];
    run.stdout.as_mut().unwrap().read_exact(&mut prompt).unwrap();
    run.stdin.take().unwrap().write_all(b"ann\n").unwrap();
    let ended = run.wait_with_output().unwrap();
    assert_eq!([&prompt[..], &ended.stdout, &ended.stderr].concat(), b"name? hello ann\n");
}

#[test]
fn a_quiet_command_that_has_said_much_is_announced_and_its_id_kept() {
    let home = Home::new();
    let mut run = start(&home, "seq 2000; echo listening; read -r _; echo bye");
    let mut note = String::new();
    BufReader::new(run.stderr.as_mut().unwrap()).read_line(&mut note).unwrap();
    let id = spill(&home, &["ls", "-q"]).clean();
    assert!(note.contains(id.trim()) && note.ends_with("Last line: listening\n"), "{note}");
    let printed = run.wait_with_output().unwrap().stdout;
    let whole: String = (1..=2000).map(|n| format!("{n}\n")).collect::<String>() + "listening\nbye\n";
    assert!(printed == whole.as_bytes() && home.cat(id.trim()) == printed);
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
