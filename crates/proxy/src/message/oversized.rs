//! The limit on one message, and what is kept of a message that passes it.

use std::sync::Arc;

use bytes::Bytes;
use spill_client::blocking::Client;

use super::{Kind, Message, RequestId};
use crate::buffer::Buffer;

const DEFAULT_LIMIT: usize = 512 << 20;
const DEFAULT_MAX_FILE_BYTES: u64 = 256 << 20;
/// An id lies within this many bytes of one end of its message.
const EDGE_BYTES: usize = 1024;

pub type Received<T> = Result<T, Oversized>;

#[derive(Clone)]
pub enum MessageLimit {
    Set(usize),
    /// The default, or more if this daemon stores larger results than by default.
    ToSuit(Arc<Client>),
}

impl MessageLimit {
    /// The daemon is only asked about a message that is over the default.
    pub fn allows(&self, len: usize) -> bool {
        matches!(self, Self::ToSuit(_)) && len <= DEFAULT_LIMIT || len <= self.bytes()
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Set(bytes) => *bytes,
            Self::ToSuit(client) => match client.settings().map(|settings| settings.max_file_bytes) {
                // A payload may come twice in one result, and escapes make it longer still.
                Ok(bytes) if bytes > DEFAULT_MAX_FILE_BYTES => (bytes as usize).saturating_mul(8),
                _ => DEFAULT_LIMIT,
            },
        }
    }
}

/// The two ends of a message that is too long to hold. They are enough to fail the right call.
pub struct Oversized {
    head: Vec<u8>,
    tail: Vec<u8>,
    limit: usize,
    len: usize,
}

impl Oversized {
    pub fn new(limit: &MessageLimit) -> Self {
        Self { head: Vec::new(), tail: Vec::new(), limit: limit.bytes(), len: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.len += bytes.len();
        self.head.extend(bytes.iter().take(EDGE_BYTES - self.head.len()));
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(EDGE_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(EDGE_BYTES));
    }

    /// How far it is over the limit so far.
    pub fn excess(&self) -> usize {
        self.len.saturating_sub(self.limit)
    }

    pub fn problem(&self) -> String {
        format!("a message was dropped, being over spill's limit of {} MiB", self.limit >> 20)
    }

    pub fn is_batch(&self) -> bool {
        self.head.trim_ascii().starts_with(b"[")
    }

    /// Cut at a comma between the message's own members, and only there, either end is an object again.
    pub fn kind(&self) -> Kind {
        let is_object = |end: &Vec<u8>| Message::parse(end.clone().into()).kind != Kind::NotJson;
        let heads = memchr::memrchr_iter(b',', &self.head).map(|comma| [&self.head[..comma], b"}"].concat());
        let tails =
            memchr::memchr_iter(b',', &self.tail).map(|comma| [b"{", &self.tail[comma + 1..]].concat());
        let both = match (heads.into_iter().find(is_object), tails.into_iter().find(is_object)) {
            (Some(head), Some(tail)) => [&head[..head.len() - 1], b",", &tail[1..]].concat(),
            (head, tail) => head.or(tail).unwrap_or_default(),
        };
        Message::parse(both.into()).kind
    }

    /// The error that answers it, or stands in for it.
    pub fn error_for(&self, id: &RequestId) -> Vec<u8> {
        id.error(super::INTERNAL_ERROR, &self.problem())
    }
}

/// One message as it arrives in pieces. Past the limit, only its ends are kept.
pub struct Collector {
    so_far: Received<Buffer>,
    limit: MessageLimit,
}

impl Collector {
    pub fn new(limit: &MessageLimit) -> Self {
        Self { so_far: Ok(Buffer::default()), limit: limit.clone() }
    }

    pub fn push(&mut self, more: &[u8]) {
        match &mut self.so_far {
            Ok(buffer) if self.limit.allows(buffer.len() + more.len()) => buffer.append_slice(more),
            Ok(buffer) => {
                let mut oversized = Oversized::new(&self.limit);
                oversized.push(buffer);
                oversized.push(more);
                self.so_far = Err(oversized);
            }
            Err(oversized) => oversized.push(more),
        }
    }

    pub fn oversized(&self) -> Option<&Oversized> {
        self.so_far.as_ref().err()
    }

    pub fn finish(self) -> Received<Bytes> {
        self.so_far.map(Buffer::into_bytes)
    }
}

#[cfg(test)]
mod tests {
    use spill_client::raw::Node;

    use super::*;
    use crate::message::Method;

    #[test]
    fn an_oversized_message_is_known_by_the_members_at_either_end() {
        let bulk = format!(r#"{{"id":"inner","text":"{}","id":8}}"#, r#",\"id\":9}"#.repeat(999));
        let seven = RequestId::new(&Node::opaque(b"7"));
        for (message, kind) in [
            (format!(r#"{{"id":7,"method":null,"result":{bulk}}}"#), Kind::Reply(Some(seven.clone()))),
            (format!(r#"{{"result":{bulk},"id":7,"jsonrpc":"2.0"}}"#), Kind::Reply(Some(seven.clone()))),
            (
                format!(r#"{{"method":"m","params":{bulk},"id":7}}"#),
                Kind::Request(seven.clone(), Method::Other),
            ),
        ] {
            let mut collector = Collector::new(&MessageLimit::Set(500));
            message.as_bytes().chunks(100).for_each(|chunk| collector.push(chunk));
            assert_eq!(collector.oversized().unwrap().kind(), kind);
        }
    }
}
