//! The shipped units under a real systemd.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::{SPILL, SPILLD, run_in_guest};

#[test]
fn the_units_serve_users_carry_writers_and_score_well() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    run_in_guest(&project.join("tests/store/check-units"), |files| {
        for path in [SPILL.into(), SPILLD.into(), project.join("systemd")] {
            symlink(&path, files.join(path.file_name().unwrap())).unwrap();
        }
    });
}
