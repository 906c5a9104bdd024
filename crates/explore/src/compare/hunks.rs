//! Writes changes in the unified format.

use std::io::Write;
use std::ops::Range;

use super::align::Change;
use super::side::{Mode, Side};
use crate::budget::clip;

const CONTEXT: usize = 3;
/// Unless the diff is exact, a line that did not change is cut to this.
const MAX_CONTEXT_BYTES: usize = 200;
/// Only so many hunks get a place, since finding one may walk a long array.
const MAX_PLACES: usize = 200;

/// Writes the changes that are `needed`. `place` names where in the later text a line is.
pub fn write(
    [before, after]: &[Side; 2],
    changes: &[Change],
    needed: &[bool],
    mode: Mode,
    place: impl Fn(usize) -> Option<String>,
) -> Vec<u8> {
    // The shared lines that come before a change, or after the last.
    let shared = |index: usize| {
        let start = changes[..index].last().map_or(0, |change| change.before.end);
        changes.get(index).map_or(before.len(), |change| change.before.start) - start
    };
    let indexes: Vec<_> = (0..changes.len()).filter(|&index| needed[index]).collect();
    let mut out = if indexes.is_empty() { Vec::new() } else { b"--- other\n+++ id\n".to_vec() };
    let hunks = indexes.chunk_by(|&one, &next| next == one + 1 && shared(next) <= 2 * CONTEXT);
    for (nth, indexes) in hunks.enumerate() {
        let hunk = &changes[indexes[0]..][..indexes.len()];
        let first = &hunk[0];
        let last = &hunk[hunk.len() - 1];
        let lead = shared(indexes[0]).min(CONTEXT);
        let trail = shared(indexes[0] + hunk.len()).min(CONTEXT);
        let old = span(first.before.start - lead..last.before.end + trail);
        let new = span(first.after.start - lead..last.after.end + trail);
        let place = (nth < MAX_PLACES).then(|| place(first.after.start)).flatten();
        let _ =
            writeln!(out, "@@ -{old} +{new} @@{}", place.map_or(String::new(), |place| format!(" {place}")));

        let mut shared_from = first.after.start - lead;
        for change in hunk {
            write_lines(&mut out, b' ', after, shared_from..change.after.start, mode);
            write_lines(&mut out, b'-', before, change.before.clone(), mode);
            write_lines(&mut out, b'+', after, change.after.clone(), mode);
            shared_from = change.after.end;
        }
        write_lines(&mut out, b' ', after, shared_from..shared_from + trail, mode);
    }
    out
}

/// An empty range is named by the line before it.
fn span(lines: Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

fn write_lines(out: &mut Vec<u8>, sign: u8, side: &Side, lines: Range<usize>, mode: Mode) {
    let mut scratch = Vec::new();
    for index in lines {
        out.push(sign);
        if mode == Mode::Exact {
            out.extend_from_slice(side.line(index));
            if !out.ends_with(b"\n") {
                out.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
            continue;
        }
        let content = side.content(index);
        let content = if mode == Mode::Log { crate::terminal::strip(content, &mut scratch) } else { content };
        if sign == b' ' && content.len() > MAX_CONTEXT_BYTES {
            out.extend_from_slice(clip(content, MAX_CONTEXT_BYTES).as_bytes());
        } else {
            out.extend_from_slice(content);
        }
        out.push(b'\n');
    }
}

/// The lines that count as unchanged, though they differ in more than their layout.
pub fn count_ignored([before, after]: &[Side; 2], changes: &[Change], mode: Mode) -> usize {
    if mode == Mode::Data {
        return 0;
    }
    let starts =
        [(0, 0)].into_iter().chain(changes.iter().map(|change| (change.before.end, change.after.end)));
    let ends = changes.iter().map(|change| change.before.start).chain([before.len()]);
    let shared = starts.zip(ends).flat_map(|((old, new), end)| (old..end).zip(new..));
    shared.filter(|&(old, new)| before.content(old) != after.content(new)).count()
}
