//! What would become of one file. It reads, and writes nothing.

use anyhow::{Context, Result};

use super::addition::{Addition, Presence, Purpose, SIGNATURE};
use super::document::{Document, Edit, Server};
use super::plan::{self, Planner, Reason};
use super::program::Wrapper;
use super::read;
use super::save::{self, Backup};
use super::targets::Target;
use crate::clients::Scope;

/// What the user asked for.
#[derive(Default)]
pub struct Wishes {
    pub undo: bool,
    /// The servers to change. Empty for all of them, and the hooks too.
    pub only: Vec<String>,
    pub vouched: Vec<String>,
    pub vouches_for_all: bool,
    pub no_hooks: bool,
    pub failed_commands: bool,
}

pub struct Proposal<'a> {
    pub target: &'a Target,
    /// `None` where there is no file.
    pub old: Option<String>,
    pub new: Option<String>,
    pub backup: Backup,
    pub notes: Vec<Note>,
}

pub struct Note {
    pub subject: String,
    /// The name of the server, if it is about one.
    pub server: Option<String>,
    pub outcome: Outcome,
}

pub enum Outcome {
    Changed { before: Option<String>, after: Option<String> },
    Kept(&'static str),
    LeftAlone(Reason),
}

enum Step {
    Make,
    TakeBack,
}

impl<'a> Proposal<'a> {
    pub fn new(target: &'a Target, wishes: &Wishes) -> Result<Self> {
        let path = &target.file.path;
        let may_be_missing = target.file.scope != Scope::Named && !path.try_exists()?;
        let old = if may_be_missing { None } else { Some(read(path)?) };
        let mut proposal = Self { target, new: old.clone(), old, backup: Backup::Keep, notes: Vec::new() };
        match target.script() {
            Some((addition, text, _)) => proposal.write_script(addition, text, wishes),
            None => proposal.edit_config(wishes)?,
        }
        Ok(proposal)
    }

    pub fn changes_something(&self) -> bool {
        self.new != self.old
    }

    fn write_script(&mut self, addition: &Addition, text: &str, wishes: &Wishes) {
        let presence = match &self.old {
            None => Presence::Absent,
            Some(old) if old == text => Presence::Current,
            Some(old) if old.contains(SIGNATURE) => Presence::Outdated,
            Some(_) => Presence::Taken,
        };
        match decide(addition, &presence, wishes, true, &mut self.notes) {
            Some(Step::Make) => self.new = Some(text.into()),
            Some(Step::TakeBack) => self.new = None,
            None => {}
        }
    }

