//! Decides what to do with each server. It writes no file.

use std::collections::HashSet;
use std::path::Path;

use spill_client::label;
use spill_client::tool::DEFAULT_NAME;

use super::document::{Edit, Server};
use super::program::{self, Program, Wrapper};
use super::remote;
use crate::clients::{Client, ConfigFile, EXPLORE_SERVER, Scope};
use crate::human::command_line;

/// Keys that hide every tool they do not list, in Gemini CLI, Codex and Copilot.
const ALLOWLISTS: [&str; 3] = ["includeTools", "enabled_tools", "tools"];

/// Why something is left alone.
pub type Reason = String;

pub struct Planner<'a> {
    pub file: &'a ConfigFile,
    pub spill: &'a Program,
    /// Whether the user vouches for the server of this name, against our doubts.
    pub vouched: &'a dyn Fn(&str) -> bool,
    /// Whether the file has, or gets, the entry for `spill mcp`.
    pub has_explore_server: bool,
    /// The explore tools that its servers list.
    pub tool_names: HashSet<String>,
}

impl Planner<'_> {
    /// The edits that wrap a server, or bring its wrapping up to date. There are none if it is as it should be.
    pub fn wrap(&mut self, server: &Server) -> Result<Vec<Edit>, Reason> {
        if let Some(wrapper) = Wrapper::of(server) {
            return Ok(self.wrap_again(server, &wrapper).unwrap_or_default());
        }
        if let Some(reason) = self.would_break(server) {
            return Err(reason);
        }
        let shares = self.has_explore_server && self.file.scope != Scope::Named;
        let tool = (!shares).then(|| self.tool_name(server.name()));
        let edits = self.edits(server, tool.as_deref(), &[])?;
        if !(self.vouched)(server.name())
            && let Some(doubt) =
                (self.file.client.doubt)(self.file).or_else(|| remote::doubt(server, self.file.client))
        {
            return Err(format!("{doubt}; if not, add {}", command_line(["--also", server.name()])));
        }
        self.tool_names.extend(tool);
        Ok(edits)
    }

    /// Unwraps the server and wraps it as setup does today, keeping the flags that the user added.
    fn wrap_again(&self, server: &Server, wrapper: &Wrapper) -> Option<Vec<Edit>> {
        let mut edits = unwrap(server, self.file.client).ok()?;
        let bare = server.edited(&edits)?;
        // A full path was the user's way around an own PATH.
        let was_mended = Path::new(wrapper.program).is_absolute();
        if (self.file.client.forbids_wrapping)(&bare).is_some() || self.hides_spill(&bare) && !was_mended {
            return Some(edits);
        }
        let may_share = self.file.scope != Scope::Named || wrapper.explores_via().is_some();
        let tool = (!(self.has_explore_server && may_share))
            .then(|| wrapper.explore_tool().map_or_else(|| self.tool_name(server.name()), String::from));
        let mut written_by_setup = [&remote::FLAGS[..], &["--tool-name", "--explore-via"]].concat();
        written_by_setup.extend(self.spill.socket.is_some().then_some("--socket"));
        edits.extend(self.edits(&bare, tool.as_deref(), &wrapper.flags_without(&written_by_setup)).ok()?);
        let fresh = server.edited(&edits)?;
        let is_current =
            fresh.entry == server.entry || differs_only_in_program(server, &fresh) && can_start(wrapper);
        (!is_current && !self.hides_spill(&bare)).then_some(edits)
    }

    /// `tool` is the name of the explore tool that the server is to list, unless it leaves that to `spill mcp`.
    fn edits(&self, server: &Server, tool: Option<&str>, user_flags: &[&str]) -> Result<Vec<Edit>, Reason> {
        let opening = self.spill.words(&["wrap"]);
        let mut words: Vec<&str> = opening.iter().map(String::as_str).collect();
        match tool {
            None => words.extend(["--explore-via", EXPLORE_SERVER]),
            Some(DEFAULT_NAME) => {}
            Some(tool) => words.extend(["--tool-name", tool]),
        }
        words.extend(user_flags);
        let mut edits = match server.has("command") {
            true => wrap_command(server, words)?,
            false => remote::wrap(server, self.file.client, &words)?,
        };
        for key in ALLOWLISTS {
            let listed = server.list(key).unwrap_or_default();
            let unlisted =
                tool.filter(|tool| !listed.is_empty() && !listed.contains(&"*") && !listed.contains(tool));
            edits.extend(unlisted.map(|tool| Edit::splice(key, listed.len()..listed.len(), [tool])));
        }
        Ok(edits)
    }

    fn would_break(&self, server: &Server) -> Option<Reason> {
        let hidden =
            "it sets a PATH without spill, and a full path would not work for others who share this file";
        (self.file.client.forbids_wrapping)(server)
            .or_else(|| self.hides_spill(server).then(|| hidden.into()))
    }

    /// Clients look for a command in the `PATH` that its own entry sets.
    fn hides_spill(&self, server: &Server) -> bool {
        let lacks_spill =
            |path: &str| !inherits_path(path) && which::which_in("spill", Some(path), ".").is_err();
        !self.spill.path.contains('/') && server.own_path().is_some_and(lacks_spill)
    }

    /// Most clients put the server's name before a tool's. An unknown one may refuse two tools of one name.
    fn tool_name(&self, server: &str) -> String {
        let client = self.file.client;
        let may_clash =
            client.confuses_tools || client.host.is_none() && self.tool_names.contains(DEFAULT_NAME);
        if !may_clash {
            return DEFAULT_NAME.into();
        }
        // Cursor allows 60 characters for the names of server and tool together.
        let room = 56_usize.saturating_sub(server.len() + DEFAULT_NAME.len()).max(3);
        let mut suffix = identifier(server).to_ascii_lowercase();
        suffix.truncate(room);
        let first = format!("{DEFAULT_NAME}_{suffix}");
        let mut names = std::iter::once(first.clone()).chain((2..).map(|number| format!("{first}{number}")));
        names.find(|name| !self.tool_names.contains(name)).unwrap_or_default()
    }
}

