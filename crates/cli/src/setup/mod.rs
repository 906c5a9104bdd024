//! `spill setup`: makes MCP clients use spill, or takes that back.
//!
//! `targets` finds the files and `proposal` works out what each would become, from `plan` for its servers and
//! `addition` for the rest. This file shows that and asks, and `save` writes.

pub mod addition;
pub mod document;
mod json;
pub mod plan;
pub mod program;
pub mod proposal;
mod remote;
mod save;
pub mod targets;
mod toml;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use console::style;

use crate::clients::{self, Client, ConfigFile, Scope};
use crate::human::{self, count, printable};
use crate::output::{self, WrongCall, line};
use proposal::{Note, Outcome, Proposal, Wishes};
use targets::{Group, Target};

const MAX_FILE_BYTES: u64 = 64 << 20;

/// Make your agents and MCP clients use spill, or undo that
///
/// Finds your clients' configs, and those of the project in the current directory. It wraps their servers and adds
/// one explore tool. Claude Code, Gemini CLI and opencode also get a hook, for their shell and for servers that cannot
/// be wrapped. Shows the change and asks before it writes. Each old file is kept beside the new one.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill setup
  spill setup --client claude-code --failed-commands
  spill setup --client cursor --server github
  spill setup --file servers.json --yes
  spill setup --undo")]
pub struct Args {
    /// Only this client's configs; with --file, the client whose format it has
    #[arg(long, value_parser = client_parser())]
    client: Option<&'static Client>,
    /// Only wrap the servers in this file
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Only this server, and no hook
    #[arg(long, value_name = "NAME")]
    server: Vec<String>,
    /// Wrap this server although setup has doubts about it
    #[arg(long, value_name = "NAME", conflicts_with = "undo")]
    also: Vec<String>,
    /// Reach the output of commands that fail in Claude Code too, by a shell prefix
    #[arg(long, conflicts_with_all = ["undo", "file", "no_hooks"])]
    failed_commands: bool,
    /// Install no hook or shell prefix, and remove those that are there
    #[arg(long, conflicts_with = "undo")]
    no_hooks: bool,
    /// Take back all that setup did
    #[arg(long)]
    undo: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Show the change and write nothing
    #[arg(short = 'n', long, conflicts_with = "yes")]
    dry_run: bool,
}

fn client_parser() -> impl TypedValueParser<Value = &'static Client> {
    let names = clients::ALL.iter().map(|client| PossibleValue::new(client.name));
    PossibleValuesParser::new(names.chain([PossibleValue::new("claude").hide(true)]))
        .try_map(|name| Client::named(&name).ok_or("no such client"))
}

pub fn run(args: Args, socket: Option<PathBuf>) -> Result<ExitCode> {
    let groups = groups(&args, socket.as_deref())?;
    let wishes = Wishes {
        undo: args.undo,
        only: args.server,
        vouched: args.also,
        vouches_for_all: false,
        no_hooks: args.no_hooks,
        failed_commands: args.failed_commands,
    };
    let mut failed = false;
    let mut proposed = Vec::new();
    for group in &groups {
        match group.iter().map(|target| propose(target, &wishes)).collect::<Result<Vec<_>>>() {
            Ok(proposals) => proposed.push(proposals),
            Err(error) => {
                output::report(&error);
                failed = true;
            }
        }
    }
    for name in wishes.only.iter().chain(&wishes.vouched).filter(|_| !failed) {
        let mut notes = proposed.iter().flatten().flat_map(|proposal| &proposal.notes);
        ensure!(
            notes.any(|note| note.server.as_ref() == Some(name)),
            WrongCall(format!("no server is named `{name}`"))
        );
    }
    match proposed.iter().flatten().try_for_each(|proposal| show(proposal, wishes.undo)) {
        // Stopping here would look like success, with nothing written.
        Err(error) if error.is::<output::Closed>() => {}
        shown => shown?,
    }
    let changes = proposed.iter().flatten().filter(|proposal| proposal.changes_something()).count();
    if changes == 0 || args.dry_run {
        output::tell(if changes == 0 && !failed { "Nothing to change.\n" } else { "Nothing was written.\n" });
        return Ok(output::exit_code(!failed));
    }
    ensure!(args.yes || agreed(changes)?, "nothing was written; answer y, or add --yes");
    for proposals in proposed {
        if let Err(error) = write(proposals, wishes.undo) {
            output::report(&error);
            failed = true;
        }
    }
    Ok(output::exit_code(!failed))
}

