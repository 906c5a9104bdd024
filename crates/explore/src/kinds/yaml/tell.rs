//! Tells YAML from the many texts that happen to parse as it: logs with colons, lists of bullets, and prose.

use std::borrow::Cow;
use std::collections::HashSet;

use saphyr_parser::{Event, ScalarStyle, Span};

use super::each_event;
use crate::kinds::convert::Source;
use crate::kinds::sample;
use crate::views::Misfit;

/// After this many keys, a fault is worth reporting as one of YAML.
const CONVINCING_KEYS: usize = 8;
const OPENING_LINES: usize = 4;

#[derive(Default)]
struct Signs<'a> {
    /// For each open collection: of a mapping, how many keys and values it has so far.
    open: Vec<Option<usize>>,
    keys: usize,
    /// Those that read like a sentence, a time or a place in a file.
    odd_keys: usize,
    odd_top_keys: usize,
    nested_keys: usize,
    capitalized_keys: usize,
    top_keys: HashSet<Cow<'a, str>>,
    repeated_top_keys: usize,
    /// The bytes of unquoted text that stands outside any mapping, or runs over several lines near the top.
    prose: usize,
}

pub fn is_yaml(source: &Source) -> bool {
    // JSON with a fault, such as a comment, often parses as YAML of another meaning.
    if source.text.trim_start().lines().take(OPENING_LINES).any(|line| line.starts_with(['{', '['])) {
        return false;
    }
    let mut signs = Signs::default();
    let outcome = each_event(source, |event, span| {
        signs.add(event, span);
        Ok(())
    });
    let Signs { keys, odd_keys, nested_keys, capitalized_keys, repeated_top_keys, prose, .. } = signs;
    let is_marked = source.text.starts_with("---") || source.text.starts_with("%YAML");
    let is_flat = 10 * nested_keys < keys;
    let parses = match outcome {
        Ok(()) => true,
        Err(Misfit::Limit(_)) => {
            return is_marked || source.text.lines().take(2).any(|line| line.contains(':'));
        }
        Err(Misfit::Syntax(_)) if looks_like_yaml(source.text.as_bytes()) => return true,
        Err(Misfit::Syntax(_)) => keys >= CONVINCING_KEYS && !is_flat,
    };
    parses
        && keys > 0
        && 3 * prose < source.text.len()
        && signs.odd_top_keys <= CONVINCING_KEYS.max(signs.top_keys.len() / 2)
        && repeated_top_keys <= CONVINCING_KEYS.min(keys / 10).max(signs.top_keys.len() / 10)
        && if is_flat {
            10 * odd_keys < keys && (is_marked || 2 * capitalized_keys < keys)
        } else {
            2 * odd_keys < keys
        }
}

/// For a text with a fault so early that parsing shows nothing.
fn looks_like_yaml(text: &[u8]) -> bool {
    let is_entry = |line: &[u8]| {
        let key = line.trim_ascii_start();
        let key = key.strip_prefix(b"- ").unwrap_or(key);
        let name =
            key.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(byte)).count();
        key.first().is_some_and(u8::is_ascii_lowercase) && matches!(key[name..], [b':'] | [b':', b' ', ..])
    };
    let are_entries = |lines: &[&[u8]]| {
        sample::percent(lines, is_entry) >= 70
            && sample::percent(lines, |line| matches!(line, [b' ' | b'\t', ..])) >= 30
    };
    let lines = sample::spread(text);
    // Further on, block scalars may outnumber the keys.
    are_entries(&lines) || lines.get(..CONVINCING_KEYS + 2).is_some_and(are_entries)
}

impl<'a> Signs<'a> {
    fn add(&mut self, event: Event<'a>, span: Span) {
        match event {
            Event::DocumentStart(_) => self.top_keys.clear(),
            Event::SequenceEnd | Event::MappingEnd => drop(self.open.pop()),
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                self.count_node();
                self.open.push(matches!(event, Event::MappingStart(..)).then_some(0));
            }
            Event::Alias(_) => drop(self.count_node()),
            Event::Scalar(text, style, ..) => {
                let is_plain = style == ScalarStyle::Plain;
                let mappings = self.open.iter().flatten().count();
                match self.count_node() {
                    Some(earlier) if earlier % 2 == 0 => self.add_key(text, is_plain, mappings, earlier),
                    _ if is_plain
                        && (mappings == 0 || self.open.len() == 1 && span.end.line() > span.start.line()) =>
                    {
                        self.prose += text.len();
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// In a mapping, returns how many nodes came before this one.
    fn count_node(&mut self) -> Option<usize> {
        let nodes = self.open.last_mut()?.as_mut()?;
        *nodes += 1;
        Some(*nodes - 1)
    }

    fn add_key(&mut self, key: Cow<'a, str>, is_plain: bool, mappings: usize, earlier: usize) {
        let is_top = self.open.len() == 1;
        self.keys += 1;
        let is_odd = is_plain && key.contains([' ', ':', '[', '(', '`', '*']);
        self.odd_keys += usize::from(is_odd);
        self.odd_top_keys += usize::from(is_odd && is_top);
        // A bullet such as `- Fix: a typo` is a mapping too, but never has a second key.
        self.nested_keys += usize::from(mappings > 1 || !is_top && earlier > 0);
        self.capitalized_keys += usize::from(key.starts_with(char::is_uppercase) && !key.contains('_'));
        self.repeated_top_keys += usize::from(is_top && !self.top_keys.insert(key));
    }
}
