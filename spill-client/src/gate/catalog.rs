//! What `tools/list` has taught us, and our changes to that list.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::blocking::Client;
use crate::raw::{self, Node};
use crate::{Call, Outcome, ToolCall, host, tool};

pub struct Catalog {
    pub client: Client,
    pub tools: HashMap<String, Tool>,
    gave_empty_cursor: bool,
}

pub struct Tool {
    /// An MCP Apps view needs the whole result.
    pub feeds_a_view: bool,
    /// It is the explore tool of another spill, behind us.
    pub explores: bool,
    /// The size that it asks its results to be allowed.
    pub room: Option<usize>,
    pub input_schema: Vec<u8>,
}

impl Catalog {
    pub fn new(client: Client) -> Self {
        Self { client, tools: HashMap::new(), gave_empty_cursor: false }
    }

    /// An empty cursor is a valid one. But some clients send it for none, so it counts only if the server gave it.
    pub fn is_first_page(&self, cursor: Option<&str>) -> bool {
        cursor.is_none_or(|cursor| cursor.is_empty() && !self.gave_empty_cursor)
    }

    pub fn edit_page(&mut self, host: Option<&str>, result: &Node, first_page: bool) -> Option<Vec<u8>> {
        let listed = result.get("tools").filter(|tools| tools.is_array())?;
        let next_cursor = result.get("nextCursor").filter(|cursor| cursor.raw != b"null");
        self.gave_empty_cursor |= next_cursor.is_some_and(|cursor| cursor.is(""));
        let name_before = self.client.tool_name().to_owned();
        let mut has_tools = next_cursor.is_some();
        let mut page = Vec::new();
        listed.for_each_item(|definition| {
            has_tools = true;
            page.extend(self.learn(host, definition));
        });
        if has_tools && self.client.lists_tool() && (first_page || self.client.tool_name() != name_before) {
            page.push(tool::definition(self.client.tool_name()).to_string().into_bytes().into());
        }
        Some(raw::join(b'[', page, b']'))
    }

    /// Returns the definition as it should be listed for `host`, if at all.
    pub fn learn<'a>(&mut self, host: Option<&str>, definition: &Node<'a>) -> Option<Cow<'a, [u8]>> {
        let name = definition.text_of("name").unwrap_or_default();
        let views = [&["_meta", "ui", "resourceUri"][..], &["_meta", "ui/resourceUri"]];
        let feeds_a_view = views.iter().any(|path| definition.at(path).is_some());
        // If we list no explore tool, another spill's must stay, since its stubs name it.
        let explores = self.client.lists_tool()
            && definition.text_of("description").is_some_and(|text| text.starts_with(tool::PURPOSE));
        let input_schema = definition.get("inputSchema").map(|schema| schema.raw.into()).unwrap_or_default();
        let keeps_schema = feeds_a_view || self.client.limits(Call { tool: &name, host }).keeps_output_schema;
        let room = host::room_asked(definition);
        self.tools.insert(name.into(), Tool { feeds_a_view, explores, room, input_schema });
        self.client =
            self.client.with_free_tool_name(|name| self.tools.get(name).is_some_and(|tool| !tool.explores));
        (!explores)
            .then(|| if keeps_schema { definition.raw.into() } else { without_output_schema(definition) })
    }

    /// `call`, with what its tool's definition adds. `None` if this outcome of it never spills.
    pub fn complete<'c>(&self, call: ToolCall<'c>, outcome: Outcome) -> Option<ToolCall<'c>> {
        let Some(tool) = self.tools.get(call.tool) else { return Some(call) };
        let passes = tool.feeds_a_view && outcome == Outcome::Result;
        (!passes).then_some(ToolCall { room: call.room.or(tool.room), ..call })
    }
}

/// Clients raise an error when a tool declares an output schema and its result lacks `structuredContent`.
fn without_output_schema<'a>(definition: &Node<'a>) -> Cow<'a, [u8]> {
    let Some(members) = definition.members().filter(|_| definition.get("outputSchema").is_some()) else {
        return definition.raw.into();
    };
    raw::join(b'{', members.iter().filter(|member| !member.has_key("outputSchema")).map(Node::member), b'}')
        .into()
}
