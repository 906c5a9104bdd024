//! The socket's place in the filesystem.

use std::fs::Permissions;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

/// A socket file that this process made. Dropping it removes the file, unless another has taken its place.
pub struct SocketFile {
    path: PathBuf,
    inode: (u64, u64),
}

impl SocketFile {
    /// Replaces a socket that a dead daemon left, and nothing else.
    pub fn bind(path: &Path, mode: u32) -> io::Result<(Self, OwnedFd)> {
        match std::fs::symlink_metadata(path) {
            Ok(found) if !found.file_type().is_socket() => {
                return Err(io::Error::other("it is not a socket"));
            }
            Ok(_) if is_listening(path) => return Err(io::Error::other("another daemon is listening there")),
            Ok(_) => std::fs::remove_file(path)?,
            Err(_) => {}
        }
        let socket = new_socket()?;
        with_address(path, |address| rustix::net::bind(&socket, address))?;
        let file = Self { path: path.into(), inode: inode(path)? };
        std::fs::set_permissions(path, Permissions::from_mode(mode))?;
        rustix::net::listen(&socket, 4096)?;
        Ok((file, socket))
    }

    pub fn is_in_place(&self) -> bool {
        inode(&self.path).is_ok_and(|inode| inode == self.inode)
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if self.is_in_place() {
            // The next daemon replaces one that is left.
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

pub fn is_listening(path: &Path) -> bool {
    let connected =
        new_socket().and_then(|socket| with_address(path, |it| rustix::net::connect(&socket, it)));
    // EAGAIN is a full backlog, and EPROTOTYPE a live socket of another kind.
    matches!(connected, Ok(()) | Err(Errno::AGAIN | Errno::PROTOTYPE))
}

fn inode(path: &Path) -> io::Result<(u64, u64)> {
    std::fs::symlink_metadata(path).map(|metadata| (metadata.dev(), metadata.ino()))
}

fn new_socket() -> Result<OwnedFd, Errno> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    rustix::net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)
}

/// An address holds 107 bytes, so a longer path is reached through a descriptor of its directory.
fn with_address(path: &Path, call: impl FnOnce(&SocketAddrUnix) -> Result<(), Errno>) -> Result<(), Errno> {
    let (Some(parent), Some(name), 108..) = (path.parent(), path.file_name(), path.as_os_str().len()) else {
        return call(&SocketAddrUnix::new(path)?);
    };
    let parent = rustix::fs::open(parent, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    call(&SocketAddrUnix::new(Path::new("/proc/self/fd").join(parent.as_raw_fd().to_string()).join(name))?)
}
