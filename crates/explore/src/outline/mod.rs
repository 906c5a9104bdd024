//! Named ranges of lines.
//!
//! A kind first finds its [`Block`]s, most often by [`indentation`]. Those are cheap, since they have no names yet.
//! An [`Outline`] can name them all, and a preview's [`digest`] names only the few that it has room for.

pub(crate) mod digest;
pub(crate) mod indentation;
mod keys;

use bytes::Bytes;
pub use keys::keys;

use crate::budget::clip;
use crate::terminal;

const MAX_LABEL: usize = 100;

/// Sections in the order in which they start. Each lies within the nearest one before it of a lesser depth.
#[derive(Debug)]
pub struct Outline {
    pub(crate) blocks: Vec<Block>,
    labels: Labels,
}

#[derive(Debug)]
enum Labels {
    Listed(Vec<String>),
    /// Each is made from its block's head in this text, when it is needed. The place of a match needs few.
    OfHeads(Bytes, fn(&[u8]) -> String),
}

#[derive(Debug)]
pub struct Section {
    /// Counted from 1. Both belong to it.
    pub first: usize,
    pub last: usize,
    /// 0 for the outermost.
    pub depth: usize,
    /// One short line.
    pub label: String,
}

/// A [`Section`] without its label.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Block {
    pub first: usize,
    pub last: usize,
    pub depth: usize,
    /// Where in the text the line that names it begins, after any indentation.
    pub head: usize,
}

impl Block {
    pub fn lines(&self) -> usize {
        self.last - self.first + 1
    }

    pub fn head_in<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        lines(&text[self.head..]).next().map_or(&[], |(_, line)| line.trim_ascii_end())
    }

    pub fn named(&self, label: String) -> Section {
        Section { first: self.first, last: self.last, depth: self.depth, label }
    }
}

impl Outline {
    /// `label` is given the line that heads a block.
    pub(crate) fn of(text: &Bytes, blocks: Vec<Block>, label: fn(&[u8]) -> String) -> Self {
        Self { blocks, labels: Labels::OfHeads(text.clone(), label) }
    }

    /// The section of the block at this place.
    pub(crate) fn section(&self, place: usize) -> Section {
        let block = &self.blocks[place];
        block.named(match &self.labels {
            Labels::Listed(labels) => labels[place].clone(),
            Labels::OfHeads(text, label) => label(block.head_in(text)),
        })
    }

    pub fn sections(&self) -> impl Iterator<Item = Section> {
        (0..self.blocks.len()).map(|place| self.section(place))
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn memory(&self) -> usize {
        let labels = match &self.labels {
            Labels::Listed(labels) => labels.iter().map(|label| size_of::<String>() + label.capacity()).sum(),
            Labels::OfHeads(..) => 0,
        };
        size_of_val(self.blocks.as_slice()) + labels
    }
}

impl From<Vec<Section>> for Outline {
    fn from(sections: Vec<Section>) -> Self {
        let part = |Section { first, last, depth, label }| (Block { first, last, depth, head: 0 }, label);
        let (blocks, labels) = sections.into_iter().map(part).unzip();
        Self { blocks, labels: Labels::Listed(labels) }
    }
}

/// `text` as one short, printable line.
pub fn label(text: &[u8]) -> String {
    one_line(text, MAX_LABEL)
}

/// About `most` bytes of `text`, with single spaces for all its white space.
pub(crate) fn one_line(text: &[u8], most: usize) -> String {
    let start = clip(text.trim_ascii(), 4 * most);
    let words: Vec<_> = start.split_whitespace().collect();
    clip(terminal::printable(&words.join(" ")).as_bytes(), most)
}

/// Each line without its line break, after the position where it starts.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> + Clone {
    let unterminated = text.last().is_some_and(|&last| last != b'\n');
    let mut next = 0;
    memchr::memchr_iter(b'\n', text).chain(unterminated.then_some(text.len())).map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        let line = &text[start..end];
        (start, line.strip_suffix(b"\r").unwrap_or(line))
    })
}
