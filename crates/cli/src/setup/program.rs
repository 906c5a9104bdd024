//! Command lines that start spill: how setup writes them, and how it knows them again.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use spill_client::tool::DEFAULT_NAME;

use super::document::Server;
use crate::clients::{Client, Scope};
use crate::human::command_line;

/// How a client is to start spill.
#[derive(Clone)]
pub struct Program {
    pub path: String,
    pub socket: Option<String>,
}

impl Program {
    /// A full path works whatever `PATH` a client has, but means nothing on a teammate's machine.
    pub fn own(scope: Scope, socket: Option<&Path>) -> Result<Self> {
        let exe = crate::connect::own_program()?;
        // A link on PATH outlives an upgrade that moves its target.
        let path = match which::which("spill").ok().filter(|found| is_own(found)) {
            Some(_) if scope == Scope::Project => "spill".into(),
            found => absolute(&found.unwrap_or(exe))?,
        };
        Ok(Self { path, socket: socket.map(absolute).transpose()? })
    }

    /// The whole command line for a subcommand.
    pub fn words(&self, subcommand: &[&str]) -> Vec<String> {
        let socket = self.socket.iter().flat_map(|socket| ["--socket", socket]);
        [self.path.as_str()]
            .into_iter()
            .chain(subcommand.iter().copied())
            .chain(socket)
            .map(String::from)
            .collect()
    }

    /// A hook as Claude Code and Gemini CLI list them. If spill were removed, a failing hook would make Gemini CLI
    /// block every result.
    pub fn hook_group(&self, client: &Client, matcher: &str) -> Value {
        let command = format!("{} || true", command_line(self.words(&["hook", client.name])));
        json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] })
    }
}

fn absolute(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    let text =
        path.to_str().with_context(|| format!("a config cannot name {}, which is not UTF-8", path.display()));
    Ok(text?.into())
}

/// Whether `path` leads to this very executable.
pub fn is_own(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| std::env::current_exe().is_ok_and(|exe| exe == real))
}

/// Whether a command line is `spill SUBCOMMAND`.
pub fn runs(words: &[impl AsRef<str>], subcommand: &str) -> bool {
    let [program, arguments @ ..] = words else { return false };
    let program = Path::new(program.as_ref());
    let is_spill = program.ends_with("spill") || std::env::current_exe().is_ok_and(|exe| exe == program);
    is_spill
        && arguments.iter().map(AsRef::as_ref).take_while(|&word| word != "--").any(|word| word == subcommand)
}

/// The command line in an entry for `spill mcp`, or in a [`Program::hook_group`].
pub fn started_by(value: &Value) -> Option<Vec<String>> {
    if let Some([hook]) = value["hooks"].as_array().map(Vec::as_slice) {
        let mut words = shell_words::split(hook["command"].as_str()?).ok()?;
        words.truncate(words.iter().position(|word| word == "||").unwrap_or(words.len()));
        return runs(&words, "hook").then_some(words);
    }
    let server = Server { path: Vec::new(), entry: value.as_object()?.clone() };
    let words = server.words().filter(|words| runs(words, "mcp") && !runs(words, "wrap"))?;
    Some(words.into_iter().map(String::from).collect())
}

/// The command line of a wrapped server.
pub struct Wrapper<'a> {
    pub program: &'a str,
    /// What stands between the program and `--`, which includes `wrap`.
    pub flags: Vec<&'a str>,
    /// The server's own command line. A remote server has none.
    pub command: Vec<&'a str>,
}

impl<'a> Wrapper<'a> {
    pub fn of(server: &'a Server) -> Option<Self> {
        let words = server.words().filter(|words| runs(words, "wrap"))?;
        let mut parts = words[1..].splitn(2, |&word| word == "--").map(<[_]>::to_vec);
        Some(Self { program: words[0], flags: parts.next()?, command: parts.next().unwrap_or_default() })
    }

    pub fn values(&self, flag: &str) -> Vec<&'a str> {
        let value = |(index, word): (usize, &&'a str)| match word.strip_prefix(flag)? {
            "" => self.flags.get(index + 1).copied(),
            rest => rest.strip_prefix('='),
        };
        self.flags.iter().enumerate().filter_map(value).collect()
    }

    pub fn value(&self, flag: &str) -> Option<&'a str> {
        self.values(flag).pop()
    }

    /// Its flags, but for those in `left_out` and their values.
    pub fn flags_without(&self, left_out: &[&str]) -> Vec<&'a str> {
        let mut words = self.flags.iter().copied();
        let mut kept = Vec::new();
        while let Some(word) = words.next() {
            if left_out.contains(&word) {
                words.next();
            } else if !word.split_once('=').is_some_and(|(flag, _)| left_out.contains(&flag)) {
                kept.push(word);
            }
        }
        kept.iter().position(|&word| word == "wrap").map(|subcommand| kept.remove(subcommand));
        kept
    }

    /// The server whose explore tool its stubs name, if it lists none of its own.
    pub fn explores_via(&self) -> Option<&'a str> {
        self.value("--explore-via")
    }

    /// The name of the explore tool that it lists.
    pub fn explore_tool(&self) -> Option<&'a str> {
        self.explores_via().is_none().then(|| self.value("--tool-name").unwrap_or(DEFAULT_NAME))
    }
}
