//! Words that report a failure, told from the same words in names, in code and in counts of zero.

use std::ops::Range;
use std::sync::LazyLock;

use super::needles::Needles;
use super::signs::{Sign, Signs};
use super::words;

#[derive(Clone, Copy)]
enum Rule {
    /// Means a failure when it is set like a label (`ERROR`, `error:`, `3 failed`), else trouble.
    Label(Sign),
    /// A word or phrase that always means the same.
    Word(Sign),
    /// Means the same wherever it stands, even inside a word.
    Symbol(Sign),
    /// A label in a script without capitals or spaces.
    Ideogram,
    HttpStatus(Sign),
    Exit,
}

#[rustfmt::skip]
const RULES: &[(Rule, &[&str])] = &[
    (Rule::Label(Sign::Error), &[
        "error", "err", "fatal", "panic", "exception", "critical", "crit", "severe", "emerg", "abort", "conflict",
        "killed", "crash", "fehler", "erreur", "errore", "erro", "błąd",
    ]),
    (Rule::Label(Sign::Failed), &[
        "fail", "fehlgeschlagen", "échec", "Échec", "échoué", "fallo", "falló", "fallito", "falha", "falhou", "mislukt",
    ]),
    (Rule::Word(Sign::Error), &[
        "traceback (most", "panicked at", "caused by:", "segmentation fault", "segfault", "sigsegv", "sigabrt",
        "sigkill", "core dumped", "undefined reference", "out of memory", "oomkilled", "no space left",
        "stack overflow", "command not found",
    ]),
    (Rule::Word(Sign::Failed), &["not ok"]),
    (Rule::Word(Sign::Trouble), &[
        "denied", "refused", "rejected", "timed out", "timeout", "cannot", "can't", "could not", "couldn't",
        "unable to", "not found", "no such", "invalid", "unexpected", "corrupt", "deadlock", "unreachable",
        "unauthorized", "forbidden", "exceeded", "mismatch", "missing", "undefined", "does not", "did not", "illegal",
        "unhealthy", "evicted", "notready", "crashloopbackoff", "imagepullbackoff", "errimagepull",
    ]),
    (Rule::Word(Sign::Expectation), &[
        "expect", "actual", "assert", "received:", "got", "want", "to equal", "but was", "must be", "differ",
    ]),
    (Rule::Word(Sign::Warning), &["warn", "deprecated", "warnung", "avertissement", "advertencia", "aviso"]),
    (Rule::Word(Sign::Success), &["pass", "success", "successful", "succeed", "skip", "skipped", "xfail", "ignored"]),
    (Rule::Symbol(Sign::Failed), &["✗", "✘", "✕", "✖", "❌", "●"]),
    (Rule::Symbol(Sign::Warning), &["警告", "⚠"]),
    (Rule::Ideogram, &[
        "错误", "失败", "异常", "超时", "崩溃", "錯誤", "失敗", "異常", "エラー", "오류", "실패", "ошибка", "Ошибка", "ОШИБКА",
        "ошибк", "не удалось", "Не удалось",
    ]),
    (Rule::HttpStatus(Sign::Error), &["500", "502", "503", "504"]),
    (Rule::HttpStatus(Sign::Trouble), &["400", "401", "403", "404", "429"]),
    (Rule::Word(Sign::BadExit), &["build fail", "job fail", "finished: fail"]),
    (Rule::Word(Sign::GoodExit), &["build success", "build successful", "build succeed", "job succeed"]),
    (Rule::Exit, &["exit", "returned", "return code"]),
];

const ENDINGS: &[&str] = &["", "s", "ed", "ing", "ings", "ure", "ures", "ion", "ly"];
const NOTHING: &[&str] = &["0", "null", "nil", "<nil>", "none", "false", "no", "\"\"", "[]", "{}"];
/// A test that passed or was skipped may have any word in its name. Each of the words ends in D, L or K.
const PASS_STARTS: &[&str] = &[
    "ok ",
    "✓",
    "✔",
    "√",
    "PASS ",
    "PASS:",
    "PASSED ",
    "--- PASS",
    "=== RUN",
    "# Subtest",
    "SKIP ",
    "XFAIL ",
    "--- SKIP",
];
const PASS_WORDS: &[&str] = &[" PASSED", " SKIPPED", " XFAIL", "  OK", ".. OK"];
const FAILURES: Signs = Signs::of(&[Sign::Error, Sign::Failed, Sign::Exception]);

static NEEDLES: LazyLock<Needles<Rule>> = LazyLock::new(|| {
    Needles::new(RULES.iter().flat_map(|(rule, needles)| needles.iter().map(|needle| (*needle, *rule))))
});

