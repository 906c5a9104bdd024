//! What a line shows of its part in a failure: by its [`marker`](super::marker) words, and by its layout.

use std::ops::BitOr;

use super::marker;

const LONG_LINE: usize = 140;

/// Declares [`Sign`] with the list of its variants.
macro_rules! signs {
    ($($(#[$doc:meta])* $sign:ident,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Sign { $($(#[$doc])* $sign,)* }

        impl Sign {
            pub const ALL: [Self; [$(Self::$sign),*].len()] = [$(Self::$sign),*];
        }
    };
}

signs! {
    /// It reports a failure. The next three say in which words.
    Failure,
    /// `error:`, `FATAL`, `segmentation fault`
    Error,
    /// `FAILED`, `not ok`, `✗`
    Failed,
    /// `KeyError: …`
    Exception,
    /// Words that go with failures, but with much else too.
    Trouble,
    Warning,
    /// `expected`, `actual`, `assert`
    Expectation,
    /// `ok`, `passed`, `skipped`
    Success,
    /// `3 failed`, `40 passed`
    Tally,
    /// `exit code 1`
    BadExit,
    GoodExit,
    Red,
    /// `main.c:12`
    Place,
    /// A line of a stack trace.
    Frame,
    /// `1) …`
    Numbered,
    /// It starts with `+` or `-`.
    Change,
    /// `$ make`
    Command,
    /// `==== title ====`
    Banner,
    /// `Downloading …`
    Progress,
    /// It ends with a colon.
    Announcing,
    Indented,
    /// It has no space, as paths and the bookkeeping of tools have none.
    Unspaced,
    Long,
    /// A logger gave it a time, other than the one that a CI service puts before every line.
    Timed,
    /// It has no letter and no digit.
    Blank,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signs(u32);

impl Signs {
    pub const NONE: Self = Self(0);

    pub const fn of(signs: &[Sign]) -> Self {
        match signs {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    #[must_use]
    pub fn with(self, sign: Sign, is_there: bool) -> Self {
        Self(self.0 | u32::from(is_there) << sign as u32)
    }

    pub fn has(self, sign: Sign) -> bool {
        self.0 & 1 << sign as u32 != 0
    }

    pub fn has_any(self, signs: Self) -> bool {
        self.0 & signs.0 != 0
    }

    /// Their places in [`Sign::ALL`].
    pub fn places(self) -> impl Iterator<Item = usize> {
        spill_json::block::positions(self.0.into())
    }
}

impl BitOr for Signs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub struct Reading {
    pub signs: Signs,
    pub indent: u8,
    /// It only names a test and its outcome. The number tells the ways of doing so apart.
    pub test_mark: Option<usize>,
}

/// `line` has no terminal escapes.
pub fn read(line: &[u8]) -> Reading {
    let (stamp, message) = line.split_at(stamp_len(line));
    let message = message.trim_ascii_end();
    let indented = &message[tag_len(message)..];
    let body = indented.trim_ascii_start();
    let indent = u8::try_from(indented.len() - body.len()).unwrap_or(u8::MAX);
    // A character that starts with 0xe2 is an arrow, a rule or the like. Letters start with any other byte from 0xc3.
    if !body.iter().any(|&byte| byte.is_ascii_alphanumeric() || byte >= 0xc3 && byte != 0xe2) {
        return Reading { signs: Signs::of(&[Sign::Blank]), indent, test_mark: None };
    }
    let pass_mark = marker::pass_mark(body);
    let of_words =
        if pass_mark.is_some() { Signs::of(&[Sign::Success]) } else { marker::find(message).signs };
    let is_timed =
        has_clock(&message[..message.len().min(32)]) || !matches!(stamp, [] | [.., b'Z' | b']', _]);
    // Steps of all sorts end in `... ok`, and they are different messages.
    let is_step = (body.ends_with(b".. ok") || body.ends_with(b" OK")) && !body.starts_with(b"test");
    Reading {
        signs: (of_words | of_layout(body, indent > 0)).with(Sign::Timed, is_timed),
        indent,
        test_mark: pass_mark
            .filter(|_| !is_step)
            .or_else(|| marker::names_failed_test(body).then_some(usize::MAX)),
    }
}

fn of_layout(body: &[u8], is_indented: bool) -> Signs {
    let (number, rest) = body.split_at(body.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let first_word = &body[..body.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
    let is_banner = matches!(body, [a @ (b'=' | b'_' | b'-' | b'*' | b'#'), b, c, ..] if a == b && b == c);
    let is_numbered = (1..4).contains(&number.len()) && matches!(rest, [b')', ..] | [b'.', b' ', ..]);
    let has_place = has_place(body);
    let is_frame = body.starts_with(b"at ")
        || is_indented && !number.is_empty() && rest.starts_with(b": ")
        || has_place
            && (matches!(first_word, b"File" | b"from") || memchr::memmem::find(body, b"  at ").is_some());
    let is_progress =
        first_word.len() > 4 && first_word.ends_with(b"ing") && !first_word.ends_with(b"arning");
    Signs::NONE
        .with(Sign::Place, has_place)
        .with(Sign::Frame, is_frame)
        .with(Sign::Numbered, is_numbered)
        .with(Sign::Change, matches!(body, [b'+' | b'-', ..]) && !is_banner)
        .with(Sign::Command, body.starts_with(b"$ "))
        .with(Sign::Banner, is_banner)
        .with(Sign::Progress, is_progress)
        .with(Sign::Announcing, body.ends_with(b":") || body.ends_with(b": |-"))
        .with(Sign::Indented, is_indented)
        .with(Sign::Unspaced, memchr::memchr(b' ', body).is_none())
        .with(Sign::Long, body.len() > LONG_LINE)
}

/// The length of the time that a CI service or a logger put before the line, with one space after it.
pub fn stamp_len(line: &[u8]) -> usize {
    let is_of_time = |byte: &u8| matches!(byte, b'+'..=b':' | b'T' | b'Z' | b'[' | b']');
    let mut length = 0;
    // The date may be a field of its own.
    for _ in 0..2 {
        let field =
            &line[length..][..line[length..].iter().take(40).take_while(|byte| is_of_time(byte)).count()];
        length += field.len();
        if field.len() < 8 || line.get(length).is_some_and(|next| !next.is_ascii_whitespace()) {
            break;
        }
        length = line.len().min(length + 1);
        if has_clock(field) {
            return length;
        }
    }
    0
}

/// Whether a service's logger wrote the line: it opens with a time, and then a process id or a routine level.
pub fn is_logged(line: &[u8]) -> bool {
    let header = &line[..line.len().min(64)];
    let has = |word: &[u8]| memchr::memmem::find(header, word).is_some();
    let has_process = header.windows(3).any(|part| matches!(part, [b'0'..=b'9', b']', b':']));
    has_clock(header)
        && !has(b" ERROR: ")
        && (has_process || [&b" INFO"[..], b" DEBUG", b" WARN", b" ERROR", b" LOG:"].into_iter().any(has))
}

fn has_clock(text: &[u8]) -> bool {
    text.windows(4).any(|part| matches!(part, [b':', b'0'..=b'5', b'0'..=b'9', b':']))
}

/// The length of a tag that a tool puts before each line of another: `[info] `, `web-1 | ` or `#12 3.45 `.
fn tag_len(line: &[u8]) -> usize {
    let field = |from: usize| from + line[from..].iter().take(32).take_while(|byte| **byte != b' ').count();
    let first = field(0);
    let end = match (&line[..first], line[first..].trim_ascii_start()) {
        ([b'[', .., b']'], _) => first,
        ([b'#', b'0'..=b'9', ..], [b'0'..=b'9', ..]) => field(first + 1),
        ([b'a'..=b'z', ..], rest @ [b'|', ..]) => line.len() - rest.len() + 1,
        _ => return 0,
    };
    end + usize::from(line.get(end) == Some(&b' '))
}

/// `main.c:12`, `main.ts(12,3)` or `line 12`.
fn has_place(line: &[u8]) -> bool {
    let line = &line[..line.len().min(400)];
    let follows_file = |at: usize| {
        let extension = line[..at].iter().rev().take(8).take_while(|byte| byte.is_ascii_alphabetic()).count();
        extension > 0 && line[..at - extension].ends_with(b".")
    };
    let is_number = |at: usize| matches!(line[at..], [b'0'..=b'9', ..] | [b'[' | b' ', b'0'..=b'9', ..]);
    memchr::memchr2_iter(b':', b'(', line).any(|at| is_number(at + 1) && follows_file(at))
        || memchr::memchr_iter(b'l', line).any(|at| line[at..].starts_with(b"line ") && is_number(at + 5))
}
