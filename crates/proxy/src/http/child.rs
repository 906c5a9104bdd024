//! One process of the server, behind HTTP.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use spill_client::Caller;
use spill_client::raw::Node;
use tokio::sync::{mpsc, oneshot};

use super::listen;
use super::router::{Delivery, Originals, Route, Router, replace};
use crate::jsonrpc::{self, RequestId};
use crate::lines::LineWriter;
use crate::lock;
use crate::relay::{Relay, Routed, Session};
use crate::server::{Group, Server};

pub const EXITED: &str = "the MCP server exited before it answered";

/// Dropping it ends the process.
pub struct Child {
    session: Arc<Session>,
    input: Input,
    router: Arc<Router>,
    group: Mutex<Option<Group>>,
}

/// Writes to the server in order, so that a cancellation cannot overtake its request, and without blocking the caller.
#[derive(Clone)]
struct Input(mpsc::UnboundedSender<(Vec<u8>, oneshot::Sender<()>)>);

impl Input {
    fn start(writer: LineWriter) -> io::Result<Self> {
        let (input, mut queue) = mpsc::unbounded_channel::<(Vec<u8>, _)>();
        thread::Builder::new().spawn(move || {
            while let Some((message, _written)) = queue.blocking_recv() {
                // A server that has stopped reading is noticed when it exits.
                let _ = writer.write(&message);
            }
        })?;
        Ok(Self(input))
    }

    /// Returns what ends once the message is written.
    fn write(&self, message: Vec<u8>) -> oneshot::Receiver<()> {
        let (sender, written) = oneshot::channel();
        let _ = self.0.send((message, sender));
        written
    }
}

/// The messages for one HTTP response.
pub struct Stream {
    child: Arc<Child>,
    number: u64,
    deliveries: mpsc::Receiver<Delivery>,
    backlog: VecDeque<Vec<u8>>,
}

impl Child {
    pub fn spawn(relay: &Arc<Relay>, command: &[OsString], caller: Caller) -> anyhow::Result<Arc<Self>> {
        let Server { input, mut output, process, group } = Server::spawn(command, relay.max_message_bytes)?;
        let (session, input, router) =
            (Session::new(relay, caller, None), Input::start(input)?, Arc::new(Router::new()));
        let child = Self {
            session: session.clone(),
            input: input.clone(),
            router: router.clone(),
            group: Mutex::new(Some(group)),
        };
        thread::Builder::new().spawn(move || process.wait())?;
        thread::Builder::new().spawn(move || {
            while let Some(line) = output.next() {
                session.relay_from_server(
                    line,
                    |message| router.route(message),
                    |error| drop(input.write(error.into())),
                );
            }
            router.shut_down(|| session.fail_pending(EXITED));
        })?;
        Ok(Arc::new(child))
    }

    pub fn is_running(&self) -> bool {
        self.router.is_running()
    }

    pub fn idle_for(&self) -> Duration {
        self.router.idle_for()
    }

    pub fn end(&self) {
        lock(&self.group).take();
    }

    /// The stream for what the server sends on its own.
    pub fn listen(self: &Arc<Self>) -> Stream {
        let mut stream = self.open(|_| Route::default());
        stream.backlog = self.router.take_backlog();
        stream
    }

    /// Returns the stream of replies, if the message has requests.
    pub async fn send(self: &Arc<Self>, root: &Node<'_>, rename: bool) -> Option<Stream> {
        let requests = jsonrpc::requests(root);
        let stream = (!requests.is_empty())
            .then(|| self.open(|number| route_for(root, requests, Some(number).filter(|_| rename))));
        let message = match stream.as_ref().filter(|_| rename) {
            Some(Stream { number, .. }) => {
                let number = number.to_string();
                replace(root, [root.get("id"), progress_token(root)].map(|old| (old, number.as_bytes())))
            }
            None => root.raw.into(),
        };
        let message = jsonrpc::on_one_line(message.into()).into_owned();
        let routed = match self.session.on_client_message(&message) {
            Some(job) => listen::run_job(job).await,
            None => Routed { to_client: Vec::new(), to_server: Some(message) },
        };
        if let Some(stream) = stream.as_ref().filter(|_| routed.to_client.is_empty()) {
            self.router.hand_over(stream.number);
        }
        if !rename {
            jsonrpc::messages(root)
                .iter()
                .filter_map(jsonrpc::cancelled)
                .for_each(|id| self.router.cancel(&id));
        }
        let Routed { to_client, to_server } = routed;
        let written = to_server.map(|message| self.input.write(message));
        if !to_client.is_empty() {
            let router = self.router.clone();
            tokio::task::spawn_blocking(move || to_client.iter().for_each(|reply| router.route(reply)));
        }
        // A server may not read on until what it says meanwhile is taken from the stream.
        if let (None, Some(written)) = (&stream, written) {
            let _ = written.await;
        }
        stream
    }

    fn open(self: &Arc<Self>, describe: impl FnOnce(u64) -> Route) -> Stream {
        let (number, deliveries) = self.router.open(describe);
        Stream { child: self.clone(), number, deliveries, backlog: VecDeque::new() }
    }
}

fn progress_token<'n, 'a>(request: &'n Node<'a>) -> Option<&'n Node<'a>> {
    request.at(&["params", "_meta", "progressToken"])
}

fn route_for(root: &Node, requests: Vec<RequestId>, renamed_to: Option<u64>) -> Route {
    let token = progress_token(root);
    let route = Route {
        awaited: requests,
        progress_token: token.map(RequestId::new),
        renamed: None,
        is_subscription: jsonrpc::has_method(root, "subscriptions/listen"),
        is_ours: true,
    };
    let Some((id, number)) = root.get("id").zip(renamed_to) else { return route };
    let number = RequestId::new(&Node::opaque(number.to_string().as_bytes()));
    let progress_token = token.map(|token| token.raw.into()).unwrap_or_default();
    Route {
        awaited: vec![number.clone()],
        progress_token: token.map(|_| number),
        renamed: Some(Originals { id: id.raw.into(), progress_token }),
        ..route
    }
}

impl Stream {
    pub async fn next(&mut self) -> Option<Delivery> {
        match self.backlog.pop_front() {
            Some(message) => Some(Delivery { message, is_last: false }),
            None => self.deliveries.recv().await,
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Without sessions, closing the stream cancels its request.
        if self.child.router.close(self.number).is_some_and(|route| route.renamed.is_some()) {
            let number = self.number;
            let cancel = format!(
                r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{number}}}}}"#
            );
            if self.child.session.on_client_message(cancel.as_bytes()).is_none() {
                self.child.input.write(cancel.into());
            }
        }
    }
}
