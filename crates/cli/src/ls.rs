//! `spill ls`

use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use console::style;
use serde_json::{Value, json};
use spill_client::blocking::Client;
use spill_proto::{Info, State};

use crate::human::{self, cell};
use crate::output;

/// List your stored results, oldest first
#[derive(clap::Args)]
#[command(
    visible_alias = "list",
    after_help = "Examples:
  spill ls
  spill ls --json"
)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Print only the ids
    #[arg(short, long, conflicts_with = "json")]
    quiet: bool,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let results = client.list()?;
    if args.json {
        output::json(&results.iter().map(as_json).collect::<Vec<_>>())?;
    } else if args.quiet {
        output::write(results.iter().map(|info| format!("{}\n", info.id)).collect::<String>().as_bytes())?;
    } else if results.is_empty() {
        output::note("nothing is stored");
    } else {
        let now = SystemTime::now();
        let mut rows = vec![human::headings(["ID", "TOOL", "SIZE", "AGE", "EXPIRES", "STATUS", "NAME"])];
        rows.extend(results.iter().map(|info| row(info, now)));
        output::write(human::table(&rows, &[2, 3, 4]).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(info: &Info, now: SystemTime) -> [String; 7] {
    let state = match info.state {
        State::Complete => style(&info.state).dim(),
        State::Running => style(&info.state).yellow(),
        State::Failed { .. } => style(&info.state).red(),
    };
    [
        info.id.to_string(),
        cell(info.label.tool.as_deref().unwrap_or("-"), 32),
        human::size(info.size),
        human::span(now.duration_since(info.modified).unwrap_or_default()),
        format!("in {}", human::span(info.expires.duration_since(now).unwrap_or_default())),
        state.to_string(),
        cell(&info.label.name, 60),
    ]
}

fn as_json(info: &Info) -> Value {
    let mut fields = json!({
        "id": info.id,
        "tool": info.label.tool,
        "name": info.label.name,
        "size": info.size,
        "modified": human::timestamp(info.modified),
        "expires": human::timestamp(info.expires),
        "status": info.state.to_string(),
    });
    if let State::Failed { reason } = &info.state {
        fields["reason"] = reason.as_str().into();
    }
    fields
}
