//! The user's own daemon, which clients start and which leaves by itself.

use std::fs;
use std::process::Stdio;

use spill_client::Builder;

use crate::support::{Home, SPILLD, eventually};
use crate::{assert_says, names_in, put};

fn has_left(pid: u32) -> Option<()> {
    fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z ")).then_some(())
}

#[test]
fn racing_starters_all_succeed_and_leave_one_daemon() {
    let home = Home::new();
    let start = |_| home.command(SPILLD).arg("--on-demand").stderr(Stdio::piped()).spawn().unwrap();
    for starter in (0..8).map(start).collect::<Vec<_>>() {
        let output = starter.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Builder::new().socket(&home.paths.socket).short_lived(true).connect_blocking().unwrap();
    }
    assert_eq!(fs::read_to_string(&home.paths.log).unwrap().matches(" ready ").count(), 1);
}

#[test]
fn it_keeps_nothing_of_the_process_that_started_it() {
    let home = Home::new();
    let leaked = home.file("leaked", "");
    let mut starter = home.command("sh");
    starter
        .args(["-c", r#"exec "$0" --on-demand 7<"$1" >"$1""#, SPILLD])
        .arg(&leaked)
        .env("API_KEY", "hunter2");
    assert!(starter.status().unwrap().success());
    let pid = home.client().status().unwrap().pid;
    let process = std::path::PathBuf::from(format!("/proc/{pid}"));
    let target = |name: String| fs::read_link(process.join("fd").join(name)).ok();
    assert!(names_in(&process.join("fd")).into_iter().filter_map(target).all(|path| path != leaked));
    assert!(!fs::read_to_string(process.join("environ")).unwrap().contains("hunter2"));
    assert_eq!(fs::read_link(process.join("cwd")).unwrap().as_os_str(), "/");
    let pid = rustix::process::Pid::from_raw(pid as i32);
    assert_eq!(rustix::process::getsid(pid).ok(), pid);
}

#[test]
fn its_start_up_error_reaches_the_starter() {
    let home = Home::with("dir = \"/dev/null/store\"");
    let output = home.command(SPILLD).arg("--on-demand").output().unwrap();
    assert!(!output.status.success());
    assert_says(String::from_utf8(output.stderr), "cannot use the store /dev/null/store");
}

#[test]
fn it_leaves_once_it_has_no_clients_and_no_results() {
    let (holding, attended, idle) = (Home::new(), Home::new(), Home::with("ttl = \"100ms\""));
    let store = |home: &Home| {
        let client = home.client();
        put(&client, b"x");
        client.status().unwrap().pid
    };
    let client = attended.client();
    let staying = [client.status().unwrap().pid, store(&holding)];
    let leaving = store(&idle);
    eventually("the idle daemon to leave", || has_left(leaving));
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert_eq!((staying.map(has_left), idle.paths.socket.exists()), ([None; 2], false));
}

#[test]
fn it_leaves_when_its_store_or_socket_is_deleted() {
    let homes = [Home::new(), Home::new()];
    let clients = homes.each_ref().map(Home::client);
    let pids = clients.each_ref().map(|client| client.status().unwrap().pid);
    fs::remove_dir_all(&homes[0].paths.store).unwrap();
    fs::remove_file(&homes[1].paths.socket).unwrap();
    pids.into_iter().for_each(|pid| eventually("the daemon to leave", || has_left(pid)));
}
