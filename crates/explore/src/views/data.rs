//! A result as jq sees it.

use std::cell::OnceCell;

use bytes::Bytes;
use spill_jq::Tree;
use spill_proto::{Code, Format, Refusal};

use super::Text;

/// The most JSON that is made of another kind of data.
pub const MAX_JSON: usize = 256 << 20;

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
    /// For a table, whose `json` has the keys only once: the data with them in every row.
    pub with_keys: Option<OnceCell<Option<Box<Data>>>>,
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
        Self {
            json: json.into(),
            start_in_text: None,
            format: Format::Text,
            notes,
            index: OnceCell::new(),
            with_keys: None,
        }
    }

    /// `json` is as [`Tree::parse_table`] takes it.
    pub fn table(json: Vec<u8>, notes: Vec<Note>) -> Self {
        Self { with_keys: Some(OnceCell::new()), ..Self::converted(json, notes) }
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
        let parse = || match self.with_keys {
            Some(_) => Tree::parse_table(self.json.clone()),
            None => Tree::parse(self.json.clone(), 0..self.json.len()),
        };
        self.index.get_or_init(|| Ok(parse()?)).as_ref().map_err(Refusal::clone)
    }

    /// The same data, with a `json` that reads as jq sees it. This is for those who scan that themselves.
    pub fn spelled_out(&self) -> Result<&Self, Refusal> {
        let Some(with_keys) = &self.with_keys else { return Ok(self) };
        let tree = self.tree()?;
        let write = || Some(Box::new(Self::converted(tree.to_json(MAX_JSON)?, self.notes.clone())));
        with_keys.get_or_init(write).as_deref().ok_or_else(|| {
            Code::Limit.because(format!("as JSON this table is over {} MiB; use jq or grep", MAX_JSON >> 20))
        })
    }

    pub(super) fn memory(&self, text: &Text) -> usize {
        let json = if text.as_ptr_range().contains(&self.json.as_ptr()) { 0 } else { self.json.len() };
        let index = self.index.get().and_then(|tree| tree.as_ref().ok());
        let with_keys = self.with_keys.as_ref().and_then(|data| data.get()?.as_ref());
        json + index.map_or(0, Tree::memory) + with_keys.map_or(0, |data| data.memory(text))
    }
}
