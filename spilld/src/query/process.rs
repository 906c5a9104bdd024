//! One worker, as the daemon sees it: started, given its limits, asked, and killed when dropped.

use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::net::{AddressFamily, SendFlags, SocketFlags, SocketType};
use rustix::process::{Pid, Resource, Rlimit};
use spill_proto::{Code, Id, Refusal, frame};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_seqpacket::UnixSeqpacket;
use tokio_seqpacket::ancillary::AncillaryMessageWriter;

use super::message::{Answer, Order};
use super::usage::{Usage, half_of_memory};
use super::{warm, worker};

const EXIT_PATIENCE: Duration = Duration::from_secs(5);
/// The niceness of a worker that has had a long query.
const LOW_PRIORITY: i32 = 10;
/// A query may use this many times the size of its result, and `MIN_MEMORY` in any case.
const MEMORY_PER_BYTE: u64 = 24;
const MIN_MEMORY: u64 = 512 << 20;

/// Page faults cost a query more than parsing does. So glibc is to keep one heap, on huge pages, and to hand
/// none of it back until the worker says so.
const MALLOC_TUNABLES: &str = "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1:glibc.malloc.mmap_max=0:\
    glibc.malloc.top_pad=0x1000000:glibc.malloc.trim_threshold=0x10000000000:glibc.malloc.tcache_count=4096";

pub struct Process {
    socket: UnixSeqpacket,
    /// Also its process group, which is how all of its threads are addressed.
    pid: Pid,
    usage: Option<Usage>,
    low_priority: AtomicBool,
    /// Only the holder of the lease takes this lock.
    session: Mutex<Session>,
}

struct Session {
    child: Child,
    packet: Vec<u8>,
    memory_cap: u64,
}

pub enum Failure {
    /// The worker was gone before it read the query.
    Unread(Refusal),
    Stopped(Refusal),
}

impl Process {
    pub fn spawn() -> io::Result<Self> {
        let (ours, theirs) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        rustix::io::ioctl_fionbio(&ours, true)?;
        // This path is the running program even after an upgrade has replaced the file.
        let child = Command::new("/proc/self/exe")
            .arg0("spilld")
            .arg("--worker")
            .env_clear()
            .env("GLIBC_TUNABLES", MALLOC_TUNABLES)
            .stdin(theirs)
            .stdout(Stdio::null())
            // A panic's message can quote content, which must stay out of the log.
            .stderr(Stdio::null())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let pid = child.id().and_then(|pid| Pid::from_raw(pid.cast_signed())).ok_or(ErrorKind::BrokenPipe)?;
        // Once it is confined, a hardened `/proc` hides it from us. So it waits for this.
        let usage = Usage::open(pid);
        rustix::net::send(&ours, &[1], SendFlags::NOSIGNAL)?;
        let session = Mutex::new(Session { child, packet: vec![0; frame::MAX_PACKET], memory_cap: 0 });
        Ok(Self { socket: ours.try_into()?, pid, usage, low_priority: AtomicBool::new(false), session })
    }

    pub fn cpu_time(&self) -> Option<Duration> {
        self.usage.as_ref()?.cpu_time()
    }

    pub fn memory(&self) -> u64 {
        self.usage.as_ref().and_then(Usage::memory).unwrap_or(0)
    }

    pub fn lower_priority(&self) {
        if !self.low_priority.swap(true, Ordering::Relaxed) {
            // It fails if the priority is lower still, which is as good.
            rustix::process::setpriority_pgrp(Some(self.pid), LOW_PRIORITY).ok();
        }
    }

    pub fn has_low_priority(&self) -> bool {
        self.low_priority.load(Ordering::Relaxed)
    }

    pub fn forget(&self, id: Id) -> io::Result<()> {
        let packet = Order::Forget(id).packet().map_err(io::Error::other)?;
        rustix::net::send(&self.socket, &packet, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    /// After a failure the process must be dropped.
    pub async fn ask(&self, order: &[u8], files: &[BorrowedFd<'_>], size: u64) -> Result<Answer, Failure> {
        let session = &mut *self.session.lock().await;
        let memory = size.saturating_mul(MEMORY_PER_BYTE).max(MIN_MEMORY).min(half_of_memory());
        let exchange = async {
            session.cap_memory(self.pid, memory)?;
            self.send(order, files).await?;
            self.receive(&mut session.packet).await
        };
        let error = match exchange.await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        // A socket that closes with a packet unread resets its peer.
        let unread = matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        if !unread && error.kind() != ErrorKind::UnexpectedEof {
            return Err(Failure::Stopped(broken(error)));
        }
        let refusal = match timeout(EXIT_PATIENCE, session.child.wait()).await {
            Ok(Ok(status)) => cause_of_death(status, memory),
            _ => broken(error),
        };
        Err(if unread { Failure::Unread(refusal) } else { Failure::Stopped(refusal) })
    }

    async fn send(&self, order: &[u8], files: &[BorrowedFd<'_>]) -> io::Result<usize> {
        let mut space = [0; rustix::cmsg_space!(ScmRights(2))];
        let mut control = AncillaryMessageWriter::new(&mut space);
        control.add_fds(files.iter().copied())?;
        self.socket.send_with_ancillary(order, &mut control).await
    }

    async fn receive(&self, packet: &mut [u8]) -> io::Result<Answer> {
        let mut decoder = frame::Decoder::new(frame::MAX_REPLY);
        loop {
            let length = self.socket.recv(packet).await?.bytes_read();
            if length == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            if let Some(answer) = decoder.push(&packet[..length]).map_err(io::Error::other)? {
                return Ok(answer);
            }
        }
    }
}

impl Session {
    /// Set from outside, so that the worker needs no call that could lift it.
    fn cap_memory(&mut self, pid: Pid, for_query: u64) -> io::Result<()> {
        let wanted = for_query.saturating_add((warm::MAX_BYTES + worker::STACK_BYTES) as u64);
        if wanted != self.memory_cap {
            let maximum = rustix::process::getrlimit(Resource::Data).maximum;
            let limit = Rlimit { current: Some(wanted.min(maximum.unwrap_or(u64::MAX))), maximum };
            rustix::process::prlimit(Some(pid), Resource::Data, limit)?;
            self.memory_cap = wanted;
        }
        Ok(())
    }
}

fn cause_of_death(status: ExitStatus, memory: u64) -> Refusal {
    match status.signal() {
        // Rust aborts when an allocation fails.
        Some(libc::SIGABRT) => Code::Limit.because(format!(
            "the query needed more than {} MiB of memory. Try one that builds less: select only the fields \
             that you need, take a slice such as .[:1000], or emit values one by one instead of in an array.",
            memory >> 20
        )),
        Some(libc::SIGKILL) => Code::Limit.because(
            "the query was killed, most likely because the machine ran out of memory. Try one that builds less.",
        ),
        // It read a mapped file that had been emptied.
        Some(libc::SIGBUS) => Code::Evicted
            .because("the result was removed from the store; run the tool that produced it again"),
        Some(libc::SIGSEGV) => Code::Limit.because(
            "the query recursed too deeply. Give the recursion an end, or use reduce, foreach or limit(n; f).",
        ),
        _ => broken(status),
    }
}

fn broken(cause: impl std::fmt::Display) -> Refusal {
    tracing::warn!(%cause, "a query worker failed");
    Code::Unavailable
        .because(format!("the query's worker failed ({cause}). The result is intact: try again."))
}
