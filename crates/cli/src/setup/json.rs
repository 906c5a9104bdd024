//! Edits JSON, with or without comments.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::document::{Edit, Syntax};

pub struct Json(CstRootNode);

impl Json {
    pub fn parse(text: &str) -> Result<Self> {
        // What no client would read is reported rather than edited.
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(text, &options)?;
        ensure!(root.value().is_none() || root.object_value().is_some(), "it does not hold a JSON object");
        Ok(Self(root))
    }
}

impl Syntax for Json {
    fn value(&self) -> Value {
        self.0.to_serde_value().unwrap_or_default()
    }

    fn apply(&mut self, entry: &[String], edit: &Edit) -> Option<()> {
        let entry = entry.iter().try_fold(self.0.object_value()?, |object, key| child(&object, key))?;
        let mut keys = HashSet::new();
        entry.properties().iter().all(|property| keys.insert(property.decoded_name())).then_some(())?;
        match edit {
            Edit::Set(key, value) => entry.get(key)?.set_value(value.as_str()?.into()),
            Edit::Splice(key, range, items) => match entry.array_value(key) {
                Some(array) => {
                    let old = array.elements().get(range.clone())?.to_vec();
                    for (offset, item) in items.iter().enumerate() {
                        array.insert(range.start + offset, item.as_str().into());
                    }
                    old.into_iter().for_each(|element| element.remove());
                }
                None => {
                    let items = items.iter().map(|item| item.as_str().into()).collect();
                    entry.insert(
                        entry.get("command")?.property_index() + 1,
                        key,
                        CstInputValue::Array(items),
                    );
                }
            },
            Edit::Remove(key) => entry.get(key)?.remove(),
            Edit::Rename { within, from, to } => {
                let table = within.map_or(Some(entry.clone()), |key| child(&entry, key))?;
                table.get(from)?.name()?.as_string_lit()?.set_raw_value(Value::from(to.as_str()).to_string());
            }
        }
        Some(())
    }

    fn text(&self) -> String {
        self.0.to_string()
    }
}

/// Of two properties with one name, clients take the last.
fn child(object: &CstObject, key: &str) -> Option<CstObject> {
    object
        .properties()
        .iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(key))?
        .object_value()
}
