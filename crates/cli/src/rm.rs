//! `spill rm`

use std::process::ExitCode;

use anyhow::Result;
use spill_client::blocking::Client;

use crate::{connect, output};

/// Remove results
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill rm 7k2m 9xq4
  spill rm --all")]
pub struct Args {
    /// Their ids, or prefixes that are unique
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<String>,
    /// Remove all of your results
    #[arg(long, conflicts_with = "ids")]
    all: bool,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    // All prefixes are resolved first, or removing one result could change what the next prefix means.
    let ids: Vec<_> = match args.all {
        true => client.list()?.iter().map(|info| Ok(info.id)).collect(),
        false => args.ids.iter().map(|text| connect::resolve(client, text)).collect(),
    };
    let mut failed = false;
    for id in ids {
        if let Err(error) = id.and_then(|id| Ok(client.remove(id)?)) {
            output::report(&error);
            failed = true;
        }
    }
    Ok(output::exit_code(!failed))
}
