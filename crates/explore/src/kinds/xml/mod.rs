//! XML. Nothing outside the text is ever read: an external entity stays as it is written.

mod elements;
mod entities;
mod report;
mod write;

use quick_xml::Reader;
use quick_xml::events::Event;

use super::convert::{Converted, Converter, Source, line_counter};
use super::{Kind, Outliner};
use crate::outline::{Outline, Section, label};
use crate::views::{Misfit, Preview, Text, Views};

pub const KIND: Kind = Kind {
    name: "xml",
    tell,
    preview,
    data: Some(|text| XML.data(text)),
    outline: Outliner::Sections(outline),
};

const XML: Converter = Converter { opening, convert, max_bytes: 128 << 20, previewed_bytes: 2_000_000 };
/// With fewer elements and no declaration, tags only wrap some other text.
const CONVINCING_ELEMENTS: usize = 4;
/// Down to this depth, an element is in the outline even if it takes only one line.
const OUTLINED_DEPTH: usize = 2;

pub fn opening(line: &[u8]) -> Option<usize> {
    line.trim_ascii_start().starts_with(b"<").then_some(0)
}

fn tell(text: &Text) -> bool {
    let Some(source) = XML.sample(text) else { return false };
    let mut reader = Reader::from_str(&source.text);
    let mut elements = 0;
    let mut depth = 0;
    // Markdown and code between tags have many lines, and XML seldom has.
    let mut lines_of_text = 0;
    loop {
        match reader.read_event() {
            Ok(Event::Decl(_) | Event::DocType(_)) => return true,
            Ok(Event::Start(tag) | Event::Empty(tag)) if elements == 0 && tag.contains("xmlns") => {
                return true;
            }
            Ok(Event::Start(_)) => (elements, depth) = (elements + 1, depth + 1),
            Ok(Event::Empty(_)) => elements += 1,
            Ok(Event::End(_)) => depth -= 1,
            Ok(Event::Text(text)) if depth == 0 && !text.trim().is_empty() => {
                return !source.is_cut && elements >= CONVINCING_ELEMENTS;
            }
            Ok(Event::Text(text)) if depth == 1 => lines_of_text += text.trim().lines().count(),
            Ok(Event::Eof) | Err(_) => {
                return elements > lines_of_text
                    && (elements >= CONVINCING_ELEMENTS || report::is_report(&source.text));
            }
            Ok(_) => {}
        }
    }
}

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    let is_report = XML.sample(&views.text).is_some_and(|source| report::is_report(&source.text));
    let failures = if is_report { report::failures(&views.text, budget * 2 / 5) } else { String::new() };
    XML.preview(views, failures, budget)
}

fn convert(source: &Source) -> Result<Converted, Misfit> {
    let mut document = elements::Document::read(source)?;
    Ok(Converted { json: write::json(&document), notes: std::mem::take(&mut document.notes) })
}

fn outline(views: &Views) -> Outline {
    let text = spill_json::lossy(&views.text);
    let mut reader = Reader::from_str(&text);
    reader.config_mut().allow_dangling_amp = true;
    let mut line_at = line_counter(text.as_bytes());
    let mut sections: Vec<Section> = Vec::new();
    let mut open = Vec::new();
    let mut latest_first = 0;
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().unwrap_or(Event::Eof);
        if let Event::Start(tag) | Event::Empty(tag) = &event {
            let first = line_at(start);
            // Of the elements that start on one line, those that end there too say nothing more than the first.
            let is_worth_a_line = open.len() <= OUTLINED_DEPTH && first > latest_first;
            latest_first = first;
            open.push((sections.len(), tag.clone(), is_worth_a_line));
            sections.push(Section { first, last: first, depth: open.len() - 1, label: String::new() });
        }
        let closed = match event {
            Event::Empty(_) | Event::End(_) => open.len().saturating_sub(1),
            Event::Eof => 0,
            _ => continue,
        };
        let last = line_at((reader.buffer_position() as usize).saturating_sub(1));
        for (index, tag, is_worth_a_line) in open.drain(closed..).rev() {
            if is_worth_a_line || last > sections[index].first || index + 1 < sections.len() {
                sections[index].last = last;
                sections[index].label = label(tag.as_bytes());
            } else {
                sections.pop();
            }
        }
        if event == Event::Eof {
            return sections.into();
        }
    }
}
