//! What is remembered of a request until its reply comes.

use std::sync::Arc;

use spill_client::OwnedCall;
use spill_client::raw::Node;

use crate::message::{Message, Method};

pub struct Asked {
    pub topic: Topic,
    /// The name of the MCP client.
    pub host: Option<Arc<str>>,
}

pub enum Topic {
    ToolCall(OwnedCall),
    ToolList {
        cursor: Option<String>,
    },
    TaskResult {
        task: String,
    },
    TaskState,
    /// Not a request: the server announces a task's state by itself.
    TaskNotice,
    Other,
}

impl Asked {
    /// Before 2026-07-28 a client names itself once, and since then in each request. `host` is kept up to date.
    pub fn of(request: &Message, method: Method, host: &mut Option<Arc<str>>) -> Self {
        let no_params = Node::opaque(b"");
        let params = request.node().get("params").unwrap_or(&no_params);
        let name = match method {
            Method::Initialize => params.at(&["clientInfo", "name"]),
            _ => params.at(&["_meta", "io.modelcontextprotocol/clientInfo", "name"]),
        };
        if let Some(name) = name.and_then(|name| name.text()) {
            *host = Some(name.into());
        }
        let text = |key| params.text_of(key).map(String::from);
        let topic = match method {
            Method::CallTool => Topic::ToolCall(OwnedCall::of_request(params, host.as_deref())),
            Method::ListTools => Topic::ToolList { cursor: text("cursor") },
            Method::TaskResult => Topic::TaskResult { task: text("taskId").unwrap_or_default() },
            Method::TaskState => Topic::TaskState,
            Method::Initialize | Method::Subscribe | Method::Other => Topic::Other,
        };
        Self { topic, host: host.clone() }
    }

    /// The bound holds even for the result of a call that we have forgotten, or never saw.
    pub fn guessed_from(reply: &Message, host: Option<Arc<str>>) -> Self {
        let content = reply.node().get("result").and_then(|result| result.get("content"));
        let is_tool_result = content.is_some_and(Node::is_array);
        let call = OwnedCall { host: host.as_deref().map(Into::into), ..OwnedCall::default() };
        Self { topic: if is_tool_result { Topic::ToolCall(call) } else { Topic::Other }, host }
    }
}
