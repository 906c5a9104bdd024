//! `spill status`

use std::process::ExitCode;

use anyhow::Result;
use console::style;
use serde_json::Value;
use spill_client::DaemonKind;
use spill_client::blocking::Client;
use spill_proto::{Info, Saving, Status};

use crate::human::{self, bar, printable, size};
use crate::output::{self, line};

/// Show how full the store is, and how much context each tool has saved
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill status
  spill status --json")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let mut status = client.status()?;
    status.savings.sort_by_key(|saving| std::cmp::Reverse(saved(saving)));
    if args.json {
        let mut fields = serde_json::to_value(&status)?;
        fields["socket"] = Value::from(client.daemon().socket.to_string_lossy());
        output::json(&fields)?;
    } else {
        output::write(human::table(&overview(&status, client), &[]).as_bytes())?;
        line!("")?;
        output::write(savings(&status.savings, &client.list()?).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn whose(kind: DaemonKind) -> &'static str {
    match kind {
        DaemonKind::Named => "named by --socket or SPILL_SOCKET",
        DaemonKind::System => "the system's",
        DaemonKind::User => "your own",
    }
}

fn overview(status: &Status, client: &Client) -> Vec<[String; 2]> {
    let Status { version, pid, entries, max_entries, used_bytes, max_total_bytes, .. } = status;
    let space = format!(
        "{}  {} of {}, up to {} a result",
        bar(*used_bytes, *max_total_bytes),
        size(*used_bytes),
        size(*max_total_bytes),
        size(status.max_file_bytes)
    );
    let mut rows = vec![
        ("Daemon", format!("spilld {}, pid {pid}, {}", printable(version), whose(client.daemon().kind))),
        ("Store", human::path(&status.dir)),
        ("Space", space),
        ("Results", format!("{}  {entries} of {max_entries}", bar(*entries, *max_entries))),
    ];
    rows.extend(status.http.as_deref().map(|address| ("Downloads", printable(address))));
    rows.extend(status.node.as_deref().map(|node| ("Node", printable(node))));
    rows.extend(status.archive.as_ref().map(|archive| {
        let error =
            archive.error.as_deref().map(|error| format!("; the last attempt failed: {}", printable(error)));
        ("Archive", format!("{} pending{}", archive.pending, error.unwrap_or_default()))
    }));
    rows.into_iter().map(|(title, text)| [style(title).bold().to_string(), text]).collect()
}

/// `stored` is oldest first.
fn savings(savings: &[Saving], stored: &[Info]) -> String {
    let Some(most) = savings.iter().map(saved).max() else {
        return "No tool result has spilled yet.\n".into();
    };
    let mut rows =
        vec![human::headings(["TOOL", "SPILLS", "RETURNED", "SHOWN", "SAVED", "", "LAST ASKED FOR"])];
    rows.extend(savings.iter().map(|saving| {
        let last = stored.iter().rfind(|info| info.label.tool.as_ref() == Some(&saving.tool));
        [
            human::cell(&saving.tool, 32),
            saving.spills.to_string(),
            size(saving.original_bytes),
            size(saving.shown_bytes),
            size(saved(saving)),
            bar(saved(saving), most),
            last.map(|info| human::cell(&info.label.name, 40)).unwrap_or_default(),
        ]
    }));
    human::table(&rows, &[1, 2, 3, 4])
}

fn saved(saving: &Saving) -> u64 {
    saving.original_bytes.saturating_sub(saving.shown_bytes)
}
