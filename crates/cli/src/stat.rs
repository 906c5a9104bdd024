//! `spill stat`

use std::process::ExitCode;

use anyhow::Result;
use console::style;
use serde_json::{Map, Value};
use spill_client::blocking::Client;
use spill_proto::{Operation, Question};

use crate::connect::Target;
use crate::human::{self, printable};
use crate::output;

/// Show a result's kind, format, size, lines and expiry
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill stat 7k2m --json")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let page = client.explore(args.target.resolve(client)?, Question::new(Operation::Stat))?;
    let fields: Map<String, Value> = serde_json::from_str(&page.status)?;
    if args.json {
        output::json(&fields)?;
    } else {
        let rows: Vec<_> = fields.iter().map(|(key, value)| row(key, value)).collect();
        output::write(human::table(&rows, &[]).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(key: &str, value: &Value) -> [String; 2] {
    let text = match (value, value.as_u64()) {
        (Value::String(text), _) => text.clone(),
        (_, Some(bytes @ 1024..)) if key == "size" => format!("{bytes} ({})", human::size(bytes)),
        _ => value.to_string(),
    };
    [style(printable(key)).bold().to_string(), printable(&text)]
}