fn groups(args: &Args, socket: Option<&Path>) -> Result<Vec<Group>> {
    if !args.file.is_empty() {
        let named = |path: &PathBuf| {
            let client = args.client.unwrap_or_else(|| Client::owning(path));
            Ok(vec![Target::of_servers(
                ConfigFile { client, path: path.clone(), scope: Scope::Named },
                socket,
            )?])
        };
        return args.file.iter().map(named).collect();
    }
    let mut groups = targets::find(args.client, socket)?;
    let client = args.client.map_or("MCP client", Client::title);
    ensure!(
        !groups.is_empty(),
        "found no {client} config in your home or this directory; name one with --file PATH"
    );
    groups.retain(|group| {
        let file = &group[0].file;
        let Some(reason) = file.client.no_use.filter(|_| args.client.is_none() && !args.undo) else {
            return true;
        };
        let advice = format!("to wrap its servers anyway, add --client {}", file.client.name);
        let _ = line!("{}\n  {}: {reason}; {advice}\n", heading(file), style("left alone").yellow());
        false
    });
    Ok(groups)
}

pub fn read(path: &Path) -> Result<String> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let mut text = String::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
    ensure!(text.len() as u64 <= MAX_FILE_BYTES, "it is larger than {}", human::size(MAX_FILE_BYTES));
    Ok(text)
}

fn propose<'a>(target: &'a Target, wishes: &Wishes) -> Result<Proposal<'a>> {
    Proposal::new(target, wishes).with_context(|| format!("cannot edit {}", human::path(&target.file.path)))
}

/// Stops at the first failure, and goes in an order by which no file then names something that is missing.
fn write(mut proposals: Vec<Proposal>, undo: bool) -> Result<()> {
    proposals.retain(Proposal::changes_something);
    if undo {
        proposals.reverse();
    }
    proposals.sort_by_key(|proposal| proposal.new.is_none() && proposal.target.script().is_some());
    for proposal in &proposals {
        let path = &proposal.target.file.path;
        let name = human::path(path);
        save::carry_out(proposal).with_context(|| format!("cannot write {name}"))?;
        let backup = save::backup_of(path);
        output::tell(&match proposal.new {
            None => format!("Removed {name}.\n"),
            Some(_) if backup.exists() => format!("Wrote {name}; the old one is {}.\n", human::path(&backup)),
            Some(_) => format!("Wrote {name}.\n"),
        });
    }
    if let Some(proposal) = proposals.first() {
        output::tell(&format!("Restart {} now.\n", proposal.target.file.client.title()));
    }
    Ok(())
}

fn heading(file: &ConfigFile) -> String {
    let owner = file.client.host.map(|host| format!(" ({})", host.title)).unwrap_or_default();
    format!("{}{owner}", style(human::path(&file.path)).bold())
}

fn show(proposal: &Proposal, undo: bool) -> Result<()> {
    let file = &proposal.target.file;
    if proposal.notes.is_empty() && (proposal.old.is_none() || !proposal.target.holds_servers) {
        return Ok(());
    }
    line!("{}", heading(file))?;
    if proposal.notes.is_empty() {
        line!("  no servers")?;
    }
    for Note { subject, outcome, .. } in &proposal.notes {
        let subject = printable(subject);
        match outcome {
            Outcome::Changed { before, after } => {
                line!("  {subject}")?;
                if let Some(before) = before {
                    line!("    {}", style(format!("- {}", printable(before))).red())?;
                }
                if let Some(after) = after {
                    line!("    {}", style(format!("+ {}", printable(after))).green())?;
                }
            }
            Outcome::Kept(state) => line!("  {subject}: {state}")?,
            Outcome::LeftAlone(reason) => {
                line!("  {subject}: {}: {}", style("left alone").yellow(), printable(reason))?;
            }
        }
    }
    let changes_server =
        |note: &Note| note.server.is_some() && matches!(note.outcome, Outcome::Changed { .. });
    if file.scope == Scope::Project && !undo && proposal.notes.iter().any(changes_server) {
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
