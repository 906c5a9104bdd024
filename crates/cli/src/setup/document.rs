//! A client's config as text that can be edited without disturbing the rest of it.

use std::ops::Range;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::{json, toml};
use crate::clients::{Client, Format};

/// One change to a table.
#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    /// A key that is missing is added at the end.
    Set(String, Value),
    /// Replaces a range of an array. An array that is missing is added.
    Splice(String, Range<usize>, Vec<Value>),
    Remove(String),
    /// The key keeps its place and its comments.
    Rename {
        from: String,
        to: String,
    },
    /// A change to the table at this key, which is added if it is missing.
    Within(String, Box<Edit>),
}

impl Edit {
    pub fn set(key: &str, value: impl Into<Value>) -> Self {
        Self::Set(key.into(), value.into())
    }

    pub fn splice(key: &str, range: Range<usize>, items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::Splice(key.into(), range, items.into_iter().map(Into::into).collect())
    }

    pub fn remove_item(key: &str, index: usize) -> Self {
        Self::Splice(key.into(), index..index + 1, Vec::new())
    }

    pub fn remove(key: &str) -> Self {
        Self::Remove(key.into())
    }

    pub fn rename(from: &str, to: &str) -> Self {
        Self::Rename { from: from.into(), to: to.into() }
    }

    /// The same change, made to the table that `path` leads to.
    pub fn within(self, path: &[impl AsRef<str>]) -> Self {
        path.iter().rev().fold(self, |edit, key| Self::Within(key.as_ref().into(), Box::new(edit)))
    }
}

pub trait Syntax {
    fn value(&self) -> Value;
    /// `None` if the text has no table or array where the edit needs one.
    fn apply(&mut self, edit: &Edit) -> Option<()>;
    fn text(&self) -> String;
}

#[derive(Clone)]
pub struct Server {
    /// The keys that lead to it. The last is its name.
    pub path: Vec<String>,
    pub entry: Map<String, Value>,
}

impl Server {
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The folder of the one project that Claude Code starts it for.
    pub fn project(&self) -> Option<&str> {
        match &self.path[..] {
            [projects, project, _, _] if projects == "projects" => Some(project),
            _ => None,
        }
    }

    pub fn title(&self) -> String {
        self.project().map_or(self.name().into(), |project| format!("{} (in {project})", self.name()))
    }

    /// Its program and arguments. opencode has them in one array, and the others apart.
    pub fn words(&self) -> Option<Vec<&str>> {
        match self.text("command") {
            Some(command) => Some([vec![command], self.list("args")?].concat()),
            None => self.list("command").filter(|words| !words.is_empty()),
        }
    }

    /// The edits that put `new`, which starts with a program, in place of its first `count` words.
    pub fn replace_words(&self, count: usize, new: &[&str]) -> Vec<Edit> {
        if self.text("command").is_none() {
            return vec![Edit::splice("command", 0..count, new.iter().copied())];
        }
        let none_left = new.len() == 1 && self.words().is_some_and(|words| words.len() == count);
        let arguments = match none_left {
            true => Edit::remove("args"),
            false => Edit::splice("args", 0..count - 1, new[1..].iter().copied()),
        };
        vec![Edit::set("command", new[0]), arguments]
    }

    /// The `PATH` that its entry sets, in which clients look for its program.
    pub fn own_path(&self) -> Option<&str> {
        ["env", "environment"].iter().find_map(|key| self.entry.get(*key)?["PATH"].as_str())
    }

    /// What it would be after `edits`.
    pub fn edited(&self, edits: &[Edit]) -> Option<Self> {
        let mut scratch = json::Json::parse(&serde_json::to_string(&self.entry).ok()?).ok()?;
        edits.iter().try_for_each(|edit| scratch.apply(edit))?;
        Some(Self { path: self.path.clone(), entry: scratch.value().as_object()?.clone() })
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.entry.get(key)?.as_str()
    }

    /// A missing array is empty. `None` if the value is anything but an array of strings.
    pub fn list(&self, key: &str) -> Option<Vec<&str>> {
        let Some(list) = self.entry.get(key).filter(|list| !list.is_null()) else { return Some(Vec::new()) };
        list.as_array()?.iter().map(Value::as_str).collect()
    }

    /// A missing table is empty. `None` if the value is anything but a table of strings.
    pub fn pairs(&self, key: &str) -> Option<Vec<(&str, &str)>> {
        let Some(table) = self.entry.get(key).filter(|table| !table.is_null()) else {
            return Some(Vec::new());
        };
        table.as_object()?.iter().map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect()
    }

    pub fn has(&self, key: &str) -> bool {
        self.entry.get(key).is_some_and(|value| !matches!(value, Value::Null | Value::Bool(false)))
    }
}

pub struct Document {
    syntax: Box<dyn Syntax>,
    byte_order_mark: &'static str,
    servers_key: &'static str,
}

impl Document {
    pub fn parse(text: &str, client: &Client) -> Result<Self> {
        let byte_order_mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let text = &text[byte_order_mark.len()..];
        let syntax: Box<dyn Syntax> = match client.format {
            Format::Toml => Box::new(toml::Toml::parse(text)?),
            Format::Json => Box::new(json::Json::parse(text)?),
        };
        Ok(Self { syntax, byte_order_mark, servers_key: client.servers_key })
    }

    pub fn value(&self) -> Value {
        self.syntax.value()
    }

    /// `null` if there is nothing at `path`.
    pub fn get(&self, path: &[&str]) -> Value {
        descend(&self.value(), path).clone()
    }

    pub fn servers(&self) -> Vec<Server> {
        let root = self.value();
        let mut tables = vec![vec!["mcpServers"], vec!["servers"], vec!["mcp_servers"]];
        // In opencode `mcp` holds the servers themselves, and elsewhere settings about them.
        tables.push(if self.servers_key == "mcp" { vec!["mcp"] } else { vec!["mcp", "servers"] });
        let projects = root["projects"].as_object().into_iter().flat_map(Map::keys);
        tables.extend(projects.map(|project| vec!["projects", project, "mcpServers"]));
        let mut servers = Vec::new();
        for table in tables {
            for (name, entry) in descend(&root, &table).as_object().into_iter().flatten() {
                let path = table.iter().copied().chain([name.as_str()]).map(String::from).collect();
                servers.push(Server { path, entry: entry.as_object().cloned().unwrap_or_default() });
            }
        }
        servers
    }

    /// Makes `edit` to the table at `path`.
    pub fn apply(&mut self, path: &[impl AsRef<str>], edit: Edit) -> Result<()> {
        let place = || path.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(".");
        self.syntax.apply(&edit.within(path)).with_context(|| format!("`{}` has an unexpected form", place()))
    }

    /// Removes the key at `path`, and each table above it that would be left empty.
    pub fn remove(&mut self, path: &[&str]) -> Result<()> {
        let Some((key, table)) = path.split_last() else { return Ok(()) };
        let is_alone = self.get(table).as_object().is_some_and(|keys| keys.len() == 1);
        if is_alone && !table.is_empty() { self.remove(table) } else { self.apply(table, Edit::remove(key)) }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.byte_order_mark, self.syntax.text())
    }
}

fn descend<'a>(root: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(root, |at, key| &at[key])
}
