//! What the daemon accepts, refuses and leaves alone when it starts.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use rustix::process::Signal;
use spill_config::{Config, Unknown};

use crate::support::{Daemon, eventually, require_root};
use crate::{ALICE, assert_says, names_in, put, read};

#[track_caller]
fn complaint(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_bad_configuration_stops_start_up_and_fails_the_check() {
    for (keys, expected) in [
        ("tll = \"1h\"", "config.toml:2: unknown key `spill.tll`; the nearest valid key is `ttl`"),
        ("trusted_users = [\"no-such-user\"]", "no-such-user"),
        ("[[http.token]]\nname = \"ci\"\ntoken_file = \"/no/such/file\"", "cannot read /no/such/file"),
    ] {
        let daemon = Daemon::prepare(keys);
        assert_says(complaint(&mut daemon.command()), expected);
        assert_says(complaint(daemon.command().arg("--check")), expected);
    }
    let good = Daemon::prepare("");
    assert!(good.command().arg("--check").output().unwrap().status.success() && !good.store.exists());
}

#[test]
fn the_example_configuration_shows_the_real_defaults() {
    let example = include_str!("../../systemd/config.toml");
    let lines =
        example.lines().map(|line| line.strip_prefix('#').filter(|it| !it.starts_with(' ')).unwrap_or(line));
    let config =
        Config::parse(&lines.collect::<Vec<_>>().join("\n"), "example".as_ref(), Unknown::Refuse).unwrap();
    assert_eq!(spill_config::Store { keep_alive: true, ..config.spill.store }, Default::default());
}

#[test]
fn start_up_logs_the_values_in_effect() {
    let daemon = Daemon::start("ttl = \"2h\"");
    eventually("the log", || daemon.logged().contains("downloads are off").then_some(()));
    assert_says(daemon.logged(), "ttl=2h max_age=7days keep_alive=false");
}

#[test]
fn the_store_is_made_private_and_other_files_in_it_are_left_alone() {
    let mut daemon = Daemon::prepare("");
    let outside = daemon.path().join("outside");
    let strangers = ["notes.txt", "aaaaaaaaaaaaaaaaaaaa", "short.spill"];
    fs::create_dir(&daemon.store).unwrap();
    fs::set_permissions(&daemon.store, Permissions::from_mode(0o777)).unwrap();
    strangers
        .iter()
        .map(|name| daemon.store.join(name))
        .chain([outside.clone()])
        .for_each(|path| fs::write(path, "mine").unwrap());
    symlink(&outside, daemon.store.join("bbbbbbbbbbbbbbbbbbbb.spill")).unwrap();
    daemon.restart();
    let id = put(&daemon.client(), b"ours");
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let file = daemon.store.join(format!("{id}.spill"));
    assert_eq!((mode(&daemon.store), mode(&file), names_in(&daemon.store).len()), (0o700, 0o600, 6));

    fs::remove_file(&file).unwrap();
    symlink(&outside, &file).unwrap();
    assert!(daemon.client().open(id).is_err());
    daemon.client().remove(id).unwrap();
    assert_eq!(fs::read(outside).unwrap(), b"mine");
}

#[test]
fn a_store_or_socket_that_is_in_use_is_refused() {
    let daemon = Daemon::start("");
    assert_says(complaint(&mut daemon.command()), "another spilld is using the store");
    let mut other = Daemon::prepare("");
    other.socket = daemon.socket.clone();
    assert_says(complaint(&mut other.command()), "another daemon is listening there");
    other.socket = other.config.clone();
    assert_says(complaint(&mut other.command()), "it is not a socket");
    put(&daemon.client(), b"still served");
}

#[test]
fn someone_elses_directory_is_refused() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::prepare("");
    fs::create_dir(&daemon.store).unwrap();
    std::os::unix::fs::chown(&daemon.store, Some(ALICE), None).unwrap();
    assert_says(complaint(&mut daemon.command()), "belongs to uid 60001");
}

#[test]
fn a_store_of_a_newer_format_is_refused_and_untouched() {
    let daemon = Daemon::prepare("");
    fs::create_dir(&daemon.store).unwrap();
    fs::write(daemon.store.join("spill.journal"), "spill-store 99\n\0future").unwrap();
    fs::write(daemon.store.join("aaaaaaaaaaaaaaaaaaaa.spill"), "future").unwrap();
    assert_says(complaint(&mut daemon.command()), "has format 99 and this spilld reads format 1");
    assert_eq!(names_in(&daemon.store).len(), 2);
}

#[test]
fn the_dir_key_beats_the_flag_and_stopping_deletes_nothing() {
    let mut daemon = Daemon::prepare("");
    let dir = daemon.path().join("a/b");
    daemon.configure(&format!("dir = {dir:?}"));
    daemon.socket = daemon.path().join("deep".repeat(40)).join("socket");
    daemon.restart();
    let id = put(&daemon.client(), b"kept");
    daemon.signal(Signal::TERM);
    eventually("the socket to go", || (!daemon.socket.exists()).then_some(()));
    daemon.restart();
    assert_eq!(
        (read(&daemon.client(), id).unwrap(), daemon.client().status().unwrap().dir),
        (b"kept".into(), dir)
    );
}
