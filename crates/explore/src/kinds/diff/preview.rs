//! The totals of a diff, then its files by lines changed. A series also gets its authors and its first commits.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::HashMap;

use super::names::shown;
use super::parse::{Changes, Commit, File, parse};
use crate::budget::cost;
use crate::outline::digest::{closing, fitting, preamble, quoted};
use crate::outline::{Block, label};
use crate::views::{Call, Preview};

/// Kept for the row that counts what is left out of a list.
const LAST_ROW: usize = 32;

/// All changes to one path.
struct Changed<'a> {
    path: Cow<'a, [u8]>,
    added: usize,
    removed: usize,
    times: usize,
    largest: &'a File<'a>,
}

pub fn preview(text: &[u8], budget: usize) -> Preview {
    let changes = parse(text);
    let paths = by_path(&changes.files);
    let first_commit = changes.commits.first().map(|commit| commit.block);
    let first_file = changes.files.first().map(|file| file.block);
    let start = first_commit.into_iter().chain(first_file).min_by_key(|block| block.first);

    let mut rows = fitting(quoted(preamble(text, start.as_slice()), 1), budget / 6).concat();
    let after = closing(&text[changes.end..], changes.line_count, budget / 6);
    let room = |rows: &str| budget.saturating_sub(cost(rows) + cost(&after));
    rows += &totals(&changes, &paths);
    if changes.commits.len() > 1 {
        rows += &authors(&changes.commits, budget / 5);
    }
    let commits = changes.commits.iter().map(|commit| row(&commit.block, &commit.label()));
    rows += &list(commits, "commits", room(&rows) / if paths.is_empty() { 1 } else { 3 });
    rows += &list(paths.iter().map(Changed::row), "files", room(&rows));

    let first_call = match paths.first() {
        Some(most) if changes.commits.len() <= 1 => {
            let block = most.largest.block;
            Call::new("read").with("lines", format!("{}-{}", block.first, block.last))
        }
        None if changes.commits.is_empty() => Call::new("read"),
        _ => Call::new("outline").with("depth", 1),
    };
    Preview::new(rows + &after, first_call)
}

fn row(block: &Block, label: &str) -> String {
    format!("{}-{}\t{label}\n", block.first, block.last)
}

/// The first rows that fit, and how many more there are.
fn list(rows: impl ExactSizeIterator<Item = String>, what: &str, budget: usize) -> String {
    let count = rows.len();
    let rows = fitting(rows, budget.saturating_sub(LAST_ROW));
    match count - rows.len() {
        0 => rows.concat(),
        more => format!("{}[+{more} more {what}]\n", rows.concat()),
    }
}

/// The most changed first.
fn by_path<'a>(files: &'a [File<'a>]) -> Vec<Changed<'a>> {
    let mut places = HashMap::default();
    let mut paths = Vec::new();
    for file in files {
        let place = *places.entry(file.names.path()).or_insert_with_key(|path| {
            paths.push(Changed { path: path.clone(), added: 0, removed: 0, times: 0, largest: file });
            paths.len() - 1
        });
        let changed = &mut paths[place];
        changed.added += file.added;
        changed.removed += file.removed;
        changed.times += 1;
        if file.added + file.removed > changed.largest.added + changed.largest.removed {
            changed.largest = file;
        }
    }
    paths.sort_by_key(|changed| Reverse(changed.added + changed.removed));
    paths
}

impl Changed<'_> {
    fn row(&self) -> String {
        let Self { path, added, removed, times, largest } = self;
        match times {
            1 => row(&largest.block, &largest.label()),
            _ => row(&largest.block, &format!("{} +{added} -{removed} in {times} diffs", shown(path))),
        }
    }
}

fn totals(changes: &Changes, paths: &[Changed]) -> String {
    let mut totals = Vec::new();
    if let [first, .., last] = &changes.commits[..] {
        totals.push(counted(changes.commits.len(), "commit"));
        if !first.date.is_empty() {
            totals.push(format!("the first of {}, the last of {}", label(first.date), label(last.date)));
        }
    }
    if !paths.is_empty() {
        let added: usize = paths.iter().map(|changed| changed.added).sum();
        let removed: usize = paths.iter().map(|changed| changed.removed).sum();
        totals.push(format!("{} changed, +{added} -{removed}", counted(paths.len(), "file")));
    }
    let binary = paths.iter().filter(|changed| changed.largest.is_binary).count();
    if binary > 0 {
        totals.push(format!("{binary} binary"));
    }
    if paths.iter().any(|changed| changed.times > 1) {
        totals.push("a file's range is that of its largest diff".into());
    }
    if totals.is_empty() { String::new() } else { totals.join("; ") + "\n" }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn authors(commits: &[Commit], budget: usize) -> String {
    let mut counts: HashMap<&[u8], usize> = HashMap::default();
    for name in commits.iter().map(Commit::author_name).filter(|name| !name.is_empty()) {
        *counts.entry(name).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(name, count)| (Reverse(count), name));
    let mut named =
        fitting(counts.iter().map(|(name, count)| format!(" {} ({count}),", label(name))), budget);
    if named.len() < counts.len() {
        named.push(" …".into());
    }
    match counts.len() {
        0 => String::new(),
        all => format!("{}:{}\n", counted(all, "author"), named.concat().trim_end_matches(',')),
    }
}
