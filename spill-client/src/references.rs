//! Replaces an argument that is `{{spill:ID}}` or `{{spill:ID|JQ}}` with stored content.

use serde_json::Value;
use spill_proto::{Code, Id, Op, Query, Refusal, State};

use crate::blocking::Client;
use crate::raw::{self, Node};
use crate::rewrite::Encoding;
use crate::text::clip;
use crate::{Error, Result};

/// What one call's references may come to in all.
const MAX_BYTES: usize = 256 << 20;

impl Client {
    /// Takes a call's arguments as JSON, and the tool's input schema if it is known. `None` means that no
    /// argument is a reference. On an error the tool must not run.
    pub fn expand_references(&self, arguments: &[u8], schema: &Value) -> Result<Option<Vec<u8>>, Refusal> {
        Node::parse(arguments).map_or(Ok(None), |node| self.expand_within(arguments, &node, schema))
    }

    /// [`Self::expand_references`] for a whole `tools/call` request, which saves a copy of the content.
    pub fn expand_request(&self, request: &Node, schema: &Value) -> Result<Option<Vec<u8>>, Refusal> {
        let arguments = request.at(&["params", "arguments"]);
        arguments.map_or(Ok(None), |arguments| self.expand_within(request.raw, &arguments, schema))
    }

    /// `arguments` is a slice of `message`.
    fn expand_within(
        &self,
        message: &[u8],
        arguments: &Node,
        schema: &Value,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        let mut references = Vec::new();
        arguments.for_each_member(|argument| {
            references.extend(reference_in(argument).map(|reference| (argument.clone(), reference)));
        });
        let mut out = Vec::new();
        let mut copied = 0;
        let mut room = MAX_BYTES;
        for (argument, reference) in references {
            let (name, span) = (argument.key().unwrap_or_default(), raw::span_of(message, argument.raw));
            out.extend_from_slice(&message[copied..span.start]);
            let (before, wants) = (out.len(), Wants::of(&schema["properties"][&*name], schema));
            let resolved = self.resolve(&reference, wants, room, &mut out);
            resolved.map_err(Error::into_refusal).map_err(|Refusal { code, message }| {
                code.because(format!(
                    "the tool did not run, because of the reference in `{}`: {message}",
                    clip(&name, 64)
                ))
            })?;
            (copied, room) = (span.end, room.saturating_sub(out.len() - before));
        }
        Ok((copied > 0).then(|| {
            out.extend_from_slice(&message[copied..]);
            out
        }))
    }

    /// Appends the JSON for one reference.
    fn resolve(&self, reference: &str, wants: Wants, room: usize, out: &mut Vec<u8>) -> Result<()> {
        let (id, program) =
            reference.split_once('|').map_or((reference, None), |(id, program)| (id, Some(program)));
        let id: Id = id.trim().parse().map_err(|problem| bad(format!("{problem}")))?;
        let reader = self.open(id)?;
        if reader.info.state != State::Complete {
            return Err(bad(format!("the result is {}, so it is not whole", reader.info.state)));
        }
        match (program, wants) {
            (None, Wants::Text | Wants::Anything | Wants::Base64) => {
                if reader.info.size > room as u64 {
                    return Err(too_large());
                }
                let bytes = reader.read_all()?;
                if wants != Wants::Base64 && std::str::from_utf8(&bytes).is_err() {
                    return Err(bad("the result is not UTF-8 text, and the tool does not declare base64"));
                }
                (if wants == Wants::Base64 { Encoding::Base64 } else { Encoding::String }).write(&bytes, out);
            }
            (program, _) => out.extend(shape(&self.jq_output(id, program.unwrap_or("."), room)?, wants)?),
        }
        Ok(())
    }

    fn jq_output(&self, id: Id, program: &str, room: usize) -> Result<String> {
        let (mut query, mut output) = (Query::new(Op::Jq { program: program.into() }), String::new());
        loop {
            let page = self.explore(id, query.clone())?;
            output += &page.body;
            if output.len() > room {
                return Err(too_large());
            }
            match page.cursor {
                Some(cursor) => query.cursor = Some(cursor),
                None => return Ok(output),
            }
        }
    }
}

/// Whether an argument is a reference. It looks at the first bytes alone, so it is cheap on a large one.
pub fn is_reference(argument: &Node) -> bool {
    reference_in(argument).is_some()
}

