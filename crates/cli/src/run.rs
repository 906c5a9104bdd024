//! `spill run`

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use spill_client::Call;
use spill_client::blocking::Client;
use spill_proto::{Id, Label, State};

use crate::{cat, connect, human, output};

/// What `spill ls`, `spill status` and `[spill.tools]` call this source of results.
const TOOL: &str = "run";
/// As `env` and `timeout` have it.
const OWN_FAILURE: u8 = 125;
/// How long the output may stay open after the command has ended.
const LINGER: Duration = Duration::from_secs(2);

/// Run a command; print its output if it is small, else store it and print a preview
///
/// Standard output and standard error are taken together. Exits as the command did; with 125 if output was lost
/// or spill failed, and 126 or 127 if the command cannot be run.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill run -- cargo test
  spill run --threshold-bytes 4096 -- sh -c 'make && make check'")]
pub struct Args {
    /// What `spill ls` calls the output [default: the command line]
    #[arg(long)]
    name: Option<String>,
    /// Store output that is larger than this
    #[arg(long, value_name = "BYTES", default_value_t = 0, hide_default_value = true)]
    threshold_bytes: usize,
    /// The size of the preview
    #[arg(long, value_name = "BYTES", default_value_t = 0, hide_default_value = true)]
    preview_bytes: usize,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: Args, socket: Option<PathBuf>) -> ExitCode {
    ExitCode::from(capture(args, socket).unwrap_or_else(|error| {
        output::report(&error);
        OWN_FAILURE
    }))
}

fn capture(args: Args, socket: Option<PathBuf>) -> Result<u8> {
    let builder =
        connect::builder(socket)?.threshold_bytes(args.threshold_bytes).preview_bytes(args.preview_bytes);
    let client = builder.short_lived(true).build()?;
    let name = args
        .name
        .unwrap_or_else(|| human::command_line(args.command.iter().map(|word| word.to_string_lossy())));
    let (pipe, pending) = client
        .create_raw(Label { tool: Some(TOOL.into()), ..Label::named(name) })
        .context("the command was not run, because its output could not be stored")?;

    let mut signals = SignalsInfo::<WithRawSiginfo>::new(signals_to_catch())?;
    let child = match spawn(&args.command, pipe) {
        Ok(child) => child,
        Err(error) => {
            output::note(format_args!("cannot run {}: {error}", args.command[0].display()));
            client.remove(pending.id())?;
            return Ok(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 });
        }
    };
    let (status, interrupted) = supervise(child, &mut signals)?;
    // With no one left to pass them to, signals end us again: the reader of our output may be stuck.
    for signal in signals_to_catch().filter(|&signal| signal != SIGCHLD) {
        signal_hook::flag::register_conditional_default(signal, std::sync::Arc::new(true.into()))?;
    }
    let whole = match present(&client, pending.id(), status) {
        Err(error) if error.is::<output::Closed>() => true,
        shown => {
            shown.with_context(|| format!("the command ended ({status}), but its output cannot be shown"))?
        }
    };
    // A shell stops its loop or script only if the command itself dies of Ctrl-C.
    if interrupted && status.signal() == Some(SIGINT) {
        signal_hook::low_level::emulate_default_handler(SIGINT)?;
    }
    Ok(match status.code().or(status.signal().map(|signal| 128 + signal)) {
        Some(0) if !whole => OWN_FAILURE,
        code => code.map_or(OWN_FAILURE, |code| code as u8),
    })
}

/// Leaves alone those that we were started ignoring, as under `nohup`, so that the command ignores them too.
fn signals_to_catch() -> impl Iterator<Item = i32> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let relayed = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2].into_iter();
    relayed.filter(move |signal| ignored.unwrap_or(0) >> (signal - 1) & 1 == 0).chain([SIGCHLD])
}

/// The `Command` is dropped here, and our copies of the pipe with it.
fn spawn(words: &[OsString], pipe: OwnedFd) -> io::Result<Child> {
    Command::new(&words[0]).args(&words[1..]).stdout(pipe.try_clone()?).stderr(pipe).spawn()
}

/// Passes signals on until the child ends. Also tells whether Ctrl-C was pressed.
fn supervise(mut child: Child, signals: &mut SignalsInfo<WithRawSiginfo>) -> Result<(ExitStatus, bool)> {
    let mut interrupted = false;
    loop {
        if let Some(status) = child.try_wait()? {
            let pressed = signals.pending().any(|info| info.si_signo == SIGINT && info.si_code > 0);
            return Ok((status, interrupted || pressed));
        }
        for info in signals.wait() {
            // A key at the terminal signals the whole process group, so the child has it already.
            let from_keyboard = info.si_code > 0 && [SIGINT, SIGQUIT].contains(&info.si_signo);
            interrupted |= from_keyboard;
            if let Some(signal) =
                Signal::from_named_raw(info.si_signo).filter(|&signal| signal != Signal::CHILD)
                && !from_keyboard
            {
                // It may have become another user's, as under sudo.
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

/// Prints the output or its stub. Returns whether none of it was lost.
fn present(client: &Client, id: Id, status: ExitStatus) -> Result<bool> {
    client.wait(id, u64::MAX, LINGER)?;
    let mut reader = client.open(id)?;
    let info = reader.info.clone();
    let limits = client.limits(Call::new(TOOL));
    if limits.skip || info.size <= limits.threshold_bytes as u64 {
        let printed = cat::print(&mut reader);
        if info.state == State::Complete
            && printed.as_ref().err().is_none_or(|error| error.is::<output::Closed>())
        {
            client.remove(id)?;
        }
        printed?;
    } else {
        let stub = client.stub(Call::new(TOOL), &info, !status.success());
        output::line!("{}", stub.trim_end())?;
    }
    match &info.state {
        State::Complete => {}
        State::Running => output::note(format_args!(
            "the command has ended, but a process that it started can still write. `spill cat --follow {id}` shows it"
        )),
        State::Failed { reason } => output::note(format_args!("output was lost: {reason}")),
    }
    Ok(!matches!(info.state, State::Failed { .. }))
}
