//! The explore tool as MCP sees it: its definition, and its replies.

mod advice;
mod arguments;
mod fields;
#[cfg(test)]
mod tests;

use arguments::Arguments;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fields::{FIELDS, OPS};
use serde_json::{Map, Value, json};
use spill_proto::{Code, Id, Page, Question, Refusal};

use crate::blocking::Client;
use crate::host::Host;
use crate::text::{clip, cost};
use crate::{Call, Error, Limits, Result};

pub const DEFAULT_NAME: &str = "spill_explore";
pub const DEFAULT_MAX_BYTES: u64 = 7500;
/// Stacked proxies of different versions know each other's tool by this, so it must not change.
pub(crate) const PURPOSE: &str = "Read, search or query a large tool result that was stored under an id.";
/// The JSON around the text of a reply, an image block's included.
const REPLY_FRAME_BYTES: usize = 160;
/// An error's text is cut to this many bytes, which fit the lowest threshold however they are escaped.
const MAX_ERROR_BYTES: usize = 900;
/// About what a status line takes of a page.
const STATUS_BYTES: usize = 170;

/// The entry for `tools/list`.
pub fn definition(name: &str) -> Value {
    let mut properties = Map::new();
    for field in &FIELDS {
        properties.insert(
            field.name.into(),
            json!({ "type": field.json_type(), "description": field.description }),
        );
    }
    properties["op"]["enum"] = OPS.map(|op| op.name).as_slice().into();
    json!({
        "name": name,
        "description": format!(
            "{PURPOSE} Ask for the answer rather than reading it all. The reply is a line of JSON status, then the \
             body. If the status has a cursor, repeat the call with it for more."
        ),
        "inputSchema": { "type": "object", "properties": properties, "required": ["id"] },
        "annotations": { "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false },
    })
}

/// `what` is a tool or a server.
pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if (1..=64).contains(&name.len()) && name.bytes().all(plain) {
        return Ok(());
    }
    Err(Code::BadArgument
        .because(format!("a {what} name is 1 to 64 letters, digits, `_`, `-` and `.`"))
        .into())
}

/// The explore tool as one client's model sees it.
pub(crate) struct Explorer {
    pub name: String,
    /// The largest `max_bytes` that has an effect.
    pub page_bytes: usize,
    pub page_lines: Option<usize>,
}

impl Explorer {
    pub fn fits_two_pages(&self, escaped_bytes: usize, lines: usize) -> bool {
        escaped_bytes <= 2 * (self.page_bytes - STATUS_BYTES)
            && self.page_lines.is_none_or(|most| lines <= 2 * most)
    }
}

impl Client {
    /// Answers a call of the explore tool with a tool result, as JSON. A failure is an `isError` result.
    pub fn call_tool(&self, host: Option<&str>, arguments: &Value) -> String {
        self.try_call_tool(host, arguments).unwrap_or_else(|refusal| failure(&refusal))
    }

    /// [`Self::call_tool`], with a failure left as it is.
    pub fn try_call_tool(&self, host: Option<&str>, arguments: &Value) -> Result<String, Refusal> {
        let limits = self.limits(Call { tool: self.tool_name(), host });
        let (id, question) = parse(arguments, &limits)?;
        self.page_within_lines(id, question, limits.max_lines).map(reply).map_err(Error::into_refusal)
    }

    pub(crate) fn explorer(&self, host: Option<&str>) -> Explorer {
        let limits = self.limits(Call { tool: self.tool_name(), host });
        let name = match (self.explore_server(), host.and_then(Host::named)) {
            (None, _) => self.tool_name().into(),
            (Some(server), Some(host)) => host.tool_name(server, DEFAULT_NAME),
            (Some(_), None) => DEFAULT_NAME.into(),
        };
        let page_bytes = (limits.threshold_bytes - REPLY_FRAME_BYTES).min(Question::MAX_BYTES as usize);
        Explorer { name, page_bytes, page_lines: limits.max_lines }
    }

    /// The daemon counts only bytes, so a page with too many lines is asked for again, smaller.
    fn page_within_lines(&self, id: Id, mut question: Question, most: Option<usize>) -> Result<Page> {
        let Some(most) = most else { return self.explore(id, question) };
        loop {
            let page = self.explore(id, question.clone())?;
            match memchr::memchr_iter(b'\n', page.body.as_bytes()).nth(most) {
                Some(too_far) => question.max_bytes = too_far as u64,
                None => return Ok(page),
            }
        }
    }
}

fn parse(call: &Value, limits: &Limits) -> Result<(Id, Question), Refusal> {
    Arguments::read(call).and_then(|arguments| arguments.question(limits)).map_err(|problem| {
        let meant = advice::meant(call);
        let advised = format!("{problem}. You probably meant {}", advice::written(&meant));
        // Advice that would fail, or be cut short, is worse than none.
        let is_sound = meant.question(limits).is_ok() && cost(&advised) < MAX_ERROR_BYTES - 20;
        Code::BadArgument.because(if is_sound { advised } else { problem })
    })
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
    let text: Vec<_> = text.lines().map(|line| clip(line, MAX_ERROR_BYTES)).collect();
    let mut text = text.join("\n");
    text.truncate(text.floor_char_boundary(MAX_ERROR_BYTES));
    json!({ "content": [{ "type": "text", "text": text }], "isError": true, "resultType": "complete" })
        .to_string()
}
