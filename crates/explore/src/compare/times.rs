//! Takes out of a log's line what differs from run to run: times, durations, process ids and memory addresses.
//!
//! A number that is not plainly one of those stays, since it may be what changed.

use std::ops::Range;

use spill_json::block::{BLOCK, Block, positions, within};

#[rustfmt::skip]
const UNITS: &[&[u8]] = &[
    b"s", b"ms", b"ns", b"us", b"\xc2\xb5s", b"\xce\xbcs", b"sec", b"secs", b"second", b"seconds", b"msec", b"millis",
    b"milliseconds", b"min", b"mins", b"minute", b"minutes",
];
/// A number after a key that ends in one of these is a time or a process id.
const KEYS: &[&[u8]] = &[
    b"duration",
    b"elapsed",
    b"took",
    b"time",
    b"timestamp",
    b"latency",
    b"_ms",
    b"_ns",
    b"_seconds",
    b"pid",
];
const NAMES_IN_DATES: &[u8] = b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun";
/// Stands for what was taken out.
const MARK: u8 = 0;

/// `line` with a mark for each such part, in `scratch` if it has any.
pub fn without<'a>(line: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    scratch.clear();
    let mut copied = 0;
    for at in number_starts(line) {
        if at < copied {
            continue;
        }
        let Some(part) = volatile_part(line, at) else { continue };
        // The padding before a number changes with its width, and the parts of `1m 30s` are one.
        let kept = line[copied..part.start.max(copied)].trim_ascii_end();
        if !kept.is_empty() || scratch.is_empty() {
            scratch.extend_from_slice(kept);
            scratch.push(MARK);
        }
        copied = part.end;
    }
    if copied == 0 {
        return line;
    }
    scratch.extend_from_slice(&line[copied..]);
    scratch
}

fn number_starts(line: &[u8]) -> impl Iterator<Item = usize> {
    let mut after_digit = 0;
    (0..line.len()).step_by(BLOCK).flat_map(move |at| {
        let digits = Block::at(line, at).mask(|lane| within(lane, b'0', b'9'));
        let starts = digits & !(digits << 1 | std::mem::replace(&mut after_digit, digits >> 63));
        positions(starts).map(move |offset| at + offset)
    })
}

fn volatile_part(line: &[u8], at: usize) -> Option<Range<usize>> {
    let (before, rest) = line.split_at(at);
    if let Some(length) = clock_len(before, rest) {
        return Some(at - date_len(before)..at + length);
    }
    if before.last().is_some_and(|last| last.is_ascii_alphanumeric() || b"._".contains(last)) {
        return None;
    }
    let number = number_len(rest);
    let length = duration_len(rest)
        .or_else(|| address_len(before, rest))
        .or_else(|| is_labelled(before, &rest[..number], &rest[number..]).then_some(number))?;
    Some(at..at + length)
}

