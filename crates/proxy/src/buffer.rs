//! Buffers for large messages. On fresh memory, page faults cost more than all the parsing.

use rustix::mm::{Advice, madvise};

/// What a buffer holds without being given back.
pub const SMALL_BYTES: usize = 256 << 10;
/// Room for most messages, so that a buffer seldom moves and its huge pages stay whole.
const LARGE_BYTES: usize = 64 << 20;

/// Makes room for `more` bytes. Only what is then written takes memory.
pub fn reserve(buffer: &mut Vec<u8>, more: usize) {
    let needed = buffer.len() + more;
    if needed <= buffer.capacity() {
        return;
    }
    if needed <= SMALL_BYTES {
        return buffer.reserve(more);
    }
    if buffer.capacity() >= LARGE_BYTES {
        buffer.reserve(more);
        return prefer_huge_pages(buffer);
    }
    let mut large = Vec::with_capacity(needed.max(LARGE_BYTES));
    prefer_huge_pages(&mut large);
    large.extend_from_slice(buffer);
    *buffer = large;
}

/// Gives the memory of a large buffer back, and keeps its contents.
pub fn release(buffer: &mut Vec<u8>) {
    if buffer.capacity() > SMALL_BYTES && buffer.len() <= SMALL_BYTES {
        *buffer = buffer.to_vec();
    }
}

/// Left to itself, glibc keeps up to 64 MiB of freed heap for each thread that has handled a large message.
#[allow(unsafe_code, reason = "the call has no safe wrapper")]
pub fn keep_little_freed_memory() {
    #[cfg(target_env = "gnu")]
    for setting in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: it only sets a number in the allocator, under the allocator's own lock.
        unsafe { libc::mallopt(setting, 1 << 20) };
    }
}

#[allow(unsafe_code, reason = "no safe call advises the kernel about a Vec")]
fn prefer_huge_pages(buffer: &mut Vec<u8>) {
    // Whole pages, so that the mapping is not split in two and can still be grown without a copy.
    let into_page = buffer.as_ptr().addr() % 4096;
    let start = buffer.as_mut_ptr().wrapping_sub(into_page);
    // SAFETY: these pages are mapped, since the buffer lies in them, and this advice changes no contents.
    let _ = unsafe { madvise(start.cast(), into_page + buffer.capacity(), Advice::LinuxHugepage) };
}
