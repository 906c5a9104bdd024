//! A client's config as text that can be edited without disturbing the rest of it.

use std::ops::Range;

use anyhow::Result;
use serde_json::{Map, Value};

use super::clients::Client;
use super::{json, toml};

/// One change to a server's entry.
#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    Set(&'static str, Value),
    /// Replaces a range of an array. An array that is missing is added.
    Splice(&'static str, Range<usize>, Vec<String>),
    Remove(&'static str),
    /// Renames a key of the entry, or of a table in it. The key keeps its place and its comments.
    Rename {
        within: Option<&'static str>,
        from: String,
        to: String,
    },
}

impl Edit {
    pub fn set(key: &'static str, value: impl Into<Value>) -> Self {
        Self::Set(key, value.into())
    }

    pub fn rename(from: &str, to: &str) -> Self {
        Self::Rename { within: None, from: from.into(), to: to.into() }
    }
}

pub trait Syntax {
    fn value(&self) -> Value;
    /// `None` if the text does not hold what [`Self::value`] showed, as when a key is there twice.
    fn apply(&mut self, entry: &[String], edit: &Edit) -> Option<()>;
    fn text(&self) -> String;
}

pub struct Server {
    /// The keys that lead to it. The last is its name.
    pub path: Vec<String>,
    pub entry: Map<String, Value>,
}

impl Server {
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn title(&self) -> String {
        match &self.path[..] {
            [projects, project, _, name] if projects == "projects" => format!("{name} (in {project})"),
            _ => self.name().into(),
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.entry.get(key)?.as_str()
    }

    /// A missing array is empty. `None` if the value is anything but an array of strings.
    pub fn list(&self, key: &str) -> Option<Vec<&str>> {
        let Some(list) = self.entry.get(key) else { return Some(Vec::new()) };
        list.as_array()?.iter().map(Value::as_str).collect()
    }

    /// A missing table is empty. `None` if the value is anything but a table of strings.
    pub fn pairs(&self, key: &str) -> Option<Vec<(&str, &str)>> {
        let Some(table) = self.entry.get(key) else { return Some(Vec::new()) };
        table.as_object()?.iter().map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect()
    }

    pub fn has(&self, key: &str) -> bool {
        self.entry.get(key).is_some_and(|value| !matches!(value, Value::Null | Value::Bool(false)))
    }
}

pub struct Document {
    syntax: Box<dyn Syntax>,
    byte_order_mark: &'static str,
}

impl Document {
    pub fn parse(text: &str, client: Client) -> Result<Self> {
        let byte_order_mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let text = &text[byte_order_mark.len()..];
        let syntax: Box<dyn Syntax> = match client {
            Client::Codex => Box::new(toml::Toml::parse(text)?),
            _ => Box::new(json::Json::parse(text)?),
        };
        Ok(Self { syntax, byte_order_mark })
    }

    pub fn servers(&self) -> Vec<Server> {
        let root = self.syntax.value();
        let mut tables =
            vec![vec!["mcpServers"], vec!["servers"], vec!["mcp_servers"], vec!["mcp", "servers"]];
        let projects = root["projects"].as_object().into_iter().flat_map(Map::keys);
        tables.extend(projects.map(|project| vec!["projects", project, "mcpServers"]));
        let mut servers = Vec::new();
        for table in tables {
            for (name, entry) in
                table.iter().fold(&root, |at, key| &at[key]).as_object().into_iter().flatten()
            {
                let path = table.iter().copied().chain([name.as_str()]).map(String::from).collect();
                servers.push(Server { path, entry: entry.as_object().cloned().unwrap_or_default() });
            }
        }
        servers
    }

    pub fn apply(&mut self, server: &Server, edits: &[Edit]) -> Option<()> {
        edits.iter().try_for_each(|edit| self.syntax.apply(&server.path, edit))
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.byte_order_mark, self.syntax.text())
    }
}
