//! One process of the server, and which HTTP response each of its messages belongs on.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use spill_client::Caller;
use spill_client::raw::{self, Node};
use tokio::sync::mpsc;

use super::listen;
use crate::wrap::jsonrpc::{self, RequestId};
use crate::wrap::lines::LineWriter;
use crate::wrap::lock;
use crate::wrap::relay::{Relay, Session};
use crate::wrap::server::{Group, Server};

/// Messages that wait for a slow client, or for any stream to open.
const BACKLOG: usize = 64;
const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

/// Dropping it ends the process.
pub struct Child {
    session: Arc<Session>,
    input: Arc<LineWriter>,
    router: Arc<Router>,
    group: Mutex<Option<Group>>,
}

pub struct Delivery {
    pub message: Vec<u8>,
    pub is_last: bool,
}

/// The messages for one HTTP response.
pub struct Stream {
    child: Arc<Child>,
    number: u64,
    deliveries: mpsc::Receiver<Delivery>,
    backlog: VecDeque<Vec<u8>>,
}

struct Router(Mutex<Routes>);

struct Routes {
    open: BTreeMap<u64, Route>,
    opened: u64,
    backlog: VecDeque<Vec<u8>>,
    last_used: Instant,
    running: bool,
}

struct Route {
    deliveries: mpsc::Sender<Delivery>,
    /// The requests not yet answered, as the server knows them. None on the stream that a GET opened.
    awaited: Vec<RequestId>,
    progress_token: Option<RequestId>,
    /// Without sessions, two clients may use one id or token at once, so the server gets the route's number for both.
    /// These are the client's own.
    renamed: Option<Originals>,
    is_subscription: bool,
}

struct Originals {
    id: Vec<u8>,
    progress_token: Vec<u8>,
}

impl Child {
    pub fn spawn(relay: &Arc<Relay>, command: &[OsString], caller: Caller) -> anyhow::Result<Arc<Self>> {
        let Server { input, mut output, process, group } = Server::spawn(command, relay.max_message_bytes)?;
        let routes = Routes {
            open: BTreeMap::new(),
            opened: 0,
            backlog: VecDeque::new(),
            last_used: Instant::now(),
            running: true,
        };
        let (session, input, router) =
            (Session::new(relay, caller, None), Arc::new(input), Arc::new(Router(Mutex::new(routes))));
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
                    |error| _ = input.write(error),
                );
            }
            lock(&router.0).running = false;
            session
                .fail_pending("the MCP server exited before it answered")
                .iter()
                .for_each(|error| router.route(error));
            lock(&router.0).open.clear();
        })?;
        Ok(Arc::new(child))
    }

    pub fn is_running(&self) -> bool {
        lock(&self.router.0).running
    }

    pub fn idle_for(&self) -> Duration {
        let routes = lock(&self.router.0);
        if routes.open.is_empty() { routes.last_used.elapsed() } else { Duration::ZERO }
    }

    pub fn end(&self) {
        lock(&self.group).take();
    }

    /// The stream for what the server sends on its own.
    pub fn listen(self: Arc<Self>) -> Stream {
        let mut stream = self.open(|_, _| {});
        stream.backlog = std::mem::take(&mut lock(&stream.child.router.0).backlog);
        stream
    }

    /// Returns the stream of replies, if the message has requests.
    pub async fn send(self: Arc<Self>, root: &Node<'_>, rename: bool) -> Option<Stream> {
        let mut message = jsonrpc::on_one_line(root.raw).into_owned();
        let requests = jsonrpc::requests(root);
        let token = root.at(&["params", "_meta", "progressToken"]);
        let stream = (!requests.is_empty()).then(|| {
            self.clone().open(|route, number| {
                (route.awaited, route.progress_token) = (requests, token.map(RequestId::new));
                route.is_subscription =
                    root.get("method").is_some_and(|method| method.is("subscriptions/listen"));
                let Some(id) = root.get("id").filter(|_| rename) else { return };
                let number = number.to_string();
                message = jsonrpc::on_one_line(&replace(
                    root,
                    [Some(id), token].map(|old| (old, number.as_bytes())),
                ))
                .into();
                let number = RequestId::new(&Node::opaque(number.as_bytes()));
                (route.awaited, route.progress_token) = (vec![number.clone()], token.map(|_| number));
                let progress_token = token.map(|token| token.raw.into()).unwrap_or_default();
                route.renamed = Some(Originals { id: id.raw.into(), progress_token });
            })
        });
        let routed = match self.session.on_client_message(&message) {
            Some(job) => listen::run_job(job).await,
            None => crate::wrap::relay::Routed { to_client: Vec::new(), to_server: Some(message) },
        };
        let deliver =
            move || routed.deliver(|reply| self.router.route(reply), |message| _ = self.input.write(message));
        let _ = tokio::task::spawn_blocking(deliver).await;
        stream
    }

    fn open(self: Arc<Self>, describe: impl FnOnce(&mut Route, u64)) -> Stream {
        let (sender, deliveries) = mpsc::channel(BACKLOG);
        let mut route = Route {
            deliveries: sender,
            awaited: Vec::new(),
            progress_token: None,
            renamed: None,
            is_subscription: false,
        };
        let mut routes = lock(&self.router.0);
        routes.opened += 1;
        let number = routes.opened;
        describe(&mut route, number);
        if routes.running {
            routes.open.insert(number, route);
        }
        drop(routes);
        Stream { child: self, number, deliveries, backlog: VecDeque::new() }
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
        let mut routes = lock(&self.child.router.0);
        routes.last_used = Instant::now();
        // Without sessions, closing the stream cancels its request.
        if routes.open.remove(&self.number).is_some_and(|route| route.renamed.is_some()) {
            let (child, number) = (self.child.clone(), self.number);
            let cancel = format!(
                r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{number}}}}}"#
            );
            tokio::task::spawn_blocking(move || {
                child
                    .session
                    .on_client_message(cancel.as_bytes())
                    .is_none()
                    .then(|| child.input.write(cancel.as_bytes()))
            });
        }
    }
}

