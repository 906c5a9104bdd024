//! The ways of parting a line into cells.
//!
//! CSV is parted here and not by the `csv` crate, which lets a stray quote swallow the rest of a file, takes
//! `a, "b,c"` for three cells, and copies each cell.

use std::borrow::Cow;

use spill_json::block::{BLOCK, Block, is, positions};

use super::aligned::Grid;

pub type Unescaper = fn(&[u8]) -> Cow<[u8]>;

pub enum Syntax {
    /// CSV with this separator.
    Delimited(u8),
    /// Markdown, and the boxes that database shells draw.
    Piped,
    Aligned(Grid),
}

/// A line, or several if a quoted cell has line breaks.
pub struct Record {
    /// Where the next one starts.
    pub end: usize,
    /// A quote is still open where the text ends. It was taken as a plain character.
    pub unclosed: bool,
    /// The cells do not stand under their names, and were parted at spaces instead.
    pub shifted: bool,
}

impl Syntax {
    /// Fills `cells` with those of the record at `start`, without the space around them.
    #[inline]
    pub fn split<'a>(&self, text: &'a [u8], start: usize, cells: &mut Vec<&'a [u8]>) -> Record {
        cells.clear();
        let line = || line_at(text, start);
        let shifted = match self {
            Self::Delimited(separator) => return split_delimited(text, start, *separator, cells),
            Self::Piped => {
                split_piped(line().trim_ascii(), cells);
                false
            }
            Self::Aligned(grid) => !grid.split(line().trim_ascii_end(), cells),
        };
        Record { end: start + line().len(), unclosed: false, shifted }
    }

    /// What gives the text of a cell from [`Self::split`].
    pub fn unescaper(&self) -> Unescaper {
        match self {
            Self::Delimited(_) => without_quotes,
            Self::Piped => without_backslashes,
            Self::Aligned(_) => |cell| cell.into(),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Delimited(b',') => "CSV",
            Self::Delimited(b';') => "CSV with semicolons",
            Self::Delimited(b'\t') => "CSV with tabs",
            Self::Delimited(_) => "CSV with bars",
            Self::Piped => "cells between bars",
            Self::Aligned(_) => "aligned columns",
        }
    }
}

/// The line that starts at `start`, with its line break.
pub fn line_at(text: &[u8], start: usize) -> &[u8] {
    let rest = &text[start..];
    memchr::memchr(b'\n', rest).map_or(rest, |at| &rest[..=at])
}

/// The lines before `end`, last first, each with its start.
pub fn lines_before(text: &[u8], mut end: usize) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let start = memchr::memrchr(b'\n', &text[..end.checked_sub(1)?]).map_or(0, |at| at + 1);
        Some((start, &text[start..std::mem::replace(&mut end, start)]))
    })
}

/// Whether a line only draws a border, such as `| --- | :-: |`, `+----+` or `=====`.
pub fn is_rule(line: &[u8]) -> bool {
    line.iter().all(|byte| b"-=+|: \t\r\n".contains(byte))
        && line.windows(2).any(|pair| matches!(pair, b"--" | b"==" | b":-" | b"-:"))
}

/// A quote that is not closed just before a separator or a line break is a plain character, so a stray one
/// cannot swallow the rest of the table.
#[inline]
fn split_delimited<'a>(text: &'a [u8], start: usize, separator: u8, cells: &mut Vec<&'a [u8]>) -> Record {
    let mut unclosed = false;
    let mut cell_start = start;
    let mut block_start = start;
    'blocks: loop {
        let mut ends = Block::at(text, block_start).mask(|lane| is(lane, separator) | is(lane, b'\n'));
        if text.len() - block_start < BLOCK {
            ends |= 1 << (text.len() - block_start);
        }
        for plain_end in positions(ends).map(|offset| block_start + offset) {
            let mut end = plain_end;
            let mut cell = text[cell_start..end].trim_ascii();
            if cell.first() == Some(&b'"') {
                let open = end - text[cell_start..end].trim_ascii_start().len();
                match closing_quote(text, open) {
                    Some(close) => (cell, end) = quoted(text, open, close, separator).unwrap_or((cell, end)),
                    None => unclosed = true,
                }
            }
            cells.push(cell);
            if text.get(end) != Some(&separator) {
                return Record { end: text.len().min(end + 1), unclosed, shifted: false };
            }
            cell_start = end + 1;
            if end != plain_end {
                block_start = cell_start;
                continue 'blocks;
            }
        }
        block_start += BLOCK;
    }
}

fn closing_quote(text: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let quote = from + memchr::memchr(b'"', &text[from..])?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// The cell and where it ends. One with doubled quotes keeps its outer ones, for [`without_quotes`].
fn quoted(text: &[u8], open: usize, close: usize, separator: u8) -> Option<(&[u8], usize)> {
    let end = close + 1 + text[close + 1..].iter().take_while(|byte| matches!(byte, b' ' | b'\r')).count();
    let inner = &text[open + 1..close];
    let cell = if inner.contains(&b'"') { &text[open..=close] } else { inner };
    text.get(end).is_none_or(|&next| next == separator || next == b'\n').then_some((cell, end))
}

fn split_piped<'a>(line: &'a [u8], cells: &mut Vec<&'a [u8]>) {
    let inner = line.strip_prefix(b"|").unwrap_or(line);
    let mut start = 0;
    for bar in memchr::memchr_iter(b'|', inner).filter(|&bar| !inner[..bar].ends_with(b"\\")) {
        cells.push(inner[start..bar].trim_ascii());
        start = bar + 1;
    }
    if start < inner.len() || inner.len() == line.len() {
        cells.push(inner[start..].trim_ascii());
    }
}

fn without_quotes(cell: &[u8]) -> Cow<'_, [u8]> {
    match cell {
        [b'"', inner @ .., b'"'] if closing_quote(cell, 0) == Some(cell.len() - 1) => {
            without(inner, memchr::memchr_iter(b'"', inner).step_by(2))
        }
        _ => cell.into(),
    }
}

/// Converters to Markdown escape these three.
fn without_backslashes(cell: &[u8]) -> Cow<'_, [u8]> {
    let is_escape = |&at: &usize| matches!(cell.get(at + 1), Some(b'|' | b'_' | b'*'));
    without(cell, memchr::memchr_iter(b'\\', cell).filter(is_escape))
}

/// Drops the bytes at these positions.
fn without(cell: &[u8], positions: impl Iterator<Item = usize>) -> Cow<'_, [u8]> {
    let mut text = Vec::new();
    let mut copied = 0;
    for at in positions {
        text.extend_from_slice(&cell[copied..at]);
        copied = at + 1;
    }
    if copied == 0 { cell.into() } else { [&text, &cell[copied..]].concat().into() }
}
