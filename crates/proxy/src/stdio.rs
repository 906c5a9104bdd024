//! The client on our standard streams. Each direction has its own thread, so neither holds up the other.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Signal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;
use spill_client::Caller;

use super::jsonrpc::RequestId;
use super::keep_alive;
use super::lines::{Line, LineReader, LineWriter};
use super::relay::{Relay, Routed, Session};
use super::server::{Group, Server};

/// How long a server gets to leave by itself once its client has.
const GRACE: Duration = Duration::from_secs(2);

/// Our side of the connection to the client.
pub struct Front {
    pub session: Arc<Session>,
    output: LineWriter,
    max_message_bytes: usize,
}

impl Front {
    pub fn new(relay: &Arc<Relay>) -> anyhow::Result<Arc<Self>> {
        let keep_alive = keep_alive::start(relay.gate.client(Caller::local()));
        Ok(Arc::new(Self {
            session: Session::new(relay, Caller::local(), Some(keep_alive)),
            output: LineWriter::new(std::io::stdout().as_fd().try_clone_to_owned()?),
            max_message_bytes: relay.max_message_bytes,
        }))
    }

    /// A client that has stopped reading is noticed when it closes our input.
    pub fn send(&self, message: &[u8]) {
        let _ = self.output.write(message);
    }

    /// Relays the client's messages until it closes our input, and the calls that we answer are answered.
    pub fn pump(&self, to_server: impl Fn(&[u8]) + Sync) {
        let deliver = |routed: Routed| routed.deliver(|reply| self.send(reply), &to_server);
        let mut input = LineReader::new(std::io::stdin(), None, self.max_message_bytes);
        thread::scope(|scope| {
            while let Some(line) = input.next() {
                match line {
                    Line::Whole { bytes, .. } => match self.session.on_client_message(bytes) {
                        Some(job) => job.run_on_thread(scope, &deliver),
                        None => to_server(bytes),
                    },
                    Line::TooLong(message) => deliver(self.session.on_oversized_from_client(&message)),
                }
            }
        });
    }

    pub fn fail(&self, id: &RequestId, reason: &str) {
        self.session.fail(id, reason).inspect(|error| self.send(error));
    }

    /// Whether anyone still waits for a reply.
    pub fn is_awaited(&self) -> bool {
        let stdout = std::io::stdout();
        let hung_up =
            poll(&mut [PollFd::new(&stdout, PollFlags::empty())], Some(&Timespec::default())) != Ok(0);
        !hung_up && self.session.has_pending()
    }
}

enum Event {
    Signal(i32),
    ClientLeft,
    OutputEnded,
    Exited(u8),
}

pub fn front_command(relay: &Arc<Relay>, command: &[OsString]) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let front = Front::new(relay)?;
    let Server { input, mut output, process, group } = Server::spawn(command, relay.max_message_bytes)?;
    let input = Arc::new(input);
    let (events, received) = mpsc::channel();
    let tell = events.clone();
    thread::spawn(move || signals.forever().try_for_each(|signal| tell.send(Event::Signal(signal))));
    let tell = events.clone();
    thread::spawn(move || tell.send(Event::Exited(process.wait())));
    let (client, server, tell) = (front.clone(), input.clone(), events.clone());
    thread::spawn(move || {
        // A server that has stopped reading is noticed when it exits.
        client.pump(|message| _ = server.write(message));
        server.close();
        tell.send(Event::ClientLeft)
    });
    let client = front.clone();
    let replies = thread::spawn(move || {
        while let Some(line) = output.next() {
            client.session.relay_from_server(
                line,
                |reply| client.send(reply),
                |error| _ = input.write(error),
            );
        }
        events.send(Event::OutputEnded)
    });
    let status = supervise(&received, &front, &group);
    drop(group);
    let _ = replies.join();
    let reason = format!("the MCP server exited with status {status} before it answered");
    front.session.fail_pending(&reason).iter().for_each(|error| front.send(error));
    Ok(status.into())
}

/// Passes signals on, ends a server that outstays its use, and returns its exit status.
fn supervise(events: &Receiver<Event>, front: &Front, group: &Group) -> u8 {
    let (mut client_left, mut output_ended) = (false, false);
    let mut escalation = [Signal::TERM, Signal::KILL].into_iter();
    loop {
        match events.recv_timeout(if client_left || output_ended { GRACE } else { Duration::MAX }) {
            Ok(Event::Exited(status)) => return status,
            Ok(Event::Signal(signal)) => {
                Signal::from_named_raw(signal).into_iter().for_each(|s| group.signal(s))
            }
            Ok(Event::ClientLeft) => client_left = true,
            Ok(Event::OutputEnded) => output_ended = true,
            Err(RecvTimeoutError::Timeout) if !output_ended && front.is_awaited() => {}
            Err(RecvTimeoutError::Timeout) => group.signal(escalation.next().unwrap_or(Signal::KILL)),
            Err(RecvTimeoutError::Disconnected) => return 1,
        }
    }
}
