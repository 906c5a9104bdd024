//! The bytes of a stored file.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use bytes::Bytes;
use spill_proto::{Code, Refusal};

/// Eviction empties a file, and reading a mapping past the end of its file raises `SIGBUS`.
pub fn check_length(file: &File, size: u64) -> Result<(), Refusal> {
    size.checked_sub(1).map_or(Ok(()), |last| file.read_exact_at(&mut [0], last)).map_err(unreadable)
}

#[expect(unsafe_code, reason = "a copy would cost more than most questions do")]
pub fn map(file: &File, size: u64) -> Result<Bytes, Refusal> {
    let size =
        usize::try_from(size).map_err(|_| Code::Limit.because("the result is too large to explore"))?;
    if size == 0 {
        return Ok(Bytes::new());
    }
    // SAFETY: the store only appends to a file or empties it, which ends this process at the next access. The
    // owner of a seekable result can change it while it runs, and so spoil their own answer from a confined worker.
    let mapping = unsafe { memmap2::MmapOptions::new().len(size).map_copy_read_only(file) };
    mapping.map(Bytes::from_owner).map_err(unreadable)
}

fn unreadable(error: io::Error) -> Refusal {
    match error.kind() {
        ErrorKind::UnexpectedEof => Code::Evicted
            .because("the result was removed from the store; run the tool that produced it again"),
        _ => Code::Unavailable.because(format!("the result cannot be read: {error}; try again")),
    }
}
