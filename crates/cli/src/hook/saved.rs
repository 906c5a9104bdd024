//! Reads the file in which a client saved a result. Its path may come from a server, so it is not trusted.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

/// Twice the proxy's limit on a message, since one client sends each result twice.
const MAX_BYTES: u64 = 1 << 30;

/// Reads `path` if it is a regular file directly in `root/folder`, with no symbolic link after `root`.
pub fn read(root: &Path, folder: &Path, path: &Path) -> Option<Vec<u8>> {
    let inside = path.strip_prefix(root).ok().filter(|inside| inside.parent() == Some(folder))?;
    // Opening a FIFO must not wait for its writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let confined = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    let file = File::from(openat2(File::open(root).ok()?, inside, flags, Mode::empty(), confined).ok()?);
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_BYTES)?;
    read_whole(file)
}

/// `None` if there is more than a hook should hold in memory.
pub fn read_whole(source: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 <= MAX_BYTES).then_some(bytes)
}
