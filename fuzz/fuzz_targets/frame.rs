//! The decoder that every packet goes through, as the daemon and as a client use it.

#![no_main]

use std::fmt::Debug;

use libfuzzer_sys::fuzz_target;
use serde::Serialize;
use serde::de::DeserializeOwned;
use spill_proto::frame::{self, Decoder, MAX_PACKET, MAX_REPLY, MAX_REQUEST};
use spill_proto::{Reply, Request};

/// Separates the packets of an input.
const NEXT: u8 = 0xf8;
/// At the end of a packet, fills it up. Only a full packet can be followed by more of its message.
const FILL: u8 = 0xf9;
const MAX_PACKETS: usize = 5;

fuzz_target!(|input: &[u8]| {
    let packet = |bytes: &[u8]| match bytes {
        [start @ .., FILL] => [start, &vec![b'a'; MAX_PACKET.saturating_sub(start.len())]].concat(),
        _ => bytes.to_vec(),
    };
    let packets: Vec<_> = input.splitn(MAX_PACKETS, |&byte| byte == NEXT).map(packet).collect();
    receive::<Request>(&packets, MAX_REQUEST);
    receive::<Reply>(&packets, 3 * MAX_PACKET);
    for packet in &packets {
        assert!(frame::data(packet).ok().is_none_or(|bytes| !bytes.is_empty() && bytes == &packet[1..]));
    }
});

/// No message passes the limit, and each one survives being sent on.
fn receive<T: Serialize + DeserializeOwned + PartialEq + Debug>(packets: &[Vec<u8>], limit: usize) {
    let (mut decoder, mut held) = (Decoder::new(limit), 0);
    for packet in packets {
        let Ok(message) = decoder.push::<T>(packet) else { return };
        held += packet.len() - 1;
        assert!(held <= limit);
        if let Some(message) = message {
            let mut next = Decoder::new(MAX_REPLY);
            let sent = frame::encode(&message);
            let received: Vec<T> = sent.iter().filter_map(|packet| next.push(packet).unwrap()).collect();
            assert_eq!(received, [message]);
            held = 0;
        }
    }
}
