//! Reads the explore tool's arguments as models really send them.

use serde_json::{Map, Value};
use spill_proto::{Code, Id, Op, Query, Refusal};

use super::{DEFAULT_MAX_BYTES, REPLY_FRAME_BYTES};
use crate::Limits;
use crate::rewrite::clip;

const NAMES: [&str; 11] = [
    "id",
    "op",
    "pattern",
    "jq_expr",
    "slurp",
    "line_offset",
    "limit",
    "context",
    "depth",
    "max_bytes",
    "cursor",
];
/// What models write for one of ours. Any other stray name is let by, since some hosts add their own.
const GUESSES: [(&[&str], &str); 6] = [
    (&["operation", "action", "mode", "command"], "op"),
    (&["regex", "regexp", "search", "grep", "ignore_case", "case_insensitive"], "pattern"),
    (&["jq", "expr", "expression", "filter", "query", "program", "path", "jqExpr"], "jq_expr"),
    (&["offset", "start", "start_line", "line", "skip", "tail", "lineOffset"], "line_offset"),
    (&["count", "lines", "end", "end_line", "head", "max_lines", "max_results"], "limit"),
    (&["context_lines", "before", "after"], "context"),
];

pub fn parse(arguments: &Value, limits: &Limits) -> Result<(Id, Query), Refusal> {
    let empty = Map::new();
    let arguments = Arguments(arguments.as_object().unwrap_or(&empty));
    arguments.refuse_guesses()?;
    let id = arguments
        .text("id")?
        .ok_or_else(|| bad("`id` is required. Copy it from the [Partial view] notice"))?;
    let id = id.trim().to_ascii_lowercase().parse().map_err(|problem| {
        bad(format!("\"{}\" is not an id: {problem}. Copy it from the [Partial view] notice", clip(&id, 60)))
    })?;
    let op = arguments.op()?;
    let limit = arguments.count("limit")?.into_iter().chain(limits.max_lines.map(|lines| lines as u64)).min();
    let text_room = (limits.threshold_bytes - REPLY_FRAME_BYTES) as u64;
    let query = Query {
        op,
        limit,
        slurp: arguments.flag("slurp")?,
        cursor: arguments.text("cursor")?,
        max_bytes: arguments
            .count("max_bytes")?
            .unwrap_or(DEFAULT_MAX_BYTES)
            .clamp(Query::MIN_BYTES, Query::MAX_BYTES),
        max_escaped_bytes: text_room,
        max_image_bytes: match limits.inline_media_bytes {
            0 => text_room - Query::MIN_BYTES,
            allowance => allowance.saturating_sub(REPLY_FRAME_BYTES).max(1) as u64,
        },
    };
    Ok((id, query))
}

fn bad(problem: impl Into<String>) -> Refusal {
    Code::BadArgument.because(problem)
}

struct Arguments<'a>(&'a Map<String, Value>);

