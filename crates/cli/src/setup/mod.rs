//! `spill setup`: wraps, or unwraps, the servers in MCP clients' configs.

pub mod clients;
pub mod document;
mod json;
pub mod plan;
mod remote;
mod save;
mod toml;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use console::style;

use crate::human::{self, count, printable};
use crate::output::{self, WrongCall, line};
use clients::{Client, ConfigFile};
use document::{Document, Server};
use plan::{Change, Planner, Reason};

const MAX_FILE_BYTES: u64 = 64 << 20;

/// Wrap the servers in your MCP clients' configs, or unwrap them
///
/// Finds the configs of Claude Code, Cursor, VS Code, Codex and Gemini CLI, yours and those of the project in
/// the current directory. Shows the change and asks before it writes. Each old file is kept beside the new one.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill setup
  spill setup --client cursor --server github
  spill setup --file servers.json --yes
  spill setup --undo")]
pub struct Args {
    /// Only this client's configs; with --file, the client whose format it has
    #[arg(long)]
    client: Option<Client>,
    /// Edit this file instead
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Only this server
    #[arg(long, value_name = "NAME")]
    server: Vec<String>,
    /// Wrap this remote server too: it does not sign in with OAuth, and its URL is no secret
    #[arg(long, value_name = "NAME", conflicts_with = "undo")]
    also: Vec<String>,
    /// Restore the servers' own commands
    #[arg(long)]
    undo: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Show the change and write nothing
    #[arg(short = 'n', long, conflicts_with = "yes")]
    dry_run: bool,
}

type Outcome = Result<Option<Change>, Reason>;

/// What would become of one file.
struct Proposal {
    file: ConfigFile,
    old: String,
    new: String,
    outcomes: Vec<(Server, Outcome)>,
}

pub fn run(args: Args, socket: Option<PathBuf>) -> Result<ExitCode> {
    let socket = socket.map(std::path::absolute).transpose()?;
    let socket = socket.as_deref().map(utf8).transpose()?;
    let mut failed = false;
    let mut proposals = Vec::new();
    for file in files(&args)? {
        let name = human::path(&file.path);
        match propose(file, &args, socket).with_context(|| format!("cannot edit {name}")) {
            Ok(proposal) => proposals.push(proposal),
            Err(error) => {
                output::report(&error);
                failed = true;
            }
        }
    }
    for name in args.server.iter().chain(&args.also).filter(|_| !failed) {
        let mut servers = proposals.iter().flat_map(|proposal| &proposal.outcomes);
        ensure!(
            servers.any(|(server, _)| server.name() == name),
            WrongCall(format!("no server is named `{name}`"))
        );
    }
    match proposals.iter().try_for_each(|proposal| show(proposal, args.undo)) {
        // Stopping here would look like success, with nothing written.
        Err(error) if error.is::<output::Closed>() => {}
        shown => shown?,
    }
    proposals.retain(|proposal| proposal.new != proposal.old);
    if proposals.is_empty() || args.dry_run {
        let in_order = proposals.is_empty() && !failed;
        output::tell(if in_order { "Nothing to change.\n" } else { "Nothing was written.\n" });
        return Ok(output::exit_code(!failed));
    }
    ensure!(args.yes || agreed(proposals.len())?, "nothing was written; answer y, or add --yes");
    for Proposal { file, old, new, .. } in &proposals {
        let name = human::path(&file.path);
        match save::replace(&file.path, old, new).with_context(|| format!("cannot write {name}")) {
            Ok(()) => output::tell(&format!(
                "Wrote {name}; the old one is {}. Restart {} to use it.\n",
                human::path(&save::backup_of(&file.path)),
                file.client.title()
            )),
            Err(error) => {
                output::report(&error);
                failed = true;
            }
        }
    }
    Ok(output::exit_code(!failed))
}

fn files(args: &Args) -> Result<Vec<ConfigFile>> {
    let named = |path: &PathBuf| {
        let client = args.client.unwrap_or_else(|| Client::owning(path));
        ConfigFile { client, path: path.clone(), shared: false }
    };
    if !args.file.is_empty() {
        return Ok(args.file.iter().map(named).collect());
    }
    let mut found = clients::find();
    found.retain(|file| args.client.is_none_or(|client| client == file.client));
    if found.is_empty() {
        let client = args.client.map_or("MCP client", Client::title);
        bail!("found no {client} config in your home or this directory; name one with --file PATH");
    }
    Ok(found)
}

