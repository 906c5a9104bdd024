//! Whether a text is source: outside its comments and strings, most lines have the looks of code.

use super::definitions::{Word, first_word, meaning};
use super::spans::Spans;
use crate::kinds::sample::{self, has};
use crate::outline::lines;

/// Only from the start of a text is it known which lines are comments.
const HEAD: usize = 48 << 10;
/// Lines of this length on average are minified.
const MINIFIED: usize = 400;
/// A failure in this much of the end counts wherever it stands.
const LAST_LINES: usize = 8 << 10;

pub fn is_code(text: &[u8]) -> bool {
    let head = sample::head(text, HEAD);
    let is_source = if head.len() >= MINIFIED * lines(head).count() {
        let minified = sample::spread(head).into_iter().filter(|line| is_minified(line));
        minified.map(<[u8]>::len).sum::<usize>() * 3 > head.len()
    } else {
        let is_of_source = |line: &[u8]| is_comment(line) || has_looks(line);
        let spread = sample::spread(text);
        !sample::are_matches(&spread) && opens_as_code(head) && sample::percent(&spread, is_of_source) >= 15
    };
    is_source && !reports_failure(text)
}

/// Source may quote a failure in a long string. Far from the start, nobody knows where those are.
fn reports_failure(text: &[u8]) -> bool {
    let mut spans = Spans::default();
    let is_own =
        |(_, line): (usize, &[u8])| spans.role(line.trim_ascii()).is_none() && sample::is_failure(line);
    let end = &text[text.len().saturating_sub(LAST_LINES)..];
    lines(sample::head(text, sample::END)).any(is_own) || sample::reports_failure(end)
}

fn is_minified(line: &[u8]) -> bool {
    let count = |signs: &[u8]| line.iter().filter(|byte| signs.contains(byte)).count();
    let is_json = count(b"\"") > 4 * count(b";(");
    let is_style_sheet = (has(line, "}.") || has(line, ";--")) && has(line, ":");
    let is_script = count(b"(){};") * 25 > line.len() && count(b";") > 0 && count(b"{") > 0 && !is_json;
    (is_style_sheet || is_script) && count(b" ") * 8 < line.len()
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [b'#' | b'*' | b';', ..] | [b'/', b'/' | b'*', ..] | [b'-', b'-', ..])
}

fn opens_as_code(head: &[u8]) -> bool {
    let mut spans = Spans::default();
    let mut code = Vec::new();
    for (_, whole) in lines(head) {
        let line = whole.trim_ascii();
        if line.is_empty() {
            continue;
        }
        let is_code = spans.role(line).is_none();
        // The fences of Markdown and the directives of reStructuredText stand around examples.
        if is_code && sample::starts_with_any(whole, &["```", ".. "]) {
            return false;
        }
        if is_code || sample::starts_with_any(line, &["#include", "#define", "#if", "#endif", "# define"]) {
            code.push(without_comment(line));
        }
    }
    let is_script = head.starts_with(b"#!") || head.starts_with(b"<?php");
    let statements = code.iter().filter(|line| is_statement(line)).count();
    // A log may open every line with a word such as `import`.
    let opening = code.get(code.len() / 2).map(|line| first_word(line).0);
    let is_one_message = sample::percent(&code, |line| Some(first_word(line).0) == opening) >= 85
        && matches!(opening.map(meaning), Some(Word::Statement));
    let least_looks = if statements * 6 >= code.len() { 50 } else { 65 };
    is_script || (statements >= 3 && sample::percent(&code, has_looks) >= least_looks && !is_one_message)
}

fn without_comment(line: &[u8]) -> &[u8] {
    let comment =
        line.windows(3).position(|signs| matches!(signs, [b' ' | b'\t', b'/', b'/' | b'*'] | b" # "));
    line[..comment.unwrap_or(line.len())].trim_ascii_end()
}

/// A line that is hardly anything but code.
fn is_statement(line: &[u8]) -> bool {
    let (word, rest) = first_word(line);
    let is_keyword = meaning(word) != Word::Other && rest.starts_with(b" ");
    matches!(line, [.., b';' | b'{'] | [b'#' | b'(', b'a'..=b'z', ..])
        || (is_keyword && !is_sentence(line))
        || (rest.starts_with(b" = ") && matches!(line, [.., b'(' | b'[' | b')']))
}

fn is_sentence(line: &[u8]) -> bool {
    let words = line
        .split(|&byte| byte == b' ')
        .filter(|word| !word.is_empty() && word.iter().all(u8::is_ascii_alphabetic));
    words.count() >= 6 && !line.iter().any(|byte| b"=\"'_{".contains(byte))
}

fn has_looks(line: &[u8]) -> bool {
    let line = without_comment(line.trim_ascii());
    let (word, rest) = first_word(line);
    match line {
        [.., b';' | b'{' | b'}' | b'(' | b'[' | b'\\'] | [b'}' | b')' | b']' | b'@', ..] => true,
        [b'#' | b'.' | b'(', b'a'..=b'z', ..]
        | [b'"' | b'\'' | b'{', ..]
        | [b'&', b'&', ..]
        | [b'|', b'|', ..] => true,
        _ if is_sentence(line) => false,
        [.., b','] => true,
        _ if meaning(word) != Word::Other
            || matches!(word, b"fi" | b"done" | b"esac" | b"then" | b"let" | b"var" | b"set") =>
        {
            true
        }
        _ => {
            let is_used = matches!(rest, [b'(' | b'[' | b'=' | b'\'' | b'"', ..] | [b'.', b'a'..=b'z' | b'A'..=b'Z' | b'_', .., b')']);
            (is_used && !word.is_empty())
                || [" = ", " := ", " += ", " <- ", " :: ", " $"].iter().any(|sign| has(line, sign))
        }
    }
}