impl Arguments<'_> {
    fn op(&self) -> Result<Op, Refusal> {
        let (pattern, jq, line_offset) =
            (self.text("pattern")?, self.text("jq_expr")?, self.integer("line_offset")?);
        let small =
            |name| Ok::<_, Refusal>(self.count(name)?.map(|count| u32::try_from(count).unwrap_or(u32::MAX)));
        let named = self.text("op")?.map(|op| op.trim().to_ascii_lowercase());
        // With no op named, an argument that only one op takes says which is meant.
        let implied = match (&pattern, line_offset, &jq) {
            (Some(_), ..) => "grep",
            (_, Some(_), _) => "read",
            (.., Some(_)) => "jq",
            _ => "stat",
        };
        Ok(match named.as_deref().unwrap_or(implied) {
            "stat" => Op::Stat,
            "read" => Op::Read { line_offset: line_offset.unwrap_or(0), jq },
            "grep" => Op::Grep {
                pattern: pattern.ok_or_else(|| bad("grep needs `pattern`"))?,
                context: small("context")?.unwrap_or(0),
                jq,
            },
            "schema" => Op::Schema { depth: small("depth")?.unwrap_or(Op::DEFAULT_DEPTH) },
            "jq" => Op::Jq { program: jq.ok_or_else(|| bad("jq needs `jq_expr`, such as \".[0]\""))? },
            other => {
                return Err(bad(format!(
                    "\"{}\" is no op. Use stat, read, grep, schema or jq",
                    clip(other, 40)
                )));
            }
        })
    }

    fn refuse_guesses(&self) -> Result<(), Refusal> {
        for (guesses, meant) in GUESSES {
            if let Some(guess) = guesses.iter().find(|guess| self.given(guess).is_some()) {
                let all = NAMES.join(", ");
                return Err(bad(format!("there is no `{guess}`; use `{meant}`. The arguments are {all}")));
            }
        }
        Ok(())
    }

    /// Some hosts make a model fill in every field, which it does with `null`, `""` or `0`.
    fn given(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !(value.is_null() || *value == "" || value.as_f64() == Some(0.0)))
    }

    fn text(&self, name: &str) -> Result<Option<String>, Refusal> {
        match self.given(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone())),
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            Some(_) => Err(bad(format!("`{name}` must be a string"))),
        }
    }

    fn integer(&self, name: &str) -> Result<Option<i64>, Refusal> {
        let Some(value) = self.given(name) else { return Ok(None) };
        match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
            Some(number) if number.fract() == 0.0 => Ok(Some(number as i64).filter(|&number| number != 0)),
            _ => Err(bad(format!("`{name}` must be a whole number"))),
        }
    }

    fn count(&self, name: &str) -> Result<Option<u64>, Refusal> {
        let unsigned =
            |number| u64::try_from(number).map_err(|_| bad(format!("`{name}` must not be negative")));
        self.integer(name)?.map(unsigned).transpose()
    }

    fn flag(&self, name: &str) -> Result<bool, Refusal> {
        let Some(value) = self.given(name) else { return Ok(false) };
        match value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase).as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(bad(format!("`{name}` must be true or false"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use spill_proto::Policy;

    use super::*;
    use crate::rules::Rules;

    fn query(mut arguments: Value) -> Result<Query, String> {
        arguments["id"] = " AAAAAAAAAAAAAAAAAAAA ".into();
        let limits = Rules::new(Policy::default()).limits(Default::default());
        parse(&arguments, &limits).map(|(_, query)| query).map_err(|refusal| refusal.to_string())
    }

    #[test]
    fn numbers_may_be_strings_and_blanks_are_absent() {
        let arguments = json!({"op": "read", "line_offset": "-10", "limit": 2.0, "jq_expr": "", "cursor": null, "max_bytes": 0});
        let query = query(arguments).unwrap();
        assert_eq!(query.op, Op::Read { line_offset: -10, jq: None });
        assert_eq!((query.limit, query.cursor, query.max_bytes), (Some(2), None, 7500));
    }

    #[test]
    fn a_missing_op_follows_from_the_arguments() {
        assert_eq!(query(json!({"wait_for_previous": true})).unwrap().op, Op::Stat);
        assert_eq!(
            query(json!({"pattern": 404})).unwrap().op,
            Op::Grep { pattern: "404".into(), context: 0, jq: None }
        );
    }

    #[test]
    fn a_mistake_is_named() {
        for (arguments, complaint) in [
            (json!({"op": "read", "offset": 5}), "bad_argument: there is no `offset`; use `line_offset`"),
            (json!({"op": "read", "limit": -1}), "bad_argument: `limit` must not be negative"),
            (json!({"op": "read", "limit": "NaN"}), "bad_argument: `limit` must be a whole number"),
            (json!({"op": "grep"}), "bad_argument: grep needs `pattern`"),
            (json!({"op": "sed"}), "bad_argument: \"sed\" is no op"),
        ] {
            let error = query(arguments).unwrap_err();
            assert!(error.starts_with(complaint), "{error}");
        }
    }
}
