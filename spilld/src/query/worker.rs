//! The worker process. Its standard input is a socket to the daemon.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::process::ExitCode;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::sockopt::{self, Timeout};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags};
use spill_proto::{Code, frame};

use super::confine;
use super::message::{Answer, Order};
use super::warm::Documents;

pub const STACK_BYTES: usize = 256 << 20;
/// Freed memory is kept for the next query until the worker has been idle for this long.
const KEEP_FREED_MEMORY: Duration = Duration::from_secs(10);

const DAEMON: BorrowedFd<'static> = rustix::stdio::stdin();

/// Serves the daemon that started this process, until it goes away.
pub fn worker_main() -> ExitCode {
    if let Err(error) = sockopt::set_socket_timeout(DAEMON, Timeout::Recv, Some(KEEP_FREED_MEMORY)) {
        eprintln!("spilld: only the daemon can start a worker: {error}");
        return ExitCode::FAILURE;
    }
    // The daemon says when it has what it needs to watch this process.
    if retry_on_intr(|| rustix::io::read(DAEMON, &mut [0; 1])) != Ok(1) {
        return ExitCode::FAILURE;
    }
    // It would otherwise be listed as `exe`.
    rustix::thread::set_name(c"spilld-worker").ok();
    let serve_and_exit = || std::process::exit(serve().is_err().into());
    let started = confine::enter()
        .and_then(|()| std::thread::Builder::new().stack_size(STACK_BYTES).spawn::<_, ()>(serve_and_exit));
    if let Err(error) = started {
        refuse_all(&error).ok();
        return ExitCode::FAILURE;
    }
    // Returning ends the process, so not even a runaway query outlives the daemon.
    retry_on_intr(|| rustix::event::poll(&mut [PollFd::new(&DAEMON, PollFlags::RDHUP)], None)).ok();
    ExitCode::SUCCESS
}

fn serve() -> io::Result<()> {
    let mut packet = vec![0; frame::MAX_PACKET];
    let mut documents = Documents::default();
    loop {
        match receive(&mut packet)? {
            (Order::Forget(id), _) => documents.forget(id),
            (Order::Run(job), files) => send(&documents.answer(&job, files))?,
        }
    }
}

/// No query runs unconfined.
fn refuse_all(cause: &io::Error) -> io::Result<()> {
    let refusal = Code::Unavailable.because(format!(
        "cannot start a confined query worker: {cause}. The daemon needs Linux 5.9 or later and leave to \
         call seccomp. `spill cat` still gives the content."
    ));
    let mut packet = vec![0; frame::MAX_PACKET];
    loop {
        if let (Order::Run(job), _) = receive(&mut packet)? {
            send(&Answer { result: Err(refusal.clone()), dropped: vec![job.info.id] })?;
        }
    }
}

fn receive(packet: &mut [u8]) -> io::Result<(Order, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let length = loop {
        match rustix::net::recvmsg(DAEMON, &mut [IoSliceMut::new(packet)], &mut control, RecvFlags::empty()) {
            Ok(received) => break received.bytes,
            Err(Errno::AGAIN) => release_freed_memory(),
            Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    };
    let files = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(files) => Some(files.collect()),
        _ => None,
    });
    let order = frame::Decoder::new(frame::MAX_REQUEST).push(&packet[..length]).map_err(io::Error::other)?;
    Ok((order.ok_or(io::ErrorKind::InvalidData)?, files.unwrap_or_default()))
}

fn send(answer: &Answer) -> io::Result<()> {
    for packet in frame::encode(answer) {
        retry_on_intr(|| rustix::net::send(DAEMON, &packet, SendFlags::NOSIGNAL))?;
    }
    Ok(())
}

#[allow(unsafe_code, reason = "the call has no safe wrapper")]
fn release_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it has no preconditions, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
