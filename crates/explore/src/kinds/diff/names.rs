//! What the header of a file says about its path, and about what became of it.

use std::borrow::Cow;

use crate::kinds::sample::starts_with_any;
use crate::outline::one_line;

const MAX_PATH: usize = 200;

#[derive(Default)]
pub struct Names<'a> {
    /// What follows `diff --git` or the like. It is all there is for an empty file or a change of mode.
    command: &'a [u8],
    old: &'a [u8],
    new: &'a [u8],
    moved_from: &'a [u8],
    moved_to: &'a [u8],
    /// Such as `new` or `renamed from`.
    fate: &'static str,
}

impl<'a> Names<'a> {
    /// Takes a line, if it is one of a file's header.
    pub fn read(&mut self, line: &'a [u8]) -> bool {
        let after = |opening: &str| line.strip_prefix(opening.as_bytes());
        if let Some(path) = after("--- ") {
            self.old = without_time(path);
        } else if let Some(path) = after("+++ ") {
            self.new = without_time(path);
        } else if let Some(paths) = after("diff --git ") {
            // Both halves are the same path, or else the lines of a rename follow.
            self.command = paths.get(paths.len() / 2 + 1..).unwrap_or(paths);
        } else if line.starts_with(b"diff -") || line.starts_with(b"Index: ") {
            self.command = line.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
        } else if let Some(paths) = after("Binary files ").and_then(|rest| rest.strip_suffix(b" differ")) {
            if self.command.is_empty() {
                self.command = memchr::memmem::rfind(paths, b" and ").map_or(paths, |and| &paths[and + 5..]);
            }
        } else if let Some(path) = after("rename from ").or(after("copy from ")) {
            self.moved_from = path;
            self.fate = if line.starts_with(b"copy") { "copied from" } else { "renamed from" };
        } else if let Some(path) = after("rename to ").or(after("copy to ")) {
            self.moved_to = path;
        } else if line.starts_with(b"new file mode") {
            self.fate = "new";
        } else if line.starts_with(b"deleted file mode") {
            self.fate = "deleted";
        } else if line.starts_with(b"new mode") {
            self.fate = "new mode";
        } else {
            return starts_with_any(
                line,
                &["index ", "old mode", "mode ", "similarity", "dissimilarity", "===", "GIT binary"],
            );
        }
        true
    }

    /// The path after the change or, of a deleted file, before it.
    pub fn path(&self) -> Cow<'a, [u8]> {
        if !self.moved_to.is_empty() {
            return unquoted(self.moved_to);
        }
        let named = [self.new, self.old].into_iter().find(|path| !path.is_empty() && !is_absent(path));
        let path = named.unwrap_or(self.command);
        // Without git's prefixes, both sides have the same path.
        let has_prefix =
            matches!(path.strip_prefix(b"\"").unwrap_or(path), [b'a' | b'b' | b'c' | b'i' | b'w', b'/', ..]);
        let prefix = if has_prefix && (named.is_none() || self.old != self.new) { 2 } else { 0 };
        match unquoted(path) {
            Cow::Borrowed(path) => Cow::Borrowed(&path[prefix..]),
            Cow::Owned(path) => Cow::Owned(path[prefix..].to_vec()),
        }
    }

    /// What became of the file, unless it was only edited.
    pub fn fate(&self) -> Option<String> {
        match self.fate {
            fate if !self.moved_from.is_empty() => {
                Some(format!("{fate} {}", shown(&unquoted(self.moved_from))))
            }
            "" if is_absent(self.old) => Some("new".into()),
            "" if is_absent(self.new) => Some("deleted".into()),
            "" => None,
            fate => Some(fate.into()),
        }
    }
}

pub fn shown(path: &[u8]) -> String {
    one_line(path, MAX_PATH)
}

fn is_absent(path: &[u8]) -> bool {
    matches!(path, b"/dev/null" | b"None")
}

fn without_time(path: &[u8]) -> &[u8] {
    &path[..memchr::memchr(b'\t', path).unwrap_or(path.len())]
}

/// Git puts a path with unusual bytes in quotes, and writes those in octal.
fn unquoted(path: &[u8]) -> Cow<'_, [u8]> {
    let [b'"', quoted @ .., b'"'] = path else { return path.into() };
    let mut rest = quoted;
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return bytes.into(),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4)
            }
            [b'\\', escaped @ (b'"' | b'\\'), ..] => (escaped, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
