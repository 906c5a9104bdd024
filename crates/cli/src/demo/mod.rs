//! `spill demo`

mod server;
mod session;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use console::style;
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::output::line;
use session::{Session, text_of};

/// Spill a large result and explore it, end to end
///
/// Runs a small MCP server behind `spill wrap`, with a scratch store that it removes afterwards.
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill demo")]
pub struct Args {
    /// Be the demo's MCP server
    #[arg(long, hide = true)]
    serve: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.serve {
        return server::serve();
    }
    // The first signal lets the demo finish and tidy up, which takes a moment. A second one ends it.
    let signalled = Arc::default();
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&signalled))?;
        signal_hook::flag::register(signal, Arc::clone(&signalled))?;
    }
    let mut session = Session::start()?;
    let log = server::log();
    let (log_size, lines) = (size(log.len() as u64), log.lines().count());

    step(&format!(
        "1. The model calls {}, and the server answers with {log_size} in {lines} lines.",
        server::TOOL
    ))?;
    let result = session.call(server::TOOL, &json!({}))?;
    let id = result["_meta"]["spill.id"].as_str().context("the result did not spill")?;
    let stub = text_of(&result);
    line!("   `spill wrap` stores that, and the model sees {} instead:", size(stub.len() as u64))?;
    quote(stub)?;

    step("2. The model wants an order that the preview does not show, so it calls spill_explore.")?;
    let search = json!({ "id": id, "op": "grep", "pattern": server::BURIED_ORDER, "context": 1 });
    let started = Instant::now();
    let found = session.call("spill_explore", &search)?;
    let (found, took) = (text_of(&found), started.elapsed());
    ensure!(found.contains(server::BURIED_ORDER), "the buried line was not found");
    quote(&search.to_string())?;
    line!("   The answer comes in {took:.1?}:")?;
    quote(found)?;

    ensure!(session.cat(id)? == log.as_bytes(), "the stored log differs from the server's");
    step(&format!(
        "3. Nothing is lost: `spill cat` gives back all {} bytes, just as the server sent them.",
        log.len()
    ))?;
    let seen = stub.len() + found.len();
    line!("   The model read {} of {log_size}, {} times less.\n", size(seen as u64), log.len() / seen)?;
    line!("To do the same for your own MCP servers, run {}.", style("spill setup").bold())?;
    Ok(ExitCode::SUCCESS)
}

fn step(text: &str) -> Result<()> {
    line!("{}", style(text).bold())
}

fn quote(text: &str) -> Result<()> {
    let quoted: String = text.lines().map(|line| format!("   {} {line}\n", style("│").cyan())).collect();
    line!("\n{quoted}")
}

/// In the decimal units of the stub that stands beside it.
fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}
