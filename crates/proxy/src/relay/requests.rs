//! Messages from the client.

use std::sync::Arc;
use std::thread::{self, Scope};

use serde_json::{Value, json};
use spill_client::raw::{self, Node};
use spill_client::{Call, Cancel, Code, Refusal, is_reference, tool};

use super::{Asked, Kind, Pending, Routed, Session};
use crate::jsonrpc::{self, RequestId};
use crate::lock;

/// Calls of one client that we work on at once. More are refused, since each takes a thread and a connection.
const MAX_LOCAL_CALLS: usize = 256;

/// A message, or a batch, that needs the daemon. Running it blocks.
pub struct Job {
    session: Arc<Session>,
    steps: Vec<Step>,
    is_batch: bool,
}

enum Step {
    Forward(Vec<u8>),
    Reply(Vec<u8>),
    Work(Work),
    Drop,
}

struct Work {
    id: RequestId,
    message: Vec<u8>,
    tool: String,
    host: Option<Arc<str>>,
    cancel: Cancel,
    explores: bool,
}

impl Session {
    /// `None` means that the message goes to the server as it is.
    pub fn on_client_message(self: &Arc<Self>, line: &[u8]) -> Option<Job> {
        let root = jsonrpc::parse(line)?;
        let messages = jsonrpc::messages(&root);
        let steps: Vec<_> = messages.iter().map(|message| self.classify(message)).collect();
        steps.iter().any(Option::is_some).then(|| {
            let or_forward = |(step, message): (Option<Step>, &Node)| {
                step.unwrap_or_else(|| Step::Forward(message.raw.into()))
            };
            let steps = steps.into_iter().zip(messages).map(or_forward).collect();
            Job { session: self.clone(), steps, is_batch: root.items().is_some() }
        })
    }

    fn classify(&self, message: &Node) -> Option<Step> {
        let method = message.text_of("method")?;
        let param = |key| message.get("params")?.get(key);
        let Some(id) = RequestId::of(message) else { return self.cancel(&jsonrpc::cancelled(message)?) };
        let text = |key| param(key).and_then(Node::text).unwrap_or_default().into_owned();
        let host = self.note_host(message, &method);
        let kind = match &*method {
            "tools/call" => {
                let tool = text("name");
                let explores = self.relay.gate.is_explore_tool(&tool);
                if explores || self.has_references(&tool, param("arguments")) {
                    let (message, cancel) = (message.raw.into(), Cancel::default());
                    return Some(self.take_on(Work { id, message, tool, host, cancel, explores }));
                }
                Kind::ToolCall { tool }
            }
            "tools/list" => Kind::ToolList { first_page: text("cursor").is_empty() },
            "tasks/result" => Kind::TaskResult { task: text("taskId") },
            "tasks/get" => Kind::TaskState,
            _ => Kind::Other,
        };
        self.expect(id, Asked { kind, host });
        None
    }

    fn expect(&self, id: RequestId, asked: Asked) {
        lock(&self.state).pending.insert(id, Pending { asked, riders: Vec::new() });
    }

    /// Before 2026-07-28 a client names itself once, and since then in each request.
    fn note_host(&self, message: &Node, method: &str) -> Option<Arc<str>> {
        let named = match method {
            "initialize" => message.at(&["params", "clientInfo", "name"]),
            _ => message.at(&["params", "_meta", "io.modelcontextprotocol/clientInfo", "name"]),
        };
        let mut state = lock(&self.state);
        if let Some(name) = named.and_then(Node::text) {
            state.host = Some(name.into());
        }
        state.host.clone()
    }

    /// The server never saw a call that we are working on, so it does not see its cancellation either.
    fn cancel(&self, id: &RequestId) -> Option<Step> {
        let mut state = lock(&self.state);
        if state.pending.get(id).is_some_and(|pending| pending.riders.is_empty()) {
            state.settle(id);
        }
        state.local.get(id).map(Cancel::cancel).map(|()| Step::Drop)
    }

    fn has_references(&self, tool: &str, arguments: Option<&Node>) -> bool {
        let arguments = arguments
            .filter(|_| self.relay.expand_refs.iter().any(|glob| glob.matches(tool)))
            .and_then(|arguments| Node::parse(arguments.raw));
        arguments.is_some_and(|arguments| arguments.members().unwrap_or_default().iter().any(is_reference))
    }

