//! The preview of JSON: the text around it, its outline, the long texts inside it, and sample records.

use std::cmp::Reverse;

use super::describe::{is_enumeration, literal};
use super::outline::Outline;
use super::sample::sample;
use super::tree::{Kind, ROOT, Shape, Tally};
use crate::budget::cost;
use crate::kinds::log as text;
use crate::sniff::{self, Found};
use spill_json as json;

/// A value is unusual if at most one in this many is like it, or if it speaks of a failure.
const RARITY: usize = 50;
const MAX_UNUSUAL_RECORDS: usize = 3;
const MAX_LONG_TEXTS: usize = 2;
const MIN_LONG_TEXT: usize = 2000;
/// A section with less room than this would say nothing.
const MIN_SECTION: usize = 60;

/// A preview that takes at most `budget` bytes in a JSON string.
pub fn preview(bytes: &[u8], found: &Found<Shape>, budget: usize) -> String {
    let shape = &found.parsed;
    if budget == 0 || found.values > 1 && shape[ROOT].children().next().is_none() {
        // A column of numbers or words is JSON, but reads better as lines.
        return if budget == 0 { String::new() } else { text::excerpt(bytes, budget).1 };
    }
    let outline = Outline::new(shape);
    let heading = match found.values {
        1 => "Shape, as jq paths:\n".to_owned(),
        records => {
            format!("Shape of all {records} records, as jq paths (jq runs on each, or on all with slurp):\n")
        }
    };
    let budget = budget.saturating_sub(cost(&heading));
    let around = text_around(bytes, found, budget / 4);
    let budget = budget - cost(&around);

    let long_texts = long_texts(&outline);
    let mut left =
        budget - cost(&outline.within(if long_texts.is_empty() { budget / 5 * 3 } else { budget / 3 }));
    let mut details = String::new();
    let mut add = |section: String, left: &mut usize| {
        *left -= cost(&section);
        details += &section;
    };
    let records = records(&outline);
    for (nth, &path) in long_texts.iter().enumerate() {
        let share = left / (long_texts.len() - nth + usize::from(!records.is_empty()));
        add(long_text(&outline, path, share), &mut left);
    }
    for (nth, (title, start)) in records.iter().enumerate() {
        let share = if nth + 1 < records.len() && left > 600 { left / 3 * 2 } else { left };
        add(section(title, share, |room| sample(&shape.json[*start..], room - 2) + "\n"), &mut left);
    }
    heading + &outline.within(budget - cost(&details)) + &details + &around
}

/// `title`, and what `body` makes of the room that is left. Nothing if that is too little.
fn section(title: &str, budget: usize, body: impl FnOnce(usize) -> String) -> String {
    budget
        .checked_sub(cost(title))
        .filter(|&room| room >= MIN_SECTION)
        .map_or_else(String::new, |room| title.to_owned() + &body(room))
}

fn text_around(bytes: &[u8], found: &Found<Shape>, budget: usize) -> String {
    let [before, after] = found.skipped(bytes);
    let after_title =
        if found.unfinished { "Unfinished last record, which jq skips:\n" } else { "Text after the JSON:\n" };
    let mut parts = vec![("Text before the JSON:\n", before), (after_title, after)];
    parts.retain(|(_, text)| sniff::prose(text).next().is_some());
    let show = |(title, text): &(&str, &[u8])| {
        section(title, budget / parts.len(), |room| text::excerpt(text, room).1)
    };
    parts.iter().map(show).collect()
}

/// The paths of strings that are much of the result by themselves, such as a command's output.
fn long_texts(outline: &Outline) -> Vec<usize> {
    let length = |path: usize| outline.shape[outline.paths[path].node].longest.len();
    // Beside one large string, a smaller one with a path to itself is often the error output.
    let is_long =
        |path: usize, share: usize| length(path) >= MIN_LONG_TEXT.max(outline.shape.json.len() / share);
    let mut paths: Vec<_> = (0..outline.paths.len())
        .filter(|&path| is_long(path, 5) || outline.count(path) == 1 && length(path) > MIN_LONG_TEXT / 10)
        .collect();
    paths.sort_by_key(|&path| Reverse(length(path)));
    paths.truncate(if paths.first().is_some_and(|&path| is_long(path, 5)) { MAX_LONG_TEXTS } else { 0 });
    paths.reverse();
    paths
}

