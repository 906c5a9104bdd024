//! What the kinds share that are read by conversion to JSON.

mod json;

use std::borrow::Cow;

pub use json::{children, close, decimal, integer, object, string};
use spill_json::lossy;

use super::sample::reports_failure;
use crate::budget::{boundary, clip, cost, quote};
use crate::outline::{lines, one_line};
use crate::views::{Call, Data, Misfit, Note, Preview, Text, Views};
use crate::{shape, terminal};

pub const MAX_DEPTH: usize = 256;
/// Aliases and entities may add this much, and [`EXPANSION_PER_BYTE`] for each byte of the text.
const EXPANSION: usize = 8 << 20;
const EXPANSION_PER_BYTE: usize = 4;
const MAX_EXPANSION: usize = 64 << 20;
/// How much other text may stand before the data, and how much after it.
pub const MAX_REMARK: usize = 240;
const MAX_REMARK_LINES: usize = 4;
const FENCE: &[u8] = b"```";
const SAMPLE_BYTES: usize = 16 << 10;
const CAUSE_BYTES: usize = 100;

/// A format, and how much of it is read.
pub struct Converter<T = Converted> {
    /// Where in this line the data starts, if it does.
    pub opening: fn(&[u8]) -> Option<usize>,
    pub convert: fn(&Source) -> Result<T, Misfit>,
    pub max_bytes: usize,
    /// The preview of a larger text covers this much.
    pub previewed_bytes: usize,
}

#[derive(Clone)]
pub struct Source<'a> {
    pub text: Cow<'a, str>,
    /// The text goes on, so its end is no fault. What is still open there is closed.
    pub is_cut: bool,
    /// The lines that introduce the data.
    pub introduction: &'a [u8],
    /// The size of the whole text.
    size: usize,
}

#[derive(Default)]
pub struct Converted {
    pub json: Vec<u8>,
    pub notes: Vec<Note>,
}

/// The bytes that aliases or entities may still add.
pub struct Allowance {
    left: usize,
    granted: usize,
}

impl<T> Converter<T> {
    /// The start of the data, for telling the kind.
    pub fn sample<'a>(&self, text: &'a Text) -> Option<Source<'a>> {
        self.start(text).map(|_| self.source(text, SAMPLE_BYTES))
    }

    pub fn source<'a>(&self, text: &'a Text, most: usize) -> Source<'a> {
        let (introduction, data) = text.split_at(self.start(text).unwrap_or(0));
        let is_fenced = memchr::memmem::find(introduction, FENCE).is_some();
        let data = data.trim_ascii_end().strip_suffix(FENCE).filter(|_| is_fenced).unwrap_or(data);
        let end = boundary(data, most);
        Source {
            text: lossy(&data[..end]),
            is_cut: text.partial || end < data.len(),
            introduction,
            size: text.len(),
        }
    }

    /// Converts all of the text, with the notes that hold for any format.
    pub fn whole(&self, text: &Text) -> Result<(T, Vec<Note>), Misfit> {
        if text.len() > self.max_bytes {
            return Err(Misfit::Limit(format!("it is over {} MiB", self.max_bytes >> 20)));
        }
        let source = self.source(text, usize::MAX);
        let mut notes = Vec::from_iter(remark("skipped", source.introduction));
        notes.extend(text.partial.then_some(Note::Flag("unfinished")));
        Ok(((self.convert)(&source)?, notes))
    }

    /// Says which part of the text the preview covers, unless that is all of it.
    pub fn part(&self, text: &Text) -> Option<String> {
        let megabytes = |bytes: usize| bytes as f64 / 1e6;
        (text.len() > self.previewed_bytes).then(|| {
            format!("the first {:.1} MB of {:.1} MB", megabytes(self.previewed_bytes), megabytes(text.len()))
        })
    }

    fn start(&self, text: &[u8]) -> Option<usize> {
        let head = &text[..text.len().min(SAMPLE_BYTES)];
        let mut filled = lines(head).filter(|(_, line)| !line.trim_ascii().is_empty()).peekable();
        let blank = filled.peek()?.0;
        let start = filled
            .take(MAX_REMARK_LINES + 1)
            .find_map(|(start, line)| Some(start + (self.opening)(line)?))?;
        (start - blank <= MAX_REMARK).then_some(start)
    }
}

impl Converter {
    pub fn data(&self, text: &Text) -> Result<Data, Misfit> {
        let (Converted { json, mut notes }, general) = self.whole(text)?;
        notes.extend(general);
        Ok(Data::converted(json, notes))
    }

