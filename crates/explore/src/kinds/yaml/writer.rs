//! From the parser's events to JSON.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, ScalarStyle, Tag};

use super::scalar;
use crate::kinds::convert::{self, Allowance, Converted, MAX_DEPTH, Source, children};
use crate::views::Misfit;

const MERGE_KEY: &[u8] = b"\"<<\"";

pub struct Writer {
    json: Vec<u8>,
    open: Vec<Collection>,
    anchored: HashMap<usize, Anchored>,
    allowance: Allowance,
    dropped_tags: usize,
}

struct Anchored {
    json: Vec<u8>,
    height: usize,
}

struct Collection {
    start: usize,
    /// 0 for none.
    anchor: usize,
    is_mapping: bool,
    has_key: bool,
    has_merge: bool,
    /// The most levels that one of its values has. Aliases can nest deeper than the text does.
    height: usize,
}

impl Writer {
    pub fn new(source: &Source) -> Self {
        Self {
            json: Vec::with_capacity(source.text.len()),
            open: Vec::new(),
            anchored: HashMap::new(),
            allowance: source.allowance(),
            dropped_tags: 0,
        }
    }

    pub fn write(&mut self, event: Event) -> Result<(), Misfit> {
        let start = self.json.len();
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.count_dropped(tag.as_deref());
                match self.open.last_mut() {
                    Some(parent) if parent.awaits_key() && anchor == 0 => {
                        parent.has_merge |= text == "<<" && style == ScalarStyle::Plain;
                        convert::string(text.as_bytes(), &mut self.json);
                    }
                    _ => scalar::write(&text, style, tag.as_deref(), &mut self.json),
                }
                self.end_node(start, anchor, 0)
            }
            Event::Alias(anchor) => {
                let endless =
                    || Misfit::Limit("an alias stands inside what it names, so it never ends".into());
                let Anchored { json, height } = self.anchored.get(&anchor).ok_or_else(endless)?;
                self.allowance.spend(json.len(), "aliases")?;
                self.json.extend_from_slice(json);
                self.end_node(start, 0, *height)
            }
            Event::SequenceStart(anchor, tag) => self.start_collection(false, anchor, tag.as_deref()),
            Event::MappingStart(anchor, tag) => self.start_collection(true, anchor, tag.as_deref()),
            Event::SequenceEnd | Event::MappingEnd => self.end_collection(),
            _ => Ok(()),
        }
    }

    /// Closes what a cut left open.
    pub fn finish(mut self) -> Result<Converted, Misfit> {
        while !self.open.is_empty() {
            self.end_collection()?;
        }
        if self.json.is_empty() {
            return Err(Misfit::Syntax("it has no document".into()));
        }
        Ok(Converted {
            json: self.json,
            notes: Vec::from_iter(convert::counted("dropped_tags", self.dropped_tags)),
        })
    }

    fn count_dropped(&mut self, tag: Option<&Tag>) {
        self.dropped_tags += usize::from(tag.is_some_and(|tag| !tag.is_yaml_core_schema()));
    }

    fn start_collection(&mut self, is_mapping: bool, anchor: usize, tag: Option<&Tag>) -> Result<(), Misfit> {
        self.count_dropped(tag);
        let start = self.json.len();
        self.open.push(Collection { start, anchor, is_mapping, has_key: false, has_merge: false, height: 0 });
        self.json.push(if is_mapping { b'{' } else { b'[' });
        Ok(())
    }

    fn end_collection(&mut self) -> Result<(), Misfit> {
        let Some(collection) = self.open.pop() else { return Ok(()) };
        if collection.has_key {
            self.json.extend_from_slice(b"null");
        }
        convert::close(if collection.is_mapping { b'}' } else { b']' }, &mut self.json);
        if collection.has_merge {
            let mapping = self.json.split_off(collection.start);
            merge(&mapping, &mut self.json);
        }
        self.end_node(collection.start, collection.anchor, collection.height + 1)
    }

    fn end_node(&mut self, start: usize, anchor: usize, height: usize) -> Result<(), Misfit> {
        if self.open.len() + height > MAX_DEPTH {
            return Err(convert::too_deep(MAX_DEPTH));
        }
        if anchor > 0 {
            self.allowance.spend(self.json.len() - start, "aliases")?;
            self.anchored.insert(anchor, Anchored { json: self.json[start..].to_vec(), height });
        }
        let Some(parent) = self.open.last_mut() else {
            self.json.push(b'\n');
            return Ok(());
        };
        parent.height = parent.height.max(height);
        parent.has_key = parent.awaits_key();
        if parent.has_key && self.json[start] != b'"' {
            // Keys within keys double their backslashes at each level.
            let key = self.json.split_off(start);
            self.allowance.spend(key.len(), "keys")?;
            convert::string(&key, &mut self.json);
        }
        self.json.push(if parent.has_key { b':' } else { b',' });
        Ok(())
    }
}

impl Collection {
    fn awaits_key(&self) -> bool {
        self.is_mapping && !self.has_key
    }
}

/// Writes `mapping` with the members that `<<` names in its place. Its own keys win, and then the earlier ones.
fn merge(mapping: &[u8], json: &mut Vec<u8>) {
    let own = children(mapping);
    let mut keys: HashSet<_> = own.iter().step_by(2).copied().collect();
    let mut members = Vec::new();
    for &[key, value] in own.as_chunks().0 {
        let sources = if key == MERGE_KEY && value.starts_with(b"[") { children(value) } else { vec![value] };
        if key == MERGE_KEY && sources.iter().all(|source| source.starts_with(b"{")) {
            let merged: Vec<_> = sources.into_iter().flat_map(children).collect();
            members.extend(merged.as_chunks().0.iter().filter(|[key, _]| keys.insert(key)));
        } else {
            members.push([key, value]);
        }
    }
    convert::object(members, json);
}
