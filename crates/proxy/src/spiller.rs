//! What spill does to a message's contents: which calls it takes on, and which results it stores.
//!
//! The session asks through [`Rules`], and hands whatever needs the daemon to [`Spiller::run`] as a job.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use bytes::Bytes;
use serde_json::{Value, json};
use spill_client::blocking::Client;
use spill_client::raw::{self, Node};
use spill_client::{Caller, Cancel, Code, Gate, Id, Outcome, OwnedCall, Refusal, is_reference, tool};
use wildmatch::WildMatch;

use crate::buffer::Buffer;
use crate::message::{Kind, Message, MessageLimit, RequestId};
use crate::session::{Asked, Job, JobOutput, Review, Rules, Topic, Work};
use crate::standalone;

/// What holds for the wrapped server, whoever calls it.
pub struct Proxy {
    pub gate: Gate,
    pub limit: MessageLimit,
    pub expand_refs: Vec<WildMatch>,
    /// Without a server, we answer every request.
    pub has_server: bool,
}

/// The proxy, acting for one caller.
#[derive(Clone)]
pub struct Spiller {
    pub proxy: Arc<Proxy>,
    pub caller: Caller,
    /// Takes the ids of what is stored.
    pub keep_alive: Option<Sender<Id>>,
}

/// A tool's result or error, somewhere in a message.
struct Found<'n, 'a> {
    owner: Owner<'n>,
    outcome: Outcome,
    node: &'n Node<'a>,
}

enum Owner<'n> {
    Call(&'n OwnedCall),
    Task(String),
}

impl Rules for Spiller {
    fn takes_on(&self, request: &Message, asked: &Asked) -> bool {
        let Topic::ToolCall(call) = &asked.topic else { return !self.proxy.has_server };
        !self.proxy.has_server
            || self.proxy.gate.is_explore_tool(&call.tool)
            || self.has_references(call, request)
    }

    fn review(&self, message: &Message, asked: &Asked) -> Review {
        let gate = &self.proxy.gate;
        let host = asked.host.as_deref();
        let root = message.node();
        match &asked.topic {
            Topic::ToolList { cursor } => {
                let edit = |result: &Node| {
                    let tools = gate.edit_tools_for(host, result, cursor.as_deref())?;
                    Some(raw::splice(root.raw, [(result.get("tools")?.raw, tools)]))
                };
                return root.get("result").and_then(edit).map_or(Review::Pass, Review::Replace);
            }
            Topic::ToolCall(call) => {
                if let Some((task, _)) = task_handle(root) {
                    gate.note_task(&self.caller, &task, call.as_call());
                }
            }
            _ => {}
        }
        let is_too_large =
            find_outcome(root, &asked.topic).is_some_and(|Found { owner, outcome, node }| match owner {
                Owner::Call(call) => gate.exceeds(call.as_call(), outcome, node),
                Owner::Task(task) => gate.task_exceeds(&self.caller, (&task, host), outcome, node),
            });
        if is_too_large { Review::Store } else { Review::Pass }
    }
}

impl Spiller {
    /// Blocks.
    pub fn run(&self, job: &Job, cancel: Cancel) -> JobOutput {
        let Job { message, asked, .. } = job;
        let (Work::Call, Kind::Request(id, _)) = (job.work, &message.kind) else {
            return JobOutput::ForClient(self.store(message, asked).unwrap_or_else(|| message.bytes()));
        };
        let gate = &self.proxy.gate;
        let client = gate.client(self.caller.clone()).with_cancel(cancel);
        let output = match &asked.topic {
            Topic::ToolCall(call) if gate.is_explore_tool(&call.tool) => {
                self.explore(&client, id, message, call)
            }
            Topic::ToolCall(call) if self.proxy.has_server => {
                let expanded = client.expand_request(message.node(), &gate.input_schema(&call.tool));
                expanded
                    .map(|request| JobOutput::ForServer(request.map_or_else(|| message.bytes(), Bytes::from)))
            }
            _ => Ok(JobOutput::ForClient(standalone::answer(id, message, client.tool_name()).into())),
        };
        output.unwrap_or_else(|refusal| JobOutput::ForClient(id.result(&tool::failure(&refusal)).into()))
    }