pub fn read(path: &Path) -> Result<String> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let mut text = String::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
    ensure!(text.len() as u64 <= MAX_FILE_BYTES, "it is larger than {}", human::size(MAX_FILE_BYTES));
    Ok(text)
}

fn propose(file: ConfigFile, args: &Args, socket: Option<&str>) -> Result<Proposal> {
    let old = read(&file.path)?;
    let spill = own_command(file.shared)?;
    let wrap = |text: &str| {
        let servers = Document::parse(text, file.client)?.servers();
        let tool_names = servers.iter().filter_map(plan::explore_tool).map(String::from).collect();
        let mut planner =
            Planner { client: file.client, spill: &spill, socket, also: &args.also, tool_names };
        edit(text, file.client, &args.server, |server| planner.wrap(server))
    };
    let unwrap =
        |text: &str| edit(text, file.client, &args.server, |server| plan::unwrap(server, file.client));
    let (mut new, outcomes) = if args.undo { unwrap(&old)? } else { wrap(&old)? };
    // While the file is just what setup made of the backup, starting from that restores its layout too.
    if args.undo
        && new != old
        && let Ok(backup) = read(&save::backup_of(&file.path))
        && wrap(&backup).is_ok_and(|(wrapped, _)| wrapped == old)
    {
        new = unwrap(&backup)?.0;
    }
    Ok(Proposal { file, old, new, outcomes })
}

fn edit(
    text: &str,
    client: Client,
    only: &[String],
    mut decide: impl FnMut(&Server) -> Outcome,
) -> Result<(String, Vec<(Server, Outcome)>)> {
    let mut document = Document::parse(text, client)?;
    let mut servers = document.servers();
    servers.retain(|server| only.is_empty() || only.iter().any(|name| name == server.name()));
    let decided: Vec<Outcome> = servers.iter().map(&mut decide).collect();
    let outcomes: Vec<_> = servers.into_iter().zip(decided).collect();
    let mut changed = false;
    for (server, outcome) in &outcomes {
        if let Ok(Some(change)) = outcome {
            document
                .apply(server, &change.edits)
                .with_context(|| format!("`{}` has a key twice", server.name()))?;
            changed = true;
        }
    }
    Ok((if changed { document.text() } else { text.into() }, outcomes))
}

/// A full path works whatever `PATH` a client has, but means nothing on a teammate's machine.
fn own_command(shared: bool) -> Result<String> {
    let exe = crate::connect::own_program()?;
    // A link on PATH outlives an upgrade that moves its target.
    match which::which("spill").ok().filter(|found| found.canonicalize().is_ok_and(|real| real == exe)) {
        Some(_) if shared => Ok("spill".into()),
        found => Ok(utf8(&std::path::absolute(found.unwrap_or(exe))?)?.into()),
    }
}

fn utf8(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("a config cannot name {}, which is not UTF-8", path.display()))
}

fn show(proposal: &Proposal, undo: bool) -> Result<()> {
    let Proposal { file, outcomes, .. } = proposal;
    let owner =
        if file.client == Client::Other { String::new() } else { format!(" ({})", file.client.title()) };
    line!("{}{owner}", style(human::path(&file.path)).bold())?;
    if outcomes.is_empty() {
        line!("  no servers")?;
    }
    for (server, outcome) in outcomes {
        let title = printable(&server.title());
        match outcome {
            Ok(Some(Change { before, after, .. })) => {
                line!("  {title}")?;
                line!("    {}", style(format!("- {}", printable(before))).red())?;
                line!("    {}", style(format!("+ {}", printable(after))).green())?;
            }
            Ok(None) => line!("  {title}: {}", if undo { "not wrapped" } else { "already wrapped" })?,
            Err(reason) => line!("  {title}: {}: {}", style("left alone").yellow(), printable(reason))?,
        }
    }
    if file.shared && !undo && proposal.new != proposal.old {
        line!("  This file belongs to the project: whoever shares it will need spill too.")?;
    }
    line!("")
}

fn agreed(files: usize) -> Result<bool> {
    output::tell(&format!("Change {}? [y/N] ", count(files as u64, "file")));
    let mut answer = String::new();
    std::io::BufRead::read_line(&mut std::io::stdin().lock().take(256), &mut answer)?;
    if !answer.ends_with('\n') {
        output::tell("\n");
    }
    Ok(["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str()))
}
