//! The escape sequences that programs send to a terminal.

pub const ESC: u8 = 0x1b;
const BELL: u8 = 7;
/// A title or link that has not ended by then was never one.
const MAX_COMMAND: usize = 2048;

/// How many of the bytes that follow an [`ESC`] belong to its sequence. None of them is a line break.
pub fn sequence_len(rest: &[u8]) -> usize {
    let ended = |from: usize, inside: std::ops::RangeInclusive<u8>| {
        let end = from + rest[from..].iter().take_while(|byte| inside.contains(byte)).count();
        end + usize::from(rest.get(end).is_some_and(u8::is_ascii_graphic))
    };
    match rest.first() {
        Some(b'[') => ended(1, b'0'..=b'?'),
        Some(b']') => {
            let rest = &rest[..rest.len().min(MAX_COMMAND)];
            match memchr::memchr3(BELL, ESC, b'\n', rest) {
                Some(end) if rest[end] != b'\n' => end + usize::from(rest[end] == BELL),
                _ => 1,
            }
        }
        _ => ended(0, b'!'..=b'/'),
    }
}

/// `line` without its escape sequences, in `scratch` if it has any.
///
/// One that moves to the first column becomes the carriage return that it amounts to.
pub fn strip<'a>(line: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    strip_and_visit(line, scratch, |_| {})
}

/// The same, and gives `visit` each sequence without its [`ESC`].
pub fn strip_and_visit<'a>(
    line: &'a [u8],
    scratch: &'a mut Vec<u8>,
    mut visit: impl FnMut(&[u8]),
) -> &'a [u8] {
    scratch.clear();
    let mut rest = line;
    while let Some(at) = memchr::memchr(ESC, rest) {
        scratch.extend_from_slice(&rest[..at]);
        let sequence;
        (sequence, rest) = rest[at + 1..].split_at(sequence_len(&rest[at + 1..]));
        visit(sequence);
        if matches!(sequence, b"[G" | b"[0G" | b"[1G") {
            scratch.push(b'\r');
        }
    }
    if rest.len() == line.len() {
        return line;
    }
    scratch.extend_from_slice(rest);
    scratch
}

/// Applies backspaces and drops the other control characters, except tabs.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{8}' => drop(shown.pop()),
            '\0' => shown.push(' '),
            _ if character.is_control() && character != '\t' => {}
            _ => shown.push(character),
        }
    }
    shown
}

/// Whether the sequence that follows an [`ESC`] sets text in red, or on red.
pub fn is_red(sequence: &[u8]) -> bool {
    let [b'[', codes @ .., b'm'] = sequence else { return false };
    // After 38 and 48 come the numbers of a palette, which mean something else.
    let mut codes = codes.split(|&byte| byte == b';').take_while(|code| !matches!(*code, b"38" | b"48"));
    codes.any(|code| matches!(code, b"31" | b"91" | b"41" | b"101"))
}
