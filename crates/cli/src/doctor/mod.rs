//! `spill doctor`

mod clients;
mod daemon;
mod host;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::human::{self, printable};
use crate::output;

/// Find what is wrong with an installation, and say how to fix it
///
/// Checks the config, the kernel, the daemon, the store and the MCP clients. Exits with 1 if spill cannot work.
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill doctor")]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warn,
    Fail,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    message: String,
    fix: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn ok(&mut self, check: &'static str, message: impl Into<String>) {
        self.0.push(Finding { check, level: Level::Ok, message: message.into(), fix: None });
    }

    fn warn(&mut self, check: &'static str, message: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Finding { check, level: Level::Warn, message: message.into(), fix: Some(fix.into()) });
    }

    fn fail(&mut self, check: &'static str, message: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Finding { check, level: Level::Fail, message: message.into(), fix: Some(fix.into()) });
    }
}

pub fn run(args: Args, socket: Option<PathBuf>) -> Result<ExitCode> {
    let mut findings = Findings::default();
    host::kernel(&mut findings);
    host::program(&mut findings)?;
    daemon::check(&mut findings, socket.clone());
    clients::check(&mut findings, socket.as_deref())?;
    if args.json {
        output::json(&findings.0)?;
    } else {
        output::write(human::table(&findings.0.iter().flat_map(rows).collect::<Vec<_>>(), &[]).as_bytes())?;
    }
    Ok(output::exit_code(findings.0.iter().all(|finding| finding.level != Level::Fail)))
}

fn rows(finding: &Finding) -> impl Iterator<Item = [String; 3]> {
    let level = match finding.level {
        Level::Ok => style("ok").green(),
        Level::Warn => style("warn").yellow(),
        Level::Fail => style("FAIL").red().bold(),
    };
    let fix =
        |fix: &String| [String::new(), String::new(), format!("{} {}", style("fix:").bold(), printable(fix))];
    std::iter::once([level.to_string(), finding.check.into(), printable(&finding.message)])
        .chain(finding.fix.iter().map(fix))
}
