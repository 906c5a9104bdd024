//! Reads commits, files and hunks. A hunk is read by the counts in its header, so no content is taken for a header.

use super::names::Names;
use crate::outline::{Block, lines};

/// Ranges of lines nest: a commit holds the files that start within it, and a file its hunks.
#[derive(Default)]
pub struct Changes<'a> {
    pub commits: Vec<Commit<'a>>,
    pub files: Vec<File<'a>>,
    pub hunks: Vec<Block>,
    /// Where the text after the last commit or file starts.
    pub end: usize,
    pub line_count: usize,
}

pub struct Commit<'a> {
    pub block: Block,
    pub id: &'a [u8],
    pub author: &'a [u8],
    pub date: &'a [u8],
    pub subject: &'a [u8],
}

pub struct File<'a> {
    pub block: Block,
    pub names: Names<'a>,
    pub added: usize,
    pub removed: usize,
    pub is_binary: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Outside,
    CommitHeader,
    Message,
    FileHeader,
    /// After `+++`, or between hunks.
    File,
    BinaryPatch,
}

/// The lines that a hunk has yet to bring.
#[derive(Default)]
struct Due {
    /// Of the old version. A merge has several, and is counted against the first, as `git diff --numstat` does.
    old: Vec<usize>,
    new: usize,
}

#[derive(Default)]
struct Parser<'a> {
    changes: Changes<'a>,
    state: State,
    due: Due,
    in_hunk: bool,
}

pub fn parse(text: &[u8]) -> Changes<'_> {
    let mut parser = Parser::default();
    let mut lines = lines(text).peekable();
    let mut number = 0;
    while let Some((start, line)) = lines.next() {
        number += 1;
        let next = lines.peek().copied().unwrap_or((text.len(), b""));
        let here = Block { first: number, last: number, depth: 0, head: start };
        if (parser.in_hunk && parser.content(line, number)) || parser.header(line, next.1, here) {
            parser.changes.end = next.0;
            if let Some(commit) = parser.changes.commits.last_mut() {
                commit.block.last = number;
            }
        }
    }
    Changes { line_count: number, ..parser.changes }
}

impl<'a> Parser<'a> {
    /// Takes a line of the open hunk, or else ends that.
    fn content(&mut self, line: &[u8], number: usize) -> bool {
        let (Some(file), Some(hunk)) = (self.changes.files.last_mut(), self.changes.hunks.last_mut()) else {
            return false;
        };
        if !line.starts_with(b"\\") {
            // Mail and editors strip the space from an empty line of context.
            let signs = line.get(..self.due.old.len()).unwrap_or_default();
            self.in_hunk = (line.is_empty() || !signs.is_empty()) && self.due.take(signs);
            if !self.in_hunk {
                return false;
            }
            file.added += usize::from(signs.starts_with(b"+"));
            file.removed += usize::from(signs.starts_with(b"-"));
        }
        hunk.last = number;
        file.block.last = number;
        true
    }

    /// Whether a line outside of hunks belongs to a commit or a file.
    fn header(&mut self, line: &'a [u8], next: &[u8], here: Block) -> bool {
        if let Some((id, subject)) = commit_header(line, next) {
            self.changes.commits.push(Commit { block: here, id, subject, author: b"", date: b"" });
            self.state = State::CommitHeader;
            return true;
        }
        let names_old = line.starts_with(b"--- ") && next.starts_with(b"+++ ");
        let is_command =
            line.starts_with(b"diff -") || (line.starts_with(b"Index: ") && next.starts_with(b"==="));
        let is_binary = line.starts_with(b"Binary files ") && line.ends_with(b" differ");
        if is_command || ((names_old || is_binary) && self.state != State::FileHeader) {
            let block = Block { depth: usize::from(!self.changes.commits.is_empty()), ..here };
            self.changes.files.push(File {
                block,
                names: Names::default(),
                added: 0,
                removed: 0,
                is_binary: false,
            });
            self.state = State::FileHeader;
        }
        match self.state {
            State::Outside => false,
            State::CommitHeader | State::Message => self.of_commit(line),
            State::FileHeader | State::File | State::BinaryPatch => self.of_file(line, here, is_binary),
        }
    }

