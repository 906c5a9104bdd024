//! Without sessions, two clients of one process may use one id or progress token at once. So the server is given the
//! number of the response for both, and the client gets its own back.

use bytes::Bytes;
use spill_client::raw::{self, Node};

use super::wire;
use crate::message::{Frame, Kind, Message};
use crate::session::ChannelId;

/// The client's own id and token, as JSON.
pub struct Alias {
    id: Vec<u8>,
    progress_token: Vec<u8>,
}

impl Alias {
    /// Returns the request as the server gets it. `None` if `frame` is not a request.
    pub fn give(frame: &Frame, channel: ChannelId) -> Option<(Self, Frame)> {
        let request = frame.single().filter(|message| matches!(message.kind, Kind::Request(..)))?;
        let id = request.node().at(&["id"])?;
        let token = request.offered_progress_token();
        let alias = Self {
            id: id.raw.into(),
            progress_token: token.as_ref().map(|token| token.raw.into()).unwrap_or_default(),
        };
        let number = channel.0.to_string();
        Some((alias, wire::parse(replace(request, [Some(id), token].map(|old| (old, number.as_bytes()))))))
    }

    /// The server's message as the client gets it.
    pub fn undo(&self, bytes: Bytes) -> Bytes {
        let frame = wire::parse(bytes);
        let Some(message) = frame.single() else { return frame.bytes };
        let id = message.node().at(&["id"]).filter(|_| matches!(message.kind, Kind::Reply(Some(_))));
        let token = message.reported_progress_token();
        replace(message, [(id, &self.id), (message.subscription(), &self.id), (token, &self.progress_token)])
    }
}

/// `message` with those of the parts that it has replaced.
fn replace<const N: usize>(message: &Message, edits: [(Option<Node>, &[u8]); N]) -> Bytes {
    raw::splice(message.node().raw, edits.into_iter().filter_map(|(old, new)| Some((old?.raw, new)))).into()
}
