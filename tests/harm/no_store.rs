//! Each reason why nothing can be stored is named, and storing works again once it is mended.

use std::fs;
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::{Home, Wrapped, id_of, text_of, text_result};
use crate::{assert_says, numbers, stderr};

fn assert_runs_and_names(mut spill: Command, cause: &str) {
    let ran = spill.args(["run", "sh", "-c", "seq 50000; exit 3"]).output().unwrap();
    assert!(ran.status.code() == Some(3) && ran.stdout == numbers(50_000).as_bytes(), "{}", stderr(&ran));
    assert_says(stderr(&ran), cause);
}

fn assert_named_until_mended(home: &Home, cause: &str, mend: impl FnOnce()) {
    assert_runs_and_names(home.spill(&[]), cause);
    assert_says(stderr(&home.try_run(&["put"], b"x")), cause);
    let small = home.try_run(&["run", "echo", "hello"], b"");
    assert_eq!((&small.stdout[..], &*stderr(&small)), (&b"hello\n"[..], ""));

    let mut wrapped = Wrapped::start(home, &[]);
    let large = text_result(&numbers(50_000));
    assert_eq!(wrapped.call("tool", &text_result("hello")), text_result("hello"));
    assert_says(text_of(&wrapped.call("tool", &large)), cause);
    mend();
    assert_eq!(home.cat(&id_of(&wrapped.call("tool", &large))), numbers(50_000).as_bytes());
}

#[test]
fn a_home_that_cannot_be_written() {
    let home = Home::new();
    let obstacle = home.file(".local", "");
    assert_named_until_mended(&home, "cannot create", || fs::remove_file(obstacle).unwrap());
}

#[test]
fn a_bad_config() {
    for (keys, cause) in [("tll = \"1h\"", "unknown key `spill.tll`"), ("ttl = ", "config.toml:3")] {
        let home = Home::with(keys);
        assert_named_until_mended(&home, cause, || home.configure(""));
    }
}

/// NFS passes this lock between hosts, and keeps each host's sockets to itself.
#[test]
fn a_home_that_another_host_is_using() {
    let home = Home::new();
    fs::create_dir_all(&home.paths.state).unwrap();
    fs::write(&home.paths.lock, "other-host\n").unwrap();
    let lock = fs::File::open(&home.paths.lock).unwrap();
    lock.lock().unwrap();
    drop(std::os::unix::net::UnixDatagram::bind(&home.paths.socket).unwrap());
    let files = || {
        let entries = fs::read_dir(&home.paths.state).unwrap().map(Result::unwrap);
        entries.map(|it| (it.file_name(), it.metadata().unwrap().modified().unwrap())).collect::<Vec<_>>()
    };
    let before = files();
    assert_named_until_mended(&home, "on the host other-host", || {
        assert_eq!(files(), before);
        lock.unlock().unwrap();
    });
}

#[test]
fn a_sandbox_that_blocks_sockets() {
    let home = Home::new();
    let sandboxed = |calls: &[i64]| {
        let calls = calls.iter().map(|&call| (call, Vec::new()));
        let refusal = SeccompAction::Errno(libc::EPERM as u32);
        let architecture = std::env::consts::ARCH.try_into().unwrap();
        let filter =
            SeccompFilter::new(calls.collect(), SeccompAction::Allow, refusal, architecture).unwrap();
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        assert_runs_and_names(home.spill(&[]), "A sandbox may be blocking");
    };
    let making = [libc::SYS_socket, libc::SYS_socketpair];
    let using = [libc::SYS_connect, libc::SYS_setsockopt, libc::SYS_sendto, libc::SYS_recvfrom];
    for calls in [&making[..], &using] {
        // A filter binds only the thread that applies it, and what that starts.
        std::thread::scope(|scope| scope.spawn(|| sandboxed(calls)).join().unwrap());
    }
    assert!(!home.paths.state.exists(), "no daemon is started in the sandbox");
}

#[test]
fn a_store_that_was_removed_is_made_anew_for_the_very_next_result() {
    let home = Home::new();
    let mut wrapped = Wrapped::start(&home, &[]);
    let text = numbers(50_000);
    id_of(&wrapped.call("tool", &text_result(&text)));
    let removals: [&dyn Fn(); 3] = [
        &|| fs::remove_dir_all(&home.paths.store).unwrap(),
        &|| fs::remove_dir_all(&home.paths.state).unwrap(),
        &|| fs::remove_file(home.paths.store.join("spill.journal")).unwrap(),
    ];
    for remove in removals {
        remove();
        let id = id_of(&wrapped.call("tool", &text_result(&text)));
        home.run(&["stop"], b"");
        assert_eq!(home.cat(&id), text.as_bytes());
    }
}
