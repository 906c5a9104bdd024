//! Finds the JSON in a text.

use std::ops::Range;

use spill_proto::Format;

use spill_json::{self as json, SyntaxError};

/// The likely format is judged by this much of the start.
pub const HEAD: usize = 64 << 10;
pub const BOM: &[u8] = "\u{feff}".as_bytes();
/// The most text that may stand before JSON, and after it.
const MAX_SKIPPED: usize = 4 << 10;
/// With more lines than this around it, JSON must be most of the content.
const MAX_TITLE_LINES: usize = 4;

/// JSON that was found in a text.
pub struct Found<T> {
    /// What the caller made of it.
    pub parsed: T,
    pub values: usize,
    pub body: Range<usize>,
    /// What follows the body is the start of one more value.
    pub unfinished: bool,
}

impl<T> Found<T> {
    pub fn format(&self, declared: Option<&Format>) -> Format {
        let many = self.values + usize::from(self.unfinished) > 1;
        if many || declared == Some(&Format::Jsonl) { Format::Jsonl } else { Format::Json }
    }

    /// The text before and after the JSON, without blank space and a byte order mark.
    pub fn skipped<'a>(&self, bytes: &'a [u8]) -> [&'a [u8]; 2] {
        let before = &bytes[..self.body.start];
        [before.strip_prefix(BOM).unwrap_or(before).trim_ascii(), bytes[self.body.end..].trim_ascii()]
    }

    /// Whether the text around is a title, a fence or a footer, rather than the content or broken JSON.
    fn stands_alone(&self, bytes: &[u8], growing: bool) -> bool {
        let [before, after] = self.skipped(bytes);
        if self.unfinished && !growing && after.len() > self.body.len() + MAX_SKIPPED {
            return false;
        }
        let after = if self.unfinished { &[] } else { after };
        if after.len() > MAX_SKIPPED || matches!(after.first(), Some(b',' | b']' | b'}')) {
            return false;
        }
        // Records on both sides of a bad line: skipping some of them would give wrong answers.
        if prose(before).chain(prose(after)).any(|line| line.starts_with(b"{")) {
            return false;
        }
        if (before.len() + after.len()) * 4 <= self.body.len() {
            return true;
        }
        let title_line = bytes[..self.body.start].rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let most = if title_line.trim_ascii().ends_with(b":") { 1 } else { MAX_TITLE_LINES };
        let lines = || prose(before).chain(prose(after));
        lines().count() <= most && lines().all(|line| memchr::memchr2(b'{', b'[', line).is_none())
    }
}

/// The lines of `text` that are neither blank nor a Markdown fence.
pub fn prose(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !line.starts_with(b"```") && !line.starts_with(b"~~~"))
}

/// Finds the sequence of JSON values that is the content of `bytes`, or else the furthest fault.
///
/// `parse` validates a range and counts its values. The positions in its error are from the start of the
/// range. It is given the bulk of the input once, or twice if the input ends oddly. With `growing`, the
/// input is the start of something longer.
pub fn find_json<T>(
    bytes: &[u8],
    growing: bool,
    mut parse: impl FnMut(Range<usize>) -> Result<(T, usize), SyntaxError>,
) -> Result<Found<T>, SyntaxError> {
    let mut start = if bytes.starts_with(BOM) { BOM.len() } else { 0 };
    let mut furthest = SyntaxError { at: start, values: 0, whole_until: start, unfinished: false };
    loop {
        let opens = matches!(bytes[start..].trim_ascii_start().first(), Some(b'{' | b'['));
        let end = likely_end(bytes, start, opens, growing);
        let mut found = |end: usize| {
            let (parsed, values) = parse(start..end)?;
            let rest = json::scan(&bytes[end..], &mut ());
            let unfinished = rest.map_or_else(|fault| fault.unfinished && fault.values == 0, |more| more > 0);
            let last_line = &bytes[end..].trim_ascii();
            // A record that something else cut short, like `{"a": [1, 2 (truncated)`. One that ends is just wrong.
            let cut = values > 0
                && matches!(last_line, [b'{', .., last] if *last != b'}')
                && !last_line.contains(&b'\n');
            Ok::<_, SyntaxError>(Found { parsed, values, body: start..end, unfinished: unfinished || cut })
        };
        let (found, at) = match found(end) {
            Ok(found) => (Some(found), end),
            Err(fault) => {
                let (at, whole_until) = (start + fault.at, start + fault.whole_until);
                furthest = SyntaxError { at, whole_until, ..fault };
                let worth_trying = (fault.unfinished || bytes.len() - whole_until <= MAX_SKIPPED)
                    && (opens && fault.values > 0 || growing && fault.unfinished);
                let end = worth_trying.then(|| last_value_end(bytes, start, &furthest));
                (end.and_then(|end| found(end).ok()), at)
            }
        };
        let is_json = |found: &Found<T>| found.values > 0 || growing && opens && found.unfinished;
        if let Some(found) = found.filter(|found| is_json(found) && found.stands_alone(bytes, growing)) {
            return Ok(found);
        }
        furthest.at = furthest.at.max(bytes.len() - bytes[at..].trim_ascii_start().len());
        start = next_opening(bytes, at.max(start + 1)).ok_or(furthest)?;
    }
}

/// Where the JSON that begins at `start` ends, judging by the last lines alone.
fn likely_end(bytes: &[u8], start: usize, opens: bool, growing: bool) -> usize {
    let from = start.max(bytes.len().saturating_sub(MAX_SKIPPED));
    let closes =
        |&at: &usize| bytes[from..at].trim_ascii_end().last().is_some_and(|last| b"]}".contains(last));
    let line_ends = memchr::memrchr_iter(b'\n', &bytes[from..]).map(|at| from + at);
    let closed = std::iter::once(bytes.len()).chain(line_ends).find(closes);
    let footer = closed.filter(|&end| opens && json::scan(&bytes[end..], &mut ()).is_err());
    // A number may still get more digits.
    let digits = bytes[start..].iter().rev().take_while(|byte| growing && byte.is_ascii_digit());
    footer.unwrap_or(bytes.len() - digits.count())
}

/// Leaves out values that only begin a line of text, like the number in `3 rows`.
fn last_value_end(bytes: &[u8], start: usize, fault: &SyntaxError) -> usize {
    let text_follows = !fault.unfinished && !bytes[fault.whole_until..fault.at].contains(&b'\n');
    let line_start = memchr::memrchr(b'\n', &bytes[start..fault.whole_until]);
    line_start.filter(|_| text_follows && fault.values > 1).map_or(fault.whole_until, |at| start + at)
}

/// The next bracket that begins a line or follows a title's colon.
fn next_opening(bytes: &[u8], from: usize) -> Option<usize> {
    let region = bytes.get(from..bytes.len().min(MAX_SKIPPED))?;
    memchr::memchr2_iter(b'{', b'[', region).map(|at| from + at).find(|&at| {
        let before = bytes[..at].iter().rfind(|byte| !b" \t".contains(byte));
        matches!(before, Some(b'\n' | b'\r' | b':'))
    })
}
