//! Packets in and out of one connection.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::os::fd::{AsFd, OwnedFd};
use std::task::{Poll, ready};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use spill_proto::{Reply, Request, frame};
use tokio_seqpacket::UnixSeqpacket;
use tokio_seqpacket::ancillary::AncillaryMessageWriter;

use crate::sys;

/// How long a client may keep the daemon waiting in the middle of an operation.
const PATIENCE: Duration = Duration::from_secs(30);

thread_local! {
    /// A packet is used before its task yields, so connections need no buffers of their own.
    static BUFFER: RefCell<Box<[u8]>> = RefCell::new(vec![0; frame::MAX_PACKET].into());
}

pub struct Packets {
    socket: UnixSeqpacket,
    sent_descriptor: bool,
}

pub fn malformed(error: frame::Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error)
}

fn whole(packet: &[u8], truncated: bool) -> io::Result<&[u8]> {
    match packet {
        [] => Err(io::ErrorKind::UnexpectedEof.into()),
        _ if truncated => Err(malformed(frame::Error::TooLong(frame::MAX_BODY))),
        _ => Ok(packet),
    }
}

impl Packets {
    pub fn new(socket: UnixSeqpacket) -> Self {
        Self { socket, sent_descriptor: false }
    }

    /// The kernel closes any descriptors that come with a packet, here and in [`Self::receive_blocking`].
    pub async fn request(&self) -> io::Result<Request> {
        poll_fn(|context| {
            BUFFER.with_borrow_mut(|buffer| {
                let received = ready!(self.socket.poll_recv(context, buffer))?;
                let packet = whole(&buffer[..received.bytes_read()], received.truncated())?;
                let request = frame::Decoder::new(frame::MAX_REQUEST).push(packet).map_err(malformed)?;
                Poll::Ready(request.ok_or(frame::Error::Unexpected).map_err(malformed))
            })
        })
        .await
    }

    /// Hands the next packet to `take`, and says whether one came within `patience`.
    pub fn receive_blocking(
        &self,
        patience: Duration,
        take: impl FnOnce(&[u8]) -> io::Result<()>,
    ) -> io::Result<bool> {
        let socket = self.socket.as_fd();
        let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
        BUFFER.with_borrow_mut(|buffer| {
            loop {
                match recv(socket, &mut buffer[..], RecvFlags::TRUNC) {
                    Ok((kept, sent)) => return take(whole(&buffer[..kept], sent > kept)?).map(|()| true),
                    Err(Errno::AGAIN)
                        if poll(&mut [PollFd::new(&socket, PollFlags::IN)], Some(&patience)) == Ok(0) =>
                    {
                        return Ok(false);
                    }
                    Err(Errno::AGAIN | Errno::INTR) => {}
                    Err(errno) => return Err(errno.into()),
                }
            }
        })
    }

    /// Returns once a packet has come in the middle of an operation, or the client has gone.
    pub async fn readable(&self) -> io::Result<()> {
        tokio::time::timeout(PATIENCE, self.socket.peek(&mut [0])).await?.map(drop)
    }

    pub async fn hung_up(&self) {
        if self.socket.peek(&mut [0]).await.is_ok_and(|next| next.bytes_read() > 0) {
            std::future::pending().await
        }
    }

    pub async fn send(&mut self, reply: Reply, mut descriptor: Option<OwnedFd>) -> io::Result<()> {
        let packets = frame::encode(&reply);
        drop(reply);
        for packet in packets {
            let mut space = [0; 64];
            let mut ancillary = AncillaryMessageWriter::new(&mut space);
            let descriptor = descriptor.take();
            if let Some(descriptor) = &descriptor {
                ancillary.add_fds([descriptor.as_fd()]).map_err(io::Error::other)?;
                self.sent_descriptor = true;
            }
            let slices = [IoSlice::new(&packet)];
            tokio::time::timeout(PATIENCE, self.socket.send_vectored_with_ancillary(&slices, &mut ancillary))
                .await??;
        }
        Ok(())
    }

    /// Returns once the client has taken the last descriptor, or closed its end.
    ///
    /// Descriptors in flight count against the sender, even after it has closed the connection. Waiting here
    /// keeps them to one a connection, so the cap on a user's connections caps these too.
    pub async fn descriptor_taken(&mut self) {
        let mut pause = Duration::from_millis(1);
        while self.sent_descriptor && sys::has_unread_output(&self.socket) {
            tokio::time::sleep(pause).await;
            pause = (2 * pause).min(Duration::from_secs(1));
        }
        self.sent_descriptor = false;
    }
}
