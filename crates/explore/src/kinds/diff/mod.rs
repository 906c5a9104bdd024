//! A unified diff, or a series of commits with or without their diffs.

mod names;
mod parse;
mod preview;

use parse::{Commit, File, parse};

use super::sample::{self, starts_with_any};
use super::{Kind, Outliner};
use crate::outline::{Outline, label, lines, one_line};
use crate::views::{Text, Views};

pub const KIND: Kind = Kind {
    name: "diff",
    tell,
    preview: |views, budget| Ok(preview::preview(&views.text, budget)),
    data: None,
    outline: Outliner::Sections(outline),
};

/// The first commit or file starts within this much.
const HEAD: usize = 32 << 10;
const SHORT_ID: usize = 10;
const MAX_SUBJECT: usize = 72;

fn tell(text: &Text) -> bool {
    let head = sample::head(text, HEAD);
    let changes = parse(head);
    if changes.hunks.is_empty() && changes.commits.is_empty() && changes.files.len() < 2 {
        return false;
    }
    let windows = sample::windows(text);
    let fitting = windows.iter().filter(|window| is_of_changes(window)).count();
    // Only `git log` indents its messages. In the other forms a message may quote a failure at the margin.
    let quotes_freely =
        changes.commits.first().is_some_and(|first| !head[first.block.head..].starts_with(b"commit"));
    fitting * 4 >= windows.len() * 3 && (quotes_freely || !sample::reports_failure(text))
}

fn is_of_changes(window: &[u8]) -> bool {
    let lines: Vec<_> = lines(window).map(|(_, line)| line).filter(|line| !line.is_empty()).collect();
    let fits = |line: &[u8]| {
        let is_binary_patch = line.len() == 66 && line[0] == b'z';
        let headers =
            ["diff ", "index ", "new ", "old ", "deleted ", "rename ", "similarity ", "Binary ", "Only in "];
        b" +-@\\".contains(&line[0]) || is_binary_patch || starts_with_any(line, &headers)
    };
    let dates = lines.iter().filter(|line| starts_with_any(line, &["Date: ", "AuthorDate: "])).count();
    lines.len() < 3 || sample::percent(&lines, fits) >= 70 || dates * 80 >= lines.len()
}

fn outline(views: &Views) -> Outline {
    let text = &views.text;
    let changes = parse(text);
    let commits = changes.commits.iter().map(|commit| commit.block.named(commit.label()));
    let files = changes.files.iter().map(|file| file.block.named(file.label()));
    let hunks = changes.hunks.iter().map(|hunk| hunk.named(label(hunk.head_in(text))));
    let mut sections: Vec<_> = commits.chain(files).chain(hunks).collect();
    sections.sort_by_key(|section| section.first);
    sections.into()
}

impl Commit<'_> {
    fn label(&self) -> String {
        let id = label(&self.id[..self.id.len().min(SHORT_ID)]);
        let subject = one_line(self.subject, MAX_SUBJECT);
        match self.author_name() {
            b"" => format!("{id} {subject}"),
            name => format!("{id} {subject} ({})", label(name)),
        }
    }

    /// Without the address, and without the `<git.Actor "…">` that Python prints around both.
    fn author_name(&self) -> &[u8] {
        let author = self.author.strip_prefix(b"<git.Actor \"").unwrap_or(self.author);
        author[..memchr::memchr(b'<', author).filter(|&at| at > 0).unwrap_or(author.len())].trim_ascii()
    }
}

impl File<'_> {
    fn label(&self) -> String {
        let path = names::shown(&self.names.path());
        let fate = self.names.fate().map(|fate| format!(" ({fate})")).unwrap_or_default();
        match self.is_binary {
            true => format!("{path} binary{fate}"),
            false => format!("{path} +{} -{}{fate}", self.added, self.removed),
        }
    }
}
