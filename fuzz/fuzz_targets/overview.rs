//! The format sniffer and the previews, on any bytes and any budget.

#![no_main]

use libfuzzer_sys::fuzz_target;
use spill_explore::overview;
use spill_json as json;
use spill_proto::Format;

/// Starts a piece that is repeated, as often as its first byte says, with a counter for each `#`. That is how a
/// short input reaches what only many lines, records or keys do.
const REPEAT: u8 = 0xf8;
const MAX_EXPANDED: usize = 24 << 10;

fuzz_target!(|input: &[u8]| {
    let [low, high, declared, input @ ..] = input else { return };
    let budget = usize::from(u16::from_le_bytes([*low, *high]) % 4096);
    let declared = [Format::Text, Format::Json, Format::Jsonl].get(usize::from(*declared)).cloned();
    let bytes = expand(input);

    let seen = overview(&bytes, declared.as_ref(), budget);
    assert!(json::escaped_len(seen.preview.as_bytes()) <= budget);
    assert!(!seen.preview.contains('\x1b'), "a terminal escape is shown");
    if seen.format == Format::Text {
        assert_eq!(seen.lines as usize, bytes.split_inclusive(|&byte| byte == b'\n').count());
    }
    if declared != Some(Format::Text) && json::scan(&bytes, &mut ()).is_ok_and(|values| values > 0) {
        assert_ne!(seen.format, Format::Text, "valid JSON is not recognised");
    }
});

fn expand(input: &[u8]) -> Vec<u8> {
    let mut pieces = input.split(|&byte| byte == REPEAT);
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let Some((&times, piece)) = piece.split_first() else { continue };
        let parts: Vec<_> = piece.split(|&byte| byte == b'#').collect();
        for count in 0..usize::from(times).pow(2) / 16 + 1 {
            if bytes.len() < MAX_EXPANDED {
                bytes.extend(parts.join(count.to_string().as_bytes()));
            }
        }
    }
    bytes
}
