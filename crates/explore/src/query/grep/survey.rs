//! Counts the lines and the matches of the whole text, in one pass.

use std::ops::Range;

use super::matcher::Matcher;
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
    pub ascii: bool,
    /// Selected lines, and the rows that they give: one each, or one for each window.
    pub hits: usize,
    pub rows: usize,
    pub has_windows: bool,
    /// Whole lines that hold all hits, and how many of the chunk's lines are before them.
    pub hot: Range<usize>,
    pub before_hot: usize,
}

#[derive(Default)]
struct Scratch<'a> {
    view: Vec<u8>,
    matcher: Option<Matcher<'a>>,
}

impl Chunk {
    /// The view of some of its lines.
    pub fn view<'a>(&self, lines: &'a [u8], pattern: &Pattern, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if self.plain { lines } else { pattern.lens.view(lines, scratch) }
    }

    pub fn is_ascii_view(&self) -> bool {
        self.ascii && self.plain
    }
}

/// `earlier` is a survey of the same lines for another pattern.
pub fn survey(text: &[u8], window: &Window, pattern: &Pattern, earlier: Option<&[Chunk]>) -> Vec<Chunk> {
    let length = window.bytes.len();
    let mut chunks = parallel::map(length.div_ceil(CHUNK), length, |scratch: &mut Scratch, index| {
        let mut chunk =
            earlier.map_or_else(|| first_look(text, window, index), |earlier| earlier[index].clone());
        let view = chunk.view(&text[chunk.bytes.clone()], pattern, &mut scratch.view);
        find_hits(&mut chunk, view, scratch.matcher.get_or_insert_with(|| Matcher::new(pattern)));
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
    Chunk {
        bytes: start..end,
        lines: 0..count,
        plain: view::is_plain(lines),
        ascii: lines.is_ascii(),
        ..Chunk::default()
    }
}

fn find_hits(chunk: &mut Chunk, view: &[u8], matcher: &mut Matcher) {
    matcher.finder.ascii = chunk.is_ascii_view();
    let grep = &matcher.finder.pattern.grep;
    let lines = matcher.lines(view);
    chunk.hits = lines.len();
    chunk.rows = lines.len();
    chunk.has_windows = false;
    if !grep.invert && !grep.group {
        let contents = lines.iter().map(|line| windows::content(&view[line.clone()]));
        for line in contents.filter(|line| line.len() > windows::max_line(grep)) {
            chunk.rows += matcher.matches(line, usize::MAX).len() - 1;
            chunk.has_windows = true;
        }
    }
    chunk.hot = chunk.bytes.clone();
    chunk.before_hot = 0;
    // Positions in a view that differs from the text are of no use for reading the text.
    if let Some((first, last)) = lines.first().zip(lines.last()).filter(|_| view.len() == chunk.bytes.len()) {
        chunk.hot = chunk.bytes.start + first.start..chunk.bytes.start + (last.end + 1).min(view.len());
        chunk.before_hot = memchr::memchr_iter(b'\n', &view[..first.start]).count();
    }
}
