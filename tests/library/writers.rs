//! The writers' own logic. The daemon's side of them is in the store's tests.

use std::fs;
use std::io::Write;

use spill_client::{Error, Label, State};
use tokio::io::AsyncWriteExt;

use crate::support::{Daemon, MIB, eventually, example};

#[test]
fn a_staged_file_is_readable_while_it_grows_and_ends_equal_to_the_final_file() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    for last in ["first, and more", "rewritten, and longer than before", "cut", ""] {
        let staged = client.create_path(Label::named("report.csv")).unwrap();
        let (id, path) = (staged.id(), staged.path().to_owned());
        fs::write(&path, "first").unwrap();
        eventually("the first bytes", || {
            (client.open(id).unwrap().read_all().unwrap() == b"first").then_some(())
        });
        fs::write(path.with_extension("csv-journal"), "a sibling").unwrap();
        fs::write(path.with_extension("new"), last).unwrap();
        fs::rename(path.with_extension("new"), &path).unwrap();
        assert_eq!(staged.finish().unwrap().state, State::Complete);
        assert_eq!(client.open(id).unwrap().read_all().unwrap(), last.as_bytes());
        assert!(path.ends_with("result.csv") && !path.parent().unwrap().exists());
    }
}

#[test]
fn a_staged_file_that_never_came_or_grew_too_large_is_an_error() {
    let daemon = Daemon::start("max_file_mib = 1");
    let client = daemon.client();
    assert!(
        client
            .create_path(Label::default())
            .unwrap()
            .finish()
            .unwrap_err()
            .to_string()
            .contains("result: No such file")
    );
    let staged = client.create_path(Label::default()).unwrap();
    fs::write(staged.path(), vec![0; 4 * MIB]).unwrap();
    assert!(matches!(staged.finish(), Err(Error::Incomplete { .. })));
}

#[test]
fn staging_left_by_a_dead_process_is_removed_and_a_live_ones_is_not() {
    let (daemon, temporary) = (Daemon::start(""), tempfile::tempdir().unwrap());
    let [stale, live] = ["spill-staging-stale", "spill-staging-live"].map(|name| temporary.path().join(name));
    [&stale, &live].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    let lock = fs::File::open(&live).unwrap();
    lock.lock().unwrap();
    let mut writer = std::process::Command::new(example("writers_blocking"));
    assert!(
        writer
            .env("SPILL_SOCKET", &daemon.socket)
            .env("TMPDIR", temporary.path())
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(!stale.exists() && live.exists());
}

#[test]
fn a_dropped_writer_never_looks_whole() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let mut writer = client.create(Label::default()).unwrap();
    writer.write_all(b"half").unwrap();
    let id = writer.id();
    drop(writer);
    eventually("the failure", || {
        matches!(client.info(id).unwrap().state, State::Failed { .. }).then_some(())
    });
}

#[tokio::test]
async fn a_writer_past_the_cap_is_told_why() {
    let daemon = Daemon::start("max_file_mib = 1");
    let error = daemon.client().create(Label::default()).unwrap().write_all(&vec![0; 4 * MIB]).unwrap_err();
    assert!(error.to_string().contains("max_file_mib"), "{error}");
    let mut writer = daemon.builder().connect().await.unwrap().create(Label::default()).await.unwrap();
    assert!(writer.write_all(&vec![0; 4 * MIB]).await.is_err());
    assert!(writer.finish().await.unwrap_err().to_string().contains("max_file_mib"));
}
