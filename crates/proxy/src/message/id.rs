use std::sync::Arc;

use spill_client::raw::{Node, quote};

pub const INTERNAL_ERROR: i32 = -32603;

/// A request's id, as JSON. `1` and `"1"` differ, but two spellings of one do not.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(Arc<str>);

impl RequestId {
    pub fn new(id: &Node) -> Self {
        let raw = String::from_utf8_lossy(id.raw);
        Self(match id.text() {
            Some(text) => quote(&text).into(),
            None => raw.strip_suffix(".0").unwrap_or(&raw).into(),
        })
    }

    /// What JSON-RPC answers with when it cannot tell the id.
    pub fn null() -> Self {
        Self("null".into())
    }

    pub fn result(&self, result: &str) -> Vec<u8> {
        self.reply("result", result.as_bytes())
    }

    pub fn error(&self, code: i32, message: &str) -> Vec<u8> {
        self.reply("error", &error_object(code, message))
    }

    pub fn reply(&self, key: &str, value: &[u8]) -> Vec<u8> {
        [format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":"#, self.0).as_bytes(), value, b"}"].concat()
    }

    pub fn cancellation(&self) -> Vec<u8> {
        let params = format!(r#"{{"requestId":{}}}"#, self.0);
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{params}}}"#).into_bytes()
    }
}

pub fn error_object(code: i32, message: &str) -> Vec<u8> {
    format!(r#"{{"code":{code},"message":{}}}"#, quote(message)).into_bytes()
}
