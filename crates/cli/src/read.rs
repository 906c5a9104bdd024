//! `spill read`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::{Op, Query};

use crate::connect::Target;
use crate::explore::{self, Paging};

/// Print lines of a result
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill read 7k2m --line-offset 25000 --limit 10
  spill read 7k2m --line-offset -20
  spill read 7k2m --jq .stdout")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Lines to skip; a negative number counts from the end
    #[arg(long, alias = "offset", value_name = "LINES", default_value_t = 0, allow_negative_numbers = true)]
    line_offset: i64,
    /// Print at most this many lines
    #[arg(short = 'n', long, value_name = "LINES", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Read the text that this jq program yields
    #[arg(long, alias = "jq-expr", value_name = "EXPR")]
    jq: Option<String>,
    #[command(flatten)]
    paging: Paging,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let query =
        Query { limit: args.limit, ..Query::new(Op::Read { line_offset: args.line_offset, jq: args.jq }) };
    explore::print(client, args.target.resolve(client)?, query, args.paging)?;
    Ok(ExitCode::SUCCESS)
}
