//! Source in any language.
//!
//! No language is parsed. A line is a definition by its [shape](definitions), its indentation says how far it
//! reaches, and the [long strings and comments](spans) that would confuse both are passed over.

mod definitions;
mod spans;
mod telling;

use super::{Kind, Outliner};
use crate::budget::cost;
use crate::outline::digest::{Digest, by_size, first_call, fitting, preamble, quoted};
use crate::outline::indentation::{self, Role, Syntax};
use crate::outline::{Block, Outline, label, one_line};
use crate::views::{Misfit, Preview, Views};

pub const KIND: Kind = Kind {
    name: "code",
    tell: |text| telling::is_code(text),
    preview,
    data: None,
    outline: Outliner::Sections(outline),
};

const MAX_SHORT_LABEL: usize = 60;

#[derive(Default)]
struct Source {
    spans: spans::Spans,
}

impl Syntax for Source {
    fn role(&mut self, line: &[u8], indent: usize) -> Role {
        self.spans.role(line).unwrap_or_else(|| definitions::role(line.trim_ascii_end(), indent))
    }
}

fn outline(views: &Views) -> Outline {
    let text = &views.text;
    Outline::of(&text.bytes, indentation::blocks::<Source>(text), |head| label(signature(head)))
}

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    let text = &views.text;
    let blocks = views.blocks();
    let short_label = |block: &Block| {
        one_line(definitions::without_parameters(signature(block.head_in(text))), MAX_SHORT_LABEL)
    };
    let mut digest = Digest::of(blocks, by_size, |block| label(signature(block.head_in(text))), budget);
    if digest.left_out(blocks).next().is_some() {
        digest = Digest::of(blocks, by_size, short_label, budget);
    }
    // The room that is left goes to what comes before the first definition.
    let room = budget.saturating_sub(cost(&digest.rows));
    let opening = fitting(quoted(preamble(text, blocks), 1), room).concat();
    let unseen = blocks.first().map_or(1, |first| first.first);
    Ok(Preview::new(opening + &digest.rows, first_call(digest.left_out(blocks), unseen)))
}

fn signature(head: &[u8]) -> &[u8] {
    let end = head.iter().rposition(|byte| !b" \t{([:=;".contains(byte));
    end.map_or(head, |end| &head[..=end])
}