fn long_text(outline: &Outline, path: usize, budget: usize) -> String {
    let node = &outline.shape[outline.paths[path].node];
    let mut text = Vec::new();
    json::unescape(&node.longest[1..node.longest.len() - 1], &mut text);
    let which = if node.count == 1 { "" } else { "the longest " };
    let title = format!("Text of {which}{} (read and grep take it as jq_expr):\n", outline.name(path));
    section(&title, budget, |room| text::excerpt(&text, room).1)
}

/// The titles and starts of the records to show: those with a failure, the first, then other unusual ones.
fn records(outline: &Outline) -> Vec<(String, usize)> {
    let mut unusual = unusual_records(outline);
    unusual.sort_by_key(|record| (!record.alarming, Reverse(record.among / record.tally.count)));
    let is_record = |&path: &usize| !outline.paths[path].is_field && outline.count(path) > 1;
    let bulk =
        (0..outline.paths.len()).filter(is_record).min_by_key(|&path| Reverse(outline.paths[path].weight));
    let first = bulk.map(|path| {
        let node = &outline.shape[outline.paths[path].node];
        let objects = node.kinds[Kind::Object as usize];
        let name = if path == 0 { "record" } else { outline.name(path) };
        if objects.count > 0 { (format!("First {name}: "), objects.record) } else { ("Start: ".into(), 0) }
    });

    let titled = |record: &Unusual| {
        let value = record.value.as_ref().map_or_else(String::new, |value| format!(" {value}"));
        (format!("First with {}{value}: ", outline.name(record.path)), record.tally.record)
    };
    let (alarming, odd) = unusual.split_at(unusual.partition_point(|record| record.alarming));
    let mut records: Vec<(String, usize)> = Vec::new();
    for record in alarming.iter().take(20).map(titled).chain(first).chain(odd.iter().take(20).map(titled)) {
        if records.len() <= MAX_UNUSUAL_RECORDS && records.iter().all(|(_, start)| *start != record.1) {
            records.push(record);
        }
    }
    records
}

struct Unusual {
    path: usize,
    value: Option<String>,
    tally: Tally,
    among: usize,
    alarming: bool,
}

fn unusual_records(outline: &Outline) -> Vec<Unusual> {
    let mut found = Vec::new();
    for path in 0..outline.paths.len() {
        let node = &outline.shape[outline.paths[path].node];
        let among = outline.chances(path).unwrap_or(0).max(node.count);
        // Where the value is in no record, the start of the whole JSON stands for one.
        let is_minority = |tally: &Tally| {
            tally.count > 0 && tally.count * 2 < among && outline.shape.json.get(tally.record) == Some(&b'{')
        };
        let mut consider = |tally: Tally, value: Option<&[u8]>, alarming: bool| {
            if alarming || tally.count * RARITY <= among {
                found.push(Unusual {
                    path,
                    value: value.map(|value| literal(value, 40)),
                    tally,
                    among,
                    alarming,
                });
            }
        };
        for kind in Kind::ALL.into_iter().filter(|&kind| is_minority(&node.kinds[kind as usize])) {
            let (value, alarming): (Option<&[u8]>, _) = match kind {
                Kind::Null => (Some(b"null"), false),
                Kind::False => {
                    (Some(b"false"), matches!(&*node.name, b"ok" | b"success" | b"passed" | b"healthy"))
                }
                Kind::True => (Some(b"true"), text::is_alarming(&node.name)),
                _ => (None, text::is_alarming(&node.name)),
            };
            consider(node.kinds[kind as usize], value, alarming);
        }
        for (value, tally) in
            node.values.iter().filter(|(_, tally)| is_enumeration(node) && is_minority(tally))
        {
            consider(*tally, Some(value.text), text::is_alarming(value.text));
        }
    }
    found
}
