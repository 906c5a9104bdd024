//! Messages from the server.

use std::hash::{DefaultHasher, Hasher};

use spill_client::raw::{self, Node};
use spill_client::{Call, Outcome, Rewritten};

use super::{Asked, Kind, Session, Task, with_riders};
use crate::wrap::jsonrpc::{self, RequestId};
use crate::wrap::lines::Line;
use crate::wrap::{buffer, lock};

/// A slice of the message, and what takes its place.
type Edit<'a> = (&'a [u8], Vec<u8>);

impl Session {
    pub fn relay_from_server(&self, line: Line, to_client: impl Fn(&[u8]), to_server: impl Fn(&[u8])) {
        match line {
            Line::Whole { bytes, scratch } => {
                to_client(self.edit(bytes, scratch).as_deref().unwrap_or(bytes))
            }
            Line::TooLong(message) => self.on_oversized_from_server(&message).deliver(to_client, to_server),
        }
    }

    /// `None` means that the message goes to the client as it is.
    fn edit(&self, line: &[u8], scratch: &mut Vec<u8>) -> Option<Vec<u8>> {
        let root = jsonrpc::parse(line)?;
        let mut riders = Vec::new();
        let edit = |message| self.edit_message(message, &mut riders, scratch);
        let mut edits: Vec<Edit> = jsonrpc::messages(&root).iter().filter_map(edit).collect();
        if root.items().is_some() {
            let end = root.raw.len() - 1;
            edits.extend(riders.drain(..).map(|rider| (&root.raw[end..end], [b",", &rider[..]].concat())));
        }
        (!edits.is_empty() || !riders.is_empty()).then(|| with_riders(raw::splice(root.raw, edits), riders))
    }

    fn edit_message<'a>(
        &self,
        message: &Node<'a>,
        riders: &mut Vec<Vec<u8>>,
        scratch: &mut Vec<u8>,
    ) -> Option<Edit<'a>> {
        if let Some(method) = message.get("method").filter(|method| method.string_body().is_some()) {
            let task = message.get("params").filter(|_| method.is("notifications/tasks"))?;
            let host = lock(&self.state).host.clone();
            return self.edit_task(&task.text_of("taskId")?, task, host.as_deref(), scratch);
        }
        let Asked { kind, host } = self.recall(message, riders)?;
        let host = host.as_deref();
        match kind {
            Kind::ToolCall { tool } => {
                let result = message.get("result");
                let handle = result.map(|result| result.get("task").unwrap_or(result));
                if let Some((handle, task)) =
                    handle.and_then(|handle| Some((handle, handle.text_of("taskId")?)))
                {
                    lock(&self.relay.tasks).insert(
                        (self.caller.clone(), task.to_string()),
                        Task { tool: tool.clone(), spilled: None },
                    );
                    // A quick task may be done by the time that its handle is sent.
                    if let Some(edit) = self.edit_task(&task, handle, host, scratch) {
                        return Some(edit);
                    }
                }
                let (outcome, node) = outcome(message)?;
                Some((
                    node.raw,
                    self.rewrite(Call { tool: &tool, host }, outcome, node, scratch)?.json.into(),
                ))
            }
            Kind::ToolList { first_page } => {
                let result = message.get("result")?;
                let needs_schema = |tool: &str, _: &Node| self.relay.expands_refs(tool);
                Some((
                    result.get("tools")?.raw,
                    lock(&self.relay.catalog).edit_page(result, first_page, needs_schema)?,
                ))
            }
            Kind::TaskResult { task } => self.edit_task(&task, message, host, scratch),
            Kind::TaskState => {
                let task = message.get("result")?;
                self.edit_task(&task.text_of("taskId")?, task, host, scratch)
            }
            Kind::Other => None,
        }
    }

    /// What `reply` answers.
    fn recall(&self, reply: &Node, riders: &mut Vec<Vec<u8>>) -> Option<Asked> {
        let id = RequestId::of(reply)?;
        let mut state = lock(&self.state);
        if let Some(pending) = state.settle(&id) {
            riders.extend(pending.riders);
            return Some(pending.asked);
        }
        // The bound holds even for the result of a call that we have forgotten, or never saw.
        let by_its_looks = || {
            reply.at(&["result", "content"])?.items()?;
            Some(Asked { kind: Kind::ToolCall { tool: String::new() }, host: state.host.clone() })
        };
        state.settled.get(&id).cloned().or_else(by_its_looks)
    }

    /// Rewrites the result or error in `holder`, once for all the times that it is asked for.
    fn edit_task<'a>(
        &self,
        task: &str,
        holder: &Node<'a>,
        host: Option<&str>,
        scratch: &mut Vec<u8>,
    ) -> Option<Edit<'a>> {
        let (outcome, node) = outcome(holder)?;
        let key = (self.caller.clone(), task.to_owned());
        let Task { tool, spilled } = lock(&self.relay.tasks).get(&key).cloned().unwrap_or_default();
        let mut hasher = DefaultHasher::new();
        hasher.write(node.raw);
        let digest = hasher.finish();
        let still_stored =
            |earlier: &Rewritten| self.client().renew(&earlier.ids).is_ok_and(|gone| gone.is_empty());
        let rewritten = match spilled {
            Some((seen, earlier)) if seen == digest && !earlier.ids.is_empty() && still_stored(&earlier) => {
                earlier
            }
            _ => self.rewrite(Call { tool: &tool, host }, outcome, node, scratch)?,
        };
        lock(&self.relay.tasks).insert(key, Task { tool, spilled: Some((digest, rewritten.clone())) });
        Some((node.raw, rewritten.json.into()))
    }

    fn rewrite(&self, call: Call, outcome: Outcome, node: &Node, scratch: &mut Vec<u8>) -> Option<Rewritten> {
        let catalog = lock(&self.relay.catalog);
        let feeds_a_view =
            outcome == Outcome::Result && catalog.tool(call.tool).is_some_and(|tool| tool.feeds_a_view);
        if feeds_a_view || catalog.client.surely_fits(call, node.raw) {
            return None;
        }
        drop(catalog);
        scratch.clear();
        buffer::reserve(scratch, node.raw.len());
        let rewritten = self.client().rewrite_node(call, outcome, node, scratch)?;
        if let Some(keep_alive) = &self.keep_alive {
            rewritten.ids.iter().for_each(|id| _ = keep_alive.send(*id));
        }
        Some(rewritten)
    }
}

fn outcome<'n, 'a>(holder: &'n Node<'a>) -> Option<(Outcome, &'n Node<'a>)> {
    let given = |key| holder.get(key).filter(|node| node.raw != b"null");
    given("result").map(|node| (Outcome::Result, node)).or_else(|| Some((Outcome::Error, given("error")?)))
}
