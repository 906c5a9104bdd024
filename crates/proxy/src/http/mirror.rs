//! Since 2026-07-28, a request's headers repeat parts of its body, and a server refuses one where they differ.

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use spill_client::Gate;
use spill_client::raw::Node;

use super::wire::PROTOCOL_VERSION;
use crate::message::Frame;

pub const HEADER_MISMATCH: i32 = -32020;

/// The headers that `frame` calls for. None before 2026-07-28.
pub fn headers(frame: &Frame, gate: &Gate) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let Some(message) = frame.single() else { return headers };
    let revision = message.revision().and_then(|revision| revision.text());
    let message = message.node();
    let (Some(revision), Some(method)) = (revision, message.text_of("method")) else {
        return headers;
    };
    headers.extend([
        (PROTOCOL_VERSION, encode(&revision)),
        (HeaderName::from_static("mcp-method"), encode(&method)),
    ]);
    let name_key = match &*method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return headers,
    };
    let Some(name) = message.at(&["params", name_key]).and_then(|name| name.text()) else { return headers };
    headers.insert("mcp-name", encode(&name));
    if let Some(arguments) = message.at(&["params", "arguments"]).filter(|_| method == "tools/call") {
        add_parameters(&gate.input_schema(&name), arguments.raw, &mut headers);
    }
    headers
}

/// The first header that `frame` calls for and `given` does not match.
pub fn mismatch(frame: &Frame, gate: &Gate, given: &HeaderMap) -> Option<HeaderName> {
    let differs =
        |name: &HeaderName, wanted| given.get(name).is_none_or(|value| decode(value) != decode(wanted));
    headers(frame, gate).iter().find(|(name, wanted)| differs(name, wanted)).map(|(name, _)| name.clone())
}

fn add_parameters(schema: &Value, object: &[u8], headers: &mut HeaderMap) {
    let wanted = |(_, property): &(&String, &Value)| {
        !property["x-mcp-header"].is_null() || !property["properties"].is_null()
    };
    let mut properties = schema["properties"].as_object().into_iter().flatten().filter(wanted).peekable();
    let Some(object) = properties.peek().and_then(|_| Node::parse(object)) else { return };
    for (key, property) in properties {
        let Some(value) = object.get(key).filter(|value| value.raw != b"null") else { continue };
        match property["x-mcp-header"]
            .as_str()
            .and_then(|name| HeaderName::try_from(format!("mcp-param-{name}")).ok())
        {
            Some(name) => {
                drop(headers.insert(
                    name,
                    encode(&value.text().unwrap_or_else(|| String::from_utf8_lossy(value.raw))),
                ))
            }
            None => add_parameters(property, value.raw, headers),
        }
    }
}

fn encode(text: &str) -> HeaderValue {
    let plain = text.is_ascii() && text.trim() == text && wrapped(text.as_bytes()).is_none();
    let in_base64 = || HeaderValue::from_str(&format!("=?base64?{}?=", STANDARD.encode(text)));
    HeaderValue::from_str(text)
        .ok()
        .filter(|_| plain)
        .unwrap_or_else(|| in_base64().expect("base64 is ASCII"))
}

fn decode(value: &HeaderValue) -> Option<Vec<u8>> {
    wrapped(value.as_bytes()).map_or(Some(value.as_bytes().into()), |encoded| STANDARD.decode(encoded).ok())
}

fn wrapped(value: &[u8]) -> Option<&[u8]> {
    value.strip_prefix(b"=?base64?")?.strip_suffix(b"?=")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_a_header_cannot_hold_goes_in_base64() {
        assert_eq!(encode("us-west1"), "us-west1");
        for text in ["a\r\nX-Evil: 1", " padded", "世界", "=?base64?a?="] {
            assert!(wrapped(encode(text).as_bytes()).is_some());
            assert_eq!(decode(&encode(text)).unwrap(), text.as_bytes());
        }
    }
}
