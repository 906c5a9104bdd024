//! The store's directory. Its path is used once; after that there is only the descriptor.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FallocateFlags, FileType, FlockOperation, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use spill_proto::{Id, Part};

use super::Extent;

const PAYLOAD_SUFFIX: &str = ".spill";
const RECIPE_SUFFIX: &str = ".spill-recipe";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another spilld is using the store {0}")]
    Locked(PathBuf),
    #[error("the store {path} belongs to uid {owner}, not to this daemon's user")]
    NotOurs { path: PathBuf, owner: u32 },
    #[error(
        "the store has format {found} and this spilld reads format {ours}. Upgrade it, or choose another `dir`"
    )]
    Version { found: u32, ours: u32 },
    #[error(
        "openat2 is unavailable. It needs Linux 5.6, and RestrictSUIDSGID= or DynamicUser= in a unit block it"
    )]
    NoOpenat2,
    #[error("cannot use the store {path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
}

pub struct Dir {
    fd: OwnedFd,
    pub path: PathBuf,
}

pub fn file_name(id: Id, part: Part) -> String {
    match part {
        Part::Payload => format!("{id}{PAYLOAD_SUFFIX}"),
        Part::Recipe => format!("{id}{RECIPE_SUFFIX}"),
    }
}

fn parse_name(name: &str) -> Option<(Id, Part)> {
    let with = |suffix, part| Some((name.strip_suffix(suffix)?.parse().ok()?, part));
    with(PAYLOAD_SUFFIX, Part::Payload).or_else(|| with(RECIPE_SUFFIX, Part::Recipe))
}

pub fn create_private_dirs(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

impl Dir {
    /// Creates it if need be, locks it and makes it private.
    pub fn claim(path: &Path) -> Result<Self, OpenError> {
        let failed = |cause: io::Error| OpenError::Io { path: path.into(), cause };
        let errno = |errno: Errno| failed(errno.into());
        create_private_dirs(path).map_err(failed)?;
        let fd = rustix::fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).map_err(errno)?;
        let owner = rustix::fs::fstat(&fd).map_err(errno)?.st_uid;
        if owner != rustix::process::geteuid().as_raw() {
            return Err(OpenError::NotOurs { path: path.into(), owner });
        }
        match rustix::fs::flock(&fd, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK) => return Err(OpenError::Locked(path.into())),
            locked => locked.map_err(errno)?,
        }
        rustix::fs::fchmod(&fd, Mode::RWXU).map_err(errno)?;
        let dir = Self { fd, path: std::path::absolute(path).map_err(failed)? };
        match dir.open(".", OFlags::DIRECTORY) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => Err(OpenError::NoOpenat2),
            opened => opened.map(|_| dir).map_err(failed),
        }
    }

    pub fn open(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let mode = if flags.contains(OFlags::CREATE) { Mode::RUSR | Mode::WUSR } else { Mode::empty() };
        let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        Ok(rustix::fs::openat2(&self.fd, name, flags | OFlags::CLOEXEC, mode, resolve)?.into())
    }

    pub fn create(&self, name: &str) -> io::Result<File> {
        self.open(name, OFlags::RDWR | OFlags::CREATE | OFlags::EXCL)
    }

    pub fn truncate(&self, name: &str, size: u64) -> io::Result<()> {
        self.open(name, OFlags::WRONLY)?.set_len(size)
    }

    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.fd, from, &self.fd, to)?)
    }

    /// Frees the file's blocks now. Unlinking alone would leave them to anyone who holds it open.
    pub fn destroy(&self, name: &str) {
        let file = self.open(name, OFlags::WRONLY);
        match rustix::fs::unlinkat(&self.fd, name, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => {}
            Err(error) => tracing::warn!("cannot delete {name}: {error}"),
        }
        // A file that still has a name has been hard-linked into a backup, which is not ours to empty.
        if let Ok(file) = file
            && rustix::fs::fstat(&file).is_ok_and(|stat| stat.st_nlink == 0)
            && let Err(error) = file.set_len(0)
        {
            tracing::warn!("cannot empty {name}: {error}");
        }
    }

    /// The regular files that are named as ours are. Everything else is left alone.
    pub fn result_files(&self) -> io::Result<Vec<(Id, Part)>> {
        let mut found = Vec::new();
        for entry in rustix::fs::Dir::read_from(&self.fd)? {
            let entry = entry?;
            if matches!(entry.file_type(), FileType::RegularFile | FileType::Unknown) {
                found.extend(entry.file_name().to_str().ok().and_then(parse_name));
            }
        }
        Ok(found)
    }

    /// What the directory itself takes. On most filesystems it never shrinks.
    pub fn own_bytes(&self) -> io::Result<u64> {
        Ok(rustix::fs::fstat(&self.fd)?.st_blocks as u64 * 512)
    }

    pub fn free_bytes(&self) -> io::Result<u64> {
        let stats = rustix::fs::fstatvfs(&self.fd)?;
        // A filesystem without a size, such as ramfs, reports zeros.
        Ok(if stats.f_blocks == 0 { u64::MAX } else { stats.f_bavail.saturating_mul(stats.f_frsize) })
    }

    pub fn block_bytes(&self) -> io::Result<u64> {
        // Network filesystems and ZFS report a transfer size here, far above what a small file takes.
        Ok(rustix::fs::fstatvfs(&self.fd)?.f_frsize.clamp(4096, 65536))
    }
}

/// Takes the blocks for `range` now, so that writing there cannot fail for want of space.
pub fn allocate(file: &File, range: std::ops::Range<u64>, flags: FallocateFlags) -> io::Result<()> {
    if range.is_empty() {
        return Ok(());
    }
    match rustix::fs::fallocate(file, flags, range.start, range.end - range.start) {
        Ok(()) | Err(Errno::OPNOTSUPP) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Carries `known` forward to `size` by reading `file`.
pub fn checksum(file: &File, mut known: Extent, size: u64) -> io::Result<Extent> {
    let mut buffer = [0; 64 << 10];
    while known.size < size {
        let len = (size - known.size).min(buffer.len() as u64) as usize;
        file.read_exact_at(&mut buffer[..len], known.size)?;
        known.extend(&buffer[..len]);
    }
    Ok(known)
}
