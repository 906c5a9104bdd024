//! The lines by which a kind is told.

use crate::outline::lines;
use crate::terminal::ESC;

const WINDOWS: usize = 8;
const WINDOW: usize = 4 << 10;
/// A failure is looked for in this much of each end of a text.
pub const END: usize = 128 << 10;
/// A longer line is a paragraph, or data.
const MAX_FAILURE: usize = 300;

/// The first `most` bytes, up to a line break if they have one.
pub fn head(text: &[u8], most: usize) -> &[u8] {
    let Some(start) = text.get(..most) else { return text };
    memchr::memrchr(b'\n', start).map_or(start, |end| &start[..=end])
}

/// `text` from its first line break on, if it has one.
fn after_cut(text: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', text).filter(|end| end + 1 < text.len()).map_or(text, |end| &text[end + 1..])
}

/// Runs of lines, spread evenly from the start of `text` to its end.
pub fn windows(text: &[u8]) -> Vec<&[u8]> {
    if text.len() <= WINDOWS * WINDOW {
        return vec![text];
    }
    let window = |n| {
        let start = (text.len() - WINDOW) / (WINDOWS - 1) * n;
        let cut = head(&text[start..], WINDOW);
        if n == 0 { cut } else { after_cut(cut) }
    };
    (0..WINDOWS).map(window).collect()
}

/// The lines of the [`windows`] that are not blank.
pub fn spread(text: &[u8]) -> Vec<&[u8]> {
    let all = windows(text).into_iter().flat_map(lines).map(|(_, line)| line.trim_ascii_end());
    all.filter(|line| !line.is_empty()).collect()
}

/// The percentage of `lines` that pass `test`.
pub fn percent(lines: &[&[u8]], test: impl Fn(&[u8]) -> bool) -> usize {
    100 * lines.iter().filter(|line| test(line)).count() / lines.len().max(1)
}

pub fn has(line: &[u8], part: &str) -> bool {
    let part = part.as_bytes();
    memchr::memchr_iter(part[0], line).any(|at| line[at..].starts_with(part))
}

pub fn starts_with_any(line: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| line.starts_with(start.as_bytes()))
}

/// Whether most lines open with a path and a colon, as the matches of a search through files do.
pub fn are_matches(lines: &[&[u8]]) -> bool {
    let opens_with_path = |line: &[u8]| {
        let path = &line[..line.iter().position(|byte| b": \t(".contains(byte)).unwrap_or(0)];
        path.iter().any(|byte| b"./".contains(byte)) && line[path.len()] == b':'
    };
    percent(lines, opens_with_path) >= 60
}

/// Whether this is the output of a run that failed. That is a log, whatever else the run printed.
pub fn reports_failure(text: &[u8]) -> bool {
    let start = head(text, END);
    let end = after_cut(&text[start.len().max(text.len().saturating_sub(END))..]);
    let mut fenced = false;
    // A failure between fences is an example. If no fence follows it, the one before was not an opening.
    let mut since_fence = false;
    for (_, line) in lines(start).chain(lines(end)) {
        if line.starts_with(b"```") {
            fenced = !fenced;
            since_fence = false;
        }
        since_fence = since_fence || is_failure(line);
        if since_fence && !fenced {
            return true;
        }
    }
    since_fence
}

/// What compilers, test runners and shells print at the margin. Source, diffs and prose indent such a line.
pub fn is_failure(line: &[u8]) -> bool {
    const OPENINGS: &[&str] = &[
        "Traceback (most",
        "FAIL ",
        "FAIL\t",
        "FAIL:",
        "FAILED",
        "FAILURE: ",
        " FAIL ",
        "--- FAIL",
        "ERROR ",
        "ERROR: ",
        "[ERROR]",
        "FATAL",
        "error: ",
        "error[",
        "fatal: ",
        "panic: ",
        "npm ERR!",
        "npm error",
        "not ok ",
        "E   ",
        "Exception in thread",
        "Failures:",
        "BUILD FAIL",
        "Segmentation fault",
    ];
    const PARTS: &[&str] = &[": error: ", "): error ", ": *** ", "' panicked at", " exit code "];
    const ENDINGS: &[&str] =
        &[": No such file or directory", ": command not found", ": not found", ": Permission denied"];
    match line {
        [ESC, ..] => true,
        [b' ', b' ', b'1'..=b'9', ..] => line.ends_with(b" failing"),
        [] | [b' ', b' ' | b'\t', ..] | [b'\t' | b'+' | b'#' | b'/' | b'*' | b'|', ..] => false,
        _ if starts_with_any(line, OPENINGS) => true,
        [b' ' | b'-', ..] => false,
        _ if line.len() > MAX_FAILURE => false,
        _ => {
            let Some(colon) = memchr::memchr(b':', line) else { return has(line, "exited with ") };
            let name = &line[..colon];
            let is_exception = (name.ends_with(b"Error") || name.ends_with(b"Exception"))
                && !name.contains(&b' ')
                && line[colon..].starts_with(b": ");
            is_exception
                || ENDINGS.iter().any(|ending| line.ends_with(ending.as_bytes()))
                || PARTS.iter().any(|part| has(line, part))
        }
    }
}
