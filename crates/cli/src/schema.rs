//! `spill schema`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::{Operation, Question};

use crate::connect::Target;
use crate::explore::{self, Paging};

/// Show the shape of a result's data: its paths, types and counts over all records
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill schema 7k2m --depth 4")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Levels of objects to show; arrays do not count
    #[arg(long, default_value_t = Operation::DEFAULT_DEPTH, value_parser = clap::value_parser!(u32).range(1..))]
    depth: u32,
    #[command(flatten)]
    paging: Paging,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let question = Question::new(Operation::Schema { depth: args.depth });
    explore::print(client, args.target.resolve(client)?, question, args.paging)?;
    Ok(ExitCode::SUCCESS)
}