/// Whether a `PATH` takes in the client's own, by a placeholder such as `${PATH}` or `{env:PATH}`.
fn inherits_path(path: &str) -> bool {
    path.contains("$PATH") || path.contains("PATH}")
}

fn differs_only_in_program(old: &Server, new: &Server) -> bool {
    let Some(program) = old.words().map(|words| words[0]) else { return false };
    new.edited(&new.replace_words(1, &[program])).is_some_and(|renamed| renamed.entry == old.entry)
}

/// The client fills in placeholders, and we cannot.
fn can_start(wrapper: &Wrapper) -> bool {
    has_placeholder(wrapper.program) || which::which(wrapper.program).is_ok()
}

pub fn has_placeholder(word: &str) -> bool {
    word.contains(['$', '{']) || word.starts_with('~')
}

fn wrap_command<'a>(server: &'a Server, mut words: Vec<&'a str>) -> Result<Vec<Edit>, Reason> {
    let own_words = server.words().ok_or("its command and `args` are not a list of strings")?;
    let command = own_words[0];
    if let Some(kind) = server.text("type").filter(|kind| !["stdio", "local"].contains(kind)) {
        return Err(format!("it has a command, but its type is `{kind}`"));
    }
    if command.is_empty() {
        return Err("its command is empty".into());
    }
    // Some clients split such a command into words, and would no longer do so in `args`.
    let may_be_a_path = Path::new(command).exists() || own_words.len() > 1 && command.starts_with(['/', '$']);
    if command.contains(char::is_whitespace) && !may_be_a_path {
        return Err("its command holds spaces; move the arguments to `args` first".into());
    }
    if server.has("url") || server.has("httpUrl") {
        return Err("it has both a URL and `command`".into());
    }
    if server.has("sandboxEnabled") {
        return Err("it runs in the client's sandbox, from which the store cannot be reached".into());
    }
    if server.entry.get("dev").is_some_and(|dev| dev.get("debug").is_some()) {
        return Err("the client attaches a debugger to its command".into());
    }
    if server.text("experimental_environment").is_some_and(|place| place != "local") {
        return Err("it runs on another machine".into());
    }
    words.extend(["--", command]);
    Ok(server.replace_words(1, &words))
}

/// The edits that give a server its own command or URL back. There are none if it is not wrapped.
pub fn unwrap(server: &Server, client: &Client) -> Result<Vec<Edit>, Reason> {
    let Some(wrapper) = Wrapper::of(server) else { return Ok(Vec::new()) };
    let mut edits = match wrapper.command.first() {
        // Before the server's program stand ours, the flags and `--`.
        Some(program) => server.replace_words(wrapper.flags.len() + 3, &[program]),
        None => remote::unwrap(server, &wrapper, client)?,
    };
    for key in ALLOWLISTS {
        let listed = server.list(key).unwrap_or_default();
        let ours = listed.iter().position(|&name| Some(name) == wrapper.explore_tool());
        edits.extend(ours.map(|index| Edit::remove_item(key, index)));
    }
    Ok(edits)
}

pub fn is_explore_server(server: &Server) -> bool {
    program::started_by(&server.entry.clone().into()).is_some()
}

/// What a server starts or calls, for people. A URL is shown without its secrets.
pub fn describe(server: &Server) -> String {
    server.words().map_or_else(|| label::of_words(remote::url(server)), command_line)
}

/// `name` in the characters that both a tool's name and an environment variable's may have.
pub fn identifier(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}
