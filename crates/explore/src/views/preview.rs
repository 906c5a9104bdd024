//! What a stub shows of a result.

use serde_json::Value;
use spill_proto::Format;

use crate::budget::Room;

pub struct Preview {
    pub text: String,
    pub first_call: Call,
    /// `text`, unless the result is JSON.
    pub format: Format,
}

/// A call of the explore tool that succeeds as written, and tells the model something new.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub op: &'static str,
    pub arguments: Vec<(&'static str, Value)>,
}

impl Preview {
    pub fn new(text: String, first_call: Call) -> Self {
        Self { text, first_call, format: Format::Text }
    }

    /// What the writer said is believed, except that JSON which does not parse is text.
    pub(crate) fn declared_as(self, declared: Option<&Format>) -> Self {
        match declared {
            Some(declared) if self.format != Format::Text => Self { format: declared.clone(), ..self },
            _ => self,
        }
    }

    pub(crate) fn cut_to(self, budget: usize) -> Self {
        Self { text: Room::escaped(budget).prefix(self.text.as_bytes()).1.into_owned(), ..self }
    }
}

impl Call {
    /// A stub has room for a call of this many bytes. A longer one gives way to a plain `read`.
    pub const MAX_BYTES: usize = 180;

    pub fn new(op: &'static str) -> Self {
        Self { op, arguments: Vec::new() }
    }

    #[must_use]
    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.arguments.push((name, value.into()));
        self
    }

    /// The arguments as a JSON object, with `op` first.
    pub fn json(&self) -> String {
        let members: String =
            self.arguments.iter().map(|(name, value)| format!(",\"{name}\":{value}")).collect();
        let json = format!("{{\"op\":\"{}\"{members}}}", self.op);
        if crate::budget::cost(&json) > Self::MAX_BYTES { Self::new("read").json() } else { json }
    }
}
