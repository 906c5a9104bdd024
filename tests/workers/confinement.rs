//! What a worker is left with. Only root can look at the descriptors of a process that cannot be dumped.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::{Daemon, SPILL, eventually, require_root};
use crate::{jq, numbers_in, put, status, workers};

fn open_files(pid: u32) -> Vec<String> {
    let target = |fd| fs::read_link(format!("/proc/{pid}/fd/{fd}")).ok();
    numbers_in(&format!("/proc/{pid}/fd")).filter_map(target).map(|path| path.display().to_string()).collect()
}

#[test]
fn every_thread_is_filtered_and_no_core_can_be_dumped() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    jq(&client, put(&client, "[]"), ".").unwrap();
    let worker = workers(&daemon)[0];
    let filters = |pid| status(pid, "Seccomp_filters").unwrap().parse::<u32>().unwrap();
    let threads: Vec<_> = numbers_in(&format!("/proc/{worker}/task")).collect();
    assert!(threads.len() >= 2 && threads.iter().all(|&thread| filters(thread) > filters(daemon.pid())));
    let limits = fs::read_to_string(format!("/proc/{worker}/limits")).unwrap();
    let core = limits.lines().find_map(|line| line.strip_prefix("Max core file size")).unwrap();
    assert_eq!(core.split_whitespace().collect::<Vec<_>>(), ["0", "0", "bytes"]);
}

#[test]
fn the_daemons_environment_does_not_reach_a_worker() {
    let mut daemon = Daemon::prepare("");
    let mut command = daemon.command();
    command.env("API_KEY", "hunter2");
    daemon.restart_with(command);
    let client = daemon.client();
    for program in ["env", "$ENV"] {
        assert!(jq(&client, put(&client, "[]"), program).unwrap_err().message.contains("not available"));
    }
    if require_root() {
        let environment = fs::read_to_string(format!("/proc/{}/environ", workers(&daemon)[0])).unwrap();
        assert!(!environment.contains("hunter2"));
    }
}

#[test]
fn a_worker_holds_only_its_socket_and_warm_results_and_lets_go_of_a_removed_one() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::start("");
    let client = daemon.client();
    let id = put(&client, "[]");
    jq(&client, id, ".").unwrap();
    let worker = workers(&daemon)[0];
    let files = open_files(worker);
    assert!(files[0].starts_with("socket:") && files[1..3] == ["/dev/null"; 2], "{files:?}");
    assert!(files.len() == 4 && files[3].contains(id.as_str()), "{files:?}");
    client.remove(id).unwrap();
    eventually("the result to be closed", || (open_files(worker).len() == 3).then_some(()));
}

#[test]
fn two_users_never_share_a_worker() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::start("");
    let client = daemon.client();
    jq(&client, put(&client, "[]"), ".").unwrap();
    fs::set_permissions(&daemon.socket, fs::Permissions::from_mode(0o666)).unwrap();
    // The checkout may be closed to other users.
    let [spill, input] = ["spill", "input"].map(|name| daemon.path().join(name));
    assert!(Command::new("cp").arg(SPILL).arg(&spill).status().unwrap().success());
    fs::write(&input, "[7]").unwrap();
    let as_nobody = |args: &[&str]| {
        let mut command = Command::new(&spill);
        command.uid(65534).gid(65534).env_clear().env("SPILL_SOCKET", &daemon.socket).args(args);
        let output = command.stdin(fs::File::open(&input).unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    assert_eq!(as_nobody(&["jq", &as_nobody(&["put"]), ".[0]"]), "7");
    let results_held = workers(&daemon).into_iter().map(|pid| open_files(pid).len().saturating_sub(3));
    assert_eq!(results_held.filter(|&count| count > 0).collect::<Vec<_>>(), [1, 1]);
}
