//! Fitting text into a number of bytes, counted both as it is and as it travels in a JSON string.

use std::borrow::Cow;

use spill_json as json;

/// The most bytes that one byte of input turns into: a control character, escaped.
const MAX_GROWTH: usize = 6;

#[derive(Debug, Clone, Copy)]
pub struct Room {
    pub bytes: usize,
    pub escaped: usize,
}

impl Room {
    pub fn escaped(escaped: usize) -> Self {
        Self { bytes: escaped, escaped }
    }

    /// The longest start of `raw` that fits, or nearly: its length, and how it is shown.
    ///
    /// It is empty only if `raw` is, or the room is under 24 bytes.
    pub fn prefix(self, raw: &[u8]) -> (usize, Cow<'_, str>) {
        let mut length = self.bytes.min(self.escaped);
        loop {
            length = boundary(raw, length);
            let shown = json::lossy(&raw[..length]);
            let escaped = self.escaped_len(&shown);
            let (room, used) = match (shown.len() > self.bytes, escaped > self.escaped) {
                (true, _) => (self.bytes, shown.len()),
                (_, true) => (self.escaped, escaped),
                _ => return (length, shown),
            };
            length = (length as u128 * room as u128 / used as u128) as usize;
        }
    }

    /// Takes the room that `text` needs, if there is that much.
    pub fn take(&mut self, text: &str) -> bool {
        let left = self.bytes.checked_sub(text.len());
        let left = left.and_then(|bytes| Some((bytes, self.escaped.checked_sub(self.escaped_len(text))?)));
        left.map(|(bytes, escaped)| *self = Self { bytes, escaped }).is_some()
    }

    fn escaped_len(self, text: &str) -> usize {
        let cannot_matter = self.escaped / MAX_GROWTH > self.bytes;
        if cannot_matter { text.len() } else { cost(text) }
    }
}

/// The length of `text` in a JSON string.
pub fn cost(text: &str) -> usize {
    json::escaped_len(text.as_bytes())
}

/// The last position up to `at` that is not inside a character.
pub fn boundary(text: &[u8], at: usize) -> usize {
    if at >= text.len() {
        return text.len();
    }
    (at.saturating_sub(3)..=at).rfind(|&at| text[at] & 0xc0 != 0x80).unwrap_or(at)
}

/// `text`, or about `most` bytes of it and an ellipsis.
pub fn clip(text: &[u8], most: usize) -> String {
    let end = boundary(text, most);
    json::lossy(&text[..end]).into_owned() + if end < text.len() { "…" } else { "" }
}

/// `text` in a JSON string of its own, clipped.
pub fn quote(text: &[u8], most: usize) -> String {
    let mut quoted = vec![b'"'];
    json::escape(clip(text, most).as_bytes(), &mut quoted);
    quoted.push(b'"');
    json::lossy(&quoted).into_owned()
}
