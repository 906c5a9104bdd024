//! A command whose store is lost while it runs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Gid, Signal, Uid, pidfd_send_signal};
use spill_client::{Label, State};

use crate::support::{Daemon, Home, SPILL, SmallDisk, eventually, require_root};
use crate::{assert_says, numbers, start, stderr};

/// Far more than `spill run` keeps in memory.
const LINES: usize = 1_000_000;

/// Runs `fault` when half of the output is stored.
fn assert_all_is_printed(home: &Home, fault: impl FnOnce(), cause: &str) {
    let client = home.client();
    let run = start(home, &format!("seq {LINES}; read -r _; seq {LINES}; exit 7"));
    let half = numbers(LINES);
    let stored = || client.list().unwrap().first().filter(|info| info.size == half.len() as u64).map(drop);
    eventually("the first half to be stored", stored);
    drop(client);
    fault();
    let ended = run.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(7));
    assert!(ended.stdout == half.repeat(2).as_bytes(), "{} bytes were printed", ended.stdout.len());
    assert_says(stderr(&ended), "printed as it is");
    assert_says(stderr(&ended), cause);
}

#[test]
fn output_is_printed_if_the_daemon_is_killed() {
    let home = Home::new();
    assert_all_is_printed(&home, || drop(home.signal_daemon(Signal::KILL)), "the daemon stopped");
}

#[test]
fn output_is_printed_if_the_daemon_freezes() {
    let home = Home::new();
    let mut frozen = None;
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        assert_all_is_printed(&home, || frozen = home.signal_daemon(Signal::STOP), "did not answer");
    }));
    pidfd_send_signal(frozen.unwrap(), Signal::CONT).unwrap();
    outcome.unwrap();
    assert!(home.client().list().unwrap().iter().all(|info| info.state != State::Complete));
}

#[test]
fn output_is_printed_if_the_folder_is_removed() {
    let home = Home::new();
    assert_all_is_printed(&home, || fs::remove_dir_all(&home.paths.state).unwrap(), "");
}

#[test]
fn output_is_printed_if_the_disk_fills() {
    let Some(disk) = SmallDisk::mount(24) else { return };
    assert_all_is_printed(&Home::inside(&disk.path, "min_free_mib = 1"), || disk.fill(), "disk");
}

#[test]
fn a_background_process_outlives_the_daemon_and_is_stored_again() {
    let home = Home::new();
    let mut run = start(&home, "exec 3<&0; (read -r _ <&3; echo late) &");
    let gate = run.stdin.take();
    assert_says(stderr(&run.wait_with_output().unwrap()), "can still write");
    assert!(spill_client::stop_daemon(&home.paths.socket).unwrap());
    drop(gate);
    let client = home.client();
    let complete = || client.list().unwrap().into_iter().find(|info| info.state == State::Complete);
    assert_eq!(home.cat(eventually("a new result", complete).id.as_str()), b"late\n");
}

#[test]
fn dev_stderr_can_be_opened_under_another_users_daemon() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::start("");
    let script = "seq 10000; echo end >/dev/stderr";
    let as_stranger = |program: &std::path::Path| {
        let mut command = Command::new(program);
        command.uid(60_001).gid(60_001).env("HOME", "/nonexistent").current_dir("/");
        command
    };
    // The build folder may be closed to other users.
    let spill = daemon.path().join("spill");
    assert!(Command::new("cp").arg(SPILL).arg(&spill).status().unwrap().success());
    fs::set_permissions(&spill, Permissions::from_mode(0o755)).unwrap();
    let mut run = as_stranger(&spill);
    let ran = run.arg("--socket").arg(&daemon.socket).args(["run", "sh", "-ec", script]).output().unwrap();
    assert!(ran.status.success() && stderr(&ran).contains("only a preview"), "{ran:?}");

    let with_raw_pipe = || {
        rustix::thread::set_thread_gid(Gid::from_raw(60_001)).unwrap();
        rustix::thread::set_thread_uid(Uid::from_raw(60_001)).unwrap();
        let client = daemon.builder().short_lived(true).connect_blocking().unwrap();
        let (pipe, pending) = client.create_raw(Label::default()).unwrap();
        let status = Command::new("sh").args(["-ec", "echo end >/dev/stderr"]).stderr(pipe).status().unwrap();
        assert_eq!((status.code(), pending.finish().unwrap().size), (Some(0), 4));
    };
    std::thread::scope(|scope| scope.spawn(with_raw_pipe).join().unwrap());
}
