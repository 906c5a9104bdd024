//! A stored line as a reader should see it.

use spill_json as json;

use super::marker;
use super::signs::Sign;
use crate::budget::{Room, boundary};
use crate::terminal;

/// A longer run of spaces or of one punctuation mark is cut to this.
const MAX_RUN: usize = 4;

/// The line as a terminal would leave it.
pub fn visible<'a>(stored: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    last_state(terminal::strip(stored, scratch))
}

/// Of a line that was redrawn, the last state, or else one with a failure.
pub fn last_state(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_end();
    let Some(last_return) = memchr::memrchr(b'\r', line) else { return line };
    let markers = marker::find(&line[..last_return]);
    match markers.worst {
        Some(word)
            if markers.signs.has(Sign::Failure) && marker::find(&line[last_return + 1..]).worst.is_none() =>
        {
            let start = memchr::memrchr(b'\r', &line[..word.start]).map_or(0, |at| at + 1);
            line[start..].split(|&byte| byte == b'\r').next().unwrap_or_default()
        }
        _ => &line[last_return + 1..],
    }
}

/// A [`visible`] line in about `most` escaped bytes, which include its ends and its word of failure.
pub fn fitted(line: &[u8], most: usize) -> String {
    let line = &squeezed(line)[..];
    let focus = if line.len() > most { marker::find(line).worst.map(|word| word.start) } else { None };
    let piece = |from: usize, to: usize| {
        terminal::printable(&json::lossy(&line[boundary(line, from)..boundary(line, to)]))
    };
    let mut keep = most;
    loop {
        let tail = line.len().saturating_sub(keep / 4);
        let shown = match focus {
            _ if line.len() <= keep => piece(0, line.len()),
            Some(at) if at > keep / 2 => {
                let head = piece(0, keep * 3 / 8);
                let from = (at - keep / 8).min(line.len() - keep * 5 / 8);
                let end = line.len() - keep / 8;
                if from + keep / 2 >= end {
                    format!("{head}…{}", piece(from, line.len()))
                } else {
                    format!("{head}…{}…{}", piece(from, from + keep / 2), piece(end, line.len()))
                }
            }
            _ => format!("{}…{}", piece(0, keep - keep / 4), piece(tail, line.len())),
        };
        if keep == 0 || Room::escaped(most + 8).take(&shown) {
            return shown;
        }
        keep = keep.min(line.len()) * 7 / 8;
    }
}

/// Without most of the padding and rules that lay a line out.
fn squeezed(line: &[u8]) -> Vec<u8> {
    let mut squeezed = Vec::with_capacity(line.len());
    for run in line.chunk_by(|one, next| one == next) {
        let is_layout =
            matches!(run[0], b' ' | b'\t' | b'=' | b'-' | b'_' | b'*' | b'#' | b'~' | b'.' | b'^');
        squeezed.extend_from_slice(if is_layout { &run[..run.len().min(MAX_RUN)] } else { run });
    }
    squeezed
}
