//! The text of a result.

use std::ops::Deref;
use std::sync::OnceLock;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};

use super::Note;

/// An unfinished line that is longer than this is shown all the same, since it may never end.
const MAX_WITHHELD: usize = 64 << 10;
/// With more than one NUL in this many bytes, a text is most likely in a wider encoding.
const BYTES_PER_NUL: usize = 20;
const NUL_SAMPLE: usize = 64 << 10;

/// UTF-8 as far as the result was valid, without a byte order mark. A line ends at LF or CRLF.
#[derive(Clone, Default)]
pub struct Text {
    pub bytes: Bytes,
    /// More may come, or should have: the end may be cut anywhere.
    pub partial: bool,
    /// The stored text opens with the mark of UTF-8.
    pub(crate) marked: bool,
    /// Each LF was stored as a CR.
    pub(crate) ends_lines_with_cr: bool,
    /// The bytes are a copy of the stored ones.
    pub(crate) copied: bool,
    valid: OnceLock<bool>,
}

impl Text {
    pub fn new(stored: impl Into<Bytes>, partial: bool) -> Self {
        let mut text = Self { bytes: stored.into(), partial, ..Self::default() };
        match Encoding::for_bom(&text.bytes) {
            Some((encoding, length)) if encoding == UTF_8 => {
                text.bytes = text.bytes.slice(length..);
                text.marked = true;
            }
            Some((encoding, _)) => {
                text.bytes = encoding.decode(&text.bytes).0.into_owned().into();
                text.copied = true;
            }
            None => {}
        }
        if !partial && has_only_carriage_returns(&text) {
            text.bytes = text.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect();
            text.ends_lines_with_cr = true;
            text.copied = true;
        }
        text
    }

    /// The lines, without their line breaks.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        crate::outline::lines(self).map(|(_, line)| line)
    }

    /// Without a last line that is still being written.
    pub fn finished_lines(&self) -> Self {
        let start = self.len().saturating_sub(MAX_WITHHELD);
        let end = match memchr::memrchr(b'\n', &self[start..]) {
            Some(at) if self.partial => start + at + 1,
            None if self.partial && start == 0 => 0,
            _ => self.len(),
        };
        Self { bytes: self.bytes.slice(..end), ..self.clone() }
    }

    /// Says what [`Self::finished_lines`] leaves out.
    pub fn withheld(&self) -> Option<Note> {
        let bytes = self.len() - self.finished_lines().len();
        (bytes > 0).then_some(Note::Count("withheld_bytes", bytes))
    }

    /// Saves [`Self::garbled`] a pass over the text.
    pub(crate) fn found_valid(&self) {
        self.valid.get_or_init(|| true);
    }

    /// Says that words may not be found, because the text is in some other encoding.
    pub fn garbled(&self) -> Option<Note> {
        let valid = self.valid.get_or_init(|| simdutf8::basic::from_utf8(&self.finished_lines()).is_ok());
        (!valid || nuls_abound(self)).then(|| {
            Note::Text("invalid_utf8", "some of the text is not UTF-8, so words in it may be missed".into())
        })
    }

    pub fn count_lines(&self) -> usize {
        memchr::memchr_iter(b'\n', self).count() + usize::from(self.last().is_some_and(|&last| last != b'\n'))
    }
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Whether some bytes are not UTF-8, or NULs abound.
pub fn is_garbled(text: &[u8]) -> bool {
    nuls_abound(text) || simdutf8::basic::from_utf8(text).is_err()
}

fn nuls_abound(text: &[u8]) -> bool {
    let sample = &text[..text.len().min(NUL_SAMPLE)];
    memchr::memchr_iter(0, sample).count() * BYTES_PER_NUL > sample.len()
}

fn has_only_carriage_returns(text: &[u8]) -> bool {
    memchr::memchr2(b'\n', b'\r', text).is_some_and(|at| memchr::memchr(b'\n', &text[at..]).is_none())
}
