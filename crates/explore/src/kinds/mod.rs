//! The kinds of text that tools send.
//!
//! A [`Kind`] says how to tell it, how to preview it, and which [views](crate::views) it has beside its text.
//! Operations know only the views, so a new kind needs its own folder and an entry in [`KINDS`].

mod code;
mod convert;
mod diff;
pub(crate) mod document;
mod html;
pub(crate) mod json;
pub mod log;
mod python;
mod sample;
pub(crate) mod table;
mod toml;
mod tree;
mod xml;
mod yaml;

use crate::outline::Outline;
use crate::views::{Data, Misfit, Preview, Text, Views};

/// A text is of the first kind that tells it, and that does not find it a [`Misfit`] on a closer look.
pub static KINDS: [Kind; 12] = [
    json::KIND,
    python::KIND,
    html::KIND,
    xml::KIND,
    diff::KIND,
    tree::KIND,
    table::KIND,
    toml::KIND,
    yaml::KIND,
    code::KIND,
    document::KIND,
    log::KIND,
];

pub type Previewer = fn(&Views, usize) -> Result<Preview, Misfit>;
pub type Reader = fn(&Text) -> Result<Data, Misfit>;

pub struct Kind {
    pub name: &'static str,
    /// Judges by a bounded sample, since every large result waits for it.
    pub tell: fn(&Text) -> bool,
    /// The number is its budget, as [`cost`](crate::budget::cost) counts.
    pub preview: Previewer,
    /// Without one, jq gets the lines.
    pub data: Option<Reader>,
    pub outline: Outliner,
}

pub enum Outliner {
    None,
    Sections(fn(&Views) -> Outline),
    /// The patterns of these lines, commonest first.
    Patterns(fn(&[u8]) -> Vec<Pattern>),
}

/// Lines that a person would call alike.
pub struct Pattern {
    pub count: usize,
    /// The first of them: its number, counted from 1, and how it is shown.
    pub line: usize,
    pub shown: String,
}
