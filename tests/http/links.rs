//! Signed links.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use spill_client::{Caller, Code, Label};

use crate::curl::curl;
use crate::node::Node;
use crate::support::{Daemon, eventually, require_tool};
use crate::{UNKNOWN, assert_says, put, refusal};

const HOUR: Duration = Duration::from_secs(3600);

struct Browser(Child);

impl Browser {
    /// `folder` is its home. It can reach no address but the node's.
    fn command(chromium: &Path, node: &Node, folder: &Path) -> Command {
        let mut command = Command::new(chromium);
        command
            .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"])
            .args(["--disable-background-networking", "--disable-component-update", "--disable-sync"])
            .arg(format!("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {}", node.ip))
            .arg(format!("--user-data-dir={}", folder.join("profile").display()))
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .env("HOME", folder)
            .env_remove("XDG_CONFIG_HOME")
            .stderr(Stdio::null())
            .process_group(0);
        command
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

#[test]
fn chromium_saves_a_linked_page_as_text_until_the_link_expires() {
    let Some(chromium) = require_tool("chromium") else { return };
    let (node, folder) = (Node::started(), tempfile::tempdir().unwrap());
    let page = "<!doctype html><script>location = '/ran'</script>";
    let id = node.client().put(Label::named("page.html"), page.as_bytes()).unwrap().id;
    let (link, brief) =
        [HOUR, Duration::from_secs(1)].map(|time| node.client().link(id, time).unwrap()).into();

    let browser = Browser(Browser::command(&chromium, &node, folder.path()).arg(&link).spawn().unwrap());
    let saved = || {
        fs::read_to_string(folder.path().join("Downloads/page.html.txt")).ok().filter(|text| !text.is_empty())
    };
    assert_eq!(eventually("Chromium to save the file", saved), page);
    drop(browser);

    eventually("the link to expire", || (curl(&brief, &[]).status() == 410).then_some(()));
    let altered = link.replace("expires=", "expires=1");
    for (url, shown) in [(brief, "this link has expired"), (altered, "there is no such result")] {
        let folder = tempfile::tempdir().unwrap();
        let output = Browser::command(&chromium, &node, folder.path()).args(["--dump-dom", &url]).output();
        assert_says(String::from_utf8_lossy(&output.unwrap().stdout), shown);
    }
}

#[test]
fn a_link_opens_one_result_outlasts_a_restart_and_dies_with_it() {
    let mut node = Node::started();
    let client = node.client().with_caller(Caller::local());
    let (id, other) = (put(&client, "linked"), put(&client, "other"));
    let link = client.link(id, HOUR).unwrap();
    node.restart();
    curl(&link, &["--range", "1-"]).assert_is(206, "inked");
    let unknown = curl(&link.replace(id.as_str(), UNKNOWN), &[]);
    unknown.assert_same_404(&curl(&link.replace(id.as_str(), other.as_str()), &[]));
    for (index, letter) in link.char_indices().skip(link.find('?').unwrap() + 1) {
        let altered =
            format!("{}{}{}", &link[..index], if letter == '9' { '8' } else { '9' }, &link[index + 1..]);
        assert!([401, 404, 410].contains(&curl(&altered, &[]).status()), "{altered}");
    }
    assert_eq!(refusal(client.with_caller(Caller::purpose("ci")).link(id, HOUR)).code, Code::NotFound);
    client.remove(id).unwrap();
    unknown.assert_same_404(&curl(&link, &[]));
}

#[test]
fn without_downloads_a_link_says_what_to_set() {
    let daemon = Daemon::start("");
    assert_says(refusal(daemon.client().link(put(&daemon.client(), "x"), HOUR)), "Set `listen` under [http]");
}