pub struct Markers {
    pub signs: Signs,
    /// The first word of failure, or else of trouble.
    pub worst: Option<Range<usize>>,
}

/// Whether a name or a value speaks of something going wrong.
pub fn is_alarming(text: &[u8]) -> bool {
    find(text).worst.is_some() && pass_mark(text.trim_ascii()).is_none()
}

pub fn find(line: &[u8]) -> Markers {
    let line = line.trim_ascii_end();
    // Some runners and loggers mark the lines of an error with its initial.
    let has_initial =
        matches!(line, [b'E', b' ', b' ', ..] | [b'E', b'0' | b'1', _, _, _, b' ', b'0'..=b'2', ..]);
    let mut signs =
        Signs::NONE.with(Sign::Failure, has_initial).with(Sign::Error, has_initial && line[1] != b' ');
    let mut failure = None;
    let mut trouble = None;
    NEEDLES.find(line, |rule, found| {
        let new = judge(rule, line, found.clone());
        signs = signs | new.with(Sign::Failure, new.has_any(FAILURES));
        if new.has_any(FAILURES) {
            failure.get_or_insert(found);
        } else if new.has(Sign::Trouble) {
            trouble.get_or_insert(found);
        }
    });
    Markers { signs, worst: failure.or(trouble) }
}

/// Whether the line only names a test that failed.
pub fn names_failed_test(line: &[u8]) -> bool {
    let is_crossed = || ["✗", "✘", "✕", "✖", "×"].iter().any(|cross| line.starts_with(cross.as_bytes()));
    line.starts_with(b"not ok ") || line.starts_with(b"--- FAIL") || line.ends_with(b"s)") && is_crossed()
}

/// If the line reports a test that passed, a number for the way in which it does.
pub fn pass_mark(line: &[u8]) -> Option<usize> {
    const NEAR_END: usize = 80;
    let first = *line.first()?;
    let by_start = PASS_STARTS
        .iter()
        .position(|start| start.as_bytes()[0] == first && line.starts_with(start.as_bytes()));
    let by_word = || {
        // A percentage or a duration may follow the word.
        let end = &line[line.len().saturating_sub(NEAR_END)..];
        let (until_word, rest) = end.split_at(memchr::memrchr3(b'D', b'L', b'K', end)? + 1);
        let word = PASS_WORDS.iter().position(|word| until_word.ends_with(word.as_bytes()))?;
        (!rest.iter().any(|byte| *byte == b',' || byte.is_ascii_uppercase())).then_some(word)
    };
    let by_end = || line.ends_with(b".. ok").then_some(PASS_WORDS.len()).or_else(by_word);
    by_start.or_else(|| by_end().map(|mark| PASS_STARTS.len() + mark))
}

fn judge(rule: Rule, line: &[u8], found: Range<usize>) -> Signs {
    let before = &line[..found.start];
    let ending = line[found.end..].iter().take(8).take_while(|byte| byte.is_ascii_alphabetic()).count();
    let (word, after) = line[found.start..].split_at(found.len() + ending);
    let is_inflected =
        || ENDINGS.iter().any(|ending| ending.as_bytes().eq_ignore_ascii_case(&word[found.len()..]));
    let is_whole = || is_inflected() && !joins_after(after);
    let only = |sign: Sign, is_there: bool| Signs::NONE.with(sign, is_there);
    match rule {
        Rule::Symbol(sign) => only(sign, !counts_nothing(before, after)),
        Rule::Ideogram if counts_nothing(before, after) => Signs::NONE,
        Rule::Ideogram => {
            let is_label = [":", "：", "]", "】"].iter().any(|mark| after.starts_with(mark.as_bytes()));
            only(if is_label { Sign::Error } else { Sign::Trouble }, true)
        }
        Rule::HttpStatus(sign) => only(sign, ending == 0 && words::is_status(before, after)),
        Rule::Exit => {
            exit_status(after).map_or(Signs::NONE, |sign| only(sign, is_whole() && !joins_before(before)))
        }
        Rule::Word(sign) => {
            let is_setting = matches!(after, [b'=', ..] | [b'"', b':', ..]);
            let is_call = sign == Sign::Expectation && after.starts_with(b"(");
            // `Job failed to complete` is a message, where `Job failed` is a verdict.
            let goes_on = sign == Sign::BadExit && matches!(after, [b' ', b't', b'o', b' ', ..]);
            let is_there = !joins_before(before) && !goes_on && !is_setting && (is_call || is_whole());
            only(sign, is_there && !counts_nothing(before, after))
                .with(Sign::Tally, is_there && word[0] | 0x20 == b'p' && is_counted(before, word, after))
        }
        Rule::Label(_) if !is_whole() => Signs::NONE,
        Rule::Label(_) if joins_before(before) => {
            // The name of an exception, where it is thrown rather than mentioned.
            let is_class =
                matches!(word, b"Error" | b"Exception") && before.last().is_some_and(u8::is_ascii_alphabetic);
            // After a place, a bare name repeats the message that came before.
            let is_bare =
                after.is_empty() && !before.windows(3).any(|part| matches!(part, [b'0'..=b'9', b':', b' ']));
            only(
                Sign::Exception,
                is_class && (is_bare || matches!(after, [b':'] | [b':' | b')', b' ', ..] | [b' ', b'[', ..])),
            )
        }
        Rule::Label(sign) => {
            let is_counted = is_counted(before, word, after);
            // As make reports a status: `*** [target] Error 2`.
            let is_status =
                word == b"Error" && before.ends_with(b"] ") && matches!(after, [b' ', b'1'..=b'9', ..]);
            let tally = only(Sign::Tally, is_counted);
            if counts_nothing(before, after) {
                tally
            } else if is_status && after.len() <= 4 {
                only(Sign::BadExit, true)
            } else if is_counted || is_label(before, word, after) {
                tally.with(sign, true)
            } else {
                only(Sign::Trouble, word.len() > "crit".len() || sign == Sign::Failed)
            }
        }
    }
}

