//! One of the two texts that are compared, in lines.

use std::hash::BuildHasher;

use bytes::Bytes;
use foldhash::quality::FixedState;
use spill_proto::{Code, Refusal};

use super::{pretty, times};
use crate::budget::clip;
use crate::terminal;
use crate::views::{Text, Views};

/// Each line takes 16 bytes or more beside its text, which bounds the memory and the time of a comparison.
pub const MAX_LINES: usize = 8_000_000;
const MAX_PATH: usize = 120;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Every byte counts.
    Exact,
    /// Line breaks and byte order marks do not count.
    Text,
    /// Nor do times and colours.
    Log,
    /// The values count, and not how they are written.
    Data,
}

pub struct Side {
    text: Bytes,
    /// Where each line starts, and then where the last one ends.
    edges: Vec<usize>,
    /// For each line of pretty-printed data, a position in the JSON that it came from.
    origins: Vec<usize>,
}

impl Side {
    pub fn of(views: &Views, mode: Mode) -> Result<Self, Refusal> {
        let (text, origins) = match mode {
            Mode::Exact => (as_stored(&views.text), Vec::new()),
            Mode::Text | Mode::Log => (views.text.bytes.clone(), Vec::new()),
            Mode::Data => pretty::print(&views.text, views.input().spelled_out()?).ok_or_else(too_long)?,
        };
        let mut edges = vec![0];
        edges.extend(memchr::memchr_iter(b'\n', &text).map(|at| at + 1).take(MAX_LINES + 1));
        if edges.last() != Some(&text.len()) {
            edges.push(text.len());
        }
        if edges.len() > MAX_LINES + 1 {
            return Err(too_long());
        }
        Ok(Self { text, edges, origins })
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn len(&self) -> usize {
        self.edges.len() - 1
    }

    /// With its line break, if it has one.
    pub fn line(&self, index: usize) -> &[u8] {
        &self.text[self.edges[index]..self.edges[index + 1]]
    }

    /// Without its line break.
    pub fn content(&self, index: usize) -> &[u8] {
        let line = self.line(index);
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line)
    }

    /// For each line, a hash of what counts in it.
    pub fn hashes(&self, mode: Mode) -> Vec<u64> {
        // The seed is fixed, so that every worker gives the same pages.
        let hasher = FixedState::default();
        let mut plain = Vec::new();
        let mut timeless = Vec::new();
        let hash = |index: usize| {
            let content = self.content(index);
            hasher.hash_one(match mode {
                Mode::Exact => self.line(index),
                Mode::Text => content,
                Mode::Log => times::without(terminal::strip(content, &mut plain), &mut timeless),
                // A value does not change by gaining a neighbour.
                Mode::Data => content.strip_suffix(b",").unwrap_or(content),
            })
        };
        (0..self.len()).map(hash).collect()
    }

    /// The jq path of a line of pretty-printed data.
    pub fn path(&self, views: &Views, line: usize) -> Option<String> {
        let origin = *self.origins.get(line)?;
        Some(clip(views.input().spelled_out().ok()?.tree().ok()?.path_at(origin).as_bytes(), MAX_PATH))
    }
}

/// What [`Text`] has taken out of the stored bytes.
pub fn encoding(text: &Text) -> [bool; 3] {
    [text.marked, text.ends_lines_with_cr, text.copied]
}

/// With its byte order mark and its own line breaks, but in UTF-8.
fn as_stored(text: &Text) -> Bytes {
    if !text.marked && !text.ends_lines_with_cr {
        return text.bytes.clone();
    }
    let mark = if text.marked { "\u{feff}" } else { "" };
    let restore = |&byte: &u8| if byte == b'\n' && text.ends_lines_with_cr { b'\r' } else { byte };
    mark.bytes().chain(text.iter().map(restore)).collect()
}

fn too_long() -> Refusal {
    Code::Limit.because(format!(
        "diff takes up to {MAX_LINES} lines, and data of up to {} MiB when pretty-printed; compare a part with jq_expr",
        pretty::MAX_BYTES >> 20
    ))
}
