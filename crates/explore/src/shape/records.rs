//! Which records are worth showing.

use std::cmp::Reverse;

use super::describe::{is_enumeration, literal};
use super::outline::Outline;
use super::tree::{Kind, Tally};
use crate::kinds::log::is_alarming;

/// A value is unusual if at most one in this many is like it, or if it speaks of a failure.
const RARITY: usize = 50;
const MAX_RECORDS: usize = 4;
/// Many unusual values may be in one record, so more are looked at than are shown.
const MAX_CANDIDATES: usize = 20;
const VALUE_BYTES: usize = 40;

/// A value, or a type of value, that few records have at a path.
pub struct Unusual<'a> {
    pub path: usize,
    pub kind: Kind,
    /// As it is written.
    pub value: Option<&'a [u8]>,
    pub tally: Tally,
    among: usize,
    alarming: bool,
}

/// The path of the items or entries that hold most of the data.
pub fn bulk(outline: &Outline) -> Option<usize> {
    let is_record = |&path: &usize| !outline.paths[path].is_field && outline.count(path) > 1;
    (0..outline.paths.len()).filter(is_record).min_by_key(|&path| Reverse(outline.paths[path].weight))
}

/// The titles and starts of the records to show: those with a failure, the first, then other unusual ones.
pub fn to_show(outline: &Outline, unusual: &[Unusual]) -> Vec<(String, usize)> {
    let first = bulk(outline).map(|path| {
        let objects = outline.node(path).kinds[Kind::Object as usize];
        let name = if path == 0 { "record" } else { outline.name(path) };
        if objects.count > 0 { (format!("First {name}: "), objects.record) } else { ("Start: ".into(), 0) }
    });
    let titled = |record: &Unusual| {
        let value = record.value.map(|value| format!(" {}", literal(value, VALUE_BYTES))).unwrap_or_default();
        (format!("First with {}{value}: ", outline.name(record.path)), record.tally.record)
    };
    let (alarming, odd) = unusual.split_at(unusual.partition_point(|record| record.alarming));
    let [alarming, odd] = [alarming, odd].map(|records| records.iter().take(MAX_CANDIDATES).map(titled));
    let mut records: Vec<(String, usize)> = Vec::new();
    for record in alarming.chain(first).chain(odd) {
        if records.len() < MAX_RECORDS && records.iter().all(|(_, start)| *start != record.1) {
            records.push(record);
        }
    }
    records
}

/// Failures first, then the rarest.
pub fn unusual<'a>(outline: &Outline<'a>) -> Vec<Unusual<'a>> {
    let mut found = Vec::new();
    for path in 0..outline.paths.len() {
        let node = outline.node(path);
        let among = outline.chances(path).unwrap_or(0).max(node.count);
        // Where the value is in no record, the start of the whole JSON stands for one.
        let is_minority = |tally: &Tally| {
            tally.count > 0 && tally.count * 2 < among && outline.shape.json.get(tally.record) == Some(&b'{')
        };
        let mut consider = |kind: Kind, value: Option<&'a [u8]>, tally: Tally, alarming: bool| {
            if alarming || tally.count * RARITY <= among {
                found.push(Unusual { path, kind, value, tally, among, alarming });
            }
        };
        for kind in Kind::ALL.into_iter().filter(|&kind| is_minority(&node.kinds[kind as usize])) {
            let (value, alarming): (Option<&[u8]>, _) = match kind {
                Kind::Null => (Some(b"null"), false),
                Kind::False => {
                    (Some(b"false"), matches!(&*node.name, b"ok" | b"success" | b"passed" | b"healthy"))
                }
                Kind::True => (Some(b"true"), is_alarming(&node.name)),
                _ => (None, is_alarming(&node.name)),
            };
            consider(kind, value, node.kinds[kind as usize], alarming);
        }
        for (value, tally) in
            node.values.iter().filter(|(_, tally)| is_enumeration(node) && is_minority(tally))
        {
            let kind = if value.text.starts_with(b"\"") { Kind::String } else { Kind::Number };
            consider(kind, Some(value.text), *tally, is_alarming(value.text));
        }
    }
    found.sort_by_key(|record| (!record.alarming, Reverse(record.among / record.tally.count)));
    found
}