    fn edit_config(&mut self, wishes: &Wishes) -> Result<()> {
        let target = self.target;
        let old = self.old.as_deref().unwrap_or_default();
        let edited = edit(target, old, wishes, &mut self.notes)?;
        if edited == old {
            return Ok(());
        }
        // While a file differs from its backup only by what setup did, the backup is the user's own version. With no
        // backup, that is no file at all.
        let backup = read(&save::backup_of(&target.file.path)).ok();
        let original = backup.as_deref().unwrap_or_default();
        let is_original = essence(target, original)
            .is_ok_and(|theirs| essence(target, old).is_ok_and(|ours| ours == theirs));
        let was_set_up = undone(target, old)? != old;
        if is_original && was_set_up && wishes.undo && wishes.only.is_empty() {
            self.new = backup.map(|backup| undone(target, &backup)).transpose()?;
            self.backup = Backup::Remove;
            return Ok(());
        }
        self.new = Some(edited);
        self.backup =
            if is_original && was_set_up || self.old.is_none() { Backup::Keep } else { Backup::Write };
        Ok(())
    }
}

fn undone(target: &Target, text: &str) -> Result<String> {
    edit(target, text, &Wishes { undo: true, ..Wishes::default() }, &mut Vec::new())
}

/// What is left of a file after a full setup and undo, without its layout. Setup does not change it.
fn essence(target: &Target, text: &str) -> Result<(serde_json::Value, String)> {
    let everything = Wishes { vouches_for_all: true, failed_commands: true, ..Wishes::default() };
    let text = undone(target, &edit(target, text, &everything, &mut Vec::new())?)?;
    // The value has what strings say, and the text has the comments.
    Ok((Document::parse(&text, target.file.client)?.value(), text.split_whitespace().collect()))
}

fn edit(target: &Target, text: &str, wishes: &Wishes, notes: &mut Vec<Note>) -> Result<String> {
    let mut document = Document::parse(text, target.file.client)?;
    let untouched = document.text();
    if target.holds_servers {
        edit_servers(target, &mut document, wishes, notes)?;
    }
    let shares =
        |server: &Server| Wrapper::of(server).is_some_and(|wrapper| wrapper.explores_via().is_some());
    let needs_server = target.serves_hook || document.servers().iter().any(shares);
    for addition in target.additions.iter().filter(|_| target.file.scope != Scope::Named) {
        let is_needed =
            addition.is_needed(&document) && (addition.purpose != Purpose::ExploreServer || needs_server);
        match decide(addition, &addition.presence(&document), wishes, is_needed, notes) {
            Some(Step::Make) => addition.make(&mut document)?,
            Some(Step::TakeBack) => addition.take_back(&mut document)?,
            None => {}
        }
    }
    let edited = document.text();
    Ok(if edited == untouched { text.into() } else { edited })
}

fn edit_servers(
    target: &Target,
    document: &mut Document,
    wishes: &Wishes,
    notes: &mut Vec<Note>,
) -> Result<()> {
    let mut servers = document.servers();
    let explore_server = &target.additions[0];
    let has_explore_server = match target.file.scope {
        Scope::Named => servers.iter().any(plan::is_explore_server),
        _ => explore_server.obstacle.is_none(),
    };
    let mut planner = Planner {
        file: &target.file,
        spill: &target.spill,
        vouched: &|name| wishes.vouches_for_all || wishes.vouched.iter().any(|vouched| vouched == name),
        has_explore_server,
        tool_names: servers
            .iter()
            .filter_map(|server| Some(Wrapper::of(server)?.explore_tool()?.into()))
            .collect(),
    };
    servers.retain(|server| !plan::is_explore_server(server));
    servers.retain(|server| wishes.only.is_empty() || wishes.only.iter().any(|name| name == server.name()));
    for server in servers {
        let planned =
            if wishes.undo { plan::unwrap(&server, target.file.client) } else { planner.wrap(&server) };
        let outcome = match planned {
            Err(reason) => Outcome::LeftAlone(reason),
            Ok(edits) if edits.is_empty() => {
                Outcome::Kept(if wishes.undo { "not wrapped" } else { "already wrapped" })
            }
            Ok(edits) => change(document, &server, edits)?,
        };
        notes.push(Note { subject: server.title(), server: Some(server.name().into()), outcome });
    }
    Ok(())
}

fn change(document: &mut Document, server: &Server, edits: Vec<Edit>) -> Result<Outcome> {
    let after =
        server.edited(&edits).with_context(|| format!("`{}` has an unexpected form", server.name()))?;
    edits.into_iter().try_for_each(|edit| document.apply(&server.path, edit))?;
    Ok(Outcome::Changed { before: Some(plan::describe(server)), after: Some(plan::describe(&after)) })
}

/// Whether an addition is to be made or taken back. `notes` gains what the user should know of it.
fn decide(
    addition: &Addition,
    presence: &Presence,
    wishes: &Wishes,
    is_needed: bool,
    notes: &mut Vec<Note>,
) -> Option<Step> {
    let is_for_all_servers = wishes.only.is_empty();
    let (is_asked_for, is_refused) = match addition.purpose {
        _ if wishes.undo => (false, is_for_all_servers),
        Purpose::ExploreServer | Purpose::Permission => (is_needed, false),
        Purpose::Hook => (is_for_all_servers && !wishes.no_hooks, wishes.no_hooks),
        Purpose::FailedCommands => (wishes.failed_commands, wishes.no_hooks),
    };
    let is_there = matches!(presence, Presence::Current | Presence::Outdated);
    let taken = (*presence == Presence::Taken).then(|| "something of yours is in its place".into());
    let obstacle = addition.obstacle.clone().or(taken);
    let summary = Some(addition.summary());
    let (step, outcome) = match obstacle {
        _ if is_there && is_refused => {
            (Some(Step::TakeBack), Outcome::Changed { before: summary, after: None })
        }
        Some(reason) if is_asked_for => (None, Outcome::LeftAlone(reason)),
        _ if wishes.undo || !is_there && !is_asked_for => return None,
        _ if *presence == Presence::Current => (None, Outcome::Kept("already there")),
        _ => (Some(Step::Make), Outcome::Changed { before: None, after: summary }),
    };
    notes.push(Note { subject: addition.purpose.title().into(), server: None, outcome });
    step
}
