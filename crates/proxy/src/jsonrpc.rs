//! The JSON-RPC envelope.

use std::borrow::Cow;

use spill_client::raw::{self, Node, quote};

pub const INTERNAL_ERROR: i32 = -32603;
/// An id lies within this many bytes of one end of its message.
const EDGE_BYTES: usize = 1024;

/// A request's id. `1` and `"1"` differ, but two spellings of one do not.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RequestId(String);

impl RequestId {
    pub fn new(id: &Node) -> Self {
        let raw = String::from_utf8_lossy(id.raw);
        Self(match id.text() {
            Some(text) => quote(&text),
            None => raw.strip_suffix(".0").unwrap_or(&raw).into(),
        })
    }

    pub fn of(message: &Node) -> Option<Self> {
        message.get("id").filter(|id| id.raw != b"null").map(Self::new)
    }

    pub fn result(&self, result: &str) -> Vec<u8> {
        self.reply("result", result.as_bytes())
    }

    pub fn error(&self, code: i32, message: &str) -> Vec<u8> {
        self.reply("error", format!(r#"{{"code":{code},"message":{}}}"#, quote(message)).as_bytes())
    }

    pub fn reply(&self, key: &str, value: &[u8]) -> Vec<u8> {
        [format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":"#, self.0).as_bytes(), value, b"}"].concat()
    }
}

pub fn parse(line: &[u8]) -> Option<Node<'_>> {
    Node::parse(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line))
}

/// The messages of a batch, or the one message.
pub fn messages<'n, 'a>(root: &'n Node<'a>) -> &'n [Node<'a>] {
    root.items().unwrap_or(std::slice::from_ref(root))
}

/// The ids of the requests among the messages.
pub fn requests(root: &Node) -> Vec<RequestId> {
    messages(root)
        .iter()
        .filter(|message| message.get("method").is_some())
        .filter_map(RequestId::of)
        .collect()
}

pub fn has_method(message: &Node, method: &str) -> bool {
    message.get("method").is_some_and(|node| node.is(method))
}

/// The request that `message` cancels.
pub fn cancelled(message: &Node) -> Option<RequestId> {
    let id = message.at(&["params", "requestId"]).filter(|_| has_method(message, "notifications/cancelled"));
    id.map(RequestId::new)
}

/// HTTP allows a message to span lines, and stdio does not. In JSON a line break is only ever white space.
pub fn on_one_line(mut message: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if memchr::memchr2(b'\n', b'\r', &message).is_some() {
        message.to_mut().retain(|byte| !b"\n\r".contains(byte));
    }
    message
}

pub fn batch(messages: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    raw::join(b'[', messages, b']')
}

/// The two ends of a message that is too long to hold. They are enough to fail the right call.
#[derive(Default)]
pub struct Oversized {
    head: Vec<u8>,
    tail: Vec<u8>,
}

pub struct Envelope {
    pub id: Option<RequestId>,
    pub has_method: bool,
    pub is_batch: bool,
}

impl Oversized {
    pub fn push(&mut self, bytes: &[u8]) {
        self.head.extend(bytes.iter().take(EDGE_BYTES - self.head.len()));
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(EDGE_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(EDGE_BYTES));
    }

    /// Cut at a comma between the message's own members, and only there, either end is an object again.
    pub fn envelope(&self) -> Envelope {
        let heads = memchr::memchr_iter(b',', &self.head).map(|comma| [&self.head[..comma], b"}"].concat());
        let tails =
            memchr::memchr_iter(b',', &self.tail).map(|comma| [b"{", &self.tail[comma + 1..]].concat());
        let mut envelope =
            Envelope { id: None, has_method: false, is_batch: self.head.trim_ascii().starts_with(b"[") };
        for end in heads.chain(tails) {
            let Some(members) = parse(&end) else { continue };
            envelope.id = envelope.id.or(RequestId::of(&members));
            envelope.has_method |= members.get("method").is_some();
        }
        envelope
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_of_an_oversized_message_is_found_at_either_end() {
        let bulk = format!(r#"{{"id":"inner","text":"{}","id":8}}"#, r#",\"id\":9}"#.repeat(999));
        for message in [
            format!(r#"{{"id":7,"result":{bulk}}}"#),
            format!(r#"{{"result":{bulk},"id":7,"jsonrpc":"2.0"}}"#),
        ] {
            let mut oversized = Oversized::default();
            message.as_bytes().chunks(100).for_each(|chunk| oversized.push(chunk));
            assert_eq!(oversized.envelope().id, Some(RequestId("7".into())));
        }
    }
}
