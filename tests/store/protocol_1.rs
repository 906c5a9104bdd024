//! What a 0.1 client sends, and what it must get back, as fixed bytes. Never change them to fit the types.

use crate::support::Daemon;
use crate::wire::Wire;

const LOCAL: &[u8] = b"\x01\x05local\x00";
const LABEL: &[u8] = b"\x04name\x01\x04tool\x00\x00";
/// No limit, no slurp, no cursor, pages of 4096 bytes, no images.
const QUERY_OPTIONS: &[u8] = b"\x00\x00\x00\x80\x20\x80\x20\x00";

#[track_caller]
fn assert_frames(reply: &[u8], start: &[&[u8]], end: &[u8]) {
    assert!(reply.starts_with(&start.concat()) && reply.ends_with(end), "{}", reply.escape_ascii());
}

#[test]
fn a_client_of_protocol_1_stores_explores_renews_and_removes() {
    let daemon = Daemon::start("threshold_bytes = 4096\nttl = \"100s\"\nmax_file_mib = 1");
    let wire = Wire::connect(&daemon.socket);
    let ask = |parts: &[&[u8]]| {
        wire.send_packet(&parts.concat());
        wire.packet().expect("a reply")
    };
    assert_frames(&ask(&[b"\x00\x00\x01\x01"]), &[b"\x00\x00\x01"], b"");
    assert_eq!(ask(&[b"\x00\x02"]), b"\x00\x03\x01\x80\x20\x00\x00\x00\x00\x00\x64\x00\x00\x80\x80\x40\x00");

    wire.send_packet(&[b"\x00\x03", LOCAL, LABEL, b"\x07\x10\x00"].concat());
    let stored = ask(&[b"\x02{\"a\":1}\n{\"a\":2}\n"]);
    let id = &stored[2..23];
    let info: [&[u8]; 4] = [b"\x00\x04", id, LABEL, b"\x10\x01"];
    assert_frames(&stored, &info, b"\x00");
    assert_frames(&ask(&[b"\x00\x08", LOCAL, id, b"\x00"]), &info, b"\x00");
    assert_frames(&ask(&[b"\x00\x0a", LOCAL]), &[b"\x00\x06\x01", id, LABEL], b"\x00");

    let explore = |op: &[u8]| ask(&[b"\x00\x09", LOCAL, id, op, QUERY_OPTIONS]);
    let pages: [(&[u8], &[u8]); 3] = [
        (b"\x01\x02\x00", b"\x08{\"a\":2}\n"),
        (b"\x02\x012\x00\x00", b"\x0a2:{\"a\":2}\n"),
        (b"\x04\x02.a", b"\x041\n2\n"),
    ];
    for (op, body) in pages {
        // No image, no cursor, and JSON Lines.
        assert_frames(&explore(op), &[b"\x00\x05"], &[body, b"\x00\x00\x02"].concat());
    }

    // A tally gets no reply.
    wire.send_packet(b"\x00\x0d\x04tool\x01\x10\x08");
    assert_eq!(ask(&[b"\x00\x0c", LOCAL, b"\x01", id]), b"\x00\x07\x00");
    assert_eq!(ask(&[b"\x00\x0b", LOCAL, id]), b"\x00\x01");
    assert_frames(&explore(b"\x00"), &[b"\x00\x02\x00"], b"");
}
