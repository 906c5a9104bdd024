//! Comments, and strings of several lines. What stands in them is not code, and may have any indentation.

use memchr::memmem;

use crate::outline::indentation::Role;

/// Only this much of a line is searched for the start of a string. A longer line is data, or minified.
const MAX_LINE: usize = 1 << 10;

#[derive(Default)]
pub struct Spans {
    open: Option<Span>,
}

enum Span {
    /// With the text that ends it.
    Comment(&'static str),
    Quoted(&'static str),
    /// It ends at a line that opens with this word.
    HereDocument(Vec<u8>),
}

impl Spans {
    /// The role of this next line, unless it starts in code.
    pub fn role(&mut self, line: &[u8]) -> Option<Role> {
        let (end, role) = match &self.open {
            None => return self.start_in_code(line),
            Some(Span::Comment(end)) => (after(line, end), Role::Aside),
            Some(Span::Quoted(end)) => (after(line, end), Role::Inside),
            Some(Span::HereDocument(word)) => (line.strip_prefix(&word[..]), Role::Inside),
        };
        if let Some(rest) = end {
            self.open = opened_by(rest);
        }
        Some(role)
    }

    fn start_in_code(&mut self, line: &[u8]) -> Option<Role> {
        let end = match line {
            [b'/', b'*', ..] => "*/",
            [b'(', b'*', b' ' | b'*', ..] => "*)",
            [b'{', b'-', b' ' | b'|', ..] => "-}",
            [b'-', b'-', b'[', b'[', ..] => "]]",
            [b'=', b'b', b'e', b'g', b'i', b'n'] => "=end",
            [b'=', b'a'..=b'z', ..] if !line.starts_with(b"=cut") => "=cut",
            [b'#' | b';', ..] | [b'%', b'%', ..] | [b'/', b'/', ..] | [b'-', b'-', ..] => {
                return Some(Role::Aside);
            }
            _ => {
                self.open = opened_by(line);
                return None;
            }
        };
        self.open = after(line, end).is_none().then_some(Span::Comment(end));
        Some(Role::Aside)
    }
}

fn after<'a>(line: &'a [u8], end: &str) -> Option<&'a [u8]> {
    let end = end.as_bytes();
    let is_end = |&at: &usize| line[at..].starts_with(end) && (end != b"`" || !line[..at].ends_with(b"\\"));
    memchr::memchr_iter(end[0], line).find(is_end).map(|at| &line[at + end.len()..])
}

/// The string that is still open at the end of this code.
fn opened_by(code: &[u8]) -> Option<Span> {
    if code.len() > MAX_LINE {
        return None;
    }
    let mut rest = code;
    let mut may_have_here_document = matches!(code.last(), Some(b'A'..=b'Z'));
    while let Some(at) = memchr::memchr3(b'"', b'\'', b'`', rest) {
        let (before, quoted) = rest.split_at(at);
        may_have_here_document |= matches!(before, [.., b'<', b'<'] | [.., b'<', b'-' | b'~']);
        let end = match quoted {
            [b'"', b'"', b'"', ..] => "\"\"\"",
            [b'\'', b'\'', b'\'', ..] => "'''",
            [b'"', ..] if before.ends_with(b"r#") => "\"#",
            [b'`', ..] => "`",
            _ => {
                rest = after_short_string(quoted);
                continue;
            }
        };
        let opener = if end.len() == 3 { 3 } else { 1 };
        match after(&quoted[opener..], end) {
            Some(following) => rest = following,
            None if has_comment(before) || (end == "`" && before.contains(&b'/')) => return None,
            None => return Some(Span::Quoted(end)),
        }
    }
    may_have_here_document.then(|| here_document(code)).flatten()
}

fn has_comment(code: &[u8]) -> bool {
    code.windows(2).any(|pair| matches!(pair, b"//" | b"# " | b"/*"))
}

/// A quote that does not end on its line is taken for an apostrophe.
fn after_short_string(quoted: &[u8]) -> &[u8] {
    let mut at = 1;
    while let Some(&byte) = quoted.get(at) {
        if byte == quoted[0] {
            return &quoted[at + 1..];
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    &quoted[1..]
}

fn here_document(code: &[u8]) -> Option<Span> {
    let at = memmem::find(code, b" <<").or_else(|| memmem::find(code, b"(<<"))?;
    let signs = code[at + 3..].iter().take_while(|byte| b"<-~'\"".contains(byte)).count();
    let word = code[at + 3 + signs..].iter().take_while(|byte| byte.is_ascii_uppercase() || **byte == b'_');
    let word: Vec<u8> = word.copied().collect();
    (word.len() >= 2).then_some(Span::HereDocument(word))
}
