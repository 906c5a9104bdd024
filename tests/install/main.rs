//! Installing spill: with cargo, as a library, and from the Debian package.

#[path = "../support/mod.rs"]
mod support;

mod cargo;
mod deb;

use std::process::Command;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// The output of a command that must succeed.
#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}\n{out}\n{err}");
    out.into()
}
