//! Words that report a failure, told from the same words in names, in code and in counts of zero.

use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

use super::needles::Needles;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning = 1,
    /// Words that go with failures, but with much else too.
    Trouble,
    Failure,
}

#[derive(Debug, Clone, Copy)]
pub struct Marker {
    pub severity: Severity,
    pub at: usize,
}

#[derive(Clone, Copy)]
enum Rule {
    /// Means a failure when it is set like a label (`ERROR`, `error:`, `3 failed`), else trouble.
    Label,
    /// A word or phrase that always means the same.
    Word(Severity),
    /// Means the same wherever it stands, even inside a word.
    Sign(Severity),
    HttpStatus,
}

pub const SERVER_ERRORS: &[&str] = &["500", "502", "503", "504"];

#[rustfmt::skip]
const RULES: &[(Rule, &[&str])] = &[
    (Rule::Label, &[
        "error", "err", "fail", "fatal", "panic", "exception", "critical", "crit", "severe", "emerg", "abort",
        "assertion", "conflict", "killed", "crash",
    ]),
    (Rule::Word(Severity::Failure), &[
        "traceback (most", "panicked at", "caused by:", "not ok", "segmentation fault", "segfault", "sigsegv",
        "sigabrt", "sigkill", "core dumped", "undefined reference", "out of memory", "oomkilled",
        "no space left", "stack overflow",
    ]),
    (Rule::Word(Severity::Trouble), &[
        "denied", "refused", "rejected", "timed out", "timeout", "cannot", "can't", "could not", "couldn't",
        "unable to", "not found", "no such", "invalid", "unexpected", "corrupt", "deadlock", "unreachable",
        "unauthorized", "forbidden", "exceeded", "mismatch",
    ]),
    (Rule::Word(Severity::Warning), &["warn", "deprecated"]),
    (Rule::Sign(Severity::Failure), &["✗", "✘", "✕", "✖", "❌"]),
    (Rule::Sign(Severity::Trouble), &[
        "错误", "失败", "异常", "超时", "崩溃", "錯誤", "失敗", "異常", "エラー", "오류", "실패", "ошибк", "Ошибк",
    ]),
    (Rule::Sign(Severity::Warning), &["警告", "⚠"]),
    (Rule::HttpStatus, SERVER_ERRORS),
];

const ENDINGS: &[&str] = &["", "s", "ed", "ing", "ings", "ure", "ures", "ion", "ly"];
const NOTHING: &[&str] = &["0", "null", "nil", "<nil>", "none", "false", "no", "\"\"", "[]", "{}"];
/// A test that passed may have any word in its name.
const PASSED: (&[&str], &[&str]) =
    (&["ok ", "✓", "✔", "√", "PASS", "--- PASS", "=== RUN", "# Subtest"], &[" ok", "PASSED"]);

struct Finder {
    needles: Needles,
    rules: Vec<Rule>,
    /// The longest word of each phrase.
    phrase_words: Needles,
}

static FINDER: LazyLock<Finder> = LazyLock::new(|| {
    let needles = || RULES.iter().flat_map(|(_, needles)| needles.iter().copied());
    let phrases = needles().filter(|needle| needle.contains(' '));
    Finder {
        needles: Needles::new(needles()),
        rules: RULES.iter().flat_map(|(rule, needles)| needles.iter().map(|_| *rule)).collect(),
        phrase_words: Needles::new(
            phrases.filter_map(|phrase| phrase.split(' ').max_by_key(|word| word.len())),
        ),
    }
});

/// Whether a line with this word can have a marker because of it.
pub fn may_be_in(word: &[u8]) -> bool {
    let whole = 0..word.len();
    FINDER.needles.find(word, whole.clone(), |_, _| ControlFlow::Break(())).is_break()
        || FINDER.phrase_words.at(word, whole).is_some()
}

/// Whether a name or a value speaks of something going wrong.
pub fn is_alarming(text: &[u8]) -> bool {
    worst(text, 0..text.len()).is_some_and(|marker| marker.severity > Severity::Warning)
}

