//! The exact text, from a line on.

use spill_json as json;
use spill_proto::{Format, Page, Refusal};

use super::lines::{LineIndex, Window};
use super::page::{PageBuilder, Status, Stop};
use crate::views::{Text, is_garbled};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub fn read(
    mut page: PageBuilder,
    whole: &Text,
    window: &Window,
    index: &mut LineIndex,
    line_offset: i64,
) -> Result<Page, Refusal> {
    let mut readable = window.bytes.end;
    if page.is_growing() && page.format == Format::Jsonl {
        page.report(whole.withheld().as_slice());
        readable = readable.min(whole.finished_lines().len());
    } else if page.is_growing() {
        readable -= unfinished_character(&whole[..readable]);
    }
    let source = &whole[..readable];
    let resumed = page.cursor()?;
    let [start, line] = match resumed {
        Some(position) => position,
        None if line_offset == 0 => [window.bytes.start, window.lines.start],
        None => seek(source, index, line_offset),
    };
    let start = start.min(readable);
    // Twice what fits, to tell whether the line at the edge would fit on the next page.
    let text = &source[start..readable.min(start + 2 * page.capacity() + 4)];
    let last_break =
        (page.limit() <= text.len()).then(|| memchr::memchr_iter(b'\n', text).nth(page.limit() - 1));
    let text = last_break.flatten().map_or(text, |at| &text[..=at]);

    if whole.marked && start == 0 && resumed.is_none() {
        page.append(BYTE_ORDER_MARK);
    }
    let taken = fill(&mut page, text);
    let shown = &text[..taken];
    let end = start + taken;
    let eof = end == whole.len() && !page.is_growing();
    let unterminated = eof && shown.last().is_some_and(|&last| last != b'\n');
    let next_line = line + memchr::memchr_iter(b'\n', shown).count() + usize::from(unterminated);
    let status = Status::default()
        .with("next_line_offset", next_line)
        .with("eof", eof)
        .with_some("invalid_utf8", is_garbled(shown).then_some("\"replaced\""));
    let stop = if taken < text.len() { Stop::Budget } else { Stop::Limit };
    let mut page = page.finish(status, (end < readable).then_some((stop, &[end, next_line])));
    if whole.ends_lines_with_cr {
        page.body = page.body.replace('\n', "\r");
    }
    Ok(page)
}

/// Adds the lines that fit, and gives their length.
fn fill(page: &mut PageBuilder, text: &[u8]) -> usize {
    let fits = page.left().prefix(text).0;
    let whole =
        if fits == text.len() { fits } else { memchr::memrchr(b'\n', &text[..fits]).map_or(0, |at| at + 1) };
    page.append(&json::lossy(&text[..whole]));
    let edge_line = text[whole..].split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut sent = 0;
    whole + if page.push(edge_line, &mut sent) { edge_line.len() } else { sent }
}

/// The position and the index of the line to start at.
fn seek(text: &[u8], index: &mut LineIndex, line_offset: i64) -> [usize; 2] {
    let distance = usize::try_from(line_offset.unsigned_abs()).unwrap_or(usize::MAX);
    let line = if line_offset < 0 { index.count(text).saturating_sub(distance) } else { distance };
    match index.start_of(text, line) {
        Some(start) => [start, line],
        None => [text.len(), index.count(text)],
    }
}

/// How many bytes at the end are the start of a character.
fn unfinished_character(text: &[u8]) -> usize {
    let length = |lead: u8| lead.leading_ones() as usize;
    let lead = text.iter().rev().take(3).enumerate().find(|(_, byte)| length(**byte) != 1);
    lead.filter(|&(after, &lead)| (after + 2..=4).contains(&length(lead))).map_or(0, |(after, _)| after + 1)
}
