//! What spill remembers about one MCP server: its tools and its tasks. The proxy and the `rmcp` wrapper share it.

mod catalog;
mod request;

use std::sync::{Arc, Mutex};

use catalog::Catalog;
use spill_proto::Caller;
use xxhash_rust::xxh3::xxh3_128;

use crate::blocking::Client;
use crate::raw::Node;
use crate::{Outcome, OwnedCall, Recent, Rewritten, ToolCall, lock};

/// Stands between one server and all of its callers. Its rewrites block.
pub struct Gate {
    catalog: Mutex<Catalog>,
    /// By caller and task id.
    tasks: Mutex<Recent<(Caller, String), Arc<Task>, 256>>,
}

#[derive(Default)]
struct Task {
    /// What started it.
    call: OwnedCall,
    /// A digest of its result and what that became, so that every poll gets the same stub. It is locked while the
    /// result is stored, so that polls which come at once store it once.
    spilled: Mutex<Option<(u128, Rewritten)>>,
}

impl Task {
    fn call<'c>(&'c self, host: Option<&'c str>) -> ToolCall<'c> {
        ToolCall { host, ..self.call.as_call() }
    }
}

impl Gate {
    pub fn new(client: Client) -> Self {
        Self { catalog: Mutex::new(Catalog::new(client)), tasks: Mutex::default() }
    }

    /// Its explore tool is renamed if the server has another tool of that name.
    pub fn client(&self, caller: Caller) -> Client {
        lock(&self.catalog).client.with_caller(caller)
    }

    /// Learns one page of `tools/list`, and returns its `tools` array as the MCP client should see it.
    pub fn edit_tools(&self, result: &Node, first_page: bool) -> Option<Vec<u8>> {
        lock(&self.catalog).edit_page(None, result, first_page)
    }

    /// [`Self::edit_tools`] for the MCP client called `host`, which asked for the page with `cursor`.
    pub fn edit_tools_for(&self, host: Option<&str>, result: &Node, cursor: Option<&str>) -> Option<Vec<u8>> {
        let mut catalog = lock(&self.catalog);
        let first_page = catalog.is_first_page(cursor);
        catalog.edit_page(host, result, first_page)
    }

    /// Learns of a tool that has not been listed.
    pub fn learn_tool(&self, definition: &Node) {
        lock(&self.catalog).learn(None, definition);
    }

    pub fn knows_tool(&self, name: &str) -> bool {
        lock(&self.catalog).tools.contains_key(name)
    }

    /// Whether we answer calls of this tool. Of two stacked spills, the outer one does.
    pub fn is_explore_tool(&self, name: &str) -> bool {
        let catalog = lock(&self.catalog);
        name == catalog.client.tool_name() || catalog.tools.get(name).is_some_and(|tool| tool.explores)
    }

    /// The name of the explore tool of a spill behind this one.
    pub fn inner_explore_tool(&self) -> Option<String> {
        lock(&self.catalog).tools.iter().find(|(_, tool)| tool.explores).map(|(name, _)| name.clone())
    }

    /// `null` for a tool that has not been listed.
    pub fn input_schema(&self, name: &str) -> serde_json::Value {
        let catalog = lock(&self.catalog);
        catalog
            .tools
            .get(name)
            .and_then(|tool| serde_json::from_slice(&tool.input_schema).ok())
            .unwrap_or_default()
    }

    /// Whether a reply goes out as it is, where that is plain without looking into it.
    pub fn surely_passes<'c>(&self, call: impl Into<ToolCall<'c>>, outcome: Outcome, json: &[u8]) -> bool {
        let catalog = lock(&self.catalog);
        catalog.complete(call.into(), outcome).is_none_or(|call| catalog.client.surely_fits(call, json))
    }

    /// Whether [`Self::rewrite`] has anything to do. It does not block.
    pub fn exceeds(&self, call: ToolCall, outcome: Outcome, node: &Node) -> bool {
        let catalog = lock(&self.catalog);
        catalog.complete(call, outcome).is_some_and(|call| catalog.client.exceeds(call, outcome, node))
    }

    /// `None` means that the reply goes out as it is.
    pub fn rewrite<'c>(
        &self,
        caller: &Caller,
        call: impl Into<ToolCall<'c>>,
        outcome: Outcome,
        node: &Node,
        scratch: &mut Vec<u8>,
    ) -> Option<Rewritten> {
        let call = lock(&self.catalog).complete(call.into(), outcome)?;
        self.client(caller.clone()).rewrite_node(call, outcome, node, scratch)
    }

    /// Remembers which call a task belongs to.
    pub fn note_task<'c>(&self, caller: &Caller, task: &str, call: impl Into<ToolCall<'c>>) {
        let started = Task { call: OwnedCall::new(call.into()), ..Task::default() };
        lock(&self.tasks).insert((caller.clone(), task.into()), Arc::new(started));
    }

    /// [`Self::exceeds`] for the outcome of a task.
    pub fn task_exceeds(
        &self,
        caller: &Caller,
        (task, host): (&str, Option<&str>),
        outcome: Outcome,
        node: &Node,
    ) -> bool {
        self.exceeds(self.task(caller, task).call(host), outcome, node)
    }

    /// Rewrites the outcome of a task, once for all the times that it is asked for.
    pub fn rewrite_task(
        &self,
        caller: &Caller,
        (task, host): (&str, Option<&str>),
        outcome: Outcome,
        node: &Node,
        scratch: &mut Vec<u8>,
    ) -> Option<Rewritten> {
        let task = self.task(caller, task);
        let digest = xxh3_128(node.raw);
        let still_stored = |earlier: &Rewritten| {
            !earlier.ids.is_empty()
                && self.client(caller.clone()).renew(&earlier.ids).is_ok_and(|gone| gone.is_empty())
        };
        let mut spilled = lock(&task.spilled);
        let rewritten = match spilled.take() {
            Some((seen, earlier)) if seen == digest && still_stored(&earlier) => earlier,
            _ => self.rewrite(caller, task.call(host), outcome, node, scratch)?,
        };
        *spilled = Some((digest, rewritten.clone()));
        Some(rewritten)
    }

    /// A task that is asked about stays among the recent ones.
    fn task(&self, caller: &Caller, task: &str) -> Arc<Task> {
        let key = (caller.clone(), task.to_owned());
        let mut tasks = lock(&self.tasks);
        let task = tasks.get(&key).cloned().unwrap_or_default();
        tasks.insert(key, task.clone());
        task
    }
}
