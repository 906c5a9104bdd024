//! What becomes of each message. Those that we do not change go on as the bytes that came.

mod replies;
mod requests;

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

pub use requests::Job;
use spill_client::blocking::Client;
use spill_client::raw::Node;
use spill_client::{Caller, Cancel, Gate, Id, Recent};
use wildmatch::WildMatch;

use super::jsonrpc::{self, INTERNAL_ERROR, Oversized, RequestId};
use super::lock;

/// What holds for the wrapped server, whoever calls it.
pub struct Relay {
    pub max_message_bytes: usize,
    expand_refs: Vec<WildMatch>,
    pub gate: Gate,
}

impl Relay {
    pub fn new(client: Client, expand_refs: &[String], max_message_bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            max_message_bytes,
            expand_refs: expand_refs.iter().map(|glob| WildMatch::new(glob)).collect(),
            gate: Gate::new(client),
        })
    }
}

/// One client's conversation with the server: the scope of request ids.
pub struct Session {
    relay: Arc<Relay>,
    caller: Caller,
    keep_alive: Option<Sender<Id>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    host: Option<Arc<str>>,
    pending: HashMap<RequestId, Pending>,
    /// A cancelled request may still be answered, and a resumed stream answers again.
    settled: Recent<RequestId, Asked, 256>,
    /// The calls that we are working on ourselves.
    local: HashMap<RequestId, Cancel>,
}

struct Pending {
    asked: Asked,
    /// Our own replies to the same batch, which go out with the server's.
    riders: Vec<Vec<u8>>,
}

#[derive(Clone)]
struct Asked {
    kind: Kind,
    host: Option<Arc<str>>,
}

#[derive(Clone)]
enum Kind {
    ToolCall { tool: String },
    ToolList { first_page: bool },
    TaskResult { task: String },
    TaskState,
    Other,
}

/// Messages that the proxy made or changed.
#[derive(Default)]
pub struct Routed {
    pub to_client: Vec<Vec<u8>>,
    pub to_server: Option<Vec<u8>>,
}

impl Routed {
    pub fn deliver(self, to_client: impl Fn(&[u8]), to_server: impl Fn(&[u8])) {
        self.to_client.iter().for_each(|message| to_client(message));
        self.to_server.iter().for_each(|message| to_server(message));
    }
}

impl Session {
    pub fn new(relay: &Arc<Relay>, caller: Caller, keep_alive: Option<Sender<Id>>) -> Arc<Self> {
        Arc::new(Self { relay: relay.clone(), caller, keep_alive, state: Mutex::default() })
    }

    fn client(&self) -> Client {
        self.relay.gate.client(self.caller.clone())
    }

    /// A new session for `caller`, with the same MCP client.
    pub fn handed_to(&self, caller: Caller) -> Arc<Self> {
        let session = Self::new(&self.relay, caller, None);
        lock(&session.state).host.clone_from(&lock(&self.state).host);
        session
    }

    pub fn is_pending(&self, id: &RequestId) -> bool {
        lock(&self.state).pending.contains_key(id)
    }

    pub fn has_pending(&self) -> bool {
        !lock(&self.state).pending.is_empty()
    }

    /// An error for each request that the server has not answered.
    pub fn fail_pending(&self, reason: &str) -> Vec<Vec<u8>> {
        let ids: Vec<_> = lock(&self.state).pending.keys().cloned().collect();
        ids.iter().filter_map(|id| self.fail(id, reason)).collect()
    }

    /// An error for this request, unless it has been answered.
    pub fn fail(&self, id: &RequestId, reason: &str) -> Option<Vec<u8>> {
        let pending = lock(&self.state).settle(id)?;
        Some(with_riders(id.error(INTERNAL_ERROR, reason), pending.riders))
    }

    pub fn on_oversized_from_client(&self, message: &Oversized) -> Routed {
        let (envelope, too_long) = (message.envelope(), self.too_long());
        // The ids in a batch are out of reach, and JSON-RPC has `null` for that.
        let id = envelope.id.or(envelope.is_batch.then(|| RequestId::new(&Node::opaque(b"null"))));
        let error = id.map(|id| id.error(INTERNAL_ERROR, &too_long));
        match envelope.has_method || envelope.is_batch {
            true => Routed { to_client: Vec::from_iter(error), to_server: None },
            false => Routed { to_client: Vec::new(), to_server: error },
        }
    }

    fn on_oversized_from_server(&self, message: &Oversized) -> Routed {
        let (envelope, too_long) = (message.envelope(), self.too_long());
        if envelope.has_method {
            return Routed {
                to_client: Vec::new(),
                to_server: envelope.id.map(|id| id.error(INTERNAL_ERROR, &too_long)),
            };
        }
        let reason =
            format!("{too_long}. The server has already done the work, so do not simply retry: ask for less");
        let to_client = match envelope.id {
            Some(id) => Vec::from_iter(self.fail(&id, &reason)),
            None if envelope.is_batch => self.fail_pending(&reason),
            None => Vec::new(),
        };
        Routed { to_client, to_server: None }
    }

    /// Logs it too.
    fn too_long(&self) -> String {
        let problem = format!(
            "a message was dropped, being over spill's limit of {} MiB",
            self.relay.max_message_bytes >> 20
        );
        tracing::warn!("{problem}");
        problem
    }
}

impl State {
    fn settle(&mut self, id: &RequestId) -> Option<Pending> {
        let (id, pending) = self.pending.remove_entry(id)?;
        self.settled.insert(id, pending.asked.clone());
        Some(pending)
    }
}

fn with_riders(reply: Vec<u8>, riders: Vec<Vec<u8>>) -> Vec<u8> {
    if riders.is_empty() { reply } else { jsonrpc::batch([reply].into_iter().chain(riders)) }
}
