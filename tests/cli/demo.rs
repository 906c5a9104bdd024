//! `spill demo`.

use crate::support::Home;
use crate::{Ran, shell};

fn scratch() -> (Home, std::path::PathBuf) {
    let home = Home::with("not_a_key = 1");
    let tmp = home.path().join("tmp");
    std::fs::create_dir(&tmp).unwrap();
    (home, tmp)
}

#[test]
fn the_demo_recovers_a_buried_line_whatever_the_users_setup() {
    let (home, tmp) = scratch();
    let shown =
        Ran::from(home.spill(&["demo"]).env("TMPDIR", &tmp).env("SPILL_SOCKET", "absent.sock")).clean();
    let (stub, search) = shown.split_once("\n2. ").unwrap();
    assert!(stub.contains("MB") && stub.contains("card declined") && !stub.contains("A41873"), "{shown}");
    assert!(search.contains("41874:17:37:53 INFO  checkout order=A41873"), "{shown}");
    assert!(tmp.read_dir().unwrap().next().is_none() && !home.paths.state.exists());
}

#[test]
fn a_demo_that_is_cut_short_leaves_nothing_behind() {
    let (home, tmp) = scratch();
    shell(&home, "TMPDIR=$PWD/tmp spill demo | head -c 1").clean();
    assert!(tmp.read_dir().unwrap().next().is_none());
}
