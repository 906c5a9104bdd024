//! The proxy shares its server's fate, and leaves nothing behind.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Home, McpClient, eventually};

fn shell(home: &Home, script: &str) -> McpClient {
    McpClient::spawn(home.spill(&["wrap", "--", "sh", "-c", script]))
}

fn exit_code(client: &mut McpClient) -> Option<i32> {
    eventually("the proxy to exit", || client.process.try_wait().unwrap()).code()
}

fn wait_until_gone(pid: &[u8]) {
    let stat = format!("/proc/{}/stat", String::from_utf8_lossy(pid));
    eventually("a process to end", || {
        std::fs::read_to_string(&stat).ok().is_none_or(|stat| stat.contains(") Z ")).then_some(())
    });
}

#[test]
fn when_the_server_dies_its_calls_fail_and_the_proxy_exits_with_its_status() {
    let home = Home::new();
    for (script, status) in
        [("read _; exit 7", 7), ("read _; kill -9 $$", 137), ("sleep 99 & read _; exit 3", 3)]
    {
        let mut client = shell(&home, script);
        let reply = client.request("tools/call", json!({ "name": "t" }));
        assert!(reply["error"]["message"].as_str().unwrap().contains(&format!("status {status}")), "{reply}");
        assert_eq!(exit_code(&mut client), Some(status));
    }
}

#[test]
fn signals_reach_the_server() {
    let home = Home::new();
    let mut client = shell(&home, "trap 'exit 42' TERM; echo ready; while :; do sleep 1; done");
    client.peer.line();
    kill_process(Pid::from_child(&client.process), Signal::TERM).unwrap();
    assert_eq!(exit_code(&mut client), Some(42));
}

#[test]
fn a_stubborn_server_behind_a_shell_does_not_outlive_the_client_or_the_proxy() {
    let home = Home::new();
    for kill in [false, true] {
        let mut client = shell(&home, "trap '' TERM; sleep 99 & echo $!; wait");
        let grandchild = client.peer.line();
        if kill {
            client.process.kill().unwrap()
        } else {
            client.peer.close()
        }
        wait_until_gone(&grandchild);
    }
}

#[test]
fn a_reply_still_arrives_after_the_client_has_closed_its_side() {
    let home = Home::new();
    let mut client = shell(&home, r#"read _; sleep 3; printf '{"id":1,"result":{}}'"#);
    client.start("ping", json!({}));
    client.peer.close();
    assert_eq!((client.peer.receive(), exit_code(&mut client)), (json!({ "id": 1, "result": {} }), Some(0)));
}

#[test]
fn standard_error_passes_on_and_start_up_failures_name_their_cause() {
    let home = Home::new();
    assert_eq!(
        home.try_run(&["wrap", "--", "sh", "-c", "head -c 999999 /dev/zero >&2"], b"").stderr.len(),
        999_999
    );
    for (args, cause) in [
        (&["wrap", "--", "no-such-server"][..], "no-such-server"),
        (&["wrap", "--threshold-bytes", "9", "--", "true"], "2048"),
        (&["wrap", "--listen", "0", "--", "true"], "--token-file"),
        (&["wrap", "--url", "http://127.0.0.1:9", "--bearer-env", "UNSET"], "UNSET"),
    ] {
        let output = home.try_run(args, b"");
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}