fn digits_len(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// With its fraction.
fn number_len(text: &[u8]) -> usize {
    let whole = digits_len(text);
    match text[whole..] {
        [b'.', b'0'..=b'9', ..] => whole + 1 + digits_len(&text[whole + 1..]),
        _ => whole,
    }
}

/// `10:00:00`, `10:00:00,123` or `00:01.5`, but neither a place such as `a.c:11:42:` nor a hardware address.
fn clock_len(before: &[u8], text: &[u8]) -> Option<usize> {
    let first = digits_len(text);
    let [b':', b'0'..=b'5', b'0'..=b'9', rest @ ..] = &text[first..] else { return None };
    let may_start = match before {
        [.., b'0'..=b'9', b'T'] | [.., b'/', _, _, _, _, b':'] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric() && !b":._".contains(last),
    };
    let (has_seconds, rest) = match rest {
        [b':', b'0'..=b'6', b'0'..=b'9', rest @ ..] => (true, rest),
        _ => (false, rest),
    };
    let fraction = match rest {
        [b'.' | b',', digits @ ..] if digits_len(digits) > 0 => 1 + digits_len(digits),
        [b'0'..=b'9', ..] | [b':', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', _, b':', ..] => return None,
        _ => 0,
    };
    let is_clock = first <= 2 && may_start && (has_seconds || rest.starts_with(b".") && fraction > 0);
    let half_of_day = if matches!(rest[fraction..], [b' ', b'A' | b'P', b'M', ..]) { 3 } else { 0 };
    is_clock.then_some(text.len() - rest.len() + fraction + half_of_day)
}

/// The length of the date that `before` ends with: `2027-01-02T`, `02/May/2024:`, `Mon Jan  4 `, `04 Jan 2027 `.
fn date_len(before: &[u8]) -> usize {
    let is_name = |field: &[u8]| {
        field.len() == 3 && NAMES_IN_DATES.split(|&byte| byte == b' ').any(|name| name == field)
    };
    let mut rest = before.strip_suffix(b"T").unwrap_or(before);
    let mut length = 0;
    let mut numbers = 0;
    for _ in 0..4 {
        let gap = rest.iter().rev().take(2).take_while(|byte| b" -/.,:".contains(byte)).count();
        let is_joined = matches!(rest, [.., b'-' | b'/' | b'.']);
        rest = &rest[..rest.len() - gap];
        let field = &rest[rest.len()
            - rest.iter().rev().take(5).take_while(|byte| byte.is_ascii_alphanumeric()).count()..];
        rest = &rest[..rest.len() - field.len()];
        let is_number = (1..=4).contains(&field.len()) && digits_len(field) == field.len();
        numbers += usize::from(is_number);
        if is_number && numbers == 3 && is_joined {
            return before.len() - rest.len();
        } else if is_name(field) {
            length = before.len() - rest.len();
        } else if !is_number {
            break;
        } else if numbers == 2 && length > 0 {
            length = before.len() - rest.len();
        }
    }
    length
}

/// `3ms`, `0.5 s`, or the start of `1m30s` and `1h 2m 3s`.
fn duration_len(text: &[u8]) -> Option<usize> {
    let mut rest = text;
    // Hours and minutes are too like other units to count alone.
    for _ in 0..3 {
        let after_number = &rest[number_len(rest)..];
        let unit = after_number.strip_prefix(b" ").unwrap_or(after_number);
        let letters =
            unit.iter().take(13).take_while(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii()).count();
        let (unit, after) = unit.split_at(letters);
        if !matches!(unit, b"h" | b"m") {
            let is_whole = !after.first().is_some_and(|next| next.is_ascii_digit() || *next == b'_');
            return (is_whole && UNITS.contains(&unit)).then_some(text.len() - after.len());
        }
        rest = Some(after.strip_prefix(b" ").unwrap_or(after)).filter(|rest| digits_len(rest) > 0)?;
    }
    None
}

/// As in `<Session object at 0x7f402adeca90>`.
fn address_len(before: &[u8], text: &[u8]) -> Option<usize> {
    let digits = text.strip_prefix(b"0x").filter(|_| before.ends_with(b" at "))?;
    let length = digits.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    (length >= 8).then_some(2 + length)
}

/// `duration_ms: 1.5`, `[  12.345678]` at the start of a line, `sshd[812]:` or `thread 'main' (812)`.
fn is_labelled(before: &[u8], number: &[u8], after: &[u8]) -> bool {
    match (before, after) {
        ([.., b'a'..=b'z', b'['], [b']', b':', b' ', ..]) => true,
        ([.., b'\'', b' ', b'('], [b')', ..]) => before.starts_with(b"thread "),
        ([b'[', ..], [b']', ..]) if before.len() < 8 && before.trim_ascii_end() == b"[" => {
            number.contains(&b'.')
        }
        ([.., b' ' | b':' | b'='], _) => {
            let key = &before[..before.len()
                - before.iter().rev().take(4).take_while(|byte| b" :=\"".contains(byte)).count()];
            let ends_key = |end: &&[u8]| {
                key.len() >= end.len() && key[key.len() - end.len()..].eq_ignore_ascii_case(end)
            };
            let is_whole = !matches!(after, [b'.' | b'-' | b':', b'0'..=b'9', ..] | [b'a'..=b'z' | b'A'..=b'Z', ..] | [b' ', b'a'..=b'z', ..]);
            is_whole && KEYS.iter().any(ends_key)
        }
        _ => false,
    }
}
