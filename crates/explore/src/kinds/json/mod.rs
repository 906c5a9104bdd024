//! JSON and JSON Lines, also among other text.

mod faults;

use spill_jq::{ParseError, Tree};
use spill_json as json;
use spill_proto::Format;

use super::{Kind, Outliner};
use crate::views::{Call, Data, Misfit, Preview, Text, Views};
use crate::{shape, sniff};

pub const KIND: Kind = Kind { name: "json", tell, preview, data: Some(data), outline: Outliner::None };

fn tell(text: &Text) -> bool {
    likely_format(text) != Format::Text || matches!(text.trim_ascii_start(), [b'{', ..] | [b'[', b'{', ..])
}

/// The format that the start of the text suggests.
pub fn likely_format(text: &Text) -> Format {
    let head = &text[..text.len().min(sniff::HEAD)];
    let growing = text.partial || head.len() < text.len();
    let found = sniff::find_json(head, growing, |range| Ok(((), json::scan(&head[range], &mut ())?)));
    found.map_or(Format::Text, |found| found.format(None))
}

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    let text = &views.text;
    let found = shape::find(text, text.partial).map_err(|fault| faults::not_json(text, &fault))?;
    let format = found.format(None);
    let count = Call::new("jq").with("jq_expr", "length");
    let first_call = if format == Format::Jsonl { count.with("slurp", true) } else { count };
    Ok(Preview { text: shape::preview(text, &found, budget), first_call, format })
}

fn data(text: &Text) -> Result<Data, Misfit> {
    let found = sniff::find_json(text, text.partial, |range| {
        match Tree::parse(text.bytes.slice(range.clone()), 0..range.len()) {
            Ok(tree) => {
                let values = tree.values();
                Ok((Ok(tree), values))
            }
            Err(ParseError::Syntax(error)) => Err(error),
            Err(limit) => json::scan(&text[range], &mut ()).map(|values| (Err(limit.into()), values)),
        }
    });
    let found = found.map_err(|fault| faults::not_json(text, &fault))?;
    Ok(Data {
        json: text.bytes.slice(found.body.clone()),
        start_in_text: Some(found.body.start),
        format: found.format(None),
        notes: faults::skipped(&found, text),
        index: found.parsed.into(),
    })
}
