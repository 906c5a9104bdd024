//! JSON-RPC as it comes in. Each message is parsed and classified once, here, and keeps the bytes that came.

mod id;
mod oversized;

use bytes::Bytes;
pub use id::{INTERNAL_ERROR, RequestId, error_object};
pub use oversized::{Collector, MessageLimit, Oversized, Received};
use spill_client::raw::{self, Node};

/// A longer array is not taken for a batch, since its messages would far outweigh its bytes.
const MAX_BATCH: usize = 100_000;

/// One line, body or event: a message, or a batch split into its messages.
pub struct Frame {
    pub bytes: Bytes,
    pub messages: Vec<Message>,
    pub is_batch: bool,
}

impl Frame {
    pub fn parse(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        let whole = Message::parse(bytes.clone());
        let mut items = Vec::new();
        whole.node().for_each_item(|item| items.extend((items.len() <= MAX_BATCH).then_some(item.raw)));
        if !(1..=MAX_BATCH).contains(&items.len()) {
            return whole.into();
        }
        let messages = items.into_iter().map(|item| Message::parse(bytes.slice_ref(item))).collect();
        Self { bytes, messages, is_batch: true }
    }

    /// Its message, unless it is a batch.
    pub fn single(&self) -> Option<&Message> {
        self.messages.first().filter(|_| !self.is_batch)
    }
}

impl From<Message> for Frame {
    fn from(message: Message) -> Self {
        Self { bytes: message.bytes(), messages: vec![message], is_batch: false }
    }
}

pub fn batch(messages: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    raw::join(b'[', messages, b']')
}

pub fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

self_cell::self_cell!(
    /// Bytes with their nodes, so that a large message goes to another thread without a second pass over it.
    struct Parsed {
        owner: Bytes,
        #[covariant]
        dependent: Node,
    }
);

pub struct Message {
    parsed: Parsed,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Request(RequestId, Method),
    Notification(Notice),
    /// An error has no id if the request could not be read.
    Reply(Option<RequestId>),
    /// JSON, but none of these.
    Unknown,
    NotJson,
}

/// The requests that the proxy tells apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Initialize,
    CallTool,
    ListTools,
    TaskResult,
    TaskState,
    Subscribe,
    Other,
}

/// The notifications that the proxy tells apart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    Initialized,
    Cancelled(RequestId),
    TaskChanged,
    Other,
}

impl Kind {
    fn of(message: &Node) -> Self {
        let id = message.get("id").filter(|id| id.raw != b"null").map(RequestId::new);
        // Some servers spell out `"method":null` in a reply.
        match (message.text_of("method"), id) {
            (Some(method), Some(id)) => Self::Request(id, Method::named(&method)),
            (Some(method), None) => Self::Notification(Notice::named(&method, message)),
            (None, id) if id.is_some() || error_in(message).is_some() => Self::Reply(id),
            (None, _) => Self::Unknown,
        }
    }
}

impl Method {
    fn named(name: &str) -> Self {
        match name {
            "initialize" => Self::Initialize,
            "tools/call" => Self::CallTool,
            "tools/list" => Self::ListTools,
            "tasks/result" => Self::TaskResult,
            "tasks/get" => Self::TaskState,
            "subscriptions/listen" => Self::Subscribe,
            _ => Self::Other,
        }
    }
}

impl Notice {
    fn named(name: &str, message: &Node) -> Self {
        match name {
            "notifications/initialized" => Self::Initialized,
            "notifications/cancelled" => message
                .at(&["params", "requestId"])
                .map_or(Self::Other, |id| Self::Cancelled(RequestId::new(&id))),
            "notifications/tasks" => Self::TaskChanged,
            _ => Self::Other,
        }
    }
}

impl Message {
    pub fn parse(bytes: Bytes) -> Self {
        let mut kind = Kind::NotJson;
        let parsed = Parsed::new(bytes, |bytes| {
            let node = Node::parse(without_byte_order_mark(bytes));
            node.inspect(|node| kind = Kind::of(node)).unwrap_or(Node::opaque(&[]))
        });
        Self { parsed, kind }
    }

    pub fn node(&self) -> &Node<'_> {
        self.parsed.borrow_dependent()
    }

    pub fn bytes(&self) -> Bytes {
        self.parsed.borrow_owner().clone()
    }

    /// Whether an MCP client could make anything of it.
    pub fn is_json_rpc(&self) -> bool {
        match self.kind {
            Kind::Request(..) | Kind::Notification(_) => true,
            Kind::Reply(_) => self.node().get("result").is_some() || self.error().is_some(),
            Kind::Unknown | Kind::NotJson => false,
        }
    }

    pub fn error(&self) -> Option<&Node<'_>> {
        error_in(self.node())
    }

    /// Only the revisions without sessions, from 2026-07-28 on, name themselves in each request.
    pub fn revision(&self) -> Option<Node<'_>> {
        self.node().at(&["params", "_meta", "io.modelcontextprotocol/protocolVersion"])
    }

    /// In a request, the token that its progress is to be reported under.
    pub fn offered_progress_token(&self) -> Option<Node<'_>> {
        self.node().at(&["params", "_meta", "progressToken"])
    }

    /// In a notification, the token of the request whose progress it reports.
    pub fn reported_progress_token(&self) -> Option<Node<'_>> {
        self.node().at(&["params", "progressToken"]).filter(|_| matches!(self.kind, Kind::Notification(_)))
    }

    /// The id of the `subscriptions/listen` request that it belongs to.
    pub fn subscription(&self) -> Option<Node<'_>> {
        let under = |key| self.node().at(&[key, "_meta", "io.modelcontextprotocol/subscriptionId"]);
        under("params").or_else(|| under("result"))
    }
}

fn error_in<'n, 'a>(message: &'n Node<'a>) -> Option<&'n Node<'a>> {
    message.get("error").filter(|error| error.get("code").is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_one_kind_however_it_is_spelt() {
        let one = RequestId::new(&Node::opaque(b"1"));
        for (message, kind, is_json_rpc) in [
            (r#"{"id":1,"method":null,"result":{}}"#, Kind::Reply(Some(one.clone())), true),
            (r#"{"id":1.0,"method":"tools\/call"}"#, Kind::Request(one.clone(), Method::CallTool), true),
            (r#"{"id":null,"method":"x"}"#, Kind::Notification(Notice::Other), true),
            (r#"{"id":null,"error":{"code":1}}"#, Kind::Reply(None), true),
            (r#"{"id":1,"error":"denied"}"#, Kind::Reply(Some(one.clone())), false),
            (r#"{"error":"denied"}"#, Kind::Unknown, false),
            ("[]", Kind::Unknown, false),
            ("[1", Kind::NotJson, false),
        ] {
            let frame = Frame::parse(message);
            let parsed = frame.single().unwrap();
            assert_eq!((&parsed.kind, parsed.is_json_rpc()), (&kind, is_json_rpc), "{message}");
        }
    }
}
