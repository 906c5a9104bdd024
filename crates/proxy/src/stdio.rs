//! The client on our standard streams, and the server as a command beside it.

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

use crate::keep_alive;
use crate::link::{Link, Port};
use crate::message::Frame;
use crate::pipe::{Group, LineReader, Outbox, Server};
use crate::session::{ChannelId, Event, Pairing, Session, Source, ToServer};
use crate::spiller::{Proxy, Spiller};

/// How long a server gets to leave by itself once its client has.
const GRACE: Duration = Duration::from_secs(2);
const IDLE_CHECK: Duration = Duration::from_millis(5);

/// Our side of the connection to the client.
#[derive(Clone)]
pub struct Front {
    pub link: Arc<Link>,
    proxy: Arc<Proxy>,
    output: Arc<Outbox>,
}

impl Front {
    pub fn new(
        proxy: &Arc<Proxy>,
        pairing: Pairing,
        server: Arc<dyn Port<ToServer>>,
    ) -> anyhow::Result<Self> {
        let keep_alive = Some(keep_alive::start(proxy.gate.client(Caller::local())));
        let spiller = Spiller { proxy: proxy.clone(), caller: Caller::local(), keep_alive };
        let output = Outbox::new(Some(std::io::stdout().as_fd().try_clone_to_owned()?), pairing);
        Ok(Self {
            link: Link::new(spiller, pairing, None, output.clone(), server),
            proxy: proxy.clone(),
            output,
        })
    }

    /// Relays the client's messages until it closes our input.
    pub fn read_client(&self) {
        let mut input = LineReader::new(std::io::stdin(), None, self.proxy.limit.clone());
        while let Some(line) = input.next() {
            self.link.handle(Event::FromClient(ChannelId::STDIO, line.map(Frame::parse)));
        }
        self.link.handle(Event::ClientLeft);
    }

    /// Waits until the client has all that it is owed, or `is_impatient`.
    pub fn finish(&self, mut is_impatient: impl FnMut() -> bool) {
        while self.is_awaited() && !is_impatient() {
            thread::sleep(IDLE_CHECK);
        }
        self.output.write_queued();
    }

    /// Whether anyone still waits for a reply.
    fn is_awaited(&self) -> bool {
        let stdout = std::io::stdout();
        let hung_up =
            poll(&mut [PollFd::new(&stdout, PollFlags::empty())], Some(&Timespec::default())) != Ok(0);
        !hung_up && !self.link.look(Session::is_idle)
    }
}

pub fn serve_alone(proxy: &Arc<Proxy>) -> anyhow::Result<ExitCode> {
    let front = Front::new(proxy, Pairing::Pipes, Outbox::new(None, Pairing::Pipes))?;
    front.read_client();
    front.finish(|| false);
    Ok(ExitCode::SUCCESS)
}

/// What bears on the life of the server's process.
enum News {
    Signal(i32),
    ClientLeft,
    OutputEnded,
    Exited(u8),
}

/// Each direction has its own thread, so neither holds up the other.
pub fn front_command(proxy: &Arc<Proxy>, command: &[OsString]) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let Server { input, mut output, process, group } = Server::spawn(command, proxy.limit.clone())?;
    let front = Front::new(proxy, Pairing::Pipes, Outbox::new(Some(input.into()), Pairing::Pipes))?;
    let (sender, news) = mpsc::channel();
    let tell = sender.clone();
    thread::spawn(move || signals.forever().try_for_each(|signal| tell.send(News::Signal(signal))));
    let tell = sender.clone();
    thread::spawn(move || tell.send(News::Exited(process.wait())));
    let tell = sender.clone();
    let client = front.clone();
    thread::spawn(move || {
        client.read_client();
        tell.send(News::ClientLeft)
    });
    let link = front.link.clone();
    let replies = thread::spawn(move || {
        while let Some(line) = output.next() {
            link.handle(Event::FromServer(Source::default(), line.map(Frame::parse)));
            link.wait_for_room();
        }
        sender.send(News::OutputEnded)
    });
    let status = supervise(&news, &front, &group);
    drop(group);
    let _ = replies.join();
    front
        .link
        .handle(Event::ServerGone(format!("the MCP server exited with status {status} before it answered")));
    front.finish(|| matches!(news.try_recv(), Ok(News::Signal(_))));
    Ok(status.into())
}

/// Passes signals on, ends a server that outstays its use, and returns its exit status.
fn supervise(news: &Receiver<News>, front: &Front, group: &Group) -> u8 {
    let mut client_left = false;
    let mut output_ended = false;
    let mut escalation = [Signal::TERM, Signal::KILL].into_iter();
    loop {
        match news.recv_timeout(if client_left || output_ended { GRACE } else { Duration::MAX }) {
            Ok(News::Exited(status)) => return status,
            Ok(News::Signal(signal)) => {
                Signal::from_named_raw(signal).into_iter().for_each(|s| group.signal(s))
            }
            Ok(News::ClientLeft) => client_left = true,
            Ok(News::OutputEnded) => output_ended = true,
            Err(RecvTimeoutError::Timeout) if !output_ended && front.is_awaited() => {}
            Err(RecvTimeoutError::Timeout) => group.signal(escalation.next().unwrap_or(Signal::KILL)),
            Err(RecvTimeoutError::Disconnected) => return 1,
        }
    }
}