fn reference_in(argument: &Node) -> Option<String> {
    argument.string_body().filter(|body| body.starts_with(b"{{spill:") && body.ends_with(b"}}"))?;
    Some(argument.text()?.strip_prefix("{{spill:")?.strip_suffix("}}")?.into())
}

/// Makes one argument of jq's output, which is one JSON value a line.
fn shape(output: &str, wants: Wants) -> Result<Vec<u8>> {
    let values: Vec<&str> = output.lines().collect();
    Ok(match (&values[..], wants) {
        ([one], Wants::Array) if one.starts_with('[') => one.as_bytes().to_vec(),
        // Most often a mistyped key, and "null" written over a file is no kindness.
        (["null"], _) => return Err(bad("the jq program gave null")),
        ([], _) => return Err(bad("the jq program gave no value")),
        (_, Wants::Array) => raw::join(b'[', values, b']'),
        ([one], Wants::Json | Wants::Anything) => one.as_bytes().to_vec(),
        (_, Wants::Json) => {
            return Err(bad("the tool takes one value, and there are several. Wrap the program in [ ]"));
        }
        (_, Wants::Text | Wants::Base64 | Wants::Anything) => {
            let as_text = |value: &&str| match Node::opaque(value.as_bytes()).string_body() {
                Some(body) => raw::unescaped(body).into_owned(),
                None => value.as_bytes().to_vec(),
            };
            let mut out = Vec::new();
            Encoding::String.write(&values.iter().map(as_text).collect::<Vec<_>>().join(&b'\n'), &mut out);
            out
        }
    })
}

/// What a tool's input schema says that an argument takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Wants {
    Text,
    Base64,
    Array,
    Json,
    Anything,
}

impl Wants {
    fn of(property: &Value, root: &Value) -> Self {
        let resolve = |schema| follow_ref(schema, root);
        let property = resolve(property);
        let choices =
            ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| property[key].as_array()).flatten();
        let schemas: Vec<&Value> = [property].into_iter().chain(choices.map(resolve)).collect();
        let takes = |kind: &str| {
            let names = |types: &Value| {
                types == kind || types.as_array().is_some_and(|types| types.iter().any(|t| t == kind))
            };
            schemas.iter().any(|schema| names(&schema["type"]))
        };
        let base64 =
            schemas.iter().any(|schema| schema["contentEncoding"] == "base64" || schema["format"] == "byte");
        match (
            takes("string"),
            takes("array"),
            ["object", "number", "integer", "boolean"].into_iter().any(takes),
        ) {
            (true, ..) if base64 => Self::Base64,
            (true, false, false) => Self::Text,
            (false, true, false) => Self::Array,
            (false, _, true) => Self::Json,
            _ => Self::Anything,
        }
    }
}

fn follow_ref<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    schema["$ref"].as_str().and_then(|link| root.pointer(link.strip_prefix('#')?)).unwrap_or(schema)
}

fn bad(problem: impl Into<String>) -> Error {
    Code::BadArgument.because(problem).into()
}

fn too_large() -> Error {
    Code::Limit.because(format!("a call's references may come to {} MiB at most", MAX_BYTES >> 20)).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_schema_says_what_an_argument_takes() {
        let root = json!({"$defs": {"Row": {"type": "object"}}});
        for (property, wants) in [
            (json!({"type": ["string", "null"]}), Wants::Text),
            (json!({"anyOf": [{"type": "array"}, {"type": "null"}]}), Wants::Array),
            (json!({"$ref": "#/$defs/Row"}), Wants::Json),
            (json!({"type": "string", "contentEncoding": "base64"}), Wants::Base64),
            (Value::Null, Wants::Anything),
        ] {
            assert_eq!(Wants::of(&property, &root), wants, "{property}");
        }
    }

    #[test]
    fn jq_output_takes_the_shape_that_the_tool_wants() {
        for (output, wants, argument) in [
            ("\"a\\n\"\n", Wants::Text, r#""a\n""#),
            ("{\"a\":1}\n\"b\"\n", Wants::Text, r#""{\"a\":1}\nb""#),
            ("1\n2\n", Wants::Array, "[1,2]"),
            ("[1]\n", Wants::Array, "[1]"),
            ("{\"a\":1}\n", Wants::Anything, r#"{"a":1}"#),
        ] {
            assert_eq!(shape(output, wants).unwrap(), argument.as_bytes());
        }
        assert!(shape("null\n", Wants::Text).is_err() && shape("1\n2\n", Wants::Json).is_err());
    }
}
