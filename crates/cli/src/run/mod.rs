//! `spill run`
//!
//! This process stands in for the command: it passes signals on and ends as the command did
//! (`command`). A fork of it takes the output (`collector`), and stays for as long as anything can write more.
//! So neither the daemon's end nor this process's can break the pipe under a writer.

mod collector;
mod command;
mod input;
mod pauses;
mod process;
mod signals;
mod storing;
mod witness;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use spill_client::blocking::Client;
use spill_client::{Call, label};
use spill_proto::Label;

use self::process::Fork;
use self::signals::Signals;
use crate::{connect, output};

/// What `spill ls`, `spill status` and `[spill.tools]` call this source of results.
pub const TOOL: &str = "run";
/// Unless a threshold is set. Agents' shells cut output a little above these sizes.
pub const THRESHOLD_BYTES: usize = 25_000;
pub const FAILED_THRESHOLD_BYTES: usize = 9_000;
/// As `env` and `timeout` have it.
const OWN_FAILURE: u8 = 125;

/// Run a command; print its output if it is small, else store it and print a preview
///
/// Standard output and standard error are taken together. The command runs and ends as it would alone, and
/// output that cannot be stored is printed as it is. Exits with 126 or 127 if the command cannot be run.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill run -- cargo test
  spill run --threshold-bytes 4096 -- sh -c 'make && make check'")]
pub struct Args {
    /// What `spill ls` calls the output [default: the command line]
    #[arg(long)]
    name: Option<String>,
    /// Store output that is larger than this [default: 25000, or 9000 if the command fails]
    #[arg(long, value_name = "BYTES", default_value_t = 0, hide_default_value = true)]
    threshold_bytes: usize,
    /// The size of the preview
    #[arg(long, value_name = "BYTES", default_value_t = 0, hide_default_value = true)]
    preview_bytes: usize,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// The most output of a command that is shown whole.
pub fn threshold(client: &Client, failed: bool) -> usize {
    let limits = client.limits(Call::new(TOOL));
    if limits.skip {
        usize::MAX
    } else if limits.threshold_is_set {
        limits.threshold_bytes
    } else if failed {
        FAILED_THRESHOLD_BYTES
    } else {
        THRESHOLD_BYTES
    }
}

/// The process must have no other thread.
pub fn run(args: Args, socket: Option<PathBuf>) -> ExitCode {
    let builder = connect::starting(socket).short_lived(true);
    // Only a wrong flag fails here.
    let client = match builder.threshold_bytes(args.threshold_bytes).preview_bytes(args.preview_bytes).build()
    {
        Ok(client) => client,
        Err(error) => {
            output::report(&error.into());
            return OWN_FAILURE.into();
        }
    };
    let words = args.command.iter().map(|word| word.to_string_lossy());
    let name = args.name.unwrap_or_else(|| label::of_words(words));
    let label = Label { tool: Some(TOOL.into()), ..Label::named(name) };
    let signals = Signals::take();
    let collect = |pipe, parent| collector::collect(client, label, pipe, parent);
    let started = Fork::start(collect)
        .and_then(|(collector, pipe)| Ok((collector, command::start(&args.command, pipe, &signals)?)));
    match started {
        Ok((collector, command)) => command::stand_in_for(command, &signals, collector),
        Err(error) => {
            output::note(format_args!("the output cannot be taken, so it is printed as it is: {error}"));
            command::cannot_run(&args.command, &command::become_command(&args.command, &signals)).into()
        }
    }
}
