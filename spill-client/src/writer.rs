//! The async writers. Their namesakes in [`blocking`] describe them.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use spill_proto::{Id, Info};
use tokio::io::AsyncWrite;
use tokio::net::unix::pipe;

use crate::client::offload;
use crate::{Client, Result, blocking};

/// Writes go straight to a pipe that the daemon drains. If one fails, [`Self::finish`] gives the reason.
pub struct Writer {
    pipe: pipe::Sender,
    pending: blocking::Pending,
    written: u64,
}

impl Writer {
    pub(crate) fn new(pipe: OwnedFd, pending: blocking::Pending) -> Result<Self> {
        Ok(Self { pipe: pipe::Sender::from_owned_fd(pipe)?, pending, written: 0 })
    }

    pub fn id(&self) -> Id {
        self.pending.id()
    }

    /// Returns once everything written is stored. Dropping the writer instead leaves the result `failed`.
    pub async fn finish(self) -> Result<Info> {
        let Self { pipe: _open, pending, written } = self;
        offload(move || pending.finish_stream(written)).await
    }
}

impl AsyncWrite for Writer {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.pipe).poll_write(context, bytes))?;
        self.written += written as u64;
        Poll::Ready(Ok(written))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// A result that someone else is writing.
pub struct Pending(pub(crate) blocking::Pending);

impl Pending {
    pub fn id(&self) -> Id {
        self.0.id()
    }

    /// Waits until the writers have closed the descriptor, so close yours first. Returns the daemon's verdict.
    pub async fn finish(self) -> Result<Info> {
        Client::from(self.0.client.clone()).run(|client| self.0.finish_with(client)).await
    }
}

/// A path for a program that wants a file name.
pub struct Staged(pub(crate) blocking::Staged);

impl Staged {
    pub fn id(&self) -> Id {
        self.0.id()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Makes the stored copy equal the file.
    pub async fn finish(self) -> Result<Info> {
        offload(|| self.0.finish()).await
    }
}
