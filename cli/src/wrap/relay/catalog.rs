//! What `tools/list` has taught us about the server's tools, and our changes to that list.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use spill_client::blocking::Client;
use spill_client::raw::{self, Node};
use spill_client::{Call, tool};

pub struct Catalog {
    /// Its explore tool is renamed if the server has another tool of that name.
    pub client: Client,
    tools: HashMap<String, Tool>,
}

#[derive(Clone, Default)]
pub struct Tool {
    pub feeds_a_view: bool,
    /// It is the explore tool of another spill, behind us.
    pub explores: bool,
    /// Kept only where it is needed.
    pub input_schema: Arc<Value>,
}

impl Catalog {
    pub fn new(client: Client) -> Self {
        Self { client, tools: HashMap::new() }
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name)
    }

    /// The name of the explore tool of a spill behind us.
    pub fn inner_explore_tool(&self) -> Option<&str> {
        self.tools.iter().find(|(_, tool)| tool.explores).map(|(name, _)| name.as_str())
    }

    /// Learns one page of the list, and returns its `tools` as the client should see them.
    pub fn edit_page(
        &mut self,
        result: &Node,
        first_page: bool,
        needs_schema: impl Fn(&str, &Node) -> bool,
    ) -> Option<Vec<u8>> {
        let listed = result.get("tools")?.items()?;
        let mut page = Vec::new();
        for entry in listed {
            let name = entry.text_of("name").unwrap_or_default();
            let meta = entry.get("_meta");
            let schema = entry.get("inputSchema").filter(|schema| needs_schema(&name, schema));
            let tool = Tool {
                feeds_a_view: tool::feeds_a_view(|path| meta.and_then(|meta| meta.at(path)).is_some()),
                explores: entry.text_of("description").is_some_and(|text| tool::is_explore_tool(&text)),
                input_schema: schema
                    .and_then(|schema| serde_json::from_slice(schema.raw).ok())
                    .map(Arc::new)
                    .unwrap_or_default(),
            };
            if !tool.explores {
                let can_spill = !tool.feeds_a_view && !self.client.limits(Call::new(&name)).skip;
                page.push(if can_spill { without_output_schema(entry) } else { entry.raw.into() });
            }
            self.tools.insert(name.into(), tool);
        }
        let client =
            self.client.with_free_tool_name(|name| self.tools.get(name).is_some_and(|tool| !tool.explores));
        let renamed = client.tool_name() != self.client.tool_name();
        self.client = client;
        let has_tools =
            !listed.is_empty() || result.get("nextCursor").is_some_and(|cursor| cursor.raw != b"null");
        if has_tools && (first_page || renamed) {
            page.push(tool::definition(self.client.tool_name()).to_string().into_bytes().into());
        }
        Some(raw::join(b'[', page, b']'))
    }
}

/// Clients raise an error when a tool declares an output schema and its result lacks `structuredContent`.
fn without_output_schema<'a>(entry: &Node<'a>) -> Cow<'a, [u8]> {
    match entry.members().filter(|_| entry.get("outputSchema").is_some()) {
        Some(members) => raw::join(
            b'{',
            members.iter().filter(|member| !member.has_key("outputSchema")).map(Node::member),
            b'}',
        )
        .into(),
        None => entry.raw.into(),
    }
}
