//! Markdown, and prose such as the text of a PDF.

mod headings;
mod lead;
mod telling;

use super::{Kind, Outliner};
use crate::budget::cost;
use crate::outline::digest::{Digest, by_size, first_call};
use crate::outline::{Block, Outline, label};
use crate::views::{Preview, Views};

pub const KIND: Kind = Kind {
    name: "document",
    tell: |text| telling::is_document(text),
    preview: |views, budget| Ok(lead_and_headings(&views.text, views.blocks(), budget)),
    data: None,
    outline: Outliner::Sections(outline),
};

fn outline(views: &Views) -> Outline {
    Outline::of(&views.text.bytes, headings::find(&views.text), title)
}

/// The preview of a text as a document.
pub fn describe(text: &[u8], budget: usize) -> Preview {
    lead_and_headings(text, &headings::find(text), budget)
}

fn lead_and_headings(text: &[u8], headings: &[Block], budget: usize) -> Preview {
    let least_lead = lead::lead(text, budget / 4);
    let room = budget.saturating_sub(cost(&least_lead.rows));
    let digest = Digest::of(headings, by_size, |heading| title(heading.head_in(text)), room);
    let room = budget.saturating_sub(cost(&digest.rows));
    let lead = if room > budget / 2 { lead::lead(text, budget / 2) } else { least_lead };
    let rest = match headings.len() {
        0 => lead::openings(text, budget.saturating_sub(cost(&lead.rows))),
        _ => digest.rows.clone(),
    };
    Preview::new(lead.rows + &rest, first_call(digest.left_out(headings), lead.last_paragraph))
}

fn title(line: &[u8]) -> String {
    if line.starts_with(b"#") { label(lead::plain(line).as_bytes()) } else { label(line) }
}
