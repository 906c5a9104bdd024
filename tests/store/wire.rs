//! The protocol spoken by hand, for what the library never does.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::net::{self, RecvFlags, SendFlags, sockopt};
use spill_proto::{Caller, Code, Label, PROTOCOLS, Part, Reply, Request, Versions, frame};

use crate::support::{Daemon, PATIENCE, eventually};
use crate::{put, read};

pub struct Wire(OwnedFd);

impl Wire {
    pub fn connect(socket: &Path) -> Self {
        let flags = net::SocketFlags::CLOEXEC;
        let fd = net::socket_with(net::AddressFamily::UNIX, net::SocketType::SEQPACKET, flags, None).unwrap();
        net::connect(&fd, &net::SocketAddrUnix::new(socket).unwrap()).unwrap();
        sockopt::set_socket_timeout(&fd, sockopt::Timeout::Recv, Some(PATIENCE)).unwrap();
        Self(fd)
    }

    pub fn greeted(daemon: &Daemon) -> Self {
        let wire = Self::connect(&daemon.socket);
        assert!(matches!(wire.ask(&Request::Hello { protocols: PROTOCOLS }), Some(Reply::Hello { .. })));
        wire
    }

    pub fn send_packet(&self, packet: &[u8]) {
        // What the daemon made of it shows in the reply.
        let _ = net::send(&self.0, packet, SendFlags::NOSIGNAL);
    }

    pub fn send(&self, request: &Request) {
        self.send_packet(&frame::encode(request)[0]);
    }

    pub fn send_data(&self, bytes: &[u8]) {
        bytes.chunks(frame::MAX_BODY).for_each(|chunk| self.send_packet(&[&[frame::DATA], chunk].concat()));
    }

    pub fn begin_put(&self, nonce: u128, size: u64) {
        self.send(&Request::Put {
            caller: Caller::Owner,
            label: Label::default(),
            nonce,
            size,
            recipe_size: 0,
        });
    }

    /// `None` if the daemon has closed the connection.
    pub fn packet(&self) -> Option<Vec<u8>> {
        let mut packet = vec![0; frame::MAX_PACKET];
        match net::recv(&self.0, &mut packet, RecvFlags::empty()) {
            Ok((0, _)) | Err(rustix::io::Errno::CONNRESET) => None,
            received => Some(packet[..received.unwrap().0].into()),
        }
    }

    pub fn reply(&self) -> Option<Reply> {
        frame::Decoder::new(frame::MAX_REPLY).push(&self.packet()?).unwrap()
    }

    pub fn ask(&self, request: &Request) -> Option<Reply> {
        self.send(request);
        self.reply()
    }
}

#[test]
fn a_malformed_packet_closes_only_its_connection() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let id = put(&client, b"kept");
    for packet in [&[0, 200][..], &[frame::DATA, 1], &[9], &[0; frame::MAX_PACKET + 1]] {
        let wire = Wire::greeted(&daemon);
        wire.send_packet(packet);
        assert_eq!(wire.reply(), None);
    }
    assert_eq!(Wire::connect(&daemon.socket).ask(&Request::Status), None, "a request before hello");
    assert_eq!(read(&client, id).unwrap(), b"kept");
}

#[test]
fn a_client_of_another_protocol_learns_our_versions_and_can_only_stop_us() {
    let daemon = Daemon::start("");
    let strangers = [(); 2].map(|()| Wire::connect(&daemon.socket));
    for wire in &strangers {
        let reply = wire.ask(&Request::Hello { protocols: Versions { min: 90, max: 99 } });
        assert!(matches!(reply, Some(Reply::Hello { protocols: PROTOCOLS, .. })));
    }
    assert_eq!(strangers[0].ask(&Request::Status), None);
    assert_eq!(strangers[1].ask(&Request::Stop), Some(Reply::Done));
    eventually("the socket to go", || (!daemon.socket.exists()).then_some(()));
}