    fn take_on(&self, work: Work) -> Step {
        let mut state = lock(&self.state);
        if state.local.len() >= MAX_LOCAL_CALLS {
            let busy =
                Code::Limit.because(format!("{MAX_LOCAL_CALLS} calls are under way. Wait for their replies"));
            return Step::Reply(work.id.result(&tool::failure(&busy)));
        }
        state.local.insert(work.id.clone(), work.cancel.clone());
        Step::Work(work)
    }

    fn perform(&self, work: Work) -> Step {
        let message = Node::parse(&work.message).unwrap_or(Node::opaque(&work.message));
        let outcome =
            if work.explores { self.explore(&work, &message) } else { self.expand(&work, &message) };
        let step = outcome.unwrap_or_else(|refusal| Step::Reply(work.id.result(&tool::failure(&refusal))));
        lock(&self.state).local.remove(&work.id);
        if work.cancel.is_cancelled() {
            return Step::Drop;
        }
        if let Step::Forward(_) = step {
            self.expect(work.id, Asked { kind: Kind::ToolCall { tool: work.tool }, host: work.host });
        }
        step
    }

    fn explore(&self, work: &Work, message: &Node) -> Result<Step, Refusal> {
        let raw_arguments =
            message.at(&["params", "arguments"]).map_or(&b"{}"[..], |arguments| arguments.raw);
        let client = self.client().with_cancel(work.cancel.clone());
        let mut arguments: Value = serde_json::from_slice(raw_arguments).map_err(|problem| {
            Code::BadArgument.because(format!("the arguments cannot be read: {problem}"))
        })?;
        let refusal = match client.try_call_tool(work.host.as_deref(), &arguments) {
            Ok(result) => return Ok(Step::Reply(work.id.result(&result))),
            Err(refusal) => refusal,
        };
        // A spill behind us may have another store, on another host for instance.
        let inner = self.relay.gate.inner_explore_tool().map(|name| raw::quote(&name));
        let (Code::NotFound, Some(inner), Some(name)) =
            (refusal.code, inner, message.at(&["params", "name"]))
        else {
            return Err(refusal);
        };
        let threshold = client.limits(Call { tool: &work.tool, host: work.host.as_deref() }).threshold_bytes;
        let asked =
            arguments["max_bytes"].as_u64().filter(|&bytes| bytes > 0).unwrap_or(tool::DEFAULT_MAX_BYTES);
        arguments["max_bytes"] = json!(asked.min(threshold as u64 / 3));
        let edits = [(name.raw, inner), (raw_arguments, arguments.to_string())];
        Ok(Step::Forward(raw::splice(&work.message, edits)))
    }

    fn expand(&self, work: &Work, message: &Node) -> Result<Step, Refusal> {
        let schema = self.relay.gate.input_schema(&work.tool);
        let client = self.client().with_cancel(work.cancel.clone());
        let expanded = client.expand_request(message, &schema)?;
        Ok(Step::Forward(expanded.unwrap_or_else(|| work.message.clone())))
    }
}

impl Job {
    pub fn run(self) -> Routed {
        let (mut replies, mut forwards) = (Vec::new(), Vec::new());
        for step in self.steps {
            match if let Step::Work(work) = step { self.session.perform(work) } else { step } {
                Step::Reply(reply) => replies.push(reply),
                Step::Forward(message) => forwards.push(message),
                Step::Work(_) | Step::Drop => {}
            }
        }
        if !self.is_batch {
            return Routed { to_client: replies, to_server: forwards.pop() };
        }
        // A batch gets one reply, so ours wait for the server's if there will be one.
        if let Some(id) = forwards.iter().find_map(|message| jsonrpc::requests(&Node::parse(message)?).pop())
            && let Some(pending) = lock(&self.session.state).pending.get_mut(&id)
        {
            pending.riders = std::mem::take(&mut replies);
        }
        let batch = |messages: Vec<Vec<u8>>| (!messages.is_empty()).then(|| jsonrpc::batch(messages));
        Routed { to_client: Vec::from_iter(batch(replies)), to_server: batch(forwards) }
    }

    pub fn run_on_thread<'scope>(
        self,
        scope: &'scope Scope<'scope, '_>,
        deliver: &'scope (impl Fn(Routed) + Sync),
    ) {
        if self.cancels().is_empty() {
            return deliver(self.run());
        }
        thread::Builder::new()
            .spawn_scoped(scope, || deliver(self.run()))
            .map(drop)
            .unwrap_or_else(|error| tracing::error!(%error, "a call was dropped"));
    }

    /// What stops its work.
    pub fn cancels(&self) -> Vec<Cancel> {
        self.steps
            .iter()
            .filter_map(|step| if let Step::Work(work) = step { Some(work.cancel.clone()) } else { None })
            .collect()
    }
}
