//! `spill link`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use spill_client::blocking::Client;

use crate::connect::Target;
use crate::output::line;

/// Make a signed URL that downloads a result in a browser
///
/// Whoever has the URL can download the result until it expires. The daemon must have `[http] listen` set.
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill link 7k2m --expires 1h")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// How long the URL works
    #[arg(long, alias = "ttl", value_name = "DURATION", default_value = "15m", value_parser = lifetime)]
    expires: Duration,
}

fn lifetime(text: &str) -> Result<Duration> {
    let lifetime = humantime::parse_duration(text)?;
    anyhow::ensure!(!lifetime.is_zero(), "it must be positive");
    Ok(lifetime)
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    line!("{}", client.link(args.target.resolve(client)?, args.expires)?)?;
    Ok(ExitCode::SUCCESS)
}
