//! Edits TOML.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Key, TableLike};

use super::document::{Edit, Syntax};

pub struct Toml {
    document: DocumentMut,
    /// toml_edit writes every line break as LF.
    crlf: bool,
}

impl Toml {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self { document: text.parse()?, crlf: text.contains("\r\n") })
    }
}

impl Syntax for Toml {
    fn value(&self) -> Value {
        toml_edit::de::from_document(self.document.clone()).unwrap_or_default()
    }

    fn apply(&mut self, edit: &Edit) -> Option<()> {
        apply(self.document.as_item_mut(), edit, 0)
    }

    fn text(&self) -> String {
        let text = self.document.to_string();
        if self.crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
    }
}

/// `depth` is how many tables lie above `item`.
fn apply(item: &mut Item, edit: &Edit, depth: usize) -> Option<()> {
    let table = item.as_table_like_mut()?;
    let old_len = table.len();
    match edit {
        Edit::Set(key, value) => {
            let mut value = value.serialize(toml_edit::ser::ValueSerializer::new()).ok()?;
            match table.get_mut(key).and_then(Item::as_value_mut) {
                Some(old) => {
                    *value.decor_mut() = old.decor().clone();
                    *old = value;
                }
                None => drop(table.insert(key, value.into())),
            }
            // A server is written as a table of its own, and what is in a server on one line.
            if depth < 2 && item.is_table() {
                item[key] =
                    std::mem::take(&mut item[key]).into_table().map_or_else(|other| other, Item::Table);
            }
        }
        Edit::Splice(key, range, items) => {
            let array = table.entry(key).or_insert(toml_edit::value(Array::new())).as_array_mut()?;
            splice(array, range.clone(), &items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?);
        }
        Edit::Remove(key) => drop(table.remove(key)?),
        Edit::Rename { from, to } => rename(table, from, to)?,
        Edit::Within(key, edit) => {
            apply(table.entry(key).or_insert(toml_edit::value(InlineTable::new())), edit, depth + 1)?;
        }
    }
    // The spaces inside the braces belong to the last value.
    if let Some(table) = item.as_inline_table_mut().filter(|table| table.len() != old_len) {
        table.fmt();
    }
    Some(())
}

/// What stands before an element belongs to it: the line break, and any comment after the previous comma.
fn splice(array: &mut Array, range: std::ops::Range<usize>, items: &[&str]) {
    let before = |array: &Array, index| Some(array.get(index)?.decor().prefix()?.as_str()?.to_owned());
    let indent = before(array, 0).and_then(|text| Some(text[text.rfind('\n')?..].to_owned()));
    let removed: Vec<String> = range.clone().filter_map(|index| before(array, index)).collect();
    range.clone().for_each(|_| drop(array.remove(range.start)));
    for (offset, item) in items.iter().enumerate() {
        let item = toml_edit::Value::from(*item).decorated(indent.as_deref().unwrap_or(" "), "");
        array.insert_formatted(range.start + offset, item);
    }
    let comments: String = removed.into_iter().filter(|text| text.contains('#')).collect();
    if !comments.is_empty() {
        array.set_trailing(comments + array.trailing().as_str().unwrap_or_default());
    } else if indent.is_none() && !array.to_string().trim().contains('\n') {
        array.fmt();
    }
}

/// A table has no rename in place, so every key is taken out and put back in order.
fn rename(table: &mut dyn TableLike, from: &str, to: &str) -> Option<()> {
    let mut entries: Vec<(Key, Item)> = Vec::new();
    for (name, item) in table.iter() {
        let key = table.key(name)?;
        let renamed = || Key::new(to).with_leaf_decor(key.leaf_decor().clone());
        entries.push((if name == from { renamed() } else { key.clone() }, item.clone()));
    }
    table.clear();
    for (key, item) in entries {
        table.entry_format(&key).or_insert(item);
    }
    Some(())
}
