//! `spill grep`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::{Op, Query};

use crate::connect::Target;
use crate::explore::{self, Paging};
use crate::output;

/// Search a result
///
/// Prints `N:line` for a match and `N-line` for its context. Exits with 1 if nothing matches.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill grep 7k2m 'declined|timed out' -C 2
  spill grep 7k2m -i panic --jq .stderr")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// A regular expression. What is not a valid one is searched for as it stands
    pattern: String,
    /// Lines to show on each side of a match
    #[arg(short = 'C', long, value_name = "LINES", default_value_t = 0)]
    context: u32,
    /// Match upper and lower case alike
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the pattern as literal text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Stop after this many matches
    #[arg(short = 'm', long, value_name = "MATCHES", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Search the text that this jq program yields
    #[arg(long, alias = "jq-expr", value_name = "EXPR")]
    jq: Option<String>,
    #[command(flatten)]
    paging: Paging,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let mut pattern = args.pattern;
    // The daemon's own fallback would take our `(?i)` for part of the text.
    let invalid = args.ignore_case && !args.fixed_strings && regex_syntax::parse(&pattern).is_err();
    if invalid {
        output::note(explore::TAKEN_LITERALLY);
    }
    if invalid || args.fixed_strings {
        pattern = regex_syntax::escape(&pattern);
    }
    if args.ignore_case {
        pattern.insert_str(0, "(?i)");
    }
    let query =
        Query { limit: args.limit, ..Query::new(Op::Grep { pattern, context: args.context, jq: args.jq }) };
    let mut found = false;
    explore::each_page(client, args.target.resolve(client)?, query, args.paging, |body| {
        found |= !body.is_empty();
        output::write(body.as_bytes())
    })?;
    Ok(output::exit_code(found))
}
