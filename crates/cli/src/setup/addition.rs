//! What setup adds to a client besides the wrapping of its servers. Each addition can be found, made and taken back.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::document::{Document, Edit};
use super::plan::Reason;
use super::program::started_by;
use crate::human::command_line;

/// Every file that is wholly ours says this in its first lines.
pub const SIGNATURE: &str = "Written by `spill setup`";

#[derive(Clone)]
pub struct Addition {
    pub file: PathBuf,
    pub purpose: Purpose,
    pub form: Form,
    /// Why it cannot be made.
    pub obstacle: Option<Reason>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    ExploreServer,
    Permission,
    Hook,
    FailedCommands,
}

#[derive(Clone)]
pub enum Form {
    /// The value at a path of keys.
    Key(Vec<&'static str>, Value),
    /// An item of the array at a path.
    Item(&'static [&'static str], Value),
    /// An item of an array that shuts out whatever it does not list. Where there is no such list, none is needed.
    Admission(&'static [&'static str], Value),
    /// A table, and a tool with its action. In place of the table there may be one action for every tool.
    Rule(&'static str, String, &'static str),
    /// A whole file.
    File { text: String, mode: u32 },
}

/// What a file holds in an addition's place.
#[derive(PartialEq)]
pub enum Presence {
    Absent,
    Current,
    /// Ours, but for another path or version of spill.
    Outdated,
    /// Something of the user's.
    Taken,
}

impl Purpose {
    pub fn title(self) -> &'static str {
        match self {
            Self::ExploreServer => "the explore tool, as server `spill`",
            Self::Permission => "permission for that tool, which only reads",
            Self::Hook => "the hook, for the shell and for servers that are not wrapped",
            Self::FailedCommands => "the shell prefix, for commands that fail",
        }
    }
}

impl Addition {
    pub fn new(file: &Path, purpose: Purpose, form: Form) -> Self {
        Self { file: file.into(), purpose, form, obstacle: None }
    }

    /// What it puts in its file, on one line.
    pub fn summary(&self) -> String {
        let entry = |path: &[&str], value: &Value| {
            format!("{}: {}", path.join("."), started_by(value).map_or(value.to_string(), command_line))
        };
        match &self.form {
            Form::Key(path, value) => entry(path, value),
            Form::Item(path, value) | Form::Admission(path, value) => entry(path, value),
            Form::Rule(table, tool, action) => entry(&[table, tool], &json!(action)),
            Form::File { text, .. } => {
                format!("a script of {} lines, which runs spill hook", text.lines().count())
            }
        }
    }

    /// What stands in its place in `document`: for an array, the item that is ours.
    pub fn found_in(&self, document: &Document) -> Option<Value> {
        let found = match &self.form {
            Form::Key(path, _) => document.get(path),
            Form::Rule(table, tool, _) => document.get(&[table, tool]),
            Form::Item(path, value) | Form::Admission(path, value) => {
                let list = items(document, path);
                list.into_iter().find(|item| is_ours(item, value))?
            }
            Form::File { .. } => return None,
        };
        (!found.is_null()).then_some(found)
    }

    pub fn presence(&self, document: &Document) -> Presence {
        let wanted = match &self.form {
            Form::Key(_, value) | Form::Item(_, value) | Form::Admission(_, value) => value.clone(),
            Form::Rule(_, _, action) => json!(action),
            Form::File { .. } => return Presence::Absent,
        };
        match self.found_in(document) {
            None => Presence::Absent,
            Some(found) if !is_ours(&found, &wanted) => Presence::Taken,
            // The user may have tuned what stands around the command.
            Some(found) if started_by(&found) == started_by(&wanted) => Presence::Current,
            Some(_) => Presence::Outdated,
        }
    }

    /// A client that has no rules permits everything.
    pub fn is_needed(&self, document: &Document) -> bool {
        match &self.form {
            Form::Admission(path, _) => {
                let list = items(document, path);
                !list.is_empty() && !list.contains(&json!("*"))
            }
            Form::Rule(table, ..) => !document.get(&[table]).is_null(),
            _ => true,
        }
    }

    /// Adds it, or puts it in place of an outdated one.
    pub fn make(&self, document: &mut Document) -> Result<()> {
        match &self.form {
            Form::Key(path, value) => {
                let (key, table) = split(path);
                document.apply(table, Edit::set(key, value.clone()))
            }
            Form::Item(path, value) | Form::Admission(path, value) => {
                let list = items(document, path);
                let ours = list.iter().position(|item| is_ours(item, value));
                let place = ours.map_or(list.len()..list.len(), |index| index..index + 1);
                let (key, table) = split(path);
                document.apply(table, Edit::splice(key, place, [value.clone()]))
            }
            Form::Rule(table, tool, action) => {
                if let Value::String(for_all) = document.get(&[table]) {
                    document.apply(&[""; 0], Edit::set(table, json!({ "*": for_all })))?;
                }
                document.apply(&[table], Edit::set(tool, *action))
            }
            Form::File { .. } => Ok(()),
        }
    }

    /// Only for one that is there.
    pub fn take_back(&self, document: &mut Document) -> Result<()> {
        match &self.form {
            Form::Key(path, _) => document.remove(path),
            Form::Rule(table, tool, _) => document.remove(&[table, tool]),
            Form::Item(path, value) | Form::Admission(path, value) => {
                let list = items(document, path);
                let (key, table) = split(path);
                match list.iter().position(|item| is_ours(item, value)) {
                    Some(index) if list.len() > 1 => document.apply(table, Edit::remove_item(key, index)),
                    // Without its list of admissions, a client would admit everything.
                    Some(_) if matches!(self.form, Form::Item(..)) => document.remove(path),
                    _ => Ok(()),
                }
            }
            Form::File { .. } => Ok(()),
        }
    }
}

fn is_ours(found: &Value, wanted: &Value) -> bool {
    found == wanted || started_by(found).is_some()
}

fn items(document: &Document, path: &[&str]) -> Vec<Value> {
    document.get(path).as_array().cloned().unwrap_or_default()
}

/// The last key of a path, and the table that it is in.
fn split<'a>(path: &'a [&'static str]) -> (&'static str, &'a [&'static str]) {
    path.split_last().map_or(("", path), |(key, table)| (key, table))
}
