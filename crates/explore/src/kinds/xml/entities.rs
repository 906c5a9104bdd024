//! References to characters, and to the entities that a document declares.

use std::collections::HashMap;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::BytesRef;

use crate::kinds::convert::{self, Allowance};
use crate::views::Misfit;

const MAX_NESTING: usize = 32;
/// What one reference costs of the allowance, so that many references to nothing use it up too.
const REFERENCE_COST: usize = 8;

pub struct Entities {
    declared: HashMap<String, String>,
    expansion: Expansion,
}

struct Expansion {
    allowance: Allowance,
    /// References that were left as they are written, or whose markup was taken as text.
    unresolved: usize,
}

impl Entities {
    pub fn new(allowance: Allowance) -> Self {
        Self { declared: HashMap::new(), expansion: Expansion { allowance, unresolved: 0 } }
    }

    pub fn unresolved(&self) -> usize {
        self.expansion.unresolved
    }

    /// Takes each `<!ENTITY name "value">`. The first of a name counts.
    pub fn declare(&mut self, doctype: &str) {
        let uncommented = doctype.split("<!--").enumerate().map(|(index, piece)| match index {
            0 => piece,
            _ => piece.split_once("-->").map_or("", |(_, after)| after),
        });
        for declaration in uncommented.flat_map(|piece| piece.split("<!ENTITY").skip(1)) {
            let Some((name, rest)) = declaration.trim_start().split_once(char::is_whitespace) else {
                continue;
            };
            let quoted = |quote| rest.trim_start().strip_prefix(quote)?.split_once(quote);
            if let Some((value, _)) = quoted('"').or_else(|| quoted('\'')) {
                self.declared.entry(name.into()).or_insert_with(|| value.into());
            }
        }
    }

    /// Appends `raw` with its references replaced.
    pub fn expand(&mut self, raw: &str, text: &mut String) -> Result<(), Misfit> {
        self.expansion.expand(&self.declared, raw, 0, text)
    }
}

impl Expansion {
    fn expand(
        &mut self,
        declared: &HashMap<String, String>,
        raw: &str,
        depth: usize,
        text: &mut String,
    ) -> Result<(), Misfit> {
        let mut pieces = raw.split('&');
        text.extend(pieces.next());
        for piece in pieces {
            let (name, after) = piece.split_once(';').unwrap_or_default();
            if let Some(predefined) = resolve_xml_entity(name) {
                text.push_str(predefined);
            } else if let Ok(Some(character)) = BytesRef::new(name).resolve_char_ref() {
                text.push(character);
            } else if let Some(value) = declared.get(name) {
                if depth == MAX_NESTING {
                    return Err(convert::too_deep(MAX_NESTING));
                }
                self.allowance.spend(value.len() + REFERENCE_COST, "entities")?;
                self.unresolved += usize::from(value.contains('<'));
                self.expand(declared, value, depth + 1, text)?;
            } else {
                self.unresolved += 1;
                text.extend(["&", piece]);
                continue;
            }
            text.push_str(after);
        }
        Ok(())
    }
}
