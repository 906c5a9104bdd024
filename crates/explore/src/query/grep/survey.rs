//! Counts the lines and the matches of the whole text, in one pass.

use std::ops::Range;

use regex_automata::meta::Cache;
use spill_proto::Refusal;

use super::pattern::Pattern;
use super::{view, windows};
use crate::query::source::{CHUNK, Source};
use crate::sniff::BOM;
use spill_json::parallel;

/// Read past the end of a chunk, in the hope that its last line ends there.
const SLACK: usize = 1 << 10;

/// The lines that start within one stretch of [`CHUNK`] bytes. There may be none.
#[derive(Clone, Default)]
pub struct Chunk {
    pub bytes: Range<usize>,
    /// Indexes in the whole text.
    pub lines: Range<usize>,
    /// It is its own view.
    pub plain: bool,
    /// Matching lines, or windows.
    pub hits: usize,
    pub has_windows: bool,
    /// Whole lines that hold all hits, and how many of the chunk's lines are before them.
    pub hot: Range<usize>,
    pub before_hot: usize,
}

#[derive(Default)]
struct Scratch {
    bytes: Vec<u8>,
    view: Vec<u8>,
    cache: Option<Cache>,
}

/// `earlier` is a survey of the same text for another pattern.
pub fn survey(source: Source, pattern: &Pattern, earlier: Option<&[Chunk]>) -> Result<Vec<Chunk>, Refusal> {
    let chunks = parallel::map(source.len().div_ceil(CHUNK), source.len(), |scratch: &mut Scratch, index| {
        let (mut chunk, text) = match earlier {
            Some(earlier) => {
                (earlier[index].clone(), source.read(earlier[index].bytes.clone(), &mut scratch.bytes)?)
            }
            None => first_look(source, index, &mut scratch.bytes)?,
        };
        let view = if chunk.plain { text } else { pattern.lens.view(text, &mut scratch.view) };
        find_hits(
            &mut chunk,
            view,
            pattern,
            scratch.cache.get_or_insert_with(|| pattern.regex.create_cache()),
        );
        Ok(chunk)
    });
    let mut chunks = chunks.into_iter().collect::<Result<Vec<_>, Refusal>>()?;
    let (mut line, mut end) = (0, 0);
    for chunk in &mut chunks {
        chunk.lines = line..line + chunk.lines.len();
        if chunk.lines.is_empty() {
            chunk.bytes = end..end;
        }
        (line, end) = (chunk.lines.end, chunk.bytes.end);
    }
    Ok(chunks)
}

fn first_look<'a>(
    source: Source<'a>,
    index: usize,
    buffer: &'a mut Vec<u8>,
) -> Result<(Chunk, &'a [u8]), Refusal> {
    // A line starts in the stretch if the byte before it is a line break.
    let (from, until) = ((index * CHUNK).saturating_sub(1), ((index + 1) * CHUNK).min(source.len()) - 1);
    let read = source.read(from..until + SLACK, buffer)?;
    let start = match memchr::memchr(b'\n', &read[..until - from]) {
        _ if index == 0 => usize::from(read.starts_with(BOM) && read.len() > BOM.len()) * BOM.len(),
        Some(at) => at + 1,
        None => return Ok((Chunk::default(), &[])),
    };
    let (end, text) = match (memchr::memchr(b'\n', &read[until - from..]), source) {
        (Some(at), Source::File(..)) => (until + at + 1, &buffer[start..=until - from + at]),
        _ => {
            let end = source.next_line(until, buffer)?;
            (end, source.read(from + start..end, buffer)?)
        }
    };
    let lines = memchr::memchr_iter(b'\n', text).count() + usize::from(!text.ends_with(b"\n"));
    Ok((
        Chunk { bytes: from + start..end, lines: 0..lines, plain: view::is_plain(text), ..Chunk::default() },
        text,
    ))
}

fn find_hits(chunk: &mut Chunk, view: &[u8], pattern: &Pattern, cache: &mut Cache) {
    (chunk.hits, chunk.has_windows) = (0, false);
    let (mut first, mut from) = (None, 0);
    while let Some(line) = pattern.next_line(cache, view, from) {
        first.get_or_insert(line.start);
        from = line.end + 1;
        let line = windows::content(&view[line]);
        let is_long = line.len() > windows::MAX_LINE;
        chunk.hits += if is_long { windows::matches(pattern, cache, line).count() } else { 1 };
        chunk.has_windows |= is_long;
    }
    // Positions in a view that differs from the text are of no use for reading the text.
    (chunk.hot, chunk.before_hot) = match first.filter(|_| view.len() == chunk.bytes.len()) {
        Some(first) => {
            let hot = chunk.bytes.start + first..chunk.bytes.start + from.min(view.len());
            (hot, memchr::memchr_iter(b'\n', &view[..first]).count())
        }
        None => (chunk.bytes.clone(), 0),
    };
}
