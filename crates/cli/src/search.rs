//! `spill search`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::{Operation, Question};

use crate::connect::Target;
use crate::explore::{self, Paging, Places, Scope};
use crate::output;

/// Find the passages that best fit some words or a question
///
/// Prints `N:line`, best passage first. Exits with 1 if no passage has any of the words.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill search 7k2m 'how are retries configured?' -n 3
  spill search 7k2m connection timeout --place")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Words or a question, in the language of the text
    #[arg(required = true)]
    query: Vec<String>,
    /// Stop after this many passages
    #[arg(short = 'n', long, value_name = "PASSAGES", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    paging: Paging,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let operation = Operation::Search { query: args.query.join(" ") };
    let question =
        Question { limit: args.limit, places: args.places.wanted(), ..args.scope.question(operation) };
    explore::print(client, args.target.resolve(client)?, question, args.paging).map(output::exit_code)
}
