//! `spill jq`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::Question;

use crate::connect::{self, Target};
use crate::explore::{self, Paging};
use crate::output;

/// Run a jq program on a result
///
/// Its input is JSON, the rows of a table, or YAML, TOML or XML as JSON; any other text comes as a string for each
/// line. Prints one compact value a line.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill jq 7k2m '.rows | length'
  spill jq 7k2m --slurp 'map(.amount) | add'
  spill jq 7k2m -r '.rows[].email'
  spill jq 7k2m --other 9xq4 'map(.id) - ($other | map(.id))'")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The program. Put `--` before one that starts with `-`
    expr: String,
    /// Give the program all values, or all lines, as one array
    #[arg(short, long)]
    slurp: bool,
    /// Another result, which the program gets as `$other`
    #[arg(long, value_name = "ID")]
    other: Option<String>,
    /// Print strings without quotes or escapes
    #[arg(short, long, conflicts_with_all = ["max_bytes", "cursor"])]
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
    let id = args.target.resolve(client)?;
    let other = args.other.map(|other| connect::resolve(client, &other)).transpose()?;
    let question = Question { limit: args.limit, slurp: args.slurp, other, ..Question::jq(args.expr) };
    if args.raw_output {
        let mut unfinished = String::new();
        explore::each_page(client, id, question, args.paging, |body| print_raw(&mut unfinished, body))?;
    } else {
        explore::print(client, id, question, args.paging)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A page may end inside a value, which then waits in `unfinished` for the next.
fn print_raw(unfinished: &mut String, body: &str) -> Result<()> {
    unfinished.push_str(body);
    let end = unfinished.rfind('\n').map_or(0, |at| at + 1);
    let mut raw = String::with_capacity(end);
    for value in unfinished[..end].lines() {
        match value.starts_with('"') {
            true => raw += &serde_json::from_str::<String>(value)?,
            false => raw += value,
        }
        raw.push('\n');
    }
    unfinished.drain(..end);
    output::write(raw.as_bytes())
}
