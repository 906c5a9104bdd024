//! One process of the server, behind HTTP.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use spill_client::Caller;

use super::alias::Alias;
use super::responses::{Channel, Queued, Responses};
use crate::link::Link;
use crate::lock;
use crate::message::{Frame, Kind};
use crate::pipe::{Group, Outbox, Server};
use crate::session::{Event, Pairing, Source, ToClient};
use crate::spiller::{Proxy, Spiller};

/// Dropping it ends the process.
pub struct Child {
    link: Arc<Link>,
    input: Arc<Outbox>,
    responses: Arc<Responses>,
    is_running: Arc<AtomicBool>,
    group: Mutex<Option<Group>>,
}

/// The messages for one HTTP response.
pub struct Stream {
    channel: Channel,
    alias: Option<Alias>,
    _keeps_running: Arc<Child>,
}

impl Child {
    pub fn spawn(proxy: &Arc<Proxy>, command: &[OsString], caller: Caller) -> anyhow::Result<Arc<Self>> {
        let Server { input, mut output, process, group } = Server::spawn(command, proxy.limit.clone())?;
        let input = Outbox::new(Some(input.into()), Pairing::Host);
        let responses = Responses::new();
        let spiller = Spiller { proxy: proxy.clone(), caller, keep_alive: None };
        let link = Link::new(spiller, Pairing::Host, None, responses.clone(), input.clone());
        let is_running = Arc::new(AtomicBool::new(true));
        let unsent = responses.unsent.clone();
        let group = Mutex::new(Some(group));
        let child = Self { link: link.clone(), input, responses, is_running: is_running.clone(), group };
        thread::Builder::new().spawn(move || process.wait())?;
        thread::Builder::new().spawn(move || {
            while let Some(line) = output.next() {
                link.handle(Event::FromServer(Source::default(), line.map(Frame::parse)));
                link.wait_for_room();
                unsent.wait_for_room();
            }
            is_running.store(false, Ordering::Relaxed);
            link.handle(Event::ServerGone("the MCP server exited before it answered".into()));
        })?;
        Ok(Arc::new(child))
    }

    pub fn is_running(&self) -> bool {
        self.is_running.load(Ordering::Relaxed)
    }

    pub fn idle_for(&self) -> Duration {
        self.responses.idle_for()
    }

    pub fn end(&self) {
        lock(&self.group).take();
    }

    /// The stream for what the server sends on its own.
    pub fn listen(self: &Arc<Self>) -> Stream {
        let stream = self.open();
        self.link.handle(Event::Listening(stream.channel.id));
        stream
    }

    pub fn send(self: &Arc<Self>, mut frame: Frame, is_sessionless: bool) -> Stream {
        let mut stream = self.open();
        if is_sessionless && let Some((alias, renamed)) = Alias::give(&frame, stream.channel.id) {
            stream.alias = Some(alias);
            frame = renamed;
        }
        self.link.handle(Event::FromClient(stream.channel.id, Ok(frame)));
        stream
    }

    /// Returns once the server has been given all that was sent, so that no client runs ahead of it.
    pub async fn caught_up(&self) {
        let input = self.input.clone();
        let _ = tokio::task::spawn_blocking(move || input.write_queued()).await;
    }

    fn open(self: &Arc<Self>) -> Stream {
        Stream { channel: self.responses.open(&self.link), alias: None, _keeps_running: self.clone() }
    }
}

impl Stream {
    pub async fn next(&mut self) -> ToClient {
        loop {
            let Queued::ForClient(mut output) = self.channel.next().await else { continue };
            if let Some(alias) = &self.alias {
                output.message = output.message.map(|message| alias.undo(message));
            }
            return output;
        }
    }
}

impl Drop for Stream {
    /// The server waits for an answer to its requests, so those that never went out are handed back to the session.
    fn drop(&mut self) {
        self.channel.close();
        while let Some(queued) = self.channel.next_if_ready() {
            let Queued::ForClient(ToClient { message: Some(bytes), .. }) = queued else { continue };
            for message in Frame::parse(bytes).messages {
                if matches!(message.kind, Kind::Request(..)) {
                    self.channel.link.handle(Event::FromServer(Source::default(), Ok(message.into())));
                }
            }
        }
    }
}
