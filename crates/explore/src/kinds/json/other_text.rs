//! What the status and the preview say of the text that is not JSON.

use super::extent::{Extent, prose};
use crate::budget::{Room, boundary, clip, quote};
use crate::kinds::{log, sample};
use crate::views::{Misfit, Note};

const SKIPPED_BYTES: usize = 80;
const EXCERPT_BYTES: usize = 30;
const TITLE: &str = "Other text, which jq skips, by line number:\n";

/// The lines that are skipped in whole or in part, but for blank ones, each with its number.
fn skipped_lines<'a>(extent: &Extent, text: &'a [u8]) -> Vec<(usize, &'a [u8])> {
    let mut lines = Vec::new();
    let mut number = 1;
    let mut counted = 0;
    for range in extent.others().filter(|range| !text[range.clone()].trim_ascii().is_empty()) {
        number += memchr::memchr_iter(b'\n', &text[counted..range.start]).count();
        counted = range.start;
        let numbered = (number..).zip(text[range].split(|&byte| byte == b'\n'));
        lines.extend(numbered.filter(|(_, line)| !line.trim_ascii().is_empty()));
    }
    lines
}

pub fn notes(extent: &Extent, text: &[u8]) -> Vec<Note> {
    let withheld = extent.withheld(text).len();
    let mut notes = Vec::from_iter((withheld > 0).then_some(Note::Count("withheld_bytes", withheld)));
    let lines = skipped_lines(extent, text);
    if !lines.is_empty() {
        let start: Vec<_> = lines.iter().take(SKIPPED_BYTES).map(|(_, line)| line.trim_ascii()).collect();
        notes.extend([
            Note::Count("skipped_lines", lines.chunk_by(|one, next| one.0 == next.0).count()),
            Note::Count("skipped_bytes", extent.others().map(|range| text[range].trim_ascii().len()).sum()),
            Note::Text("skipped", clip(&start.join(" … ".as_bytes()), SKIPPED_BYTES)),
        ]);
    }
    notes
}

/// Takes a part of `budget`. The other text is previewed as a log, so that a failure in it is not lost.
pub fn preview(extent: &Extent, text: &[u8], budget: usize) -> String {
    let mut lines = skipped_lines(extent, text);
    lines.retain(|(_, line)| prose(line).next().is_some());
    let joined = lines.iter().map(|&(_, line)| line).collect::<Vec<_>>().join(&b'\n');
    let mut room = Room::escaped(if sample::reports_failure(&joined) { budget / 3 * 2 } else { budget / 3 });
    let mut shown = String::new();
    let withheld = extent.withheld(text);
    if !withheld.is_empty() {
        let row = format!("Unfinished last record, which jq skips: {}\n", clip(withheld, SKIPPED_BYTES));
        shown += if room.take(&row) { &row } else { "" };
    }
    if lines.is_empty() || !room.take(TITLE) {
        return shown;
    }
    // The true numbers have more digits.
    let excerpt = log::excerpt(&joined, room.escaped / 8 * 7).1;
    let renumber = |row: &str| {
        let (place, rest) = row.split_once(':')?;
        let (number, _) = lines.get(place.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some(format!("{number}:{rest}\n"))
    };
    let rows: String = excerpt.lines().filter_map(renumber).filter(|row| room.take(row)).collect();
    if rows.is_empty() { shown } else { shown + TITLE + &rows }
}

/// `fault` is the first byte that cannot be JSON.
pub fn misfit(text: &[u8], fault: usize) -> Misfit {
    let before = &text[..fault];
    let line = memchr::memchr_iter(b'\n', before).count() + 1;
    let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |at| at + 1) + 1;
    let rest = &text[boundary(text, fault)..];
    Misfit::Syntax(match rest.split(|&byte| byte == b'\n').next().unwrap_or_default() {
        _ if rest.trim_ascii_start().is_empty() => format!("it ends inside a value, at line {line}"),
        [] | b"\r" => format!("line {line} ends inside a value"),
        found => format!("line {line}, column {column} has {}", quote(found, EXCERPT_BYTES)),
    })
}
