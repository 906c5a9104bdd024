//! Data goes to stdout and messages to stderr. A reader that has gone away ends the command quietly.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Error, Result};
use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use spill_proto::Id;

use crate::human::printable;

/// How much `put` and `cat` hold at a time.
pub const CHUNK_BYTES: usize = 256 << 10;

/// A mistake in the arguments that the parser cannot see. It exits with 2, as the parser's own do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongCall(pub String);

#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct Closed;

/// `println!`, but it returns an error where that would panic.
macro_rules! line_ {
    ($($format:tt)*) => {
        $crate::output::write((format!($($format)*) + "\n").as_bytes())
    };
}
pub(crate) use line_ as line;

/// Writes at once and in one piece, which the line buffer of `io::stdout` would not.
pub fn write(mut bytes: &[u8]) -> Result<()> {
    let stdout = rustix::stdio::stdout();
    while !bytes.is_empty() {
        match rustix::io::write(stdout, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            // A parent such as Node may hand down a pipe that does not block.
            Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&stdout, PollFlags::OUT)], None)),
            Err(Errno::PIPE) => return Err(Closed.into()),
            Err(errno) => return Err(Error::new(io::Error::from(errno)).context("cannot write the output")),
        }
    }
    Ok(())
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    line_!("{}", serde_json::to_string(value)?)
}

pub fn note(message: impl fmt::Display) {
    say(style("spill:").yellow(), &message.to_string());
}

pub fn note_running(id: Id) {
    note(still_running(id));
}

pub fn note_failed(reason: &str) {
    note(incomplete(reason));
}

pub fn still_running(id: Id) -> String {
    format!("this result is still being written; `spill cat --follow {id}` waits for the rest")
}

pub fn incomplete(reason: &str) -> String {
    format!("this result is incomplete: {reason}")
}

pub fn report(error: &Error) {
    say(style("spill:").red(), &format!("{error:#}"));
}

fn say(prefix: console::StyledObject<&str>, message: &str) {
    let lines: Vec<String> = message.lines().map(printable).collect();
    tell(&format!("{} {}\n", prefix.bold().for_stderr(), lines.join("\n")));
}

/// `eprint!`, but it does not panic: there would be nowhere left to report the failure to.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A bar on a terminal's stderr, which shows only once a transfer has proved long.
pub struct Progress {
    bar: ProgressBar,
    may_show: bool,
}

impl Progress {
    const PATIENCE: Duration = Duration::from_millis(500);

    /// `other_end` is the stream at the far side: if a person types or reads there, a bar is in the way.
    pub fn new(total: Option<u64>, other_end: &impl IsTerminal) -> Self {
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        Self { bar, may_show: io::stderr().is_terminal() && !other_end.is_terminal() }
    }

    pub fn advance(&mut self, bytes: u64) {
        if self.may_show && self.bar.elapsed() > Self::PATIENCE {
            self.may_show = false;
            let template = match self.bar.length() {
                Some(_) => "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}",
                None => "{spinner} {bytes}, {bytes_per_sec}",
            };
            self.bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(bytes);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