impl Router {
    /// Blocks while the client is behind, which holds the server back as a full pipe would.
    fn route(&self, message: &[u8]) {
        let Some(root) = jsonrpc::parse(message) else { return };
        let replies = jsonrpc::messages(&root).iter().filter(|message| message.get("method").is_none());
        let answered: Vec<_> = replies.filter_map(RequestId::of).collect();
        let token = root.at(&["params", "progressToken"]);
        let subscription =
            ["params", "result"].into_iter().find_map(|key| root.at(&[key, "_meta", SUBSCRIPTION_ID]));
        let mut routes = lock(&self.0);
        let about = answered.first().cloned().or(subscription.map(RequestId::new));
        let Some((number, route)) = routes.choose(about.as_ref(), token.map(RequestId::new)) else {
            if about.is_none() && token.is_none() && routes.backlog.len() < BACKLOG {
                routes.backlog.push_back(message.into());
            }
            return;
        };
        route.awaited.retain(|id| !answered.contains(id));
        let is_last = !answered.is_empty() && route.awaited.is_empty();
        let message = route.renamed.as_ref().map_or(root.raw.into(), |Originals { id, progress_token }| {
            replace(
                &root,
                [(root.get("id").filter(|_| is_last), &id[..]), (subscription, id), (token, progress_token)],
            )
        });
        let deliveries = route.deliveries.clone();
        if is_last {
            routes.open.remove(&number);
        }
        drop(routes);
        let _ = deliveries.blocking_send(Delivery { message, is_last });
    }
}

impl Routes {
    /// stdio does not say which request a log line or a sampling request is for, so the newest one gets it.
    fn choose(&mut self, request: Option<&RequestId>, token: Option<RequestId>) -> Option<(u64, &mut Route)> {
        let fits = |route: &Route| match (request, &token) {
            (Some(request), _) => route.awaited.contains(request),
            (None, Some(_)) => route.progress_token == token || route.awaited.is_empty(),
            (None, None) => !route.is_subscription,
        };
        let best = self
            .open
            .iter_mut()
            .filter(|(_, route)| fits(route))
            .max_by_key(|(_, route)| !route.awaited.is_empty());
        best.map(|(number, route)| (*number, route))
    }
}

/// `root` with those of the parts that it has replaced.
fn replace<const N: usize>(root: &Node, edits: [(Option<&Node>, &[u8]); N]) -> Vec<u8> {
    raw::splice(root.raw, edits.into_iter().filter_map(|(old, new)| Some((old?.raw, new))))
}
