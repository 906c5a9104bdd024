//! Checks of the MCP clients: that what setup wrote can start, and that nothing of it is missing.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use super::Findings;
use crate::clients::Scope;
use crate::human::{self, count};
use crate::setup::addition::Purpose;
use crate::setup::document::{Document, Server};
use crate::setup::plan::{self, has_placeholder};
use crate::setup::program::{self, Wrapper};
use crate::setup::proposal::{Outcome, Proposal, Wishes};
use crate::setup::targets::{self, Target};

const CHECK: &str = "clients";

pub fn check(findings: &mut Findings, socket: Option<&Path>) -> Result<()> {
    for target in targets::find(None, socket)?.iter().flatten() {
        let name = format!("{} ({})", target.file.client.title(), human::path(&target.file.path));
        if let Err(error) = check_file(findings, target, &name) {
            findings.warn(CHECK, format!("{name} cannot be read: {error:#}"), "correct the file");
        }
    }
    Ok(())
}

fn check_file(findings: &mut Findings, target: &Target, name: &str) -> Result<()> {
    let client = target.file.client;
    let fix = match client.no_use {
        Some(_) => format!("run `spill setup --client {}`, or `spill setup --undo`", client.name),
        None => "run `spill setup`, or `spill setup --undo`".into(),
    };
    let proposal = Proposal::new(target, &Wishes::default())?;
    let text = proposal.old.as_deref().filter(|_| target.script().is_none()).unwrap_or_default();
    let document = Document::parse(text, client)?;
    let mut servers = if target.holds_servers { document.servers() } else { Vec::new() };
    let mut faults: Vec<String> =
        servers.iter().filter_map(|server| server_fault(target, server, &servers)).collect();
    faults.extend(hook_faults(target, &document));
    for fault in &faults {
        findings.fail(CHECK, format!("{name}: {fault}"), &fix);
    }
    for server in &servers {
        if let Some(fault) = missing_server(server) {
            findings.fail(
                CHECK,
                format!("{name}: `{}` {fault}", server.title()),
                "install it, or correct the entry",
            );
        }
    }
    if document.get(&["disableAllHooks"]) == true || document.get(&["hooksConfig", "enabled"]) == false {
        findings.warn(CHECK, format!("{name} switches all hooks off"), "switch them on, to reach the shell");
    }

    servers.retain(|server| !plan::is_explore_server(server));
    let wrapped = servers.iter().filter(|server| Wrapper::of(server).is_some()).count();
    let mut state = Vec::new();
    if !servers.is_empty() {
        state.push(format!("{wrapped} of {} wrapped", count(servers.len() as u64, "server")));
    }
    let mut pending = Vec::new();
    for note in &proposal.notes {
        let subject = note.subject.split(',').next().unwrap_or_default();
        match note.outcome {
            Outcome::Changed { .. } => pending.push(subject),
            Outcome::Kept(_) if note.server.is_none() => state.push(subject.into()),
            _ => {}
        }
    }
    let is_wanted = client.no_use.is_none() || wrapped > 0;
    if faults.is_empty() && is_wanted && !pending.is_empty() {
        findings.warn(CHECK, format!("{name}: not set up, or out of date: {}", pending.join(", ")), fix);
    } else if faults.is_empty() && !state.is_empty() {
        findings.ok(CHECK, format!("{name}: {}", state.join(", ")));
    }
    Ok(())
}

fn server_fault(target: &Target, server: &Server, all: &[Server]) -> Option<String> {
    let wrapper = Wrapper::of(server);
    if wrapper.is_none() && !plan::is_explore_server(server) {
        return None;
    }
    let fault = start_fault(target, &server.words()?, server.own_path()).or_else(|| match &wrapper {
        Some(wrapper) => wrapper_fault(target, server, wrapper, all),
        None => target.additions[0].obstacle.as_ref().map(|reason| format!("will not be started: {reason}")),
    });
    fault.map(|fault| format!("`{}` {fault}", server.title()))
}

