//! Buffers for messages. On fresh memory, page faults cost more than all the parsing, so large ones are used again.

use std::mem::{replace, take};
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytes::Bytes;
use rustix::mm::{Advice, madvise};

use crate::{lock, workers};

/// Up to this size, a buffer is an ordinary allocation.
const SMALL_BYTES: usize = 256 << 10;
/// Room for most messages, so that a buffer seldom moves and its huge pages stay whole.
const LARGE_BYTES: usize = 64 << 20;
const MAX_SPARES: usize = 4;
/// How long a large buffer is kept for the next message.
const SPARE_LIFETIME: Duration = Duration::from_millis(500);

static SPARES: Mutex<Spares> = Mutex::new(Spares { buffers: Vec::new(), expiry: None });

struct Spares {
    buffers: Vec<Vec<u8>>,
    /// Set while a thread waits to free them.
    expiry: Option<Instant>,
}

#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    /// Makes room for `more` bytes. Only what is then written takes memory.
    pub fn make_room(&mut self, more: usize) {
        let needed = self.len() + more;
        if needed <= self.capacity().max(SMALL_BYTES) {
            return self.reserve(more);
        }
        if !self.is_large() {
            let spare = lock(&SPARES).buffers.pop();
            let small = replace(&mut self.0, spare.unwrap_or_else(large_buffer));
            self.extend_from_slice(&small);
        }
        if needed > self.capacity() {
            self.reserve(more);
            prefer_huge_pages(self);
        }
    }

    pub fn append_slice(&mut self, more: &[u8]) {
        self.make_room(more.len());
        self.extend_from_slice(more);
    }

    pub fn into_bytes(mut self) -> Bytes {
        if self.is_large() { Bytes::from_owner(self) } else { take(&mut self.0).into() }
    }

    /// Removes the first `len` bytes. Few are copied, so that the buffer stays; many take the buffer with them.
    pub fn take_front(&mut self, len: usize) -> Bytes {
        if !self.is_large() {
            let front = Bytes::copy_from_slice(&self[..len]);
            self.drain(..len);
            return front;
        }
        let mut front = take(self);
        self.append_slice(&front[len..]);
        front.truncate(len);
        front.into_bytes()
    }

    fn is_large(&self) -> bool {
        self.capacity() >= LARGE_BYTES
    }
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.is_large() {
            return;
        }
        self.clear();
        let mut spares = lock(&SPARES);
        if spares.buffers.len() < MAX_SPARES {
            spares.buffers.push(take(&mut self.0));
        }
        if spares.expiry.replace(Instant::now() + SPARE_LIFETIME).is_none() {
            workers::CHORES.run(free_spares_once_unused);
        }
    }
}

fn large_buffer() -> Vec<u8> {
    let mut buffer = Vec::with_capacity(LARGE_BYTES);
    prefer_huge_pages(&mut buffer);
    buffer
}

fn free_spares_once_unused() {
    let mut spares = lock(&SPARES);
    while let Some(left) = spares.expiry.and_then(|expiry| expiry.checked_duration_since(Instant::now())) {
        drop(spares);
        std::thread::sleep(left);
        spares = lock(&SPARES);
    }
    *spares = Spares { buffers: Vec::new(), expiry: None };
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
