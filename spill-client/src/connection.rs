//! One socket to the daemon. Finding the daemon and trying again belong to `daemon` and `pool`.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendFlags};
use spill_proto::{CLIENT_PROTOCOLS, Code, Reply, Request, Versions, frame};

use crate::{Error, Result, lock};

/// A daemon that is silent for this long is taken to be stuck. Queries and waits are shorter.
const PATIENCE: Duration = Duration::from_secs(40);
const HELLO_PATIENCE: Duration = Duration::from_secs(10);
const SEND_BUFFER_BYTES: usize = 1 << 20;

pub(crate) struct Connection {
    socket: Arc<OwnedFd>,
    packet: Vec<u8>,
}

pub(crate) struct Hello {
    pub protocols: Versions,
    pub version: String,
    pub pid: u32,
}

impl Connection {
    pub fn open(path: &Path) -> Result<(Self, Hello)> {
        let socket = connect(path).map_err(|errno| not_connected(path, errno))?;
        let mut connection = Self { socket: Arc::new(socket), packet: vec![0; frame::MAX_PACKET] };
        let Reply::Hello { protocols, version, pid } =
            connection.ask(&Request::Hello { protocols: CLIENT_PROTOCOLS })?
        else {
            return Err(Error::unexpected_reply());
        };
        set_patience(&connection.socket, PATIENCE).map_err(lost)?;
        Ok((connection, Hello { protocols, version, pid }))
    }

    pub fn ask(&mut self, request: &Request) -> Result<Reply> {
        self.send(request)?;
        Ok(self.receive()?.0)
    }

    pub fn send(&self, request: &Request) -> Result<()> {
        match &frame::encode(request)[..] {
            [packet] => self.send_packet(&[IoSlice::new(packet)]),
            _ => Err(Code::Limit
                .because(format!("a request holds at most {} bytes", frame::MAX_REQUEST))
                .into()),
        }
    }

    pub fn send_data(&self, bytes: &[u8]) -> Result<()> {
        let send = |chunk| self.send_packet(&[IoSlice::new(&[frame::DATA]), IoSlice::new(chunk)]);
        bytes.chunks(frame::MAX_BODY).try_for_each(send)
    }

    fn send_packet(&self, parts: &[IoSlice]) -> Result<()> {
        retry_on_intr(|| net::sendmsg(&self.socket, parts, &mut Default::default(), SendFlags::NOSIGNAL))
            .map(drop)
            .map_err(lost)
    }

    /// Fails unless a reply, or the end of the connection, comes within `patience`.
    pub fn wait_for_reply(&self, patience: Duration) -> Result<()> {
        let mut readable = [PollFd::new(&self.socket, PollFlags::IN)];
        match retry_on_intr(|| poll(&mut readable, patience.try_into().ok().as_ref())).map_err(lost)? {
            0 => Err(Error::TimedOut),
            _ => Ok(()),
        }
    }

    /// A refusal comes back as an error.
    pub fn receive(&mut self) -> Result<(Reply, Option<OwnedFd>)> {
        let mut decoder = frame::Decoder::new(frame::MAX_REPLY);
        let mut descriptor = None;
        loop {
            let len = self.receive_packet(&mut descriptor)?;
            match decoder.push(&self.packet[..len]).map_err(|error| Error::Protocol(error.to_string()))? {
                Some(Reply::Refused(refusal)) => return Err(refusal.into()),
                Some(reply) => return Ok((reply, descriptor)),
                None => {}
            }
        }
    }

    fn receive_packet(&mut self, descriptor: &mut Option<OwnedFd>) -> Result<usize> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut buffers = [IoSliceMut::new(&mut self.packet)];
        let got =
            retry_on_intr(|| net::recvmsg(&self.socket, &mut buffers, &mut control, RecvFlags::CMSG_CLOEXEC))
                .map_err(lost)?;
        if let Some(RecvAncillaryMessage::ScmRights(mut rights)) = control.drain().next() {
            *descriptor = rights.next();
        }
        // At our descriptor limit the kernel delivers the packet and drops what came with it.
        if got.flags.contains(ReturnFlags::CTRUNC) {
            return Err(Error::Io(Errno::MFILE.into()));
        }
        match got.bytes {
            0 => Err(Error::Lost(io::ErrorKind::UnexpectedEof.into())),
            len => Ok(len),
        }
    }

    /// Blocks until the daemon hangs up, as it does on idle connections when it reloads or stops.
    pub fn wait_for_hangup(&mut self) {
        while matches!(self.receive(), Err(Error::TimedOut)) {}
    }
}

fn connect(path: &Path) -> rustix::io::Result<OwnedFd> {
    let socket = net::socket_with(
        net::AddressFamily::UNIX,
        net::SocketType::SEQPACKET,
        net::SocketFlags::CLOEXEC,
        None,
    )?;
    set_patience(&socket, HELLO_PATIENCE)?;
    // With the default, a put sleeps after every second packet. The kernel may grant less.
    net::sockopt::set_socket_send_buffer_size(&socket, SEND_BUFFER_BYTES)?;
    // An address holds 107 bytes. The name of a descriptor reaches a socket at any depth.
    let handle;
    let address = match net::SocketAddrUnix::new(path) {
        Ok(address) => address,
        Err(_) => {
            handle = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            net::SocketAddrUnix::new(format!("/proc/self/fd/{}", handle.as_raw_fd()))?
        }
    };
    retry_on_intr(|| net::connect(&socket, &address))?;
    Ok(socket)
}

fn not_connected(path: &Path, errno: Errno) -> Error {
    let socket = path.into();
    match errno {
        Errno::NOENT | Errno::NOTDIR | Errno::CONNREFUSED => Error::NoDaemon { socket, cause: errno.into() },
        // Its queue of connections has stayed full.
        Errno::AGAIN => Error::TimedOut,
        Errno::MFILE | Errno::NFILE | Errno::NOMEM | Errno::NOBUFS => Error::Io(errno.into()),
        _ => Error::Unreachable { socket, cause: errno.into() },
    }
}

fn set_patience(socket: &OwnedFd, patience: Duration) -> rustix::io::Result<()> {
    set_socket_timeout(socket, Timeout::Send, Some(patience))?;
    set_socket_timeout(socket, Timeout::Recv, Some(patience))
}

fn lost(errno: Errno) -> Error {
    if errno == Errno::AGAIN { Error::TimedOut } else { Error::Lost(errno.into()) }
}

/// Stops a blocking call from another thread, by closing its connection. The daemon then stops its query.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<Mutex<CancelState>>);

#[derive(Debug, Default)]
struct CancelState {
    cancelled: bool,
    socket: Option<Arc<OwnedFd>>,
}

impl Cancel {
    pub fn cancel(&self) {
        let mut state = lock(&self.0);
        state.cancelled = true;
        if let Some(socket) = &state.socket {
            let _ = net::shutdown(socket, net::Shutdown::Both);
        }
    }

    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).cancelled
    }

    /// Runs `work` so that [`Self::cancel`] interrupts it. After `Cancelled` the connection is unusable.
    pub(crate) fn guard<T>(
        &self,
        connection: &mut Connection,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        self.watch(Some(connection.socket.clone()))?;
        let outcome = work(connection);
        self.watch(None)?;
        outcome
    }

    fn watch(&self, socket: Option<Arc<OwnedFd>>) -> Result<()> {
        let mut state = lock(&self.0);
        state.socket = socket.filter(|_| !state.cancelled);
        if state.cancelled { Err(Error::Cancelled) } else { Ok(()) }
    }
}
