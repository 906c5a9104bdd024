//! What spill remembers about one MCP server: its tools and its tasks. The proxy and the `rmcp` wrapper share it.

mod catalog;

use std::sync::Mutex;

use catalog::Catalog;
use spill_proto::Caller;
use xxhash_rust::xxh3::xxh3_128;

use crate::blocking::Client;
use crate::raw::Node;
use crate::{Call, Outcome, Recent, Rewritten, lock};

/// Stands between one server and all of its callers. Its rewrites block.
pub struct Gate {
    catalog: Mutex<Catalog>,
    /// By caller and task id.
    tasks: Mutex<Recent<(Caller, String), Task, 256>>,
}

#[derive(Clone, Default)]
struct Task {
    tool: String,
    /// A digest of its result and what that became, so that every poll gets the same stub.
    spilled: Option<(u128, Rewritten)>,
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
        lock(&self.catalog).edit_page(result, first_page)
    }

    /// Learns of a tool that has not been listed.
    pub fn learn_tool(&self, definition: &Node) {
        lock(&self.catalog).learn(definition);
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
    pub fn surely_passes(&self, call: Call, outcome: Outcome, json: &[u8]) -> bool {
        let catalog = lock(&self.catalog);
        catalog.client.surely_fits(call, json)
            || outcome == Outcome::Result
                && catalog.tools.get(call.tool).is_some_and(|tool| tool.feeds_a_view)
    }

    /// `None` means that the reply goes out as it is.
    pub fn rewrite(
        &self,
        caller: &Caller,
        call: Call,
        outcome: Outcome,
        node: &Node,
        scratch: &mut Vec<u8>,
    ) -> Option<Rewritten> {
        if self.surely_passes(call, outcome, node.raw) {
            return None;
        }
        self.client(caller.clone()).rewrite_node(call, outcome, node, scratch)
    }

    /// Remembers which tool a task belongs to.
    pub fn note_task(&self, caller: &Caller, task: &str, tool: &str) {
        lock(&self.tasks).insert((caller.clone(), task.into()), Task { tool: tool.into(), spilled: None });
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
        let key = (caller.clone(), task.to_owned());
        let Task { tool, spilled } = lock(&self.tasks).get(&key).cloned().unwrap_or_default();
        let digest = xxh3_128(node.raw);
        let still_stored = |earlier: &Rewritten| {
            !earlier.ids.is_empty()
                && self.client(caller.clone()).renew(&earlier.ids).is_ok_and(|gone| gone.is_empty())
        };
        let rewritten = match spilled {
            Some((seen, earlier)) if seen == digest && still_stored(&earlier) => earlier,
            _ => self.rewrite(caller, Call { tool: &tool, host }, outcome, node, scratch)?,
        };
        lock(&self.tasks).insert(key, Task { tool, spilled: Some((digest, rewritten.clone())) });
        Some(rewritten)
    }
}