fn wrapper_fault(target: &Target, server: &Server, wrapper: &Wrapper, all: &[Server]) -> Option<String> {
    let client = target.file.client;
    let bare = plan::unwrap(server, client).ok().and_then(|edits| server.edited(&edits));
    if let Some(reason) = bare.and_then(|bare| (client.forbids_wrapping)(&bare)) {
        return Some(format!("must not be wrapped: {reason}"));
    }
    let is_listed = |via: &str| all.iter().any(|other| other.name() == via && plan::is_explore_server(other));
    let via = wrapper.explores_via().filter(|via| !is_listed(via))?;
    Some(format!("leaves exploring to the server `{via}`, which this file lacks"))
}

/// The user's own server is looked for but not started, since starting it may have effects.
fn missing_server(server: &Server) -> Option<String> {
    let is_off =
        server.has("disabled") || server.entry.get("enabled").is_some_and(|enabled| enabled == false);
    let wrapper = Wrapper::of(server).filter(|_| !is_off)?;
    // A relative path depends on where the client runs.
    let program =
        wrapper.command.first().filter(|program| program.starts_with('/') || !program.contains('/'))?;
    locate(program, server.own_path()).err()
}

fn hook_faults(target: &Target, document: &Document) -> Vec<String> {
    let mut faults = Vec::new();
    for addition in &target.additions {
        let Some(found) = addition.found_in(document) else { continue };
        match addition.purpose {
            Purpose::Hook => {
                let fault = program::started_by(&found).and_then(|words| start_fault(target, &words, None));
                faults.extend(fault.map(|fault| format!("the hook {fault}")));
            }
            Purpose::FailedCommands => {
                let script = found.as_str().filter(|_| addition.obstacle.is_none());
                let fault = script.and_then(|script| locate(script, None).err());
                faults.extend(fault.map(|fault| format!("the shell prefix {fault}, so no command can run")));
            }
            Purpose::ExploreServer | Purpose::Permission => {}
        }
    }
    faults
}

/// Starts the spill that `words` names, with `--help` after its flags, to see that it runs and knows them all.
fn start_fault(target: &Target, words: &[impl AsRef<str>], own_path: Option<&str>) -> Option<String> {
    let mut words = words.iter().map(AsRef::as_ref);
    let program = match locate(words.next()?, own_path) {
        Ok(program) => program?,
        Err(fault) => return Some(fault),
    };
    let flags: Vec<&str> = words.take_while(|&word| word != "--").collect();
    // A project's file may come from a stranger, and so may a program that it names.
    let is_trusted = target.file.scope != Scope::Project || program::is_own(&program);
    if !is_trusted || flags.iter().any(|flag| has_placeholder(flag)) {
        return None;
    }
    let name = human::path(&program);
    match Command::new(&program).args(flags).arg("--help").stdin(Stdio::null()).output() {
        Ok(ended) if ended.status.success() => None,
        Ok(ended) => {
            let said = String::from_utf8_lossy(&ended.stderr);
            Some(format!("starts {name}, which fails: {}", said.lines().next().unwrap_or_default()))
        }
        Err(error) => Some(format!("starts {name}, which cannot run: {error}")),
    }
}

/// Finds a program as a client would. `Ok(None)` if that takes a placeholder, which only the client can fill in.
fn locate(program: &str, own_path: Option<&str>) -> Result<Option<PathBuf>, String> {
    if has_placeholder(program) || own_path.is_some_and(has_placeholder) {
        return Ok(None);
    }
    let found =
        own_path.map_or_else(|| which::which(program), |path| which::which_in(program, Some(path), "."));
    let place = if own_path.is_some() && !program.contains('/') { " on its own PATH" } else { "" };
    found.map(Some).map_err(|_| format!("starts `{program}`, which does not exist{place}"))
}
