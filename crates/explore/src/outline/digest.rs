//! As much of an outline as a preview has room for.

use std::cmp::Reverse;

use super::{Block, lines, one_line};
use crate::budget::cost;
use crate::views::Call;

/// No row is shorter, which bounds how many can be chosen.
const MIN_ROW: usize = 8;
/// Kept for the row that counts what is left out.
const LAST_ROW: usize = 40;
const MAX_INDENT: usize = 6;
const MAX_CLOSING: usize = 16 << 10;
const MAX_QUOTED: usize = 160;

pub struct Digest {
    pub rows: String,
    /// The places of the blocks that have a row.
    shown: Vec<usize>,
}

/// Favours the long and the shallow. No block outweighs one that it lies in.
pub fn by_size(block: &Block) -> usize {
    (block.lines() << 16) >> (2 * block.depth).min(30)
}

impl Digest {
    /// The heaviest blocks that fit in `budget`, in the order of the text, as `FIRST-LAST<tab>LABEL`.
    pub fn of(
        blocks: &[Block],
        weight: impl Fn(&Block) -> usize,
        label: impl Fn(&Block) -> String,
        budget: usize,
    ) -> Self {
        let mut ranked: Vec<_> = blocks.iter().map(|block| Reverse(weight(block))).zip(0..).collect();
        keep_least(&mut ranked, budget / MIN_ROW);
        let mut room = budget.saturating_sub(LAST_ROW);
        let mut chosen = Vec::new();
        for (_, place) in ranked {
            let block: &Block = &blocks[place];
            let label = label(block);
            let Some(left) = room.checked_sub(cost(&row(block, block.depth, &label))) else { break };
            room = left;
            chosen.push((place, label));
        }
        chosen.sort_unstable();

        let mut rows = String::new();
        let mut open_until: Vec<usize> = Vec::new();
        for (place, label) in &chosen {
            let block = &blocks[*place];
            open_until.retain(|&last| last >= block.first);
            rows += &row(block, open_until.len(), label);
            open_until.push(block.last);
        }
        if chosen.len() < blocks.len() {
            rows += &format!("[+{} more]\n", blocks.len() - chosen.len());
        }
        Self { rows, shown: chosen.into_iter().map(|(place, _)| place).collect() }
    }

    /// The ones that have no row, of the `blocks` that this was made of.
    pub fn left_out<'a>(&self, blocks: &'a [Block]) -> impl Iterator<Item = &'a Block> {
        let mut shown = self.shown.iter().peekable();
        blocks
            .iter()
            .enumerate()
            .filter(move |(place, _)| shown.next_if_eq(&place).is_none())
            .map(|(_, block)| block)
    }
}

/// Asks for the blocks that were left out or, if none were, for the text from line `unseen` on.
pub fn first_call<'a>(left_out: impl Iterator<Item = &'a Block>, unseen: usize) -> Call {
    match left_out.map(|block| block.depth).min() {
        Some(0 | 1) => Call::new("outline"),
        Some(depth) => Call::new("outline").with("depth", depth + 1),
        None if unseen > 1 => Call::new("read").with("lines", format!("{unseen}-")),
        None => Call::new("read"),
    }
}

/// Leaves the `most` least of `items`, in order.
pub fn keep_least<T: Ord>(items: &mut Vec<T>, most: usize) {
    if items.len() > most {
        items.select_nth_unstable(most);
        items.truncate(most);
    }
    items.sort_unstable();
}

fn row(block: &Block, depth: usize, label: &str) -> String {
    format!("{}-{}\t{:indent$}{label}\n", block.first, block.last, "", indent = 2 * depth.min(MAX_INDENT))
}

/// As many of `rows` as fit in `budget`.
pub fn fitting(rows: impl IntoIterator<Item = String>, budget: usize) -> Vec<String> {
    let mut used = 0;
    let fits = |row: &String| {
        used += cost(row);
        used <= budget
    };
    rows.into_iter().take_while(fits).collect()
}

/// The lines of `text` that say something, as `N:line`. The first has the number `first`.
pub fn quoted(text: &[u8], first: usize) -> impl Iterator<Item = String> {
    let numbered = lines(text).zip(first..);
    let telling =
        numbered.filter(|((_, line), _)| line.iter().any(|byte| byte.is_ascii_alphanumeric() || *byte > 127));
    telling.map(|((_, line), number)| format!("{number}:{}\n", one_line(line, MAX_QUOTED)))
}

/// The lines at the start of `text` that come before the first block.
pub fn preamble<'a>(text: &'a [u8], blocks: &[Block]) -> &'a [u8] {
    let Some(first) = blocks.first() else { return text };
    &text[..memchr::memrchr(b'\n', &text[..first.head]).unwrap_or(0)]
}

/// As many of the last lines of `end` as fit. It is the end of a text of `line_count` lines.
pub fn closing(end: &[u8], line_count: usize, budget: usize) -> String {
    let end = &end[end.len().saturating_sub(MAX_CLOSING)..];
    let rows: Vec<_> = quoted(end, line_count + 1 - lines(end).count()).collect();
    fitting(rows.into_iter().rev(), budget).into_iter().rev().collect()
}