    /// The shape of the data, after the lines of `opening`.
    pub fn preview(&self, views: &Views, opening: String, budget: usize) -> Result<Preview, Misfit> {
        let describe = |json: &[u8], notes: &[Note], part: Option<&str>| {
            let opening = opening + &fit("", notes.iter().map(note_line), budget / 4);
            let shape = shape::preview(json, part, budget.saturating_sub(cost(&opening)));
            Preview { text: opening + &shape.text, ..shape }
        };
        // A run that printed data and then failed is a log, and only reading all of it shows that.
        let end = &views.text[views.text.len().saturating_sub(SAMPLE_BYTES)..];
        let Some(part) = self.part(&views.text).filter(|_| !reports_failure(end)) else {
            let data = views.own_data().ok_or_else(|| Misfit::Syntax("it has no data".into()))?;
            return data.map(|data| describe(&data.json, &data.notes, None)).map_err(Misfit::clone);
        };
        let source = self.source(&views.text, self.previewed_bytes);
        let Converted { json, mut notes } = (self.convert)(&source)?;
        notes.extend(remark("skipped", source.introduction));
        // The rest may have a fault, or be past a limit, and then jq would fail.
        let first_call = Call::new("read").with("line_offset", -40);
        Ok(Preview { first_call, ..describe(&json, &notes, Some(&part)) })
    }
}

impl Source<'_> {
    /// The number in the whole text of a line of the data.
    pub fn line(&self, line: usize) -> usize {
        line_number(self.introduction, self.introduction.len()) - 1 + line
    }

    /// Names the place at byte `at`, and what stands there.
    pub fn fault(&self, at: usize, cause: &str) -> Misfit {
        let (before, after) = self.text.as_bytes().split_at(boundary(self.text.as_bytes(), at));
        let line = self.line(line_number(before, before.len()));
        let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |at| at + 1) + 1;
        let cause = one_line(cause.as_bytes(), CAUSE_BYTES);
        Misfit::Syntax(match lines(after).next() {
            Some((_, rest)) => format!("line {line}, column {column} has {}: {cause}", quote(rest, 30)),
            None => format!("it ends in line {line}: {cause}"),
        })
    }

    pub fn allowance(&self) -> Allowance {
        let granted = (EXPANSION + EXPANSION_PER_BYTE * self.size).min(MAX_EXPANSION);
        Allowance { left: granted, granted }
    }
}

impl Allowance {
    pub fn spend(&mut self, bytes: usize, on: &str) -> Result<(), Misfit> {
        let spent = || Misfit::Limit(format!("its {on} expand to more than {} MiB", self.granted >> 20));
        self.left = self.left.checked_sub(bytes).ok_or_else(spent)?;
        Ok(())
    }
}

pub fn too_deep(levels: usize) -> Misfit {
    Misfit::Limit(format!("it nests more than {levels} levels deep"))
}

/// A note that quotes text beside the data, if there is any.
pub fn remark(field: &'static str, text: &[u8]) -> Option<Note> {
    (!text.trim_ascii().is_empty()).then(|| Note::Text(field, one_line(text, MAX_REMARK)))
}

pub fn counted(field: &'static str, count: usize) -> Option<Note> {
    (count > 0).then_some(Note::Count(field, count))
}

pub fn note_line(note: &Note) -> String {
    match note {
        Note::Flag(field) => format!("({field})"),
        Note::Count(field, count) => format!("({field}: {count})"),
        Note::Text(field, text) => format!("({field}: {text})"),
    }
}

/// The first of `lines` that fit under `title`. If none does, there is no title either.
pub fn fit(title: &str, lines: impl IntoIterator<Item = String>, budget: usize) -> String {
    let mut text = if title.is_empty() { String::new() } else { format!("{title}\n") };
    let bare = text.len();
    let mut used = cost(&text);
    for line in lines.into_iter().map(|line| line + "\n") {
        used += cost(&line);
        if used > budget {
            break;
        }
        text += &line;
    }
    if text.len() > bare { text } else { String::new() }
}

/// About `most` bytes of `text` on one line. Tabs stay, since they may part cells.
pub fn shown(text: &[u8], most: usize) -> String {
    let start = &text[..boundary(text, 4 * most)];
    let plain = terminal::printable(&lossy(terminal::strip(start, &mut Vec::new())).replace('\n', " "));
    let words: Vec<_> =
        plain.split("  ").filter(|word| !word.is_empty()).map(|word| word.trim_matches(' ')).collect();
    clip(words.join("  ").as_bytes(), most)
}

/// Of the line that has byte `at`, counted from 1.
pub fn line_number(text: &[u8], at: usize) -> usize {
    memchr::memchr_iter(b'\n', &text[..at]).count() + 1
}

/// The numbers of the lines at positions that never fall.
pub fn line_counter(text: &[u8]) -> impl FnMut(usize) -> usize {
    let mut line = 1;
    let mut counted_until = 0;
    move |at| {
        let at = at.clamp(counted_until, text.len());
        line += memchr::memchr_iter(b'\n', &text[std::mem::replace(&mut counted_until, at)..at]).count();
        line
    }
}
