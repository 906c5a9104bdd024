//! A result as jq sees it.

use std::cell::OnceCell;

use bytes::Bytes;
use spill_jq::Tree;
use spill_proto::{Format, Refusal};

use super::Text;

pub struct Data {
    /// A sequence of JSON values.
    pub json: Bytes,
    /// Where `json` starts in the text, if each of its values stands there as it does here.
    pub start_in_text: Option<usize>,
    /// Of the stored result: `text` for all that had to be converted.
    pub format: Format,
    /// Each way in which the values are not simply the text. Every answer from them reports these.
    pub notes: Vec<Note>,
    /// The index of `json`. JSON that is beyond jq's limits is still JSON, so that refusal is inside.
    pub index: OnceCell<Result<Tree, Refusal>>,
}

/// A field of a status line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Note {
    Flag(&'static str),
    Count(&'static str, usize),
    Text(&'static str, String),
}

/// Why a text that looked like a kind cannot be read as one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Misfit {
    /// With the place, such as `line 7, column 3 has "}"`.
    Syntax(String),
    /// It is of the kind, but past a limit. jq then refuses, where it would otherwise take the lines.
    Limit(String),
}

impl Data {
    pub fn converted(json: Vec<u8>, notes: Vec<Note>) -> Self {
        Self { json: json.into(), start_in_text: None, format: Format::Text, notes, index: OnceCell::new() }
    }

    /// A string for each line. A last line that is still being written is left out.
    pub fn lines(text: &Text) -> Self {
        let finished = text.finished_lines();
        let mut json = Vec::with_capacity(finished.len() + finished.len() / 8);
        for line in finished.lines() {
            json.push(b'"');
            spill_json::escape(line, &mut json);
            json.extend_from_slice(b"\"\n");
        }
        let mut notes = vec![Note::Text("input", "lines".into())];
        notes.extend(text.withheld());
        Self::converted(json, notes)
    }

    pub fn tree(&self) -> Result<&Tree, Refusal> {
        let parse = || Ok(Tree::parse(self.json.clone(), 0..self.json.len())?);
        self.index.get_or_init(parse).as_ref().map_err(Refusal::clone)
    }

    pub(super) fn memory(&self, text: &Text) -> usize {
        let json = if text.as_ptr_range().contains(&self.json.as_ptr()) { 0 } else { self.json.len() };
        json + self.index.get().and_then(|tree| tree.as_ref().ok()).map_or(0, Tree::memory)
    }
}
