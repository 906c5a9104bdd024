//! The one ordered queue of writes to a peer on a pipe.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::mem::replace;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::link::Port;
use crate::session::{Pairing, ToClient, ToServer};
use crate::{lock, workers};

/// It has no thread of its own. Whoever queues a line writes it, or has a worker do so if it must not wait.
pub struct Outbox {
    queue: Mutex<Queue>,
    /// Held for as long as a thread is writing.
    pipe: Mutex<Option<OwnedFd>>,
    /// HTTP allows a message to span lines, and stdio does not.
    joins_lines: bool,
}

#[derive(Default)]
struct Queue {
    /// `None` closes the pipe.
    lines: VecDeque<Option<Bytes>>,
    is_worker_due: bool,
}

impl Outbox {
    pub fn new(pipe: Option<OwnedFd>, pairing: Pairing) -> Arc<Self> {
        Arc::new(Self {
            queue: Mutex::default(),
            pipe: Mutex::new(pipe),
            joins_lines: pairing != Pairing::Pipes,
        })
    }

    /// Returns once all that was queued before has been written.
    pub fn write_queued(&self) {
        self.write_until_empty(|_| ());
    }

    fn write_until_empty(&self, on_empty: impl Fn(&mut Queue)) {
        let mut pipe = lock(&self.pipe);
        loop {
            let mut queue = lock(&self.queue);
            let Some(next) = queue.lines.pop_front() else { return on_empty(&mut queue) };
            drop(queue);
            match (next, &*pipe) {
                // A peer that has stopped reading is noticed when it leaves.
                (Some(line), Some(pipe)) if self.joins_lines => _ = write_line(pipe, &on_one_line(line)),
                (Some(line), Some(pipe)) => _ = write_line(pipe, &line),
                _ => *pipe = None,
            }
        }
    }

    fn flush(self: Arc<Self>, may_wait: bool) {
        if may_wait {
            self.write_queued();
        } else if !replace(&mut lock(&self.queue).is_worker_due, true) {
            workers::CHORES.run(move || self.write_until_empty(|queue| queue.is_worker_due = false));
        }
    }
}

impl Port<ToClient> for Outbox {
    fn queue(&self, output: ToClient) {
        lock(&self.queue).lines.extend(output.message.map(Some));
    }

    fn flush(self: Arc<Self>, may_wait: bool) {
        Outbox::flush(self, may_wait);
    }
}

impl Port<ToServer> for Outbox {
    fn queue(&self, output: ToServer) {
        match output {
            ToServer::Send(outgoing) => lock(&self.queue).lines.push_back(Some(outgoing.bytes)),
            ToServer::Close => lock(&self.queue).lines.push_back(None),
            ToServer::Abort(_) | ToServer::UseRevision(_) => {}
        }
    }

    fn flush(self: Arc<Self>, may_wait: bool) {
        Outbox::flush(self, may_wait);
    }
}

/// In JSON a line break is only ever white space.
fn on_one_line(message: Bytes) -> Bytes {
    match memchr::memchr2(b'\n', b'\r', &message) {
        Some(_) => message.iter().copied().filter(|byte| !b"\n\r".contains(byte)).collect(),
        None => message,
    }
}

fn write_line(pipe: &OwnedFd, line: &[u8]) -> io::Result<()> {
    let mut left = &mut [IoSlice::new(line), IoSlice::new(b"\n")][..];
    while !left.is_empty() {
        match rustix::io::writev(pipe, left) {
            Ok(written) => IoSlice::advance_slices(&mut left, written),
            // Whoever made the pipe may have left it non-blocking.
            Err(Errno::INTR | Errno::AGAIN) => _ = poll(&mut [PollFd::new(pipe, PollFlags::OUT)], None),
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}
