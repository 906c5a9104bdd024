//! Edits JSON, with or without comments.

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::document::{Edit, Syntax};
use crate::surrogates;

pub struct Json {
    root: CstRootNode,
    /// A character that the text lacks. It stands for the `\u` of each half of a surrogate pair that is alone.
    stand_in: char,
}

impl Json {
    pub fn parse(text: &str) -> Result<Self> {
        // What no client would read is reported rather than edited.
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let mut noncharacters = '\u{fdd0}'..='\u{fdef}';
        let stand_in = noncharacters.find(|&letter| !text.contains(letter)).context("it is not text")?;
        let text = surrogates::replace_lone(text, |digits| format!("{stand_in}{digits}"));
        let root = CstRootNode::parse(&text, &options)?;
        ensure!(root.value().is_none() || root.object_value().is_some(), "it does not hold a JSON object");
        Ok(Self { root, stand_in })
    }
}

impl Syntax for Json {
    fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    fn apply(&mut self, edit: &Edit) -> Option<()> {
        apply(&self.root.object_value_or_create()?, edit)
    }

    fn text(&self) -> String {
        self.root.to_string().replace(self.stand_in, "\\u")
    }
}

fn apply(table: &CstObject, edit: &Edit) -> Option<()> {
    match edit {
        Edit::Set(key, value) => match named(table, key).pop() {
            Some(property) => property.set_value(input(value)),
            None => drop(table.append(key, input(value))),
        },
        Edit::Splice(key, range, items) => match named(table, key).pop() {
            Some(property) if property.array_value().is_some() => {
                let array = property.array_value()?;
                let old = array.elements().get(range.clone())?.to_vec();
                for (offset, item) in items.iter().enumerate() {
                    array.insert(range.start + offset, input(item));
                }
                old.into_iter().for_each(|element| element.remove());
            }
            Some(property) => replace_null(&property, input(&items.as_slice().into()))?,
            None => {
                let after_command = table.get("command").map(|command| command.property_index() + 1);
                let index = after_command.unwrap_or(table.properties().len());
                table.insert(index, key, input(&items.as_slice().into()));
            }
        },
        Edit::Remove(key) => named(table, key).into_iter().for_each(CstObjectProp::remove),
        Edit::Rename { from, to } => {
            for property in named(table, from) {
                property.name()?.as_string_lit()?.set_raw_value(Value::from(to.as_str()).to_string());
            }
        }
        Edit::Within(key, edit) => {
            let empty = || CstInputValue::Object(Vec::new());
            let property = named(table, key).pop().unwrap_or_else(|| table.append(key, empty()));
            if property.object_value().is_none() {
                replace_null(&property, empty())?;
            }
            apply(&property.object_value()?, edit)?;
        }
    }
    Some(())
}

/// Of several properties with one name, clients take the last.
fn named(table: &CstObject, key: &str) -> Vec<CstObjectProp> {
    table
        .properties()
        .into_iter()
        .filter(|property| property.decoded_name().as_deref() == Some(key))
        .collect()
}

/// A `null` counts as a key that is missing. Any other value is the user's, and stays.
fn replace_null(property: &CstObjectProp, value: CstInputValue) -> Option<()> {
    property.value()?.as_null_keyword().map(|_| property.set_value(value))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(table) => {
            CstInputValue::Object(table.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
