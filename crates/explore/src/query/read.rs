//! The exact text, from a line on.

use std::borrow::Cow;

use spill_proto::{Page, Refusal};

use super::lines::LineIndex;
use super::page::{PageBuilder, Status, Stop};
use super::source::Source;
use spill_json as json;

/// With a limit on lines, this much is read first, in the hope that it holds them.
const FIRST_READ: usize = 8 << 10;

pub fn read(
    mut page: PageBuilder,
    source: Source,
    index: &mut LineIndex,
    line_offset: i64,
) -> Result<Page, Refusal> {
    let [start, line] = match page.cursor()? {
        Some(position) => position,
        None => seek(source, index, line_offset)?,
    };
    let (start, mut buffer) = (start.min(source.len()), Vec::new());
    // Twice what fits, to tell whether the line at the edge would fit on the next page.
    let most = 2 * page.capacity() + 4;
    let limit = page.limit();
    let limited = |text: &[u8]| {
        (limit <= text.len()).then(|| memchr::memchr_iter(b'\n', text).nth(limit - 1)).flatten()
    };
    let enough = limit < usize::MAX
        && limited(source.read(start..start + FIRST_READ.min(most), &mut buffer)?).is_some();
    let mut text =
        source.read(start..start + if enough { FIRST_READ.min(most) } else { most }, &mut buffer)?;
    let mut readable = source.len();
    if page.is_growing() && start + text.len() == source.len() {
        text = &text[..text.len() - unfinished_character(text)];
        readable = start + text.len();
    }
    let text = limited(text).map_or(text, |last_break| &text[..=last_break]);

    let fits = page.left().prefix(text).0;
    let whole =
        if fits == text.len() { fits } else { memchr::memrchr(b'\n', &text[..fits]).map_or(0, |at| at + 1) };
    page.append(&json::lossy(&text[..whole]));
    let edge_line = text[whole..].split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut sent = 0;
    let taken = whole + if page.push(edge_line, &mut sent) { edge_line.len() } else { sent };

    let (shown, end) = (&text[..taken], start + taken);
    let eof = end == source.len() && !page.is_growing();
    let unterminated = eof && shown.last().is_some_and(|&last| last != b'\n');
    let next_line = line + memchr::memchr_iter(b'\n', shown).count() + usize::from(unterminated);
    let replaced = matches!(json::lossy(shown), Cow::Owned(_));
    let status = Status::default().with("next_line_offset", next_line).with("eof", eof);
    let stop = if taken < text.len() { Stop::Budget } else { Stop::Limit };
    let position = [end, next_line];
    Ok(page.finish(
        status.with_some("invalid_utf8", replaced.then_some("\"replaced\"")),
        (end < readable).then_some((stop, &position)),
    ))
}

/// The position and the index of the line to start at.
fn seek(source: Source, index: &mut LineIndex, line_offset: i64) -> Result<[usize; 2], Refusal> {
    let distance = usize::try_from(line_offset.unsigned_abs()).unwrap_or(usize::MAX);
    let line = if line_offset < 0 { index.count(source)?.saturating_sub(distance) } else { distance };
    Ok(match index.start_of(source, line)? {
        Some(start) => [start, line],
        None => [source.len(), index.count(source)?],
    })
}

/// How many bytes at the end are the start of a character.
fn unfinished_character(text: &[u8]) -> usize {
    let length = |lead: u8| lead.leading_ones() as usize;
    let lead = text.iter().rev().take(3).enumerate().find(|(_, byte)| length(**byte) != 1);
    lead.filter(|&(after, &lead)| (after + 2..=4).contains(&length(lead))).map_or(0, |(after, _)| after + 1)
}
