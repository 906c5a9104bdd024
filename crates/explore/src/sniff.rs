//! The mark that may open a text.

pub const BOM: &[u8] = "\u{feff}".as_bytes();
