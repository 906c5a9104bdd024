//! JSON and JSON Lines, also among other text.

mod extent;
mod other_text;

use bytes::Bytes;
use spill_jq::{ParseError, Tree};
use spill_json as json;
use spill_proto::Format;

use super::{Kind, Outliner, log};
use crate::budget::cost;
use crate::shape::Shape;
use crate::views::{Call, Data, Misfit, Preview, Text, Views};
use extent::{Extent, Survey};

pub const KIND: Kind = Kind {
    name: "json",
    tell,
    preview,
    data: Some(data),
    outline: Outliner::Sections(|views| crate::outline::keys(&views.text)),
};

/// The kind and the likely format are judged by this much of the start.
const HEAD: usize = 64 << 10;
/// So much JSON in one piece is worth a look at the whole text, and a word on where it breaks.
const LONG_VALUE: usize = 4 << 10;

fn tell(text: &Text) -> bool {
    let head = &text[..text.len().min(HEAD)];
    if is_page(head) || opens_with_cells(head) {
        return false;
    }
    opens_like_json(head)
        || likely_format(text) != Format::Text
        || Survey::of(head).longest_attempt.len() >= LONG_VALUE
}

/// The JSON in a page's script can be most of its bytes.
fn is_page(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    let opens_with =
        |mark: &str| head.get(..mark.len()).is_some_and(|own| own.eq_ignore_ascii_case(mark.as_bytes()));
    ["<!doctype", "<html", "<?xml"].into_iter().any(opens_with)
}

/// A row of numbers or quoted cells, with only white space between them, is a sequence of values by chance.
fn opens_with_cells(head: &[u8]) -> bool {
    let line = head.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    !matches!(line, [b'{' | b'[', ..]) && json::scan(line, &mut ()).is_ok_and(|values| values > 1)
}

/// Whether a text that is not JSON after all should say where it stops being so.
fn opens_like_json(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    if !matches!(head, [b'{' | b'[', ..]) {
        return false;
    }
    let (valid, rest) = head.split_at(json::scan_first(head, &mut ()).unwrap_or_else(|fault| fault));
    // Python's values open with brackets too.
    let is_python = matches!(rest, [b'\'' | b'(', ..]) && !valid.contains(&b'"');
    !is_python && memchr::memchr3(b'{', b'"', b',', valid).is_some()
}

/// The format that the start of the text suggests.
pub fn likely_format(text: &Text) -> Format {
    let head = text.bytes.slice(..text.len().min(HEAD));
    let growing = text.partial || head.len() < text.len();
    if growing && head.starts_with(b"\"") && json::scan_first(&head, &mut ()) == Err(head.len()) {
        return Format::Json;
    }
    let format = |extent: &Extent, json: Bytes| {
        let values = json::scan(&json, &mut ()).ok()?;
        Some(extent.format(&head, values))
    };
    read(&head, growing, format).unwrap_or(Format::Text)
}

/// What `parse` makes of the JSON in `text`, or else where the text stops being JSON.
///
/// `parse` validates. Text that is JSON throughout therefore takes one pass.
fn read<T>(text: &Bytes, growing: bool, parse: impl Fn(&Extent, Bytes) -> Option<T>) -> Result<T, Misfit> {
    let all = Extent::all_of(text, growing);
    let json = all.json(text);
    if !json.trim_ascii_start().is_empty()
        && all.withheld(text).len() <= json.len()
        && let Some(parsed) = parse(&all, json)
    {
        return Ok(parsed);
    }
    let survey = Survey::of(text);
    let parsed = survey.extent(text, growing).and_then(|extent| parse(&extent, extent.json(text)));
    parsed.ok_or_else(|| other_text::misfit(text, survey.fault(text)))
}

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    let text = &views.text;
    let preview = |extent: &Extent, json: Bytes| {
        let shape = Shape::of(&json).ok()?;
        let format = extent.format(text, shape.values());
        if shape.is_column() {
            // A column of numbers or words is JSON, but reads better as lines.
            let summary = Call::new("jq").with("jq_expr", "{count: length, min: min, max: max}");
            let first_call = summary.with("slurp", true);
            return Some(Preview { text: log::excerpt(text, budget).1, first_call, format });
        }
        let other = other_text::preview(extent, text, budget);
        let preview = shape.preview(None, budget - cost(&other));
        Some(Preview { text: preview.text + &other, format, ..preview })
    };
    read(&text.bytes, text.partial, preview)
}

fn data(text: &Text) -> Result<Data, Misfit> {
    let data = |extent: &Extent, json: Bytes| {
        let (values, index) = match Tree::parse(json.clone(), 0..json.len()) {
            Ok(tree) => (tree.values(), Ok(tree)),
            Err(ParseError::Syntax(_)) => return None,
            Err(limit) => (json::scan(&json, &mut ()).ok()?, Err(limit.into())),
        };
        Some(Data {
            json,
            start_in_text: Some(extent.start()),
            format: extent.format(text, values),
            notes: other_text::notes(extent, text),
            index: index.into(),
            with_keys: None,
        })
    };
    read(&text.bytes, text.partial, data)
}
