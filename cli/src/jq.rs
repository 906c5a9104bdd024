//! `spill jq`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::{Op, Query};

use crate::connect::Target;
use crate::explore::{self, Paging};

/// Run a jq program on a JSON result
///
/// Prints one compact value a line. JSON Lines are taken one at a time, unless slurped.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill jq 7k2m '.rows | length'
  spill jq 7k2m --slurp 'map(.amount) | add'
  spill jq 7k2m -r '.rows[].email'")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The program
    expr: String,
    /// Give the program all values of a JSON Lines result as one array
    #[arg(short, long)]
    slurp: bool,
    /// Print strings without quotes or escapes
    #[arg(short, long)]
    raw_output: bool,
    /// Accepted for jq's sake: the output is always compact
    #[arg(short = 'c', long = "compact-output", hide = true)]
    _compact: bool,
    /// Stop after this many values
    #[arg(long, value_name = "VALUES", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    #[command(flatten)]
    paging: Paging,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let op = match args.raw_output {
        true => Op::Read { line_offset: 0, jq: Some(args.expr) },
        false => Op::Jq { program: args.expr },
    };
    let query = Query { limit: args.limit, slurp: args.slurp, ..Query::new(op) };
    explore::print(client, args.target.resolve(client)?, query, args.paging)?;
    Ok(ExitCode::SUCCESS)
}
