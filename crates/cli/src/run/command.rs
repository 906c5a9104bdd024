//! Starts the command, passes signals on to it, and ends as it did.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, getpgid, kill_process, set_parent_process_death_signal, waitpid,
};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::OWN_FAILURE;
use super::process::{Fork, fork, let_go_of};
use super::signals::{Signals, die_of};
use super::witness::Witness;
use crate::output;

/// Not by `Command::spawn`, which may need a socket, or refuse a script that has no `#!` line.
pub fn start(words: &[OsString], pipe: PipeWriter, signals: &Signals) -> io::Result<Pid> {
    let own_stderr = io::stderr().as_fd().try_clone_to_owned()?;
    if let Some(command) = fork()? {
        return Ok(command);
    }
    // `kill -9` cannot be passed on, so the kernel is asked to.
    let _ = set_parent_process_death_signal(Some(Signal::KILL));
    let redirected = dup2_stdout(&pipe).and_then(|()| dup2_stderr(&pipe));
    let error = redirected.map_or_else(Into::into, |()| become_command(words, signals));
    let _ = dup2_stderr(own_stderr);
    std::process::exit(cannot_run(words, &error).into())
}

/// Returns only if it fails.
pub fn become_command(words: &[OsString], signals: &Signals) -> io::Error {
    signals.restore();
    Command::new(&words[0]).args(&words[1..]).exec()
}

pub fn cannot_run(words: &[OsString], error: &io::Error) -> u8 {
    output::note(format_args!("cannot run {}: {error}", words[0].display()));
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}

pub fn stand_in_for(command: Pid, signals: &Signals, collector: Fork) -> ExitCode {
    // A program that feeds the command must notice when the command closes its input.
    let_go_of(dup2_stdin);
    let status = pass_signals_on(command, signals);
    // With no one left to pass them to, signals end us again: the reader of our output may be stuck.
    signals.release();
    let code = status.and_then(WaitStatus::exit_status);
    let shown = collector.finish(code != Some(0));
    if let Some(signal) = status.and_then(WaitStatus::terminating_signal) {
        die_of(signal);
        return (128 + signal as u8).into();
    }
    // If the output could not be written, the command alone would have failed.
    code.filter(|&code| shown || code != 0).map_or(OWN_FAILURE, |code| code as u8).into()
}

fn pass_signals_on(command: Pid, signals: &Signals) -> Option<WaitStatus> {
    let mut witness = Witness::start().ok();
    loop {
        if let Some((_, status)) = waitpid(Some(command), WaitOptions::NOHANG).ok()? {
            return Some(status);
        }
        let Some(signal) = signals.next() else { continue };
        let sent_to_group = witness.as_mut().is_some_and(|witness| witness.also_got(signal));
        // Some commands, such as `timeout`, move to a group of their own.
        if !sent_to_group || getpgid(Some(command)) != getpgid(None) {
            // It may have become another user's, as under sudo.
            let _ = kill_process(command, signal);
        }
    }
}
