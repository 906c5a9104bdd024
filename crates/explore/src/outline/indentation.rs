//! The blocks of an indented text: a head, and the deeper lines that follow it.

use std::ops::Range;

use spill_json::parallel;

use super::{Block, lines};

/// One thread takes about this much at a time.
const STRETCH: usize = parallel::SPLIT_FROM / 4;
const TAB_WIDTH: usize = 8;

/// What a line does to the blocks around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Nothing, like a comment.
    Aside,
    /// It belongs to the innermost block however it is indented, like a line of a long string.
    Inside,
    /// It belongs to a block whose head is indented as far as itself, like `}`.
    Continues,
    /// It ends the blocks whose heads are indented as far as itself, or further.
    Plain,
    /// Like `Plain`, and it heads a block if deeper lines follow.
    Opens,
    /// Like `Plain`, and it heads a block even if that has no other line.
    Names,
    /// Like `Names`, but no other line can belong to it.
    Alone,
    /// Like `Names`, but it may also belong to a head that is indented as far as itself, like `-` in YAML.
    Item,
}

/// Reads the lines of one notation, in order. A long text has several readers, and each starts at a head.
pub trait Syntax: Default {
    /// `line` is not empty, and has no indentation.
    fn role(&mut self, line: &[u8], indent: usize) -> Role;

    /// The width of a line's indentation, and the rest of the line.
    fn indentation(line: &[u8]) -> (usize, &[u8]) {
        white_space(line)
    }
}

pub fn white_space(line: &[u8]) -> (usize, &[u8]) {
    let mut rest = line;
    while let Some(deeper) = rest.strip_prefix(b"    ") {
        rest = deeper;
    }
    let mut width = line.len() - rest.len();
    while let [first @ (b' ' | b'\t'), deeper @ ..] = rest {
        width += if *first == b' ' { 1 } else { TAB_WIDTH - width % TAB_WIDTH };
        rest = deeper;
    }
    (width, rest)
}

/// A head, or a run of other lines of which the first is the least indented.
struct Mark {
    role: Role,
    level: usize,
    head: usize,
    /// The last line, counted from 1 within its stretch.
    last: usize,
}

impl Role {
    fn is_head(self) -> bool {
        matches!(self, Self::Opens | Self::Item | Self::Names | Self::Alone)
    }

    /// Odd levels lie between one indentation and the next.
    fn level(self, indent: usize) -> usize {
        match self {
            Self::Inside | Self::Aside => usize::MAX,
            Self::Continues | Self::Item => 2 * indent + 1,
            Self::Plain | Self::Opens | Self::Names | Self::Alone => 2 * indent,
        }
    }
}

/// The blocks of `text`, in the order in which they start.
pub fn blocks<S: Syntax>(text: &[u8]) -> Vec<Block> {
    let stretches = stretches::<S>(text);
    let marked = parallel::map(stretches.len(), text.len(), |(), n| marks::<S>(text, stretches[n].clone()));
    let mut nesting = Nesting::default();
    let mut lines_before = 0;
    for (marks, lines) in marked {
        for mark in marks {
            nesting.add(&mark, lines_before + mark.last);
        }
        lines_before += lines;
    }
    nesting.close_from(0);
    nesting.blocks
}

fn stretches<S: Syntax>(text: &[u8]) -> Vec<Range<usize>> {
    let is_head = |line| {
        let (indent, rest) = S::indentation(line);
        !rest.is_empty() && S::default().role(rest, indent).is_head()
    };
    let mut stretches = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let from = text.len().min(start + STRETCH);
        let head = lines(&text[from..]).skip(1).find(|&(_, line)| is_head(line));
        let end = head.map_or(text.len(), |(at, _)| from + at);
        stretches.push(start..end);
        start = end;
    }
    stretches
}

/// The marks of a stretch, and its number of lines.
fn marks<S: Syntax>(text: &[u8], stretch: Range<usize>) -> (Vec<Mark>, usize) {
    let mut syntax = S::default();
    let mut marks: Vec<Mark> = Vec::new();
    let mut number = 0;
    for (start, line) in lines(&text[stretch.clone()]) {
        number += 1;
        let (indent, rest) = S::indentation(line);
        let role = if rest.is_empty() { Role::Aside } else { syntax.role(rest, indent) };
        let level = role.level(indent);
        match marks.last_mut() {
            _ if role == Role::Aside => {}
            Some(run) if !role.is_head() && !run.role.is_head() && level >= run.level => run.last = number,
            _ => {
                let head = stretch.start + start + line.len() - rest.len();
                marks.push(Mark { role, level, head, last: number });
            }
        }
    }
    (marks, number)
}

#[derive(Default)]
struct Nesting {
    blocks: Vec<Block>,
    /// Outermost first: the place of each among the blocks, and the level and role of its head.
    open: Vec<(usize, usize, Role)>,
    last_line: usize,
}

impl Nesting {
    fn add(&mut self, mark: &Mark, number: usize) {
        self.close_from(mark.level);
        if mark.role.is_head() {
            let depth = self.open.len();
            if mark.role != Role::Alone {
                self.open.push((self.blocks.len(), mark.level, mark.role));
            }
            self.blocks.push(Block { first: number, last: number, depth, head: mark.head });
        }
        self.last_line = number;
    }

    fn close_from(&mut self, level: usize) {
        while let Some((place, _, role)) = self.open.pop_if(|open| open.1 >= level) {
            self.blocks[place].last = self.last_line;
            if role == Role::Opens && self.blocks[place].lines() == 1 {
                self.blocks.pop();
            }
        }
    }
}
