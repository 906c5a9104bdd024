//! What one path holds, in words.

use std::cmp::Reverse;

use super::tree::{Kind, Node, Tally};
use crate::budget::{boundary, quote};
use spill_json as json;

const MAX_NAME: usize = 80;
const EXAMPLE_BYTES: usize = 40;
/// For a value that is the only one at its path.
const SOLE_VALUE_BYTES: usize = 100;
/// A string of this length is worth a warning before it is asked for.
const LONG_STRING: usize = 1000;
const MAX_TELLING_NUMBERS: usize = 6;
const MAX_TELLING_BYTES: usize = 24;

/// Whether [`step`] leaves the key uncut.
pub fn is_named_in_full(name: &[u8]) -> bool {
    name.len() <= MAX_NAME
}

/// A key as a step of a jq path.
pub fn step(name: &[u8]) -> String {
    let is_word = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_word && is_named_in_full(name) && name.first().is_some_and(|first| !first.is_ascii_digit()) {
        format!(".{}", json::lossy(name))
    } else {
        format!(".{}", quote(name, MAX_NAME))
    }
}

/// A number or a string as it is written in JSON, with needless escapes decoded and about `most` bytes kept.
pub fn literal(token: &[u8], most: usize) -> String {
    let [b'"', body @ .., b'"'] = token else { return crate::budget::clip(token, most) };
    // An escape takes up to six bytes for one, so any that is cut here is past what is shown.
    let mut text = Vec::new();
    json::unescape(&body[..boundary(body, most.saturating_mul(6).saturating_add(24))], &mut text);
    quote(&text, most)
}

/// Whether the values are few, and repeat enough to be worth listing.
pub fn is_enumeration(node: &Node) -> bool {
    let scalars = node.of(Kind::String) + node.of(Kind::Number);
    !node.varied && !node.values.is_empty() && (scalars <= 3 || scalars >= 2 * node.values.len())
}

/// Whether it is an enumeration that says much for its length, as a status does and a column number does not.
pub fn is_telling(node: &Node) -> bool {
    let most = if node.of(Kind::String) > 0 { usize::MAX } else { MAX_TELLING_NUMBERS };
    is_enumeration(node)
        && (2..=most).contains(&node.values.len())
        && node.values.iter().all(|(value, _)| value.text.len() <= MAX_TELLING_BYTES)
}

/// The types at a path. `counted` gives their number even if there is only one.
pub fn describe(node: &Node, counted: bool, with_example: bool) -> String {
    let times = |count: usize| {
        if count == node.count && !(counted && count > 1) { String::new() } else { format!(" ×{count}") }
    };
    let mut parts = Vec::new();
    for kind in Kind::ALL.into_iter().filter(|&kind| node.of(kind) > 0) {
        let times = times(node.of(kind));
        parts.push(match kind {
            Kind::Object => format!("object{times}"),
            Kind::Array => match node.lengths {
                Some((_, 0)) => format!("empty array{times}"),
                Some((least, most)) if least == most => format!("array of {most}{times}"),
                Some((least, most)) => format!("array of {least} to {most}{times}"),
                None => format!("array{times}"),
            },
            Kind::String | Kind::Number => scalars(node, kind, &times, with_example),
            Kind::True => format!("boolean true{times}"),
            Kind::False if node.of(Kind::True) > 0 => format!("false{times}"),
            Kind::False => format!("boolean false{times}"),
            Kind::Null => format!("null{times}"),
        });
    }
    parts.join(" | ")
}

fn scalars(node: &Node, kind: Kind, times: &str, with_example: bool) -> String {
    let is_string = kind == Kind::String;
    let name = if is_string { "string" } else { "number" };
    let mut values: Vec<_> =
        node.values.iter().filter(|(value, _)| (value.text[0] == b'"') == is_string).collect();
    let most = if node.of(kind) == 1 { SOLE_VALUE_BYTES } else { EXAMPLE_BYTES };
    if is_enumeration(node) {
        if let [(value, _)] = values[..] {
            return format!("{name} {}{times}", literal(value.text, SOLE_VALUE_BYTES));
        }
        values.sort_by_key(|(_, tally)| Reverse(tally.count));
        let counted = |text, Tally { count, .. }| format!("{} ×{count}", literal(text, SOLE_VALUE_BYTES));
        let listed: Vec<_> = values.iter().map(|(value, tally)| counted(value.text, *tally)).collect();
        return format!("{name} {}", listed.join(", "));
    }
    let size = match node.longest.len().saturating_sub(2) {
        bytes if !is_string || bytes < LONG_STRING => String::new(),
        bytes if node.of(kind) == 1 => format!(" of {bytes} bytes"),
        bytes => format!(" of up to {bytes} bytes"),
    };
    let example = values.first().map(|(value, _)| value.text).or(is_string.then_some(node.longest));
    match example.filter(|_| with_example || node.of(kind) == 1) {
        Some(example) if node.of(kind) == 1 => format!("{name}{size} {}{times}", literal(example, most)),
        Some(example) => format!("{name}{size}{times}, like {}", literal(example, most)),
        None => format!("{name}{size}{times}"),
    }
}
