//! Keeps what can be kept of a result that is past the cap.

use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, retry_on_intr};
use spill_proto::{Info, Label};

use super::Client;
use crate::{Error, Result};

/// A daemon that takes nothing from the pipe for this long is stuck.
const PATIENCE: Timespec = Timespec { tv_sec: 10, tv_nsec: 0 };

impl Client {
    /// Stores the start and the last lines of `bytes` that [`Self::put`] refuses as too large, as a `failed` result.
    pub(crate) fn put_ends(&self, label: Label, bytes: &[u8]) -> Result<Info> {
        // The daemon drops the middle, since only it knows the cap as it is now.
        let (pipe, pending) = self.create_raw(label)?;
        write_all(pipe, bytes)?;
        match pending.finish() {
            Err(Error::Incomplete { id, .. }) => self.info(id),
            other => other,
        }
    }
}

fn write_all(pipe: OwnedFd, mut bytes: &[u8]) -> Result<()> {
    let lost = |errno: Errno| Error::Lost(errno.into());
    ioctl_fionbio(&pipe, true).map_err(lost)?;
    while !bytes.is_empty() {
        match retry_on_intr(|| rustix::io::write(&pipe, bytes)) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN) => {
                let mut writable = [PollFd::new(&pipe, PollFlags::OUT)];
                if retry_on_intr(|| poll(&mut writable, Some(&PATIENCE))).map_err(lost)? == 0 {
                    return Err(Error::TimedOut);
                }
            }
            Err(errno) => return Err(lost(errno)),
        }
    }
    Ok(())
}
