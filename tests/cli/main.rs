//! The `spill` command, as a person or a script uses it.

#[path = "../support/mod.rs"]
mod support;

mod demo;
mod docs;
mod doctor;
mod exploring;
mod hook;
mod people;
mod run;
mod setup_agents;
mod setup_files;
mod setup_formats;
mod storing;
mod terminal;

use std::process::Command;

use serde_json::Value;
use support::Home;

/// How a command ended.
#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Ran {
    fn from(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// The output of a command that must have succeeded with nothing to remark.
    #[track_caller]
    fn clean(self) -> String {
        assert_eq!((self.code, self.err.as_str()), (Some(0), ""), "{:.500}", self.out);
        self.out
    }

    /// The output of a command that must have exited with `code` and said `words`.
    #[track_caller]
    fn said(self, code: i32, words: &str) -> String {
        assert!(self.code == Some(code) && self.err.contains(words), "{:?}: {}", self.code, self.err);
        self.out
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.clean()).unwrap()
    }
}

/// Runs `spill` in the home, which is also its current directory.
fn spill(home: &Home, args: &[&str]) -> Ran {
    Ran::from(home.spill(args).current_dir(home.path()))
}

/// Runs a shell script in which `spill` and `spilld` are ours.
fn shell(home: &Home, script: &str) -> Ran {
    Ran::from(&mut shell_command(home, script))
}

fn shell_command(home: &Home, script: &str) -> Command {
    let ours = std::path::Path::new(support::SPILL).parent().unwrap().to_owned();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(std::iter::once(ours).chain(std::env::split_paths(&inherited))).unwrap();
    let mut bash = home.command("bash");
    bash.args(["-e", "-c", script]).env("PATH", path).current_dir(home.path());
    bash
}

fn listed(home: &Home) -> Vec<Value> {
    serde_json::from_value(spill(home, &["ls", "--json"]).json()).unwrap()
}
