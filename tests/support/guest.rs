//! A Debian guest with a real systemd, which `boot` starts.

use std::path::Path;
use std::process::Command;

use super::{cannot_run, require_root};

/// Runs `script` as the guest's root, which must succeed. `fill` is given the folder that becomes `/files`.
pub fn run_in_guest(script: &Path, fill: impl FnOnce(&Path)) {
    let Some(root) = std::env::var_os("SPILL_ROOTFS") else {
        return cannot_run("SPILL_ROOTFS, a folder in which to keep a Debian tree that debootstrap builds");
    };
    if !require_root() {
        return;
    }
    let files = tempfile::tempdir().unwrap();
    fill(files.path());
    std::fs::copy(script, files.path().join("script")).unwrap();
    let mut boot = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/boot"));
    let output = boot.arg(root).arg(files.path()).arg("/files/script").output().unwrap();
    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
