//! Counts the lines and the matches of the whole text, in one pass.

use std::ops::Range;

use regex_automata::meta::Cache;

use super::pattern::Pattern;
use super::{view, windows};
use crate::query::lines::Window;
use spill_json::parallel;

/// Small enough to stay in the processor's cache from one scan to the next.
const CHUNK: usize = 64 << 10;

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
    view: Vec<u8>,
    cache: Option<Cache>,
}

/// `earlier` is a survey of the same lines for another pattern.
pub fn survey(text: &[u8], window: &Window, pattern: &Pattern, earlier: Option<&[Chunk]>) -> Vec<Chunk> {
    let length = window.bytes.len();
    let mut chunks = parallel::map(length.div_ceil(CHUNK), length, |scratch: &mut Scratch, index| {
        let mut chunk =
            earlier.map_or_else(|| first_look(text, window, index), |earlier| earlier[index].clone());
        let lines = &text[chunk.bytes.clone()];
        let view = if chunk.plain { lines } else { pattern.lens.view(lines, &mut scratch.view) };
        find_hits(
            &mut chunk,
            view,
            pattern,
            scratch.cache.get_or_insert_with(|| pattern.regex.create_cache()),
        );
        chunk
    });
    let mut line = window.lines.start;
    for chunk in &mut chunks {
        chunk.lines = line..line + chunk.lines.len();
        line = chunk.lines.end;
    }
    chunks
}

fn first_look(text: &[u8], window: &Window, index: usize) -> Chunk {
    let text = &text[..window.bytes.end];
    let from = window.bytes.start + index * CHUNK;
    let last = (from + CHUNK).min(text.len()) - 1;
    // A line starts in the stretch if the byte before it is a line break.
    let start = if index == 0 {
        Some(from)
    } else {
        memchr::memchr(b'\n', &text[from - 1..last]).map(|at| from + at)
    };
    let Some(start) = start else { return Chunk::default() };
    let end = memchr::memchr(b'\n', &text[last..]).map_or(text.len(), |at| last + at + 1);
    let lines = &text[start..end];
    let count = memchr::memchr_iter(b'\n', lines).count() + usize::from(!lines.ends_with(b"\n"));
    Chunk { bytes: start..end, lines: 0..count, plain: view::is_plain(lines), ..Chunk::default() }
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
