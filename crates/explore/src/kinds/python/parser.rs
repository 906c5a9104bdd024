//! Containers, numbers and names.

use crate::kinds::convert::{self, Converted, MAX_DEPTH, MAX_REMARK, Source};
use crate::views::Misfit;

pub struct Parser<'a> {
    source: &'a Source<'a>,
    pub text: &'a str,
    pub at: usize,
    pub json: Vec<u8>,
    depth: usize,
    /// Something was read that JSON has no syntax for.
    pub is_beyond_json: bool,
    /// The number of objects that became the string that they were printed as.
    pub kept_as_text: usize,
}

pub enum Stop {
    /// The text ends. What was written of the value is closed, or else taken back.
    End,
    Expected(&'static str),
    TooDeep,
}

pub type Step<T = ()> = Result<T, Stop>;

impl<'a> Parser<'a> {
    pub fn new(source: &'a Source) -> Self {
        let json = Vec::with_capacity(source.text.len());
        Self { source, text: &source.text, at: 0, json, depth: 0, is_beyond_json: false, kept_as_text: 0 }
    }

    /// One container or several, and then at most a short remark.
    pub fn values(&mut self) -> Result<Converted, Misfit> {
        let mut rest = self.text;
        while matches!(self.peek(), Ok(b'[' | b'{' | b'(')) {
            let written = self.json.len();
            match self.value() {
                Ok(()) => self.json.push(b'\n'),
                Err(Stop::End) if self.source.is_cut => self.at = self.text.len(),
                Err(Stop::End) => return Err(self.source.fault(self.text.len(), "a value is not closed")),
                Err(Stop::TooDeep) => return Err(convert::too_deep(MAX_DEPTH)),
                Err(Stop::Expected(_)) if written > 0 && rest.len() <= MAX_REMARK && !rest.contains('\'') => {
                    self.json.truncate(written);
                    break;
                }
                Err(Stop::Expected(what)) => {
                    return Err(self.source.fault(self.at, &format!("expected {what}")));
                }
            }
            rest = &self.text[self.at..];
        }
        let read = self.text.len() - rest.len();
        if self.json.is_empty() || rest.trim().len() > MAX_REMARK.min(read) {
            return Err(self.source.fault(self.at, "expected a list, a dict or a tuple"));
        }
        let notes = [
            convert::remark("skipped_end", rest.as_bytes()),
            convert::counted("kept_as_text", self.kept_as_text),
        ];
        Ok(Converted { json: std::mem::take(&mut self.json), notes: notes.into_iter().flatten().collect() })
    }

