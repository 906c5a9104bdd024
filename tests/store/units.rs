//! The shipped units under a real systemd.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::support::{SPILL, SPILLD, cannot_run, require_root};

#[test]
fn the_units_serve_users_carry_writers_and_score_well() {
    let Some(root) = std::env::var_os("SPILL_ROOTFS") else {
        return cannot_run("SPILL_ROOTFS, a folder in which to keep a Debian tree that debootstrap builds");
    };
    if !require_root() {
        return;
    }
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (scripts, files) = (project.join("tests/store/systemd"), tempfile::tempdir().unwrap());
    for path in [SPILL.into(), SPILLD.into(), project.join("systemd"), scripts.join("check-units")] {
        symlink(&path, files.path().join(path.file_name().unwrap())).unwrap();
    }
    let output = Command::new(scripts.join("boot"))
        .arg(root)
        .arg(files.path())
        .arg("/files/check-units")
        .output()
        .unwrap();
    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
