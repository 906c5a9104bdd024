//! Respells a regular expression from jq's dialect, Oniguruma's Perl syntax, for fancy-regex.

use std::fmt::Write;

use crate::stop::{Result, Stop};

/// What POSIX classes mean to Oniguruma. fancy-regex would take them as ASCII.
const POSIX: [(&str, &str); 14] = [
    ("alpha", r"\p{Alphabetic}"),
    ("alnum", r"\p{Alphabetic}\d"),
    ("upper", r"\p{Uppercase}"),
    ("lower", r"\p{Lowercase}"),
    ("digit", r"\d"),
    ("xdigit", "0-9A-Fa-f"),
    ("space", r"\s"),
    ("blank", r"\t\p{Zs}"),
    ("punct", r"\p{P}\p{S}"),
    ("cntrl", r"\p{Cc}"),
    ("graph", r"[^\s\p{Cc}\p{Cn}]"),
    ("print", r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]"),
    ("word", r"\w"),
    ("ascii", r"\x00-\x7f"),
];

/// `$` also matches before a final line break, which takes a slow lookahead. So that is spelled out only if
/// the text `ends_in_newline`.
pub fn respell(pattern: &str, ends_in_newline: bool, is_extended: bool) -> Result<String> {
    let mut respeller = Respeller { rest: pattern, out: String::new(), ends_in_newline, is_extended };
    while let Some(next) = respeller.take() {
        respeller.outside_class(next)?;
    }
    Ok(respeller.out)
}

struct Respeller<'a> {
    rest: &'a str,
    out: String,
    ends_in_newline: bool,
    is_extended: bool,
}

impl Respeller<'_> {
    fn take(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes all up to `end`, and skips that.
    fn until(&mut self, end: &str) -> String {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken.into()
    }

    fn literal(&mut self, character: char) {
        let _ = write!(self.out, "\\x{{{:x}}}", u32::from(character));
    }

    fn outside_class(&mut self, next: char) -> Result<()> {
        match next {
            '\\' if self.skip("Z") => self.out += r"(?=\n?\z)",
            '\\' => self.escape(false)?,
            '[' => self.class()?,
            '$' if self.ends_in_newline => self.out += r"(?:$|(?=\n\z))",
            '#' if self.is_extended => drop(self.until("\n")),
            '(' if self.skip("?#") => drop(self.until(")")),
            '{' if !self.starts_repetition() => self.literal('{'),
            _ => self.out.push(next),
        }
        Ok(())
    }

    fn starts_repetition(&self) -> bool {
        let Some((counts, _)) = self.rest.split_once('}') else { return false };
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
    }

    /// After a backslash.
    fn escape(&mut self, in_class: bool) -> Result<()> {
        if self.rest.starts_with(|digit| digit == '0' || in_class && matches!(digit, '1'..='7')) {
            return self.byte(8, 3);
        }
        match self.take() {
            Some('Q') => self.until(r"\E").chars().for_each(|character| self.literal(character)),
            Some(letter @ ('p' | 'P' | 'x')) if self.skip("{") => {
                let name = self.until("}");
                let _ = write!(self.out, "\\{letter}{{{name}}}");
            }
            Some('x') => self.byte(16, 2)?,
            Some('c') if let Some(letter) = self.take() => self.literal(char::from(letter as u8 & 0x1f)),
            // To jq these are plain letters and signs.
            Some(plain @ ('h' | 'H' | 'p' | 'P' | 'u' | 'U' | 'v')) => self.literal(plain),
            Some(sign) if !sign.is_ascii_alphanumeric() => self.literal(sign),
            other => self.out.extend(['\\'].into_iter().chain(other)),
        }
        Ok(())
    }

    /// A byte, given in at most `most` digits. jq would match one above 127 against part of a character.
    fn byte(&mut self, radix: u32, most: usize) -> Result<()> {
        let count = self.rest.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        let code = u32::from_str_radix(digits, radix).unwrap_or(0);
        let refuse =
            || Stop::unsupported(format!(r"Regex failure: write a code above 127 as \x{{{code:x}}}"));
        self.literal(char::from_u32(code).filter(char::is_ascii).ok_or_else(refuse)?);
        Ok(())
    }

    /// After an opening bracket. jq knows no nested classes and no set operations.
    fn class(&mut self) -> Result<()> {
        self.out += if self.rest.starts_with('^') { "[^" } else { "[" };
        self.skip("^");
        let (mut is_first, mut can_start_range, mut in_range) = (true, false, false);
        while let Some(next) = self.take() {
            let is_set = match next {
                ']' if !is_first => {
                    self.out.push(']');
                    break;
                }
                '-' if can_start_range && !self.rest.starts_with(']') => {
                    self.out.push('-');
                    (can_start_range, in_range) = (false, true);
                    continue;
                }
                '[' if self.posix_class() => true,
                '\\' => {
                    let is_set = self.rest.starts_with(['d', 'D', 's', 'S', 'w', 'W', 'p', 'P']);
                    self.escape(true)?;
                    is_set
                }
                _ => {
                    self.literal(next);
                    false
                }
            };
            (is_first, can_start_range, in_range) = (false, !is_set && !in_range, false);
        }
        Ok(())
    }

    fn posix_class(&mut self) -> bool {
        for (name, members) in POSIX {
            for negation in ["", "^"] {
                if self.skip(&format!(":{negation}{name}:]")) {
                    let _ = write!(self.out, "[{negation}{members}]");
                    return true;
                }
            }
        }
        false
    }
}
