//! `spill diff`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::{Operation, Question};

use crate::connect;
use crate::explore::{self, Paging, Through};

/// Show what changed from one result to another
///
/// Prints a unified diff. Data is compared pretty-printed, and log lines that differ only in times and durations are
/// left out.
#[derive(clap::Args)]
#[command(
    override_usage = "spill diff [OPTIONS] <EARLIER> <LATER>\n       spill diff [OPTIONS] <LATER> --other <EARLIER>",
    after_help = "Examples:
  spill diff 7k2m 9xq4
  spill diff 9xq4 --other 7k2m --exact"
)]
pub struct Args {
    /// The earlier result; with --other, the later one
    #[arg(value_name = "EARLIER")]
    first: String,
    /// The later result
    #[arg(value_name = "LATER", required_unless_present = "other")]
    second: Option<String>,
    /// The earlier result, as the explore tool names it
    #[arg(long, value_name = "EARLIER", conflicts_with = "second")]
    other: Option<String>,
    /// Compare the text as it is stored, so that `patch` can apply the diff
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    through: Through,
    #[command(flatten)]
    paging: Paging,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let earlier = connect::resolve(client, args.other.as_ref().unwrap_or(&args.first))?;
    let later = connect::resolve(client, args.second.as_ref().unwrap_or(&args.first))?;
    let question =
        Question { other: Some(earlier), ..args.through.question(Operation::Diff { exact: args.exact }) };
    explore::print(client, later, question, args.paging)?;
    Ok(ExitCode::SUCCESS)
}
