//! Reads the explore tool's arguments as models really send them. Each is applied or refused, never ignored.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use spill_proto::{Grep, Id, Operation, Question};

use super::fields::{FIELDS, Field, OPS, Op, is_blank};
use super::{DEFAULT_MAX_BYTES, REPLY_FRAME_BYTES};
use crate::Limits;
use crate::host::HOSTS_OWN_ARGUMENT;
use crate::text::clip;

/// Pairs of arguments that one call cannot have both of. The second gives way in advice.
const EXCLUSIVE: [[&str; 2]; 3] = [["lines", "line_offset"], ["group", "invert"], ["group", "context"]];

/// The arguments that were given, each in its field's type.
#[derive(Default)]
pub struct Arguments(pub BTreeMap<&'static str, Value>);

/// The names and values that the model meant something by.
pub fn given(call: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let members = call.as_object().into_iter().flat_map(Map::iter);
    members.filter(|(name, value)| !is_blank(value) && *name != HOSTS_OWN_ARGUMENT)
}

impl Arguments {
    pub fn read(call: &Value) -> Result<Self, String> {
        let mut arguments = Self::default();
        for (name, value) in given(call) {
            let field = Field::named(name).ok_or_else(|| {
                let all = FIELDS.map(|field| field.name).join(", ");
                format!("there is no `{}`. The arguments are {all}", clip(name, 40))
            })?;
            arguments.0.extend(field.read(value)?.map(|value| (field.name, value)));
        }
        Ok(arguments)
    }

    pub fn question(&self, limits: &Limits) -> Result<(Id, Question), String> {
        let id = self.id("id")?.ok_or("`id` is required. Copy it from the [Partial view] notice")?;
        let text_room = (limits.threshold_bytes - REPLY_FRAME_BYTES) as u64;
        let operation = self.operation()?;
        let question = Question {
            jq: self.text("jq_expr").map(Into::into),
            slurp: self.has("slurp"),
            lines: self.text("lines").and_then(|range| range.parse().ok()),
            other: self.id("other")?,
            places: matches!(
                operation,
                Operation::Grep(Grep { group: false, .. }) | Operation::Search { .. }
            ),
            limit: self.count("limit"),
            cursor: self.text("cursor").map(Into::into),
            max_bytes: self
                .count("max_bytes")
                .unwrap_or(DEFAULT_MAX_BYTES)
                .clamp(Question::MIN_BYTES, Question::MAX_BYTES),
            max_escaped_bytes: text_room,
            max_image_bytes: match limits.inline_media_bytes {
                0 => text_room - Question::MIN_BYTES,
                allowance => allowance.saturating_sub(REPLY_FRAME_BYTES).max(1) as u64,
            },
            ..Question::new(operation)
        };
        Ok((id, question))
    }

    fn operation(&self) -> Result<Operation, String> {
        let op = match self.text("op") {
            Some(name) => Op::named(name).ok_or_else(|| {
                format!("\"{}\" is no op. Use one of {}", clip(name, 40), OPS.map(|op| op.name).join(", "))
            })?,
            None => self.implied_op().ok_or("no op takes all of these arguments")?,
        };
        if let Some((_, problem)) = self.misfit(op) {
            return Err(problem);
        }
        if let Some(needed) = self.missing(op) {
            return Err(format!("{} needs `{needed}`", op.name));
        }
        let text = |name| self.text(name).unwrap_or_default().to_owned();
        let small = |name| u32::try_from(self.count(name).unwrap_or(0)).unwrap_or(u32::MAX);
        Ok(match op.name {
            "read" => Operation::Read { line_offset: self.integer("line_offset").unwrap_or(0) },
            "grep" => Operation::Grep(Grep {
                pattern: text("pattern"),
                context: small("context"),
                invert: self.has("invert"),
                group: self.has("group"),
                ..Grep::default()
            }),
            "search" => Operation::Search { query: text("query") },
            "outline" => Operation::Outline { depth: small("depth") },
            "schema" => Operation::Schema { depth: small("depth") },
            "diff" => Operation::Diff { exact: self.has("exact") },
            "jq" => Operation::Jq,
            _ => Operation::Stat,
        })
    }

    pub fn implied_op(&self) -> Option<&'static Op> {
        OPS.iter().find(|op| self.missing(op).is_none() && self.misfit(op).is_none())
    }

    pub fn missing(&self, op: &Op) -> Option<&'static str> {
        op.needs.filter(|name| !self.has(name))
    }

    /// An argument that `op` would not apply, and why.
    pub fn misfit(&self, op: &Op) -> Option<(&'static str, String)> {
        if let Some(name) = self.0.keys().find(|name| !op.takes(name)) {
            return Some((name, format!("{} takes no `{name}`", op.name)));
        }
        if let Some([first, second]) =
            EXCLUSIVE.into_iter().find(|pair| pair.iter().all(|name| self.has(name)))
        {
            return Some((second, format!("`{first}` and `{second}` do not go together")));
        }
        let program = self.text("jq_expr");
        if self.has("slurp") && program.is_none() {
            return Some(("slurp", "`slurp` is for a `jq_expr`".into()));
        }
        let uses_other =
            op.needs == Some("other") || program.is_some_and(|program| program.contains("$other"));
        (self.has("other") && !uses_other)
            .then(|| ("other", "`other` is for diff, or for a `jq_expr` that uses $other".into()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        self.0.get(name)?.as_i64()
    }

    fn count(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }

    fn id(&self, name: &str) -> Result<Option<Id>, String> {
        let parse = |text: &str| {
            text.trim().to_ascii_lowercase().parse().map_err(|problem| {
                format!(
                    "\"{}\" is not an id: {problem}. Copy `{name}` from a [Partial view] notice",
                    clip(text, 60)
                )
            })
        };
        self.text(name).map(parse).transpose()
    }
}
