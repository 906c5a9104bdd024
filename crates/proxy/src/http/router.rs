//! Which HTTP response each message of a stdio server belongs on.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use spill_client::raw::{self, Node};
use tokio::sync::mpsc;

use crate::jsonrpc::{self, RequestId};
use crate::lock;

/// Messages that wait for a slow client, or for any stream to open.
const BACKLOG: usize = 64;
const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

pub struct Router(Mutex<Routes>);

pub struct Delivery {
    pub message: Vec<u8>,
    pub is_last: bool,
}

struct Routes {
    open: BTreeMap<u64, (Route, mpsc::Sender<Delivery>)>,
    opened: u64,
    backlog: VecDeque<Vec<u8>>,
    last_used: Instant,
    running: bool,
}

/// What one response waits for.
#[derive(Default)]
pub struct Route {
    /// The requests not yet answered, as the server knows them. None on the stream that a GET opened.
    pub awaited: Vec<RequestId>,
    pub progress_token: Option<RequestId>,
    /// Without sessions, two clients may use one id or token at once, so the server gets the route's number for both.
    /// These are the client's own.
    pub renamed: Option<Originals>,
    pub is_subscription: bool,
    /// A response that we may end ourselves, at any moment, cannot carry the server's messages.
    pub is_ours: bool,
}

pub struct Originals {
    pub id: Vec<u8>,
    pub progress_token: Vec<u8>,
}

impl Router {
    pub fn new() -> Self {
        let (open, backlog) = Default::default();
        Self(Mutex::new(Routes { open, opened: 0, backlog, last_used: Instant::now(), running: true }))
    }

    pub fn is_running(&self) -> bool {
        lock(&self.0).running
    }

    pub fn idle_for(&self) -> Duration {
        let routes = lock(&self.0);
        if routes.open.is_empty() { routes.last_used.elapsed() } else { Duration::ZERO }
    }

    pub fn take_backlog(&self) -> VecDeque<Vec<u8>> {
        std::mem::take(&mut lock(&self.0).backlog)
    }

    /// Returns the route's number, and its messages.
    pub fn open(&self, describe: impl FnOnce(u64) -> Route) -> (u64, mpsc::Receiver<Delivery>) {
        let (sender, deliveries) = mpsc::channel(BACKLOG);
        let mut routes = lock(&self.0);
        routes.opened += 1;
        let number = routes.opened;
        let route = describe(number);
        if routes.running {
            routes.open.insert(number, (route, sender));
        }
        (number, deliveries)
    }

    /// From now on it is the server that ends this route.
    pub fn hand_over(&self, number: u64) {
        if let Some((route, _)) = lock(&self.0).open.get_mut(&number) {
            route.is_ours = false;
        }
    }

    /// Returns the route if it was still waiting.
    pub fn close(&self, number: u64) -> Option<Route> {
        let mut routes = lock(&self.0);
        routes.last_used = Instant::now();
        routes.open.remove(&number).map(|(route, _)| route)
    }

    /// A cancelled request may never be answered, so its response does not wait for that.
    pub fn cancel(&self, request: &RequestId) {
        lock(&self.0).open.retain(|_, (route, _)| {
            let was_awaited = route.awaited.extract_if(.., |id| id == request).count() > 0;
            !(was_awaited && route.awaited.is_empty())
        });
    }

    /// Takes no new routes, and ends the open ones after the server's `last_words`.
    pub fn shut_down(&self, last_words: impl FnOnce() -> Vec<Vec<u8>>) {
        lock(&self.0).running = false;
        last_words().iter().for_each(|message| self.route(message));
        lock(&self.0).open.clear();
    }

    /// Blocks while the client is behind, which holds the server back as a full pipe would.
    pub fn route(&self, message: &[u8]) {
        let Some(root) = jsonrpc::parse(message) else { return };
        let replies = jsonrpc::messages(&root).iter().filter(|message| message.get("method").is_none());
        let answered: Vec<_> = replies.filter_map(RequestId::of).collect();
        let token = root.at(&["params", "progressToken"]);
        let subscription =
            ["params", "result"].into_iter().find_map(|key| root.at(&[key, "_meta", SUBSCRIPTION_ID]));
        let about = Vec::from_iter(answered.iter().cloned().chain(subscription.map(RequestId::new)));
        let is_request = !jsonrpc::requests(&root).is_empty();
        let mut routes = lock(&self.0);
        let Some((&number, (route, deliveries))) =
            routes.choose(&about, token.map(RequestId::new), is_request)
        else {
            if about.is_empty() && token.is_none() && routes.backlog.len() < BACKLOG {
                routes.backlog.push_back(message.into());
            }
            return;
        };
        route.awaited.retain(|id| !answered.contains(id));
        let is_last = !answered.is_empty() && route.awaited.is_empty();
        let message = match &route.renamed {
            Some(Originals { id, progress_token }) => replace(
                &root,
                [(root.get("id").filter(|_| is_last), &id[..]), (subscription, id), (token, progress_token)],
            ),
            None => root.raw.into(),
        };
        let deliveries = deliveries.clone();
        if is_last {
            routes.open.remove(&number);
        }
        drop(routes);
        let _ = deliveries.blocking_send(Delivery { message, is_last });
    }
}

impl Routes {
    /// stdio does not say which request a log line or a sampling request is for, so the newest one gets it. But a
    /// request must not be lost with a call that it is not for, so among several calls it prefers the GET stream.
    fn choose(
        &mut self,
        requests: &[RequestId],
        token: Option<RequestId>,
        is_request: bool,
    ) -> Option<(&u64, &mut (Route, mpsc::Sender<Delivery>))> {
        let fits = |route: &Route| match (requests, &token) {
            ([_, ..], _) => requests.iter().any(|request| route.awaited.contains(request)),
            ([], Some(_)) => route.progress_token == token || route.awaited.is_empty(),
            ([], None) => !route.is_subscription && !route.is_ours,
        };
        let calls = || self.open.values().filter(|(route, _)| fits(route) && !route.awaited.is_empty());
        let prefers_get = is_request && calls().count() > 1;
        let fitting = self.open.iter_mut().filter(|(_, (route, _))| fits(route));
        fitting.max_by_key(|(_, (route, _))| route.awaited.is_empty() == prefers_get)
    }
}

/// `root` with those of the parts that it has replaced.
pub fn replace<const N: usize>(root: &Node, edits: [(Option<&Node>, &[u8]); N]) -> Vec<u8> {
    raw::splice(root.raw, edits.into_iter().filter_map(|(old, new)| Some((old?.raw, new))))
}
