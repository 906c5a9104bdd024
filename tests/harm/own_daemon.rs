//! The user's own daemon: what it keeps, what it follows, and what it does not inherit.

use std::fs;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, pidfd_send_signal};
use spill_client::{Code, Error};

use crate::support::{Home, MIB, SPILLD, Wrapped, eventually, id_of, text_result};
use crate::{assert_says, numbers, stderr};

fn about_daemon(home: &Home, file: &str) -> String {
    fs::read_to_string(format!("/proc/{}/{file}", home.client().status().unwrap().pid)).unwrap()
}

#[test]
fn a_proxys_results_outlive_a_suspend_but_not_the_proxy() {
    let home = Home::with("ttl = \"2s\"\nkeep_alive = true\ngc_interval = \"100ms\"");
    let mut wrapped = Wrapped::start(&home, &[]);
    let id = id_of(&wrapped.call("tool", &text_result(&numbers(50_000)))).parse().unwrap();
    let unkept = home.put("x").parse().unwrap();
    let client = home.client();
    let has_expired = |id| matches!(client.info(id), Err(Error::Refused(it)) if it.code == Code::Expired);

    kill_process(Pid::from_child(&wrapped.client.process), Signal::STOP).unwrap();
    let daemon = home.signal_daemon(Signal::STOP).unwrap();
    std::thread::sleep(Duration::from_millis(2500));
    pidfd_send_signal(daemon, Signal::CONT).unwrap();
    assert!(has_expired(unkept) && client.info(id).is_ok());
    drop(wrapped);
    eventually("it to expire", || has_expired(id).then_some(()));
}

#[test]
fn the_advice_to_raise_the_cap_works_at_once() {
    let large = vec![b'x'; 3 * MIB];
    for (before, after) in [
        ("max_file_mib = 1", "max_file_mib = 4096"),
        ("max_total_mib = 2", "max_file_mib = 4\nmax_total_mib = 8"),
    ] {
        let home = Home::with(before);
        let advice = stderr(&home.try_run(&["put"], &large));
        assert_says(&advice, "raise max_file_mib (and max_total_mib, if it is set)");
        assert_says(&advice, home.paths.config.to_str().unwrap());
        home.configure(after);
        assert_eq!(home.cat(&home.put(&large)), large);
    }
}

#[test]
fn a_running_proxy_follows_the_file_and_a_bad_edit_stops_nothing() {
    let home = Home::with("threshold_bytes = 100000");
    let mut running = Wrapped::start(&home, &[]);
    let result = text_result(&numbers(10_000));
    assert_eq!(running.call("tool", &result), result);
    home.configure("threshold_bytes = 4096");
    eventually("the new threshold", || (running.call("tool", &result) != result).then_some(()));

    home.configure("threshold_bytes = ");
    let log = || fs::read_to_string(&home.paths.log).unwrap();
    eventually("the complaint", || log().contains("keeping the old settings").then_some(()));
    id_of(&running.call("tool", &result));
    id_of(&Wrapped::start(&home, &[]).call("tool", &text_result(&numbers(50_000))));
    assert_says(stderr(&home.try_run(&["run", "seq", "50000"], b"")), "only a preview");
}

#[test]
fn it_inherits_no_soft_limit_and_no_affinity() {
    let free = Home::new();
    let bound = Home::new();
    let script = r#"ulimit -S -f 8; ulimit -S -t 1; ulimit -S -s 1024; ulimit -S -d 500000
        exec taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" "$0" --on-demand"#;
    assert!(bound.command("bash").args(["-ec", script, SPILLD]).status().unwrap().success());
    let processors = |home| {
        about_daemon(home, "status")
            .lines()
            .find(|line| line.starts_with("Cpus_allowed:"))
            .unwrap()
            .to_owned()
    };
    assert_eq!(processors(&bound), processors(&free));
    assert_eq!(about_daemon(&bound, "limits"), about_daemon(&free, "limits"));
}

#[test]
fn credentials_are_only_for_a_configured_archive_and_never_a_servers() {
    // It accepts nothing, so the archive only ever waits.
    let endpoint = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = endpoint.local_addr().unwrap();
    let archive =
        format!("[archive]\nbucket = \"b\"\nendpoint = \"http://{address}\"\ncredentials = \"environment\"");
    let keys =
        [("AWS_ACCESS_KEY_ID", "dummy-key"), ("AWS_SECRET_ACCESS_KEY", "dummy-key"), ("AWS_OTHER", "stray")];
    for (config, has_keys) in [("", false), (&archive, true)] {
        let home = Home::with(config);
        assert!(home.spill(&["status"]).envs(keys).output().unwrap().status.success());
        let environment = about_daemon(&home, "environ");
        assert_eq!((environment.contains("dummy-key"), environment.contains("stray")), (has_keys, false));
    }
    let home = Home::with(&archive);
    let mut wrap = home.spill(&["wrap"]);
    wrap.envs(keys);
    id_of(&Wrapped::around(&home, wrap).call("tool", &text_result(&numbers(50_000))));
    assert!(!about_daemon(&home, "environ").contains("AWS_"));
    let client = home.client();
    assert_says(
        eventually("the trouble", || client.status().unwrap().archive?.error),
        "without the AWS_ keys",
    );
}