    pub fn value(&mut self) -> Step {
        match self.peek()? {
            b'\'' | b'"' => self.whole(Self::strings),
            b'[' => self.nested(|parser| parser.items(b']', Self::value).map(drop)),
            b'(' => self.nested(Self::tuple),
            b'{' => self.nested(Self::dict_or_set),
            b'<' => self.angled(),
            b'0'..=b'9' | b'-' | b'+' | b'.' => self.number(),
            _ => self.whole(Self::name),
        }
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Step<u8> {
        loop {
            match *self.text.as_bytes().get(self.at).ok_or(Stop::End)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    /// Takes `byte` if it comes next.
    #[inline]
    pub fn take(&mut self, byte: u8) -> Step<bool> {
        let is_next = self.peek()? == byte;
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    /// Reads what follows an opening bracket.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        if self.depth == MAX_DEPTH {
            return Err(Stop::TooDeep);
        }
        self.at += 1;
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    /// Writes all of something, or nothing.
    #[inline]
    fn whole(&mut self, read: impl FnOnce(&mut Self) -> Step) -> Step {
        let written = self.json.len();
        read(self).inspect_err(|_| self.json.truncate(written))
    }

    /// Calls `item` for each up to the `closer`, and returns whether there was a comma.
    pub fn each(&mut self, closer: u8, mut item: impl FnMut(&mut Self) -> Step) -> Step<bool> {
        let mut has_comma = false;
        while !self.take(closer)? {
            item(self)?;
            self.json.push(b',');
            if self.take(b',')? {
                has_comma = true;
            } else if self.peek()? != closer {
                return Err(Stop::Expected("a comma or a closing bracket"));
            }
        }
        Ok(has_comma)
    }

    fn items(&mut self, closer: u8, item: impl FnMut(&mut Self) -> Step) -> Step<bool> {
        self.json.push(b'[');
        let outcome = self.each(closer, item);
        convert::close(b']', &mut self.json);
        outcome
    }

    /// Without a comma, round brackets only group, as around the pieces of a long string.
    fn tuple(&mut self) -> Step {
        let open = self.json.len();
        let has_comma = self.items(b')', Self::value)?;
        self.is_beyond_json |= has_comma;
        if !has_comma && self.json.len() > open + "[]".len() {
            self.json.pop();
            self.json.remove(open);
        }
        Ok(())
    }

    fn dict_or_set(&mut self) -> Step {
        let open = self.json.len();
        let mut is_dict = None;
        let outcome = self.items(b'}', |parser| {
            let written = parser.json.len();
            parser.whole(|parser| parser.key_or_item(&mut is_dict))?;
            if is_dict == Some(true) {
                let keyed = parser.json.len();
                let outcome = parser.value();
                if parser.json.len() == keyed {
                    parser.json.truncate(written);
                }
                outcome?;
            }
            Ok(())
        });
        if is_dict != Some(false) {
            self.json[open] = b'{';
            self.json.pop();
            self.json.push(b'}');
        }
        outcome.map(drop)
    }

    fn key_or_item(&mut self, is_dict: &mut Option<bool>) -> Step {
        let start = self.at;
        let written = self.json.len();
        self.value()?;
        let printed = &self.text[start..self.at];
        let has_colon = self.take(b':')?;
        if *is_dict.get_or_insert(has_colon) != has_colon {
            return Err(Stop::Expected("a key and a colon"));
        }
        if has_colon {
            match self.json[written] {
                b'"' => {}
                b'[' | b'{' => {
                    self.json.truncate(written);
                    convert::string(printed.trim().as_bytes(), &mut self.json);
                }
                _ => {
                    self.is_beyond_json = true;
                    self.json.insert(written, b'"');
                    self.json.push(b'"');
                }
            }
            self.json.push(b':');
        }
        Ok(())
    }

    /// Such as `<memory at 0x7f>`.
    fn angled(&mut self) -> Step {
        let mut open = 0;
        let is_end = |byte| {
            open += i32::from(byte == b'<') - i32::from(byte == b'>');
            open == 0 || byte == b'\n'
        };
        let start = self.at;
        self.at += self.text[start..].bytes().position(is_end).ok_or(Stop::End)?;
        if self.text.as_bytes()[self.at] != b'>' {
            return Err(Stop::Expected("a closing angle bracket"));
        }
        self.at += 1;
        self.keep_as_text(start);
        Ok(())
    }

    pub fn keep_as_text(&mut self, start: usize) {
        self.kept_as_text += 1;
        convert::string(&self.text.as_bytes()[start..self.at], &mut self.json);
    }

    /// The bytes from here on that pass `test`. They are not known to be all if the text ends with them.
    pub fn word(&self, test: impl Fn(u8) -> bool) -> Step<&'a str> {
        let rest = &self.text[self.at..];
        Ok(&rest[..rest.bytes().position(|byte| !test(byte)).ok_or(Stop::End)?])
    }

    fn number(&mut self) -> Step {
        let word = self.word(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte))?;
        let start = self.at;
        self.at += word.len();
        if word == "..." || word.ends_with('j') {
            self.keep_as_text(start);
        } else if word == "-inf" {
            self.json.extend_from_slice(b"-Infinity");
        } else if !convert::decimal(word, &mut self.json) {
            let plain = word.replace('_', "");
            if !convert::decimal(&plain, &mut self.json) && !convert::integer(&plain, &mut self.json) {
                self.at = start;
                return Err(Stop::Expected("a number"));
            }
        }
        Ok(())
    }

    fn name(&mut self) -> Step {
        let start = self.at;
        let name = self.word(is_in_name)?;
        let literal = match (name, self.text.as_bytes()[start + name.len()]) {
            ("b" | "u" | "r", b'\'' | b'"') => return self.strings(),
            ("None", _) => "null",
            ("True", _) => "true",
            ("False", _) => "false",
            ("nan", _) => "NaN",
            ("inf", _) => "Infinity",
            ("NaT", _) => "null",
            (_, b'(') => return self.call(name),
            _ if name.contains('.') || name == "Ellipsis" => {
                self.at += name.len();
                self.keep_as_text(start);
                return Ok(());
            }
            _ => return Err(Stop::Expected("a value")),
        };
        self.at += name.len();
        self.is_beyond_json = true;
        self.json.extend_from_slice(literal.as_bytes());
        Ok(())
    }
}

pub fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | 0x80..)
}