/// The first of the most severe markers in the line at `span`. Its position is from the start of the line.
pub fn worst(text: &[u8], span: Range<usize>) -> Option<Marker> {
    let (finder, line) = (&*FINDER, text[span.clone()].trim_ascii_end());
    let mut worst: Option<Marker> = None;
    let _ = finder.needles.find(text, span.start..span.start + line.len(), |needle, found| {
        let at = found.start - span.start;
        let severity = judge(finder.rules[needle], line, at..at + found.len());
        if severity > worst.map(|marker| marker.severity) {
            worst = severity.map(|severity| Marker { severity, at });
        }
        if severity == Some(Severity::Failure) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    worst.filter(|_| !reports_a_pass(line.trim_ascii_start()))
}

fn reports_a_pass(line: &[u8]) -> bool {
    PASSED.0.iter().any(|start| line.starts_with(start.as_bytes()))
        || PASSED.1.iter().any(|end| line.ends_with(end.as_bytes()))
        || line.ends_with(b"%]") && memchr::memmem::find(line, b" PASSED ").is_some()
}

fn judge(rule: Rule, line: &[u8], found: Range<usize>) -> Option<Severity> {
    let before = &line[..found.start];
    let ending = line[found.end..].iter().take(8).take_while(|byte| byte.is_ascii_alphabetic()).count();
    let (word, after) = line[found.start..].split_at(found.len() + ending);
    let inflected =
        || ENDINGS.iter().any(|ending| ending.as_bytes().eq_ignore_ascii_case(&word[found.len()..]));
    let whole = || inflected() && !joins_after(after) && !counts_nothing(before, after);
    match rule {
        Rule::Sign(severity) => (!counts_nothing(before, after)).then_some(severity),
        Rule::HttpStatus => (ending == 0 && is_status(before, after)).then_some(Severity::Failure),
        Rule::Word(severity) => {
            let is_setting = matches!(after, [b'=', ..] | [b'"', b':', ..]);
            (!joins_before(before) && !is_setting && whole()).then_some(severity)
        }
        Rule::Label if !whole() => None,
        Rule::Label if joins_before(before) => {
            // The name of an exception, where it is thrown rather than mentioned.
            let is_class = matches!(word, b"Error" | b"Exception") && before.last()?.is_ascii_alphabetic();
            (is_class && matches!(after, [] | [b':', b' ', ..] | [b' ', b'[', ..]))
                .then_some(Severity::Failure)
        }
        Rule::Label if is_label(before, word, after) => Some(Severity::Failure),
        Rule::Label => {
            (word.len() > "crit".len() || word.eq_ignore_ascii_case(b"fail")).then_some(Severity::Trouble)
        }
    }
}

fn joins_before(before: &[u8]) -> bool {
    match before {
        [.., b'.', b'.'] | [.., b' ', b'-', b'-', b'-'] => false,
        [.., b':', b':'] => true,
        [.., last] => last.is_ascii_alphanumeric() || b"_/\\-.$@&".contains(last),
        [] => false,
    }
}

fn joins_after(after: &[u8]) -> bool {
    match after {
        [b'.' | b'-', next, ..] => next.is_ascii_alphanumeric(),
        [b':', b':', ..] => true,
        [first, ..] => first.is_ascii_alphanumeric() || b"_/(>".contains(first),
        [] => false,
    }
}

/// `0 failed`, `no errors`, `errors=0`, `"error": null`.
fn counts_nothing(before: &[u8], after: &[u8]) -> bool {
    let value = match after.strip_prefix(b"\"").unwrap_or(after) {
        [b':' | b'=', value @ ..] => value.trim_ascii_start(),
        [b' ', value @ ..] if value == b"0" => value,
        _ => &[],
    };
    let is_nothing = |nothing: &&str| {
        let (start, rest) = value.split_at(nothing.len().min(value.len()));
        let ends = matches!(rest, [] | [b',' | b';' | b'}' | b')' | b']' | b'\r', ..])
            || rest[0] == b' ' && (*nothing == "0" || after[0] == b'=');
        start.eq_ignore_ascii_case(nothing.as_bytes()) && (ends)
    };
    NOTHING.iter().any(is_nothing)
        || matches!(previous_word(before), b"0" | b"no" | b"No" | b"without") && value.is_empty()
        || after.starts_with(b"=\"0\"")
}

/// The letters and digits that stand before a final space.
fn previous_word(before: &[u8]) -> &[u8] {
    let before = before.strip_suffix(b" ").unwrap_or_default();
    let length = before
        .iter()
        .rev()
        .take(12)
        .take_while(|&&byte| byte.is_ascii_alphanumeric() || b".:-".contains(&byte));
    &before[before.len() - length.count()..]
}

fn is_label(before: &[u8], word: &[u8], after: &[u8]) -> bool {
    let count = previous_word(before);
    word.iter().all(u8::is_ascii_uppercase)
        || word.len() > "err".len() && matches!(after, [b':' | b'[' | b'!', ..])
        || matches!(
            (before, after),
            ([.., b'['], [b']', ..]) | ([.., b'='], _) | ([.., b'"'], [b'"', b',' | b'}', ..])
        )
        || !count.is_empty() && count.iter().all(u8::is_ascii_digit)
        || before.is_empty() && word[0].is_ascii_uppercase()
}

/// A number that follows a request or the word `status`, and not another status.
fn is_status(before: &[u8], after: &[u8]) -> bool {
    if after.first().is_some_and(|next| !b" \t\r,}\"".contains(next)) {
        return false;
    }
    let lead = before.iter().rev().take(4).take_while(|byte| b" \t=:\"".contains(byte)).count();
    let mut words =
        before[before.len().saturating_sub(300)..before.len() - lead].rsplit(|byte| b" \t\"".contains(byte));
    let (last, method) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_method = matches!(method, b"GET" | b"POST" | b"PUT" | b"PATCH" | b"DELETE" | b"HEAD");
    lead > 0
        && (last.starts_with(b"HTTP")
            || last.eq_ignore_ascii_case(b"status")
            || is_method && before.ends_with(b" "))
}
