//! The explore tool as MCP sees it: its definition, and its replies.

mod arguments;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use spill_proto::{Code, Page, Refusal};

use crate::blocking::Client;
use crate::{Call, Error, Result};

pub const DEFAULT_NAME: &str = "spill_explore";
pub const DEFAULT_MAX_BYTES: u64 = 7500;
/// Stacked proxies of different versions know each other's tool by this, so it must not change.
pub(crate) const PURPOSE: &str = "Read, search or query a large tool result that was stored under an id.";
/// The JSON around the text of a reply, an image block's included.
const REPLY_FRAME_BYTES: usize = 160;
/// An error's text is cut to this many bytes, which fit the lowest threshold however they are escaped.
const MAX_ERROR_BYTES: usize = 900;

/// The entry for `tools/list`. Hosts reject unions, nullable types and integer formats, so it has none.
pub fn definition(name: &str) -> Value {
    let field = |kind: &str, description: &str| json!({ "type": kind, "description": description });
    json!({
        "name": name,
        "description": format!(
            "{PURPOSE} Prefer grep or jq to reading it all. The reply is a line of JSON status, then the body. \
             While the status has a cursor, repeat the same call with it for more."
        ),
        "inputSchema": {
            "type": "object",
            "properties": {
                "id": field("string", "From the [Partial view] notice"),
                "op": {
                    "type": "string",
                    "enum": ["stat", "read", "grep", "schema", "jq"],
                    "description": "stat (default): size and format. read: lines, or an image. grep: matching \
                        lines. schema: the shape of JSON. jq: run jq_expr",
                },
                "pattern": field("string", "grep: a regex; (?i) ignores case"),
                "jq_expr": field("string", "jq: a jq 1.8 program. read, grep: work on the text it yields, e.g. .stdout"),
                "slurp": field("boolean", "Give jq all JSON Lines as one array"),
                "line_offset": field("integer", "read: lines to skip; negative counts from the end"),
                "limit": field("integer", "Most lines, matches or values"),
                "context": field("integer", "grep: lines around each match"),
                "depth": field("integer", "schema: levels of keys (default 2)"),
                "max_bytes": field("integer", "Size of the reply (default 7500)"),
                "cursor": field("string", "From the previous reply"),
            },
            "required": ["id"],
        },
        "annotations": { "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false },
    })
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if (1..=64).contains(&name.len()) && name.bytes().all(plain) {
        return Ok(());
    }
    Err(Code::BadArgument.because("a tool name is 1 to 64 letters, digits, `_`, `-` and `.`").into())
}

impl Client {
    /// Answers a call of the explore tool with a tool result, as JSON. A failure is an `isError` result.
    pub fn call_tool(&self, host: Option<&str>, arguments: &Value) -> String {
        self.try_call_tool(host, arguments).unwrap_or_else(|refusal| failure(&refusal))
    }

    /// [`Self::call_tool`], with a failure left as it is.
    pub fn try_call_tool(&self, host: Option<&str>, arguments: &Value) -> Result<String, Refusal> {
        let (id, query) = arguments::parse(arguments, &self.limits(Call { tool: self.tool_name(), host }))?;
        self.explore(id, query).map(reply).map_err(Error::into_refusal)
    }
}

fn reply(page: Page) -> String {
    let text = if page.body.is_empty() { page.status } else { format!("{}\n{}", page.status, page.body) };
    let image = page.image.map(
        |image| json!({ "type": "image", "mimeType": image.mime, "data": STANDARD.encode(image.bytes) }),
    );
    let content: Vec<_> = [json!({ "type": "text", "text": text })].into_iter().chain(image).collect();
    json!({ "content": content, "resultType": "complete" }).to_string()
}

/// A refusal as an `isError` tool result, in JSON.
pub fn failure(refusal: &Refusal) -> String {
    let text = refusal.to_string();
    let text: Vec<_> = text.lines().map(|line| crate::rewrite::clip(line, MAX_ERROR_BYTES)).collect();
    let mut text = text.join("\n");
    text.truncate(text.floor_char_boundary(MAX_ERROR_BYTES));
    json!({ "content": [{ "type": "text", "text": text }], "isError": true, "resultType": "complete" })
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definition_is_small_under_any_name() {
        assert!(definition(&"n".repeat(64)).to_string().len() < 1800);
    }

    #[test]
    fn a_failure_fits_the_lowest_threshold() {
        for text in ["\"", "\u{1}", "\n", "字"] {
            assert!(failure(&Code::BadArgument.because(text.repeat(9000))).len() <= 2048);
        }
    }
}
