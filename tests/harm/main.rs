//! Whatever goes wrong with spill, the user's commands and servers work as they would without it.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod faults;
mod no_store;
mod own_daemon;

use std::process::{Child, Output, Stdio};

use spill_client::Id;
use support::Home;

/// Starts `spill run` on a script, which can wait for the test by reading its input.
fn start(home: &Home, script: &str) -> Child {
    let mut command = home.spill(&["run", "--", "sh", "-c", script]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// What `seq` prints.
fn numbers(count: usize) -> String {
    (1..=count).map(|n| format!("{n}\n")).collect()
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn first_id(text: &str) -> Option<Id> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric()).find_map(|word| word.parse().ok())
}

#[track_caller]
fn assert_says(text: impl AsRef<str>, expected: &str) {
    assert!(text.as_ref().contains(expected), "{:.600} lacks {expected:?}", text.as_ref());
}
