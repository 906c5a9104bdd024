//! `spill outline`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::{Operation, Question};

use crate::connect::Target;
use crate::explore::{self, Paging, Scope};

/// List the parts of a result with their lines: headings, files, definitions or keys
///
/// Prints `FIRST-LAST<tab>LABEL`. For a log it prints `COUNT<tab>N:line` for each pattern, commonest first.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill outline 7k2m
  spill outline 7k2m --lines 1200-2400 --depth 3")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Levels to show [default: 2]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    depth: Option<u32>,
    /// Stop after this many entries
    #[arg(short = 'n', long, value_name = "ENTRIES", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    paging: Paging,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let operation = Operation::Outline { depth: args.depth.unwrap_or(0) };
    let question = Question { limit: args.limit, ..args.scope.question(operation) };
    explore::print(client, args.target.resolve(client)?, question, args.paging)?;
    Ok(ExitCode::SUCCESS)
}
