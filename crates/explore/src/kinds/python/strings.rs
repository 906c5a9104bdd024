//! String and bytes literals.

use super::parser::{Parser, Step, Stop};

impl Parser<'_> {
    /// Literals that follow each other are one string, as `pprint` writes a long one.
    pub fn strings(&mut self) -> Step {
        self.json.push(b'"');
        loop {
            self.literal()?;
            let end = self.at;
            self.peek()?;
            if !matches!(self.text.as_bytes()[self.at..], [b'\'' | b'"', ..] | [b'b', b'\'' | b'"', ..]) {
                self.at = end;
                self.json.push(b'"');
                return Ok(());
            }
        }
    }

    /// Bytes keep their escapes, since they need not be text.
    fn literal(&mut self) -> Step {
        let bytes = self.text.as_bytes();
        let keeps_escapes = matches!(bytes[self.at], b'b' | b'r');
        self.at += usize::from(bytes[self.at].is_ascii_alphabetic());
        let quote = bytes[self.at];
        self.is_beyond_json |= quote == b'\'';
        self.at += 1;
        loop {
            let rest = &bytes[self.at..];
            let length = memchr::memchr3(quote, b'\\', b'\n', rest).ok_or(Stop::End)?;
            spill_json::escape(&rest[..length], &mut self.json);
            self.at += length;
            match rest[length..] {
                [b'\n', ..] => return Err(Stop::Expected("a closing quote")),
                [b'\\'] => return Err(Stop::End),
                [b'\\', b'\'' | b'"' | b'\\', ..] => self.escape()?,
                [b'\\', ..] if keeps_escapes => self.put('\\', 1),
                [b'\\', ..] => self.escape()?,
                _ => {
                    self.at += 1;
                    return Ok(());
                }
            }
        }
    }

    fn escape(&mut self) -> Step {
        let rest = &self.text.as_bytes()[self.at + 1..];
        let (skipped, digits, radix) = match rest[0] {
            b'x' => (1, 2, 16),
            b'u' => (1, 4, 16),
            b'U' => (1, 8, 16),
            b'0'..=b'7' => (0, rest.iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count(), 8),
            letter => {
                match br#"abtnvfr'"\"#.iter().position(|&known| known == letter) {
                    Some(index) => self.put(char::from(b"\x07\x08\t\n\x0b\x0c\r'\"\\"[index]), 2),
                    None => self.put('\\', 1),
                }
                return Ok(());
            }
        };
        let code = rest.get(skipped..skipped + digits).ok_or(Stop::End)?;
        let code =
            code.iter().try_fold(0, |code, &digit| Some(code * radix + char::from(digit).to_digit(radix)?));
        match code.map(|code| (code, char::from_u32(code))) {
            Some((_, Some(character))) => self.put(character, 1 + skipped + digits),
            Some((surrogate @ ..=0xffff, None)) => {
                self.json.extend_from_slice(format!("\\u{surrogate:x}").as_bytes());
                self.at += 1 + skipped + digits;
            }
            _ => return Err(Stop::Expected("a valid escape")),
        }
        Ok(())
    }

    /// Writes `character` for the next `length` bytes.
    fn put(&mut self, character: char, length: usize) {
        spill_json::escape(character.encode_utf8(&mut [0; 4]).as_bytes(), &mut self.json);
        self.at += length;
    }
}