    fn of_commit(&mut self, line: &'a [u8]) -> bool {
        let Some(commit) = self.changes.commits.last_mut() else { return false };
        let colon = memchr::memchr(b':', line).filter(|_| self.state == State::CommitHeader);
        match colon.map(|colon| (&line[..colon], line[colon + 1..].trim_ascii())) {
            Some((b"Author" | b"From", author)) => commit.author = author,
            Some((b"Date" | b"AuthorDate", date)) => commit.date = date,
            Some((b"Subject" | b"Message", subject)) => {
                commit.subject = subject;
                self.state = State::Message;
            }
            _ if line.is_empty() => self.state = State::Message,
            _ if self.state == State::Message && commit.subject.is_empty() => {
                commit.subject = line.trim_ascii()
            }
            _ => {}
        }
        true
    }

    fn of_file(&mut self, line: &'a [u8], here: Block, is_binary: bool) -> bool {
        let Some(file) = self.changes.files.last_mut() else { return false };
        if self.due.read(line) {
            self.changes.hunks.push(Block { depth: file.block.depth + 1, ..here });
            self.in_hunk = true;
            self.state = State::File;
        } else if self.state == State::FileHeader && file.names.read(line) {
            file.is_binary = is_binary || line == b"GIT binary patch";
            self.state = match line {
                b"GIT binary patch" => State::BinaryPatch,
                _ if is_binary || line.starts_with(b"+++ ") => State::File,
                _ => State::FileHeader,
            };
        } else if self.state != State::BinaryPatch {
            self.state = State::Outside;
            return false;
        }
        file.block.last = here.last;
        true
    }
}

/// The id of the commit that this line opens, and its subject if that is on the line too.
fn commit_header<'a>(line: &'a [u8], next: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let openings: [&[u8]; 4] = [b"commit ", b"Commit: '", b"Commit: ", b"From "];
    let after_word = openings.iter().find_map(|opening| line.strip_prefix(*opening));
    let from_id = after_word.unwrap_or(line);
    let (id, rest) = from_id.split_at(from_id.iter().take_while(|byte| byte.is_ascii_hexdigit()).count());
    match after_word {
        _ if id.len() < 7 => None,
        Some(_) => {
            let fields = ["Author:", "Merge:", "From:", "Date:", "gpg:", "Reflog:"];
            crate::kinds::sample::starts_with_any(next, &fields).then_some((id, b""))
        }
        None => {
            (rest.starts_with(b" ") && next.starts_with(b"diff --git ")).then_some((id, rest.trim_ascii()))
        }
    }
}

impl Due {
    /// Reads `@@ -1,5 +1,6 @@`, or a merge's `@@@ -1,5 -1,4 +1,6 @@@`.
    fn read(&mut self, line: &[u8]) -> bool {
        if !line.starts_with(b"@@") {
            return false;
        }
        self.old.clear();
        for range in line.split(|&byte| byte == b' ').skip(1) {
            match (range.first(), range.get(1..).and_then(length)) {
                (Some(b'-'), Some(length)) => self.old.push(length),
                (Some(b'+'), Some(length)) => {
                    self.new = length;
                    return !self.old.is_empty();
                }
                _ => break,
            }
        }
        false
    }

    /// Counts off a line with these signs, if one is due. No signs stand for context.
    fn take(&mut self, signs: &[u8]) -> bool {
        let is_removed = signs.contains(&b'-');
        for (place, due) in self.old.iter_mut().enumerate() {
            match (signs.get(place).unwrap_or(&b' '), is_removed, *due) {
                (b'+', false, _) | (b' ', true, _) => {}
                (b' ', false, 1..) | (b'-', true, 1..) => *due -= 1,
                _ => return false,
            }
        }
        self.new.checked_sub(usize::from(!is_removed)).map(|left| self.new = left).is_some()
    }
}

/// The number of lines in `12,5` or `12`.
fn length(range: &[u8]) -> Option<usize> {
    let range = str::from_utf8(range).ok()?;
    let (start, length) = range.split_once(',').unwrap_or((range, "1"));
    start.parse::<usize>().ok().and(length.parse().ok())
}
