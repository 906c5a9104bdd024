//! The words with which a document begins, without their markup.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::headings::{Fence, front_matter, hashes, rule};
use crate::budget::{Room, cost};
use crate::kinds::sample;
use crate::outline::digest::{fitting, quoted};
use crate::outline::{lines, one_line};

/// The lead is looked for this far, past menus and badges.
const SEARCHED: usize = 64 << 10;
/// A paragraph with less text than this is a caption, a button or the like.
const MIN_PROSE: usize = 60;
const MAX_PARAGRAPH: usize = 4 << 10;
const MAX_FIRST_LINE: usize = 120;
/// About the room that one of the [`openings`] takes.
const OPENING: usize = 180;

pub struct Lead {
    /// `N:text` for each paragraph.
    pub rows: String,
    /// The line on which the last of them starts.
    pub last_paragraph: usize,
}

/// The first line, which tends to be a title or a source, and then the first paragraphs of prose.
pub fn lead(text: &[u8], budget: usize) -> Lead {
    let mut lead = Lead { rows: String::new(), last_paragraph: 1 };
    for (index, (number, paragraph)) in paragraphs(sample::head(text, SEARCHED)).into_iter().enumerate() {
        let words = plain(sample::head(paragraph, MAX_PARAGRAPH));
        let most = match is_prose(&words, paragraph) {
            true => budget,
            false if index == 0 && number <= 3 && !words.trim().is_empty() => MAX_FIRST_LINE,
            false => continue,
        };
        let row = format!("{number}:{}", one_line(words.as_bytes(), most));
        let room = budget.saturating_sub(cost(&lead.rows) + cost("…\n"));
        if room < MIN_PROSE {
            break;
        }
        let (length, shown) = Room::escaped(room).prefix(row.as_bytes());
        lead.rows += &shown;
        lead.rows += if length < row.len() { "…\n" } else { "\n" };
        lead.last_paragraph = number;
    }
    lead
}

/// A menu has few words outside its links, and ends no sentence.
fn is_prose(words: &str, source: &[u8]) -> bool {
    let ends_sentence =
        words.contains(". ") || words.trim_end().ends_with(['.', ':']) || words.contains(['。', '।']);
    let links = memchr::memmem::find_iter(source, b"](").count();
    words.len() >= MIN_PROSE && ends_sentence && words.len() > 30 * links && !words.contains(". . .")
}

/// Each with the number of its first line. Headings, tables and code are left out.
fn paragraphs(text: &[u8]) -> Vec<(usize, &[u8])> {
    let mut paragraphs = Vec::new();
    let mut fence = Fence::default();
    let mut open: Option<(usize, usize)> = None;
    for ((start, line), number) in lines(text).zip(1..).skip(front_matter(text)) {
        let inner = line.trim_ascii();
        let is_markup =
            hashes(line).is_some() || rule(line).is_some() || matches!(inner, [] | [b'|' | b'<', ..]);
        if !is_markup && !fence.covers(line) {
            open.get_or_insert((number, start + line.len() - line.trim_ascii_start().len()));
        } else if let Some((first, from)) =
            open.take().filter(|&(first, _)| first + 1 < number || rule(line).is_none())
        {
            paragraphs.push((first, &text[from..start]));
        }
    }
    paragraphs.extend(open.map(|(first, from)| (first, &text[from..])));
    paragraphs
}

/// What a reader of this Markdown sees.
pub fn plain(markdown: &[u8]) -> String {
    let mut words = String::new();
    let mut in_image = false;
    for event in Parser::new(&spill_json::lossy(&markdown[..markdown.len().min(MAX_PARAGRAPH)])) {
        match event {
            Event::Start(Tag::Image { .. }) => in_image = true,
            Event::End(TagEnd::Image) => in_image = false,
            Event::Text(text) | Event::Code(text) if !in_image && text.trim() != "¶" => words += &text,
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Item | TagEnd::Paragraph) => {
                words.push(' ')
            }
            _ => {}
        }
    }
    words
}

/// For a text without headings: how its lines begin at even distances.
pub fn openings(text: &[u8], budget: usize) -> String {
    let count = budget / OPENING;
    let mut rows = Vec::new();
    let mut number = 1;
    let mut counted = 0;
    for step in 1..=count {
        let from = counted.max(text.len() / (count + 1) * step);
        let near = sample::head(&text[from..], SEARCHED);
        let opens = |line: &[u8]| line.len() >= MIN_PROSE && !line[0].is_ascii_lowercase();
        let Some((at, line)) = lines(near).skip(1).find(|(_, line)| opens(line)) else { continue };
        number += memchr::memchr_iter(b'\n', &text[counted..from + at]).count();
        counted = from + at;
        rows.extend(quoted(line, number));
    }
    fitting(rows, budget).concat()
}