#[test]
fn a_retried_put_stores_once_even_across_a_restart() {
    let mut daemon = Daemon::start("");
    let abandoned = Wire::greeted(&daemon);
    abandoned.begin_put(7, 4);
    abandoned.send_data(b"sa");
    eventually("the reservation", || (daemon.client().status().unwrap().used_bytes > 0).then_some(()));
    let attempt = |daemon: &Daemon| {
        let wire = Wire::greeted(daemon);
        wire.begin_put(7, 4);
        wire.send_data(b"same");
        let Some(Reply::Info(info)) = wire.reply() else { panic!("not stored") };
        info.id
    };
    let id = attempt(&daemon);
    abandoned.send_data(b"xx");
    assert!(matches!(abandoned.reply(), Some(Reply::Refused(_))));
    daemon.restart();
    assert_eq!(attempt(&daemon), id);
    assert_eq!(daemon.client().status().unwrap().entries, 1);
    assert_eq!(read(&daemon.client(), id).unwrap(), b"same");
}

#[test]
fn a_put_that_is_not_the_size_it_declared_stores_nothing() {
    let daemon = Daemon::start("");
    let (more, less, absurd) = (Wire::greeted(&daemon), Wire::greeted(&daemon), Wire::greeted(&daemon));
    more.begin_put(1, 10);
    more.send_data(&[0; 11]);
    assert_eq!(more.reply(), None);
    less.begin_put(2, 10);
    less.send_data(&[0; 9]);
    let (caller, label) = Default::default();
    absurd.send(&Request::Put { caller, label, nonce: 3, size: 1, recipe_size: u64::MAX });
    drop((less, absurd));
    eventually("the refund", || (daemon.client().status().unwrap().used_bytes == 0).then_some(()));
    assert_eq!(crate::names_in(&daemon.store), ["spill.journal"]);
}

#[test]
fn puts_that_pause_hold_up_no_other() {
    let daemon = Daemon::start("");
    let begin = |nonce| {
        let wire = Wire::greeted(&daemon);
        wire.begin_put(nonce, 2);
        wire.send_data(b"a");
        wire
    };
    let paused: Vec<_> = (0..40).map(begin).collect();
    put(&daemon.client(), b"meanwhile");
    for wire in paused {
        wire.send_data(b"b");
        let Some(Reply::Info(info)) = wire.reply() else { panic!("not stored") };
        assert_eq!(read(&daemon.client(), info.id).unwrap(), b"ab");
    }
}

#[test]
fn descriptors_that_a_client_leaves_unread_do_not_pile_up() {
    let daemon = Daemon::start("");
    let id = put(&daemon.client(), b"x");
    let wire = Wire::greeted(&daemon);
    for _ in 0..3 {
        wire.send(&Request::Open { caller: Caller::Owner, id, part: Part::Payload });
    }
    let waiting = || rustix::io::ioctl_fionread(&wire.0).unwrap();
    let first = eventually("a reply", || Some(waiting()).filter(|&bytes| bytes > 0));
    std::thread::sleep(std::time::Duration::from_millis(200));
    assert!(first < 100 && waiting() == first, "more than one reply is queued");
    assert!((0..3).all(|_| matches!(wire.reply(), Some(Reply::Info(_)))));
}

#[test]
fn a_user_past_the_cap_on_connections_is_told_so() {
    let daemon = Daemon::start("max_connections = 4");
    let hello = || {
        let wire = Wire::connect(&daemon.socket);
        (wire.ask(&Request::Hello { protocols: PROTOCOLS }).unwrap(), wire)
    };
    let admitted = || Some(hello()).filter(|(reply, _)| matches!(reply, Reply::Hello { .. }));
    let mut held: Vec<_> = (0..4).map(|_| eventually("a place", admitted)).collect();
    let Reply::Refused(refusal) = hello().0 else { panic!("admitted") };
    assert_eq!(refusal.code, Code::Limit);
    held.pop();
    eventually("a place", admitted);
}
