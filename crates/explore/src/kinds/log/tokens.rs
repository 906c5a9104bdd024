//! How likely each word of a line is to be a value, judged by that line alone.

use std::collections::HashMap;
use std::sync::LazyLock;

use foldhash::fast::FixedState;

use super::words::{self, Word};

/// Later words of a line do not count for its pattern.
const MAX_TOKENS: usize = 96;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Value,
    /// Set like a value: in quotes, after `=` or `user`, or spelled like an identifier.
    Named,
    /// It follows a word such as `for`, or an opening one such as `Compiling`.
    Object,
    Plain,
    /// It says what happened: a verb or an outcome.
    Verb,
    /// Such as `INFO`. The message starts after it.
    Level,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Token {
    pub hash: u32,
    pub role: Role,
}

impl Token {
    pub const VALUE: Self = Self { hash: 0, role: Role::Value };

    pub fn new(hash: u64, role: Role) -> Self {
        if role == Role::Value { Self::VALUE } else { Self { hash: (hash >> 32) as u32 | 1, role } }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Is(Role),
    /// A value, if it follows one.
    Unit,
    /// The next word has this role.
    Precedes(Role),
}

#[rustfmt::skip]
const CLASSES: &[(Class, &[&str])] = &[
    (Class::Is(Role::Value), &[
        "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
        "mon", "tue", "wed", "thu", "fri", "sat", "sun",
    ]),
    (Class::Is(Role::Level), &[
        "trace", "debug", "info", "notice", "log", "warn", "warning", "error", "err", "fatal", "severe", "critical",
    ]),
    (Class::Is(Role::Verb), &[
        "ok", "no", "up", "down", "done", "fail", "failure", "pass", "skip", "success", "complete", "ready", "timeout",
        "start", "stop", "open", "close", "begin", "end", "reset", "lost", "found", "sent", "full", "hit", "miss",
        "invalid", "login", "logout", "read", "write", "create", "update", "delete", "insert", "select", "get", "put",
        "post", "head", "patch",
    ]),
    (Class::Unit, &["b", "kb", "mb", "gb", "kib", "mib", "gib", "bytes", "ns", "us", "ms", "s", "sec", "min", "am", "pm"]),
    (Class::Precedes(Role::Named), &[
        "user", "host", "tenant", "account", "role", "table", "database", "package", "module", "branch", "topic",
    ]),
    (Class::Precedes(Role::Object), &["for", "from", "by", "on", "of", "as", "in", "at"]),
    (Class::Precedes(Role::Verb), &["not", "cannot", "msg", "message", "event"]),
];

/// By [`Word::head`], in lower case.
static CLASS_OF: LazyLock<HashMap<u64, Class, FixedState>> = LazyLock::new(|| {
    let head = |word: &str| word.bytes().rfold(0, |head, byte| head << 8 | u64::from(byte));
    CLASSES
        .iter()
        .flat_map(|(class, words)| words.iter().map(|word| (fold_case(head(word)), *class)))
        .collect()
});

fn fold_case(head: u64) -> u64 {
    head | 0x2020_2020_2020_2020
}

/// Appends the tokens of `line`, which has no terminal escapes.
pub fn read(line: &[u8], tokens: &mut Vec<Token>) {
    let class_of = &*CLASS_OF;
    let most = tokens.len() + MAX_TOKENS;
    let mut previous = Token::new(0, Role::Level);
    let mut expected = None;
    let mut has_begun = false;
    let mut enclosed_until = 0;
    let mut gap_start = 0;
    words::split(line, 0, |word| {
        let gap = std::mem::replace(&mut gap_start, word.start + word.len)..word.start;
        let spelling = &line[word.start..gap_start];
        if word.start < enclosed_until
            || tokens.len() == most
            || spelling.iter().all(u8::is_ascii_punctuation)
        {
            return;
        }
        let is_listed =
            !word.is_value && word.len <= 8 && !matches!(line[gap_start..], [b':', b'a'..=b'z', ..]);
        let class = if is_listed { class_of.get(&fold_case(word.head)).copied() } else { None };
        let role = if let Some(length) = enclosed_value(line, gap, previous) {
            enclosed_until = word.start + length;
            Role::Value
        } else {
            match class {
                Some(Class::Is(role)) => role,
                Some(Class::Unit) if previous == Token::VALUE => Role::Value,
                _ => role(line, word, expected),
            }
        };
        expected = match class {
            Some(Class::Precedes(role)) => Some(role),
            _ if spelling == b"to" && is_attempt(&line[..word.start]) => Some(Role::Verb),
            _ if !has_begun && role == Role::Verb && spelling.ends_with(b"ing") => Some(Role::Object),
            _ => None,
        };
        has_begun |= !matches!(role, Role::Value | Role::Level);
        previous = Token::new(word.hash, role);
        tokens.push(previous);
    });
}

fn role(line: &[u8], word: Word, expected: Option<Role>) -> Role {
    if word.is_value {
        return if words::is_notable_status(line, word) { Role::Verb } else { Role::Value };
    }
    let (before, rest) = line.split_at(word.start);
    let (spelling, after) = rest.split_at(word.len);
    let stem = spelling.iter().rposition(|&byte| byte != b'.').map_or(spelling, |last| &spelling[..=last]);
    let is_key = matches!(after, [b'=', ..] | [b'"', b':', ..]);
    let is_enclosed =
        matches!((before, after), ([.., b'"' | b'[' | b'(' | b'<'], [b'"' | b']' | b')' | b'>', ..]));
    let is_class = stem.ends_with(b"Error") || stem.ends_with(b"Exception");
    // The name of an error, such as `ERR_TIMED_OUT`.
    let is_constant = word.head as u8 == b'E' && !stem.iter().any(u8::is_ascii_lowercase);
    let is_qualified =
        matches!(after, [b':', b'a'..=b'z', ..]) || matches!(before, [.., b'a'..=b'z' | b'0'..=b'9', b':']);
    let is_identifier = is_qualified || word.is_compound;
    let is_inflected = stem.len() > 4 && (stem.ends_with(b"ed") || stem.ends_with(b"ing"));
    if is_class || is_constant || is_key || expected == Some(Role::Verb) || is_inflected && !is_identifier {
        Role::Verb
    } else if is_identifier || is_enclosed || before.ends_with(b"=") {
        Role::Named
    } else {
        expected.unwrap_or(Role::Plain)
    }
}

/// `failed to` and `unable to` go on with a verb, where `connecting to` goes on with a name.
fn is_attempt(before: &[u8]) -> bool {
    before.ends_with(b"ailed ") || before.ends_with(b"nable ")
}

/// The length of a value that opens in `gap` and may have spaces: `'a b'`, `` `a b` `` or `test_x[a b]`.
fn enclosed_value(line: &[u8], gap: std::ops::Range<usize>, previous: Token) -> Option<usize> {
    const MAX_BYTES: usize = 200;
    let closing = match &line[gap.clone()] {
        [b'['] if matches!(previous.role, Role::Value | Role::Named) => b']',
        [.., b' ' | b'(' | b'=' | b'[', quote @ (b'\'' | b'`')] => *quote,
        _ => return None,
    };
    let rest = &line[gap.end..line.len().min(gap.end + MAX_BYTES)];
    let length = memchr::memchr(closing, rest)?;
    // Some runners quote the message of a failure, which is then all that the line says.
    let is_message = line[..gap.end - 1].ends_with(b": ") && rest[..length].contains(&b' ');
    let is_key = rest.get(length + 1) == Some(&b':') && closing == b'\'' && line[..gap.end].contains(&b'{');
    (!is_message && !is_key).then_some(length)
}
