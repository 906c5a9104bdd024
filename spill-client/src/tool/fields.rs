//! The explore tool's arguments and operations. Its definition, its parser and its advice all come from here.

use serde_json::Value;

/// Hosts reject unions, nullable types and integer formats, so each argument is a plain string, integer or boolean.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Text,
    /// A string. A bare number could mean a line or a count of lines.
    Range,
    Integer,
    Count,
    Flag,
}

pub struct Field {
    pub name: &'static str,
    pub kind: Type,
    pub description: &'static str,
}

const fn field(name: &'static str, kind: Type, description: &'static str) -> Field {
    Field { name, kind, description }
}

/// In the order in which a call is written.
pub const FIELDS: [Field; 17] = [
    field("id", Type::Text, "From the [Partial view] notice"),
    field(
        "op",
        Type::Text,
        "grep: lines matching pattern. search: passages that best fit query. outline: headings, files, definitions or \
         log patterns. read: lines, or an image. jq: filter, count or sum JSON, CSV, tables, YAML, XML; other text \
         is a string per line. schema: the data's shape. diff: changes since other. stat: size and kind",
    ),
    field("pattern", Type::Text, "grep: a regex; (?i) ignores case"),
    field("query", Type::Text, "search: words or a question"),
    field(
        "jq_expr",
        Type::Text,
        "jq: the program. read, grep, search, outline, diff: use the text it yields, e.g. .stdout",
    ),
    field(
        "slurp",
        Type::Flag,
        "Give jq_expr all lines of a text or of JSON Lines as one array. A table is one already",
    ),
    field("other", Type::Text, "diff: the earlier result's id. jq: an id, as $other"),
    field("exact", Type::Flag, "diff: keep changes of time and layout"),
    field("lines", Type::Range, "read, grep, search, outline: a range, \"120-180\" or \"120-\""),
    field("line_offset", Type::Integer, "read: lines to skip; -20 gives the last 20"),
    field("context", Type::Count, "grep: lines around each match"),
    field("invert", Type::Flag, "grep: lines that do not match"),
    field("group", Type::Flag, "grep: count by first capture group"),
    field("depth", Type::Count, "outline, schema: levels (default 2)"),
    field("limit", Type::Count, "Most lines, matches or values"),
    field("max_bytes", Type::Count, "Reply size (default 7500)"),
    field("cursor", Type::Text, "From the previous reply"),
];

impl Field {
    pub fn named(name: &str) -> Option<&'static Self> {
        FIELDS.iter().find(|field| field.name == name)
    }

    pub fn json_type(&self) -> &'static str {
        match self.kind {
            Type::Text | Type::Range => "string",
            Type::Integer | Type::Count => "integer",
            Type::Flag => "boolean",
        }
    }

    /// `value` in this field's own type, or `None` if it stands for "not given". Models quote numbers and flags.
    pub fn read(&self, value: &Value) -> Result<Option<Value>, String> {
        if is_blank(value) {
            return Ok(None);
        }
        let name = self.name;
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        let read: Value = match self.kind {
            Type::Text if value.is_string() || value.is_number() => text.into(),
            Type::Text => return Err(format!("`{name}` must be a string")),
            Type::Range if value.is_string() && text.parse::<spill_proto::Lines>().is_ok() => text.into(),
            Type::Range => {
                return Err(format!(
                    "`{name}` is a range such as \"120-180\" or \"120-\", counted from 1; `limit` is a count of lines"
                ));
            }
            Type::Integer | Type::Count => match text.trim().parse::<f64>() {
                Ok(..0.0) if self.kind == Type::Count => {
                    return Err(format!("`{name}` must not be negative"));
                }
                Ok(number) if number.fract() == 0.0 => (number as i64).into(),
                _ => return Err(format!("`{name}` must be a whole number")),
            },
            Type::Flag => match text.to_ascii_lowercase().as_str() {
                "true" | "1" => true.into(),
                "false" | "0" => false.into(),
                _ => return Err(format!("`{name}` must be true or false")),
            },
        };
        Ok(Some(read).filter(|read| !is_blank(read)))
    }
}

/// Some hosts make a model fill in every field, which it does with `null`, `""`, `0` or `false`.
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == "" || *value == false || value.as_f64() == Some(0.0)
}

pub struct Op {
    pub name: &'static str,
    pub needs: Option<&'static str>,
    own: &'static [&'static str],
}

const fn op(name: &'static str, needs: Option<&'static str>, own: &'static [&'static str]) -> Op {
    Op { name, needs, own }
}

/// A call that names no op means the first of these that takes all of its arguments.
pub const OPS: [Op; 8] = [
    op("stat", None, &[]),
    op("jq", Some("jq_expr"), &["slurp", "other", "limit", "cursor"]),
    op("read", None, &["lines", "line_offset", "jq_expr", "slurp", "other", "limit", "cursor"]),
    op(
        "grep",
        Some("pattern"),
        &["context", "invert", "group", "lines", "jq_expr", "slurp", "other", "limit", "cursor"],
    ),
    op("search", Some("query"), &["lines", "jq_expr", "slurp", "other", "limit", "cursor"]),
    op("diff", Some("other"), &["exact", "jq_expr", "slurp", "limit", "cursor"]),
    op("outline", None, &["depth", "lines", "jq_expr", "slurp", "other", "limit", "cursor"]),
    op("schema", None, &["depth", "limit", "cursor"]),
];

impl Op {
    pub fn named(name: &str) -> Option<&'static Self> {
        OPS.iter().find(|op| op.name.eq_ignore_ascii_case(name.trim()))
    }

    pub fn takes(&self, name: &str) -> bool {
        ["id", "op", "max_bytes"].contains(&name) || self.needs == Some(name) || self.own.contains(&name)
    }
}
