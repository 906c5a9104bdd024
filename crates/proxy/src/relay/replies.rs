//! Messages from the server.

use spill_client::raw::{self, Node};
use spill_client::{Call, Outcome, Rewritten};

use super::{Asked, Kind, Session, with_riders};
use crate::jsonrpc::{self, RequestId};
use crate::lines::Line;
use crate::{buffer, lock};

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
        scratch.clear();
        buffer::reserve(scratch, line.len());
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
                let result = message.get("result").filter(|result| result.get("content").is_none());
                let handle = result.map(|result| result.get("task").unwrap_or(result));
                if let Some((handle, task)) =
                    handle.and_then(|handle| Some((handle, handle.text_of("taskId")?)))
                {
                    self.relay.gate.note_task(&self.caller, &task, &tool);
                    // A quick task may be done by the time that its handle is sent.
                    if let Some(edit) = self.edit_task(&task, handle, host, scratch) {
                        return Some(edit);
                    }
                }
                let (outcome, node) = outcome(message)?;
                let call = Call { tool: &tool, host };
                Some((
                    node.raw,
                    self.keep(self.relay.gate.rewrite(&self.caller, call, outcome, node, scratch)?),
                ))
            }
            Kind::ToolList { first_page } => {
                let result = message.get("result")?;
                Some((result.get("tools")?.raw, self.relay.gate.edit_tools(result, first_page)?))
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
            reply.at(&["result", "content"]).filter(|content| content.is_array())?;
            Some(Asked { kind: Kind::ToolCall { tool: String::new() }, host: state.host.clone() })
        };
        state.settled.get(&id).cloned().or_else(by_its_looks)
    }

    /// Rewrites the result or error in `holder`.
    fn edit_task<'a>(
        &self,
        task: &str,
        holder: &Node<'a>,
        host: Option<&str>,
        scratch: &mut Vec<u8>,
    ) -> Option<Edit<'a>> {
        let (outcome, node) = outcome(holder)?;
        let rewritten = self.relay.gate.rewrite_task(&self.caller, (task, host), outcome, node, scratch)?;
        Some((node.raw, self.keep(rewritten)))
    }

    fn keep(&self, rewritten: Rewritten) -> Vec<u8> {
        if let Some(keep_alive) = &self.keep_alive {
            rewritten.ids.iter().for_each(|id| _ = keep_alive.send(*id));
        }
        rewritten.json.into()
    }
}

fn outcome<'n, 'a>(holder: &'n Node<'a>) -> Option<(Outcome, &'n Node<'a>)> {
    let given = |key| holder.get(key).filter(|node| node.raw != b"null");
    given("result").map(|node| (Outcome::Result, node)).or_else(|| Some((Outcome::Error, given("error")?)))
}
