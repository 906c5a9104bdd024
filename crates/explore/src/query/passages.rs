//! A page of the passages that fit a question best.

use std::ops::Range;

use spill_proto::{Format, Page, Refusal};

use super::lines::Window;
use super::page::{PageBuilder, Status, Stop};
use super::places::Places;
use crate::outline::lines;
use crate::search::{self, Found, Index, Passage, Style};
use crate::views::{Note, Views};

/// What later searches of the same text reuse. Each comes with the bytes that it covers.
#[derive(Default)]
pub struct Kept {
    index: Option<(Range<usize>, Index)>,
    /// The last answer and its query, for the next page.
    found: Option<(Range<usize>, String, Found)>,
}

impl Kept {
    pub fn memory(&self) -> usize {
        let found =
            self.found.as_ref().map_or(0, |(.., found)| found.passages.capacity() * size_of::<Passage>());
        found + self.index.as_ref().map_or(0, |(_, index)| index.memory())
    }

    fn search(&mut self, views: &Views, bytes: &Range<usize>, query: &str) -> Result<&Found, Refusal> {
        let found = match self.found.take() {
            Some((covered, asked, found)) if covered == *bytes && asked == query => found,
            _ => self.search_anew(views, bytes, query)?,
        };
        Ok(&self.found.insert((bytes.clone(), query.to_owned(), found)).2)
    }

    fn search_anew(&mut self, views: &Views, bytes: &Range<usize>, query: &str) -> Result<Found, Refusal> {
        if let Some((_, index)) = self.index.as_ref().filter(|(covered, _)| covered == bytes) {
            return search::search(index, query);
        }
        let index = Index::new(&views.text[bytes.clone()], style(views));
        let found = search::search(&index, query);
        // A search of a few lines should not cost the index of them all.
        if self.index.as_ref().is_none_or(|(covered, _)| covered.len() <= bytes.len()) {
            self.index = Some((bytes.clone(), index));
        }
        found
    }
}

fn style(views: &Views) -> Style {
    match views.kind().name {
        "document" => Style::Prose,
        "log" | "table" => Style::Records,
        _ if views.likely_format() == Format::Jsonl => Style::Records,
        _ => Style::Structure,
    }
}

pub fn page(
    mut page: PageBuilder,
    views: &Views,
    window: &Window,
    query: &str,
    kept: &mut Kept,
) -> Result<Page, Refusal> {
    let Found { passages, absent } = kept.search(views, &window.bytes, query)?;
    if passages.is_empty() {
        let hint = "the text has none of these words; try others, in its own language, or outline";
        page.report(&[Note::Text("hint", hint.into())]);
    } else if !absent.is_empty() {
        page.report(&[Note::Text("not_found", absent.join(" "))]);
    }
    let [next, mut sent, mut mark] = page.cursor()?.unwrap_or_default();
    let mut places = Places::of(views, page.question.places);
    places.mark = mark;
    let mut stop = None;
    let mut shown = 0;
    for passage in passages.iter().skip(next) {
        if shown == page.limit() {
            stop = Some(Stop::Limit);
            break;
        }
        let place =
            places.heading(window.lines.start + passage.core_line, || window.bytes.start + passage.core);
        let mut rows = place.unwrap_or_default().into_bytes();
        write(&views.text[window.bytes.clone()], passage, window.lines.start + 1, &mut rows);
        if !page.push(&rows, &mut sent) {
            stop = Some(Stop::Budget);
            break;
        }
        shown += 1;
        mark = places.mark;
    }
    let position = [next + shown, sent, mark];
    let counts = Status::default().with("total", passages.len()).with("shown", shown);
    Ok(page.finish(counts, stop.map(|stop| (stop, &position[..]))))
}

/// Writes `N:line` for each line that is not blank, with `…` where a passage has only a part of one.
fn write(text: &[u8], passage: &Passage, first_number: usize, rows: &mut Vec<u8>) {
    for ((at, line), number) in lines(&text[passage.bytes.clone()]).zip(first_number + passage.line..) {
        let start = passage.bytes.start + at;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let is_start = matches!(text[..start], [] | [.., b'\n']);
        let is_end = matches!(text[start + line.len()..], [] | [b'\r'] | [b'\n', ..] | [b'\r', b'\n', ..]);
        rows.extend(format!("{number}:{}", if is_start { "" } else { "…" }).bytes());
        rows.extend(line);
        rows.extend(if is_end { "\n" } else { "…\n" }.bytes());
    }
}
