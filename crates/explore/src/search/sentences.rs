//! Cuts a text into the pieces that are ranked: sentences, records, or a few short lines.

use std::ops::Range;

use crate::budget::boundary;
use crate::outline::lines;

/// Short lines are joined up to about this length.
const JOINED: usize = 100;
/// In prose, a longer line is a paragraph.
const MAX_WRAPPED: usize = 200;
const MAX_SENTENCE: usize = 500;
/// A stop before this many bytes is taken for that of an abbreviation, or of a very small record.
const MIN_SENTENCE: usize = 30;

/// How the lines of a text relate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// They run on, and what matters most tends to come first.
    Prose,
    /// They run on, as in code, a tree or indented data.
    Structure,
    /// Each stands alone, as in a log or a table.
    Records,
}

pub struct Sentence {
    pub bytes: Range<usize>,
    /// The index of the line on which it starts.
    pub line: usize,
}

pub fn split(text: &[u8], style: Style) -> Vec<Sentence> {
    let longest_whole = if style == Style::Prose { MAX_WRAPPED } else { MAX_SENTENCE };
    let mut sentences: Vec<Sentence> = Vec::new();
    let mut goes_on = false;
    for (index, (start, line)) in lines(text).enumerate() {
        let end = start + line.len();
        let content = line.trim_ascii();
        let was_going_on = std::mem::take(&mut goes_on);
        if content.is_empty() {
            continue;
        }
        if line.len() > longest_whole {
            let mut from = start;
            while from < end {
                let length = first_sentence(&text[from..end]);
                sentences.push(Sentence { bytes: from..from + length, line: index });
                from += length;
            }
            continue;
        }
        match sentences.last_mut() {
            Some(open) if was_going_on && open.bytes.len() < JOINED => open.bytes.end = end,
            _ => sentences.push(Sentence { bytes: start..end, line: index }),
        }
        goes_on = match style {
            Style::Prose => {
                !matches!(content, [.., b'.' | b'?' | b'!' | b'|']) && !content.ends_with("。".as_bytes())
            }
            Style::Structure => !matches!(content, [b'}' | b']', ..]),
            Style::Records => false,
        };
    }
    sentences
}

/// The length of the first sentence or record of a long line. It is never 0.
fn first_sentence(line: &[u8]) -> usize {
    let reach = line.len().min(MAX_SENTENCE);
    let stop = (MIN_SENTENCE..reach).find_map(|at| Some(at + stop_length(&line[at..])?));
    if let Some(end) = stop.or((line.len() == reach).then_some(reach)) {
        return end;
    }
    let last_of = |signs: &[u8]| (reach / 2..reach).rfind(|&at| signs.contains(&line[at]));
    let after_clause = last_of(b",;").or_else(|| last_of(b" ")).map(|at| at + 1);
    after_clause.or_else(|| last_of(b"\\")).unwrap_or_else(|| boundary(line, reach))
}

/// The length of what ends a sentence or a record here, if anything does.
fn stop_length(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'.' | b'?' | b'!', b' ', next, ..] if !next.is_ascii_lowercase() && !next.is_ascii_digit() => {
            Some(2)
        }
        [b'}' | b']' | b')', b',', b'{' | b'[' | b'(', ..] => Some(2),
        [b'}' | b']' | b')', b',', b' ', b'{' | b'[' | b'(', ..] => Some(3),
        [b'\\', b'n', ..] => Some(2),
        [b'\\', ..] => rest.starts_with(br"\u3002").then_some(6),
        [0xd8 | 0xe0 | 0xe3 | 0xef, ..] => ["。", "！", "？", "।", "؟"]
            .iter()
            .find(|stop| rest.starts_with(stop.as_bytes()))
            .map(|stop| stop.len()),
        _ => None,
    }
}