    fn has_references(&self, call: &OwnedCall, request: &Message) -> bool {
        let mut found = false;
        if self.proxy.expand_refs.iter().any(|glob| glob.matches(&call.tool))
            && let Some(arguments) = request.node().at(&["params", "arguments"])
        {
            arguments.for_each_member(|argument| found |= is_reference(argument));
        }
        found
    }

    fn explore(
        &self,
        client: &Client,
        id: &RequestId,
        request: &Message,
        call: &OwnedCall,
    ) -> Result<JobOutput, Refusal> {
        let request = request.node();
        let raw_arguments =
            request.at(&["params", "arguments"]).map_or(&b"{}"[..], |arguments| arguments.raw);
        let mut arguments: Value = serde_json::from_slice(raw_arguments).map_err(|problem| {
            Code::BadArgument.because(format!("the arguments cannot be read: {problem}"))
        })?;
        let refusal = match client.try_call_tool(call.host.as_deref(), &arguments) {
            Ok(result) => return Ok(JobOutput::ForClient(id.result(&result).into())),
            Err(refusal) => refusal,
        };
        // A spill behind us may have another store, on another host for instance.
        let inner = self.proxy.gate.inner_explore_tool().map(|name| raw::quote(&name));
        let (Code::NotFound, Some(inner), Some(name)) =
            (refusal.code, inner, request.at(&["params", "name"]))
        else {
            return Err(refusal);
        };
        let threshold = client.limits(call.as_call()).threshold_bytes;
        let asked =
            arguments["max_bytes"].as_u64().filter(|&bytes| bytes > 0).unwrap_or(tool::DEFAULT_MAX_BYTES);
        arguments["max_bytes"] = json!(asked.min(threshold as u64 / 3));
        let edits = [(name.raw, inner), (raw_arguments, arguments.to_string())];
        Ok(JobOutput::ForServer(raw::splice(request.raw, edits).into()))
    }

    /// `None` means that the message goes out as it is.
    fn store(&self, message: &Message, asked: &Asked) -> Option<Bytes> {
        let gate = &self.proxy.gate;
        let host = asked.host.as_deref();
        let root = message.node();
        let Found { owner, outcome, node } = find_outcome(root, &asked.topic)?;
        let mut scratch = Buffer::default();
        scratch.make_room(node.raw.len());
        let rewritten = match owner {
            Owner::Call(call) => gate.rewrite(&self.caller, call.as_call(), outcome, node, &mut scratch),
            Owner::Task(task) => gate.rewrite_task(&self.caller, (&task, host), outcome, node, &mut scratch),
        }?;
        if let Some(keep_alive) = &self.keep_alive {
            rewritten.ids.iter().for_each(|id| _ = keep_alive.send(*id));
        }
        Some(raw::splice(root.raw, [(node.raw, rewritten.json)]).into())
    }
}

fn find_outcome<'n, 'a>(message: &'n Node<'a>, topic: &'n Topic) -> Option<Found<'n, 'a>> {
    let of_task = |state: &'n Node<'a>| outcome_in(state, Owner::Task(state.text_of("taskId")?.into()));
    match topic {
        // A quick task may be done by the time that its handle is sent.
        Topic::ToolCall(call) => task_handle(message)
            .and_then(|(_, handle)| of_task(handle))
            .or_else(|| outcome_in(message, Owner::Call(call))),
        Topic::TaskResult { task } => outcome_in(message, Owner::Task(task.clone())),
        Topic::TaskState => of_task(message.get("result")?),
        Topic::TaskNotice => of_task(message.get("params")?),
        Topic::ToolList { .. } | Topic::Other => None,
    }
}

fn outcome_in<'n, 'a>(holder: &'n Node<'a>, owner: Owner<'n>) -> Option<Found<'n, 'a>> {
    let given = |key| holder.get(key).filter(|node| node.raw != b"null");
    match given("result") {
        Some(node) => Some(Found { owner, outcome: Outcome::Result, node }),
        None => Some(Found { owner, outcome: Outcome::Error, node: given("error")? }),
    }
}

/// The id of the task that a tool call has started, and its handle.
fn task_handle<'n, 'a>(reply: &'n Node<'a>) -> Option<(String, &'n Node<'a>)> {
    let result = reply.get("result").filter(|result| result.get("content").is_none())?;
    let handle = result.get("task").unwrap_or(result);
    Some((handle.text_of("taskId")?.into(), handle))
}
