//! `spill grep`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;
use spill_proto::{Grep, Operation, Question};

use crate::connect::Target;
use crate::explore::{self, Paging, Places, Scope};
use crate::output;

/// Print the lines of a result that match a pattern
///
/// Prints `N:line` for a match and `N-line` for its context. Exits with 1 if nothing matches.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill grep 7k2m 'declined|timed out' -C 2
  spill grep 7k2m -i panic --jq .stderr
  spill grep 7k2m 'status=([0-9]+)' --group")]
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
    /// Select the lines that do not match
    #[arg(short = 'v', long, alias = "invert-match")]
    invert: bool,
    /// Print `COUNT<tab>VALUE` for the first capture group, or the whole match, commonest first
    #[arg(long, conflicts_with_all = ["invert", "context", "place"])]
    group: bool,
    /// Stop after this many matches
    #[arg(short = 'm', long, value_name = "MATCHES", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    scope: Scope,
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
    let grep =
        Grep { pattern, context: args.context, invert: args.invert, group: args.group, whole_lines: true };
    let places = args.places.wanted() && !args.group;
    let question = Question { limit: args.limit, places, ..args.scope.question(Operation::Grep(grep)) };
    explore::print(client, args.target.resolve(client)?, question, args.paging).map(output::exit_code)
}
