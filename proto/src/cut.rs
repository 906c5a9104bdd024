//! What is kept of output that passes the cap: its start, a line that marks the gap, and its last lines.

/// The room at the end of a result for the mark and the last lines.
pub const ENDING_BYTES: usize = 8 << 10;
const GAP: &[u8] = b"\n[spill: output was dropped here]\n";

/// The end of what has been pushed, in constant memory.
#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    /// One byte more than is kept, which shows whether the rest begins a line.
    const HELD_BYTES: usize = ENDING_BYTES - GAP.len() + 1;

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(&bytes[bytes.len().saturating_sub(Self::HELD_BYTES)..]);
        self.0.drain(..self.0.len().saturating_sub(Self::HELD_BYTES));
    }

    /// The mark and the last whole lines, or the end of one long line. At most [`ENDING_BYTES`].
    pub fn ending(&self) -> Vec<u8> {
        let Self(bytes) = self;
        if bytes.len() < Self::HELD_BYTES {
            return [GAP, bytes].concat();
        }
        let line_break = bytes[..bytes.len() - 1].iter().position(|&byte| byte == b'\n');
        [GAP, &bytes[line_break.unwrap_or(0) + 1..]].concat()
    }

    /// The last line that is not blank. A carriage return ends a line too, as in a progress bar.
    pub fn last_line(&self) -> &[u8] {
        self.0.trim_ascii_end().rsplit(|byte| b"\r\n".contains(byte)).next().unwrap_or_default()
    }
}
