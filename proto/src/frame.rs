//! Packets. Each opens with a tag byte, so none is empty: an empty one would read like end of file.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most that a packet carries after its tag. The kernel's default limit is 212,960 bytes.
pub const MAX_BODY: usize = 128 << 10;
/// A receive buffer of this size holds any packet.
pub const MAX_PACKET: usize = MAX_BODY + 1;
/// A request fits in one packet, so an idle connection costs the daemon no buffer.
pub const MAX_REQUEST: usize = MAX_BODY;
pub const MAX_REPLY: usize = 256 << 20;

const LAST: u8 = 0;
const MORE: u8 = 1;
/// Tags the bytes that follow a put.
pub const DATA: u8 = 2;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("a packet of the wrong kind arrived")]
    Unexpected,
    #[error("a message is longer than {0} bytes")]
    TooLong(usize),
    #[error("a message is malformed")]
    Malformed,
}

/// The packets that carry `message`, in order.
pub fn encode(message: &impl Serialize) -> Vec<Vec<u8>> {
    let bytes = postcard::to_stdvec(message).unwrap_or_default();
    let count = bytes.len().div_ceil(MAX_BODY).max(1);
    let packet = |index: usize| {
        let body = &bytes[index * MAX_BODY..bytes.len().min((index + 1) * MAX_BODY)];
        [&[if index + 1 == count { LAST } else { MORE }], body].concat()
    };
    (0..count).map(packet).collect()
}

/// The bytes in a data packet.
pub fn data(packet: &[u8]) -> Result<&[u8], Error> {
    match packet {
        [DATA, bytes @ ..] if !bytes.is_empty() => Ok(bytes),
        _ => Err(Error::Unexpected),
    }
}

/// Joins packets into messages. After an error the connection must be closed.
pub struct Decoder {
    limit: usize,
    partial: Vec<u8>,
}

impl Decoder {
    pub fn new(limit: usize) -> Self {
        Self { limit, partial: Vec::new() }
    }

    /// Gives the message once its last packet is in.
    pub fn push<T: DeserializeOwned>(&mut self, packet: &[u8]) -> Result<Option<T>, Error> {
        let (&tag, body) = packet.split_first().ok_or(Error::Unexpected)?;
        // A message that goes on needs room for at least one more byte.
        if self.partial.len() + body.len() + usize::from(tag == MORE) > self.limit {
            return Err(Error::TooLong(self.limit));
        }
        match tag {
            LAST if self.partial.is_empty() => parse(body),
            LAST => {
                self.partial.extend_from_slice(body);
                parse(&std::mem::take(&mut self.partial))
            }
            MORE if body.len() == MAX_BODY => {
                self.partial.extend_from_slice(body);
                Ok(None)
            }
            _ => Err(Error::Unexpected),
        }
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<Option<T>, Error> {
    match postcard::take_from_bytes(bytes) {
        Ok((message, [])) => Ok(Some(message)),
        _ => Err(Error::Malformed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Reply, Request, Versions};

    #[test]
    fn a_long_reply_spans_packets_and_comes_back_whole() {
        for len in [0, MAX_BODY - 4, MAX_BODY - 3, 3 * MAX_BODY] {
            let reply = Reply::Link("x".repeat(len));
            let mut decoder = Decoder::new(MAX_REPLY);
            let decoded: Vec<Reply> =
                encode(&reply).iter().filter_map(|p| decoder.push(p).unwrap()).collect();
            assert_eq!(decoded, [reply]);
        }
    }

    #[test]
    fn a_request_cannot_span_packets() {
        let packets = encode(&Reply::Link("x".repeat(MAX_BODY)));
        assert_eq!(Decoder::new(MAX_REQUEST).push::<Request>(&packets[0]), Err(Error::TooLong(MAX_REQUEST)));
    }

    #[test]
    fn junk_is_an_error() {
        for packet in [&[][..], &[DATA, 1], &[MORE, 1], &[LAST], &[LAST, 200], &[LAST, 1, 0]] {
            assert!(Decoder::new(MAX_REQUEST).push::<Request>(packet).is_err(), "{packet:?}");
        }
    }

    #[test]
    fn hello_and_stop_never_change() {
        let protocols = Versions { min: 1, max: 2 };
        assert_eq!(encode(&Request::Hello { protocols }), [[0, 0, 1, 2]]);
        assert_eq!(encode(&Request::Stop), [[0, 1]]);
        assert_eq!(
            encode(&Reply::Hello { protocols, version: "v".into(), pid: 9 }),
            [[0, 0, 1, 2, 1, b'v', 9]]
        );
        assert_eq!(encode(&Reply::Done), [[0, 1]]);
    }
}
