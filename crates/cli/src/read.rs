//! `spill read`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::{Operation, Question};

use crate::connect::Target;
use crate::explore::{self, Paging, Scope};

/// Print lines of a result
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill read 7k2m --lines 120-180
  spill read 7k2m --line-offset -20
  spill read 7k2m --jq .stdout")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Lines to skip; a negative number counts from the end
    #[arg(long, alias = "offset", value_name = "LINES", default_value_t = 0, allow_negative_numbers = true)]
    #[arg(conflicts_with = "lines")]
    line_offset: i64,
    /// Print at most this many lines
    #[arg(short = 'n', long, value_name = "LINES", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    paging: Paging,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let operation = Operation::Read { line_offset: args.line_offset };
    let question = Question { limit: args.limit, ..args.scope.question(operation) };
    explore::print(client, args.target.resolve(client)?, question, args.paging)?;
    Ok(ExitCode::SUCCESS)
}
