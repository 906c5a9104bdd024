//! Sends files with `sendfile`, for which hyper has no interface.
//!
//! The body that hyper sees is made of slices of one blank buffer, which nothing reads. When hyper writes such a
//! slice, the socket knows it by its address and sends as many bytes of the file instead. So hyper still does
//! all the framing, and the payload never enters this process.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, LazyLock, Mutex};
use std::task::{Context, Poll, ready};

use axum::body::Body;
use bytes::Bytes;
use futures_util::stream;
use rustix::net::sockopt::set_tcp_cork;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::TcpStream;

use crate::content::pieces;
use crate::sys::{blocking, lock};

/// Its pages are never touched, so it takes no memory.
static BLANK: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0; 4 << 20]);

struct Piece {
    file: Arc<File>,
    unsent: Range<u64>,
}

/// What the blanks that hyper holds for one connection stand for, in order.
#[derive(Clone, Default)]
pub struct FileQueue(Arc<Mutex<VecDeque<Piece>>>);

impl FileQueue {
    pub fn body(&self, file: File, range: Range<u64>) -> Body {
        let (queue, file) = (self.clone(), Arc::new(file));
        Body::from_stream(stream::iter(pieces(range, BLANK.len() as u64).map(move |unsent| {
            let blank = Bytes::from_static(&BLANK[..(unsent.end - unsent.start) as usize]);
            lock(&queue.0).push_back(Piece { file: file.clone(), unsent });
            io::Result::Ok(blank)
        })))
    }

    /// Sends nothing from a file that has been emptied, upon which hyper breaks the connection.
    fn send(&self, stream: &TcpStream, most: usize) -> io::Result<usize> {
        let mut queue = lock(&self.0);
        let Piece { file, unsent } = queue.front_mut().ok_or(io::ErrorKind::InvalidInput)?;
        let sent = blocking(|| rustix::fs::sendfile(stream, &*file, Some(&mut unsent.start), most))?;
        if unsent.is_empty() {
            queue.pop_front();
        }
        Ok(sent)
    }
}

pub struct FileSender {
    stream: TcpStream,
    files: FileQueue,
    /// From the head of a file's response to the next flush. Full segments make a download a third faster.
    corked: bool,
}

impl FileSender {
    pub fn new(stream: TcpStream, files: FileQueue) -> Self {
        Self { stream, files, corked: false }
    }

    fn cork(&mut self, corked: bool) -> io::Result<()> {
        if std::mem::replace(&mut self.corked, corked) != corked {
            set_tcp_cork(&self.stream, corked)?;
        }
        Ok(())
    }
}

impl AsyncWrite for FileSender {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let has_files = !lock(&self.files.0).is_empty();
        self.cork(has_files)?;
        if !BLANK.as_ptr_range().contains(&bytes.as_ptr()) {
            return Pin::new(&mut self.stream).poll_write(context, bytes);
        }
        loop {
            ready!(self.stream.poll_write_ready(context))?;
            match self.stream.try_io(Interest::WRITABLE, || self.files.send(&self.stream, bytes.len())) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                sent => return Poll::Ready(sent),
            }
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.cork(false)?;
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl AsyncRead for FileSender {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}
