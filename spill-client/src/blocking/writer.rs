//! Results that are written through a descriptor. Each has its id at once, and can be read while it grows.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use spill_proto::{Id, Info, Label, Reply, Request, State, WriterKind};

use super::Client;
use crate::{Error, Result};

impl Client {
    /// Refuses a size that is above the cap on one result, so that it need not be read or sent.
    pub fn check_size(&self, size: u64) -> Result<()> {
        if size <= self.settings()?.max_file_bytes {
            return Ok(());
        }
        // The cap may just have been raised, and the daemon knows where to raise it.
        match self.ask(&Request::CheckSize { size })? {
            (Reply::Done, _) => Ok(()),
            _ => Err(Error::unexpected_reply()),
        }
    }

    /// A writer for your own code. Dropping it without [`Writer::finish`] leaves the result `failed`.
    pub fn create(&self, label: Label) -> Result<Writer> {
        let (pipe, pending) = self.create_kind(label, WriterKind::Stream)?;
        Ok(Writer { pipe: pipe.into(), pending, written: 0 })
    }

    /// A pipe for a child process or a C library. The result ends when every copy of it is closed.
    ///
    /// Past the size cap its writer is not killed: the daemon drops all but the last lines, and says so in the
    /// verdict.
    pub fn create_raw(&self, label: Label) -> Result<(OwnedFd, Pending)> {
        self.create_kind(label, WriterKind::Raw)
    }

    /// A seekable file with `size` bytes allocated, sealed once every copy of it is closed. Trusted users only.
    pub fn create_file(&self, label: Label, size: u64) -> Result<(File, Pending)> {
        let (file, pending) = self.create_kind(label, WriterKind::File { size })?;
        Ok((file.into(), pending))
    }

    pub(crate) fn create_kind(&self, label: Label, kind: WriterKind) -> Result<(OwnedFd, Pending)> {
        let request = Request::Create { caller: self.caller(), label: label.clipped(), kind };
        let (info, descriptor) = self.ask_descriptor(&request)?;
        Ok((descriptor, Pending { client: Self { cancel: None, ..self.clone() }, info }))
    }
}

/// A result that someone is writing.
#[derive(Clone)]
pub struct Pending {
    pub(crate) client: Client,
    info: Info,
}

impl Pending {
    pub fn id(&self) -> Id {
        self.info.id
    }

    /// The result as it was when created.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// Waits until the writers have closed the descriptor, so close yours first. Returns the daemon's verdict: a
    /// writer's own exit status does not show that output was dropped.
    pub fn finish(self) -> Result<Info> {
        let client = self.client.clone();
        self.finish_with(&client)
    }

    pub(crate) fn finish_with(self, client: &Client) -> Result<Info> {
        let mut info = self.info;
        loop {
            match info.state {
                State::Running => info = client.wait(info.id, u64::MAX, Duration::MAX)?,
                State::Complete => return Ok(info),
                State::Failed { reason } => return Err(Error::Incomplete { id: info.id, reason }),
            }
        }
    }

    /// Ends a stream after `size` bytes. Its pipe must stay open until then.
    pub(crate) fn finish_stream(self, size: u64) -> Result<Info> {
        let info =
            self.client.ask_info(&Request::Finish { caller: self.client.caller(), id: self.id(), size })?;
        Self { info, ..self }.finish()
    }
}

/// Writes go straight to a pipe that the daemon drains, so buffer small ones.
pub struct Writer {
    pipe: File,
    pending: Pending,
    written: u64,
}

impl Writer {
    pub fn id(&self) -> Id {
        self.pending.id()
    }

    /// Returns once everything written is stored.
    pub fn finish(self) -> Result<Info> {
        self.pending.finish_stream(self.written)
    }

    /// Starts again from nothing, under the same id.
    pub(super) fn rewind(&mut self) -> Result<()> {
        let client = &self.pending.client;
        let (_, pipe) = client.ask_descriptor(&Request::Rewind { caller: client.caller(), id: self.id() })?;
        (self.pipe, self.written) = (pipe.into(), 0);
        Ok(())
    }
}

/// The pipe, to poll or to make non-blocking. Bytes must go through [`Write`], which counts them.
impl AsFd for Writer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.pipe.write(bytes).map_err(|error| match error.kind() {
            // The daemon closed the pipe, and knows why.
            io::ErrorKind::BrokenPipe => self.pending.clone().finish().err().map_or(error, io::Error::other),
            _ => error,
        })?;
        self.written += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
