//! Decides what to do with each server. It reads no file and writes none.

use std::collections::HashSet;
use std::path::Path;

use super::clients::Client;
use super::document::{Edit, Server};
use super::remote;

const EXPLORE_TOOL: &str = "spill_explore";
/// Keys that hide every tool they do not list, in Gemini CLI, Codex and Copilot.
const ALLOWLISTS: [&str; 3] = ["includeTools", "enabled_tools", "tools"];

/// Why a server is left alone.
pub type Reason = String;

pub struct Change {
    pub before: String,
    pub after: String,
    pub edits: Vec<Edit>,
}

pub struct Planner<'a> {
    pub client: Client,
    /// How the client is to start spill.
    pub spill: &'a str,
    pub socket: Option<&'a str>,
    /// Remote servers that the user vouches for.
    pub also: &'a [String],
    pub tool_names: HashSet<String>,
}

impl Planner<'_> {
    /// `None` if the server is wrapped already.
    pub fn wrap(&mut self, server: &Server) -> Result<Option<Change>, Reason> {
        if wrap_arguments(server).is_some() {
            return Ok(None);
        }
        let tool = self.tool_name(server.name());
        let mut words = vec!["wrap"];
        words.extend(self.socket.iter().flat_map(|socket| ["--socket", socket]));
        if tool != EXPLORE_TOOL {
            words.extend(["--tool-name", &tool]);
        }
        let words = words.into_iter().map(String::from).collect();
        let mut change = match server.text("command") {
            Some(command) => wrap_command(server, command, self.spill, words)?,
            None => remote::wrap(server, self, words)?,
        };
        for key in ALLOWLISTS {
            let listed = server.list(key).unwrap_or_default();
            if !listed.is_empty() && !listed.contains(&"*") && !listed.contains(&tool.as_str()) {
                change.edits.push(Edit::Splice(key, listed.len()..listed.len(), vec![tool.clone()]));
                change.after += &format!("  # and {tool} in {key}");
            }
        }
        self.tool_names.insert(tool);
        Ok(Some(change))
    }

    /// Most clients put the server's name before a tool's. Cursor has mixed up tools of one name, even from
    /// different files, and an unknown client may refuse them.
    fn tool_name(&self, server: &str) -> String {
        let plain = match self.client {
            Client::Cursor => false,
            Client::Other => !self.tool_names.contains(EXPLORE_TOOL),
            _ => true,
        };
        if plain {
            return EXPLORE_TOOL.into();
        }
        // Cursor allows 60 characters for the names of server and tool together.
        let room = 56_usize.saturating_sub(server.len() + EXPLORE_TOOL.len()).max(3);
        let mut suffix = identifier(server).to_ascii_lowercase();
        suffix.truncate(room);
        let first = format!("{EXPLORE_TOOL}_{suffix}");
        let mut names = std::iter::once(first.clone()).chain((2..).map(|number| format!("{first}{number}")));
        names.find(|name| !self.tool_names.contains(name)).unwrap_or_default()
    }
}

fn wrap_command(
    server: &Server,
    command: &str,
    spill: &str,
    mut words: Vec<String>,
) -> Result<Change, Reason> {
    let arguments = server.list("args").ok_or("its `args` is not a list of strings")?;
    if let Some(kind) = server.text("type").filter(|kind| !["stdio", "local"].contains(kind)) {
        return Err(format!("it has a command, but its type is `{kind}`"));
    }
    if command.is_empty() {
        return Err("its command is empty".into());
    }
    if command.contains(char::is_whitespace) && !Path::new(command).exists() && arguments.is_empty() {
        return Err("its command holds spaces; move the arguments to `args` first".into());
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
    words.extend(["--".into(), command.into()]);
    Ok(Change {
        before: command_line(command, &arguments),
        after: command_line(spill, words.iter().map(String::as_str).chain(arguments)),
        edits: vec![Edit::set("command", spill), Edit::Splice("args", 0..0, words)],
    })
}

/// `None` if the server is not wrapped.
pub fn unwrap(server: &Server, client: Client) -> Result<Option<Change>, Reason> {
    let Some(words) = wrap_arguments(server) else { return Ok(None) };
    let (after, mut edits) = match &words[flags(&words).len()..] {
        [_, command] => (command.to_string(), vec![Edit::set("command", *command), Edit::Remove("args")]),
        [_, command, arguments @ ..] => {
            let ours = Edit::Splice("args", 0..words.len() - arguments.len(), Vec::new());
            (command_line(command, arguments), vec![Edit::set("command", *command), ours])
        }
        _ => remote::unwrap(server, &words, client)?,
    };
    let tool = explore_tool(server);
    for key in ALLOWLISTS {
        if let Some(index) = server.list(key).unwrap_or_default().iter().position(|&name| Some(name) == tool)
        {
            edits.push(Edit::Splice(key, index..index + 1, Vec::new()));
        }
    }
    Ok(Some(Change {
        before: command_line(server.text("command").unwrap_or_default(), &words),
        after,
        edits,
    }))
}

/// The server's arguments, if its command is `spill wrap`.
pub fn wrap_arguments(server: &Server) -> Option<Vec<&str>> {
    let command = Path::new(server.text("command")?);
    let ours = command.ends_with("spill") || std::env::current_exe().is_ok_and(|exe| exe == command);
    server.list("args").filter(|words| ours && flags(words).contains(&"wrap"))
}

/// The name of the tool that spill adds to a wrapped server.
pub fn explore_tool(server: &Server) -> Option<&str> {
    Some(flag_values(&wrap_arguments(server)?, "--tool-name").pop().unwrap_or(EXPLORE_TOOL))
}

fn flags<'a, 'b>(words: &'a [&'b str]) -> &'a [&'b str] {
    words.split(|&word| word == "--").next().unwrap_or_default()
}

pub fn flag_values<'a>(words: &[&'a str], flag: &str) -> Vec<&'a str> {
    let words = flags(words);
    let value = |(index, word): (usize, &&'a str)| match word.strip_prefix(flag)? {
        "" => words.get(index + 1).copied(),
        rest => rest.strip_prefix('='),
    };
    words.iter().enumerate().filter_map(value).collect()
}

/// `name` in the characters that both a tool's name and an environment variable's may have.
pub fn identifier(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

pub fn command_line(command: &str, arguments: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    crate::human::command_line(
        std::iter::once(command.to_owned()).chain(arguments.into_iter().map(|word| word.as_ref().to_owned())),
    )
}
