//! What `spill mcp` answers, apart from calls of the explore tool. It has no server behind it to ask.

use serde_json::{Value, json};
use spill_client::tool;

use crate::message::{Message, RequestId};

const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const UNSUPPORTED_REVISION: i32 = -32022;
/// Newest first. All but the first begin with a handshake.
const REVISIONS: [&str; 5] = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

pub fn answer(id: &RequestId, request: &Message, tool_name: &str) -> Vec<u8> {
    let revision = request.revision().and_then(|revision| revision.text());
    if let Some(requested) = revision.as_deref().filter(|revision| !REVISIONS.contains(revision)) {
        let data = json!({ "requested": requested, "supported": REVISIONS });
        let error =
            json!({ "code": UNSUPPORTED_REVISION, "message": "Unsupported protocol version", "data": data });
        return id.reply("error", error.to_string().as_bytes());
    }
    let server = json!({ "name": "spill", "version": env!("CARGO_PKG_VERSION") });
    let capabilities = json!({ "tools": {} });
    let mut result = match &*request.node().text_of("method").unwrap_or_default() {
        "initialize" => {
            json!({ "protocolVersion": agreed_revision(request), "capabilities": capabilities, "serverInfo": server })
        }
        "server/discover" => {
            uncached(json!({ "supportedVersions": REVISIONS, "capabilities": capabilities }))
        }
        "tools/list" => uncached(json!({ "tools": [tool::definition(tool_name)] })),
        "ping" => json!({}),
        "tools/call" => return id.error(INVALID_PARAMS, &format!("the only tool here is {tool_name}")),
        _ => return id.error(METHOD_NOT_FOUND, "Method not found"),
    };
    if revision.is_some() {
        result["resultType"] = "complete".into();
        result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": server });
    }
    id.result(&result.to_string())
}

/// The one that the client asks for, or else our newest with a handshake.
fn agreed_revision(initialize: &Message) -> &'static str {
    let asked = initialize.node().at(&["params", "protocolVersion"]);
    let is_asked = |revision: &&&str| asked.as_ref().is_some_and(|asked| asked.is(revision));
    REVISIONS[1..].iter().find(is_asked).unwrap_or(&REVISIONS[1])
}

fn uncached(mut result: Value) -> Value {
    result["ttlMs"] = 0.into();
    result["cacheScope"] = "private".into();
    result
}
