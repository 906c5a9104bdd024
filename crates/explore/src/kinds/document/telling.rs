//! Whether a text is a document: it is marked up as one, or most of it is sentences.

use foldhash::HashMap;

use super::headings::{Fence, hashes, rule};
use crate::kinds::sample::{self, has};
use crate::outline::lines;

/// Markup is counted in this much of the start.
const HEAD: usize = 32 << 10;
/// Prose ends a sentence at least once in this many bytes.
const BYTES_PER_SENTENCE: usize = 500;

pub fn is_document(text: &[u8]) -> bool {
    let lines = sample::spread(text);
    if sample::percent(&lines, is_stamped) > 20 || sample::are_matches(&lines) {
        return false;
    }
    (is_marked_up(sample::head(text, HEAD), &lines) || is_prose(&lines)) && !sample::reports_failure(text)
}

/// Whether a line opens with a time of day or a hash, as the lines of a log do.
fn is_stamped(line: &[u8]) -> bool {
    let is_time =
        |part: &[u8]| matches!(part, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5']);
    let has_time = line[..line.len().min(48)].windows(6).any(is_time) && !line.starts_with(b"|");
    has_time || line.get(..7).is_some_and(|start| start.iter().all(u8::is_ascii_hexdigit))
}

fn is_marked_up(head: &[u8], spread: &[&[u8]]) -> bool {
    let mut fence = Fence::default();
    let mut headings = 0;
    let mut before: &[u8] = b"";
    let mut outside = 0;
    let mut marked = 0;
    for (_, line) in lines(head) {
        let is_code = fence.covers(line);
        let is_underline = rule(line).is_some() && before.len() == line.len();
        headings += usize::from(!is_code && (is_underline || (hashes(line).is_some() && before.is_empty())));
        outside += usize::from(!is_code && !line.is_empty());
        marked += usize::from(if is_code { line.starts_with(b"```") } else { has_markup(line) });
        before = line;
    }
    // Converters of PDFs give no headings, but many small tables.
    let tables = lines(head).filter(|(_, line)| line.starts_with(b"| ---")).count();
    let links = sample::percent(spread, |line| has(line, "]("));
    (headings >= 2 && marked * 8 >= outside)
        || (headings == 1 && marked * 2 >= outside)
        || links >= 30
        || tables >= 3
}

fn has_markup(line: &[u8]) -> bool {
    matches!(
        line.trim_ascii_start(),
        [b'-' | b'*' | b'>', b' ', ..] | [b'|', .., b'|'] | [b'.', b'.', b' ', ..]
    ) || has(line, "](")
        || has(line, "**")
        || memchr::memchr_iter(b'`', line).count() >= 2
}

fn is_prose(lines: &[&[u8]]) -> bool {
    let all: usize = lines.iter().map(|line| line.trim_ascii().len()).sum();
    let wordy: Vec<_> = lines.iter().map(|line| line.trim_ascii()).filter(|line| is_wordy(line)).collect();
    let bytes: usize = wordy.iter().map(|line| line.len()).sum();
    let sentences: usize = wordy.iter().map(|line| sentence_ends(line)).sum();
    bytes * 5 > all * 2 && sentences * BYTES_PER_SENTENCE > bytes && !open_alike(&wordy)
}

/// Whether a line is mostly words, of any script.
fn is_wordy(line: &[u8]) -> bool {
    let letters = line.iter().filter(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii()).count();
    let spaces = memchr::memchr_iter(b' ', line).count();
    let is_spaced = spaces * 12 >= line.len() || !line.is_ascii();
    line.len() >= 30 && is_spaced && letters * 4 >= (line.len() - spaces) * 3
}

fn sentence_ends(line: &[u8]) -> usize {
    let ends = |&at: &usize| line.get(at + 1).is_none_or(|&next| next == b' ') && !line[..at].ends_with(b".");
    let other_scripts = ["。", "।", "؟"].map(|stop| memchr::memmem::find_iter(line, stop).count());
    memchr::memchr3_iter(b'.', b'?', b'!', line).filter(ends).count() + other_scripts.iter().sum::<usize>()
}

/// Whether a few openings account for most lines, as in a log whose messages are sentences.
fn open_alike(lines: &[&[u8]]) -> bool {
    let mut counts: HashMap<&[u8], usize> = HashMap::default();
    for line in lines {
        *counts.entry(&line[..7]).or_default() += 1;
    }
    let common: usize = counts.values().filter(|&&count| count >= 4 && count * 12 > lines.len()).sum();
    common * 2 > lines.len()
}