/// What the number in ` with code 1` or ` status: 0` says.
fn exit_status(after: &[u8]) -> Option<Sign> {
    let is_filler = |word: &&[u8]| {
        let fillers: [&[u8]; 9] =
            [b"", b"with", b"code", b"status", b"value", b"exit", b"a", b"non-zero", b"error"];
        fillers.iter().any(|filler| filler.eq_ignore_ascii_case(word))
    };
    let mut words = after[..after.len().min(60)].split(|byte| b" :=().,".contains(byte));
    let number = words.find(|word| !is_filler(word))?;
    let is_last = words.next().is_none_or(|next| !next.first().is_some_and(u8::is_ascii_lowercase));
    let is_status = is_last && number.len() <= 3 && number.iter().all(u8::is_ascii_digit);
    is_status.then_some(if number == b"0" { Sign::GoodExit } else { Sign::BadExit })
}

/// `3 failed`, `2 tests failed`, `Failures: 3`, `fail 3`.
fn is_counted(before: &[u8], word: &[u8], after: &[u8]) -> bool {
    let is_number = |word: &[u8]| (1..7).contains(&word.len()) && word.iter().all(u8::is_ascii_digit);
    let starts_with =
        |stem: &[u8]| word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem));
    if !(starts_with(b"fail") || starts_with(b"err") || starts_with(b"pass")) {
        return false;
    }
    let previous = previous_word(before);
    let is_of_tests = previous.eq_ignore_ascii_case(b"test") || previous.eq_ignore_ascii_case(b"tests");
    let count_before =
        if is_of_tests { previous_word(&before[..before.len() - previous.len() - 1]) } else { previous };
    let value = after.strip_prefix(b":").unwrap_or(after).strip_prefix(b" ").unwrap_or_default();
    let count_after =
        value[..value.len().min(12)].split(|byte| b",.;|]".contains(byte)).next().unwrap_or_default();
    // A level that follows the milliseconds or a process id counts nothing, nor does `worker 3 failed to start`.
    let is_level = !is_of_tests && word.iter().all(u8::is_ascii_uppercase) && !word.ends_with(b"S");
    let goes_on = after.starts_with(b":") && !word.ends_with(b"s")
        || after.starts_with(b" to ")
        || after.starts_with(b" with");
    is_number(count_before) && !is_level && !goes_on
        || is_number(count_after.trim_ascii()) && !word.eq_ignore_ascii_case(b"error")
}

fn is_label(before: &[u8], word: &[u8], after: &[u8]) -> bool {
    let opens_message = matches!(before, [] | [.., b':' | b']', b' ']);
    word.iter().all(u8::is_ascii_uppercase)
        || word.len() > "err".len() && matches!(after, [b':' | b'[' | b'!', ..] | [b' ', b':', ..])
        || matches!(
            (before, after),
            ([.., b'['], [b']', ..]) | ([.., b'='], _) | ([.., b'"'], [b'"', b',' | b'}', ..])
        )
        || opens_message && !word[0].is_ascii_lowercase()
        // A compiler's place or code: `a.ts(1,2): error TS2322`.
        || word == b"error" && (opens_message || before.ends_with(b" - ") || before.ends_with(b"  "))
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
