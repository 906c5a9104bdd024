//! What `tools/list` has taught us, and our changes to that list.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::blocking::Client;
use crate::raw::{self, Node};
use crate::{Call, tool};

pub struct Catalog {
    pub client: Client,
    pub tools: HashMap<String, Tool>,
}

pub struct Tool {
    /// An MCP Apps view needs the whole result.
    pub feeds_a_view: bool,
    /// It is the explore tool of another spill, behind us.
    pub explores: bool,
    pub input_schema: Vec<u8>,
}

impl Catalog {
    pub fn new(client: Client) -> Self {
        Self { client, tools: HashMap::new() }
    }

    pub fn edit_page(&mut self, result: &Node, first_page: bool) -> Option<Vec<u8>> {
        let listed = result.get("tools")?.items()?;
        let name_before = self.client.tool_name().to_owned();
        let mut page: Vec<_> = listed.iter().filter_map(|definition| self.learn(definition)).collect();
        let has_tools =
            !listed.is_empty() || result.get("nextCursor").is_some_and(|cursor| cursor.raw != b"null");
        if has_tools && (first_page || self.client.tool_name() != name_before) {
            page.push(tool::definition(self.client.tool_name()).to_string().into_bytes().into());
        }
        Some(raw::join(b'[', page, b']'))
    }

    /// Returns the definition as it should be listed, if at all.
    pub fn learn<'a>(&mut self, definition: &Node<'a>) -> Option<Cow<'a, [u8]>> {
        let name = definition.text_of("name").unwrap_or_default();
        let views = [&["_meta", "ui", "resourceUri"][..], &["_meta", "ui/resourceUri"]];
        let feeds_a_view = views.iter().any(|path| definition.at(path).is_some());
        let explores = definition.text_of("description").is_some_and(|text| text.starts_with(tool::PURPOSE));
        let input_schema = definition.get("inputSchema").map(|schema| schema.raw.into()).unwrap_or_default();
        let can_spill = !feeds_a_view && !self.client.limits(Call::new(&name)).skip;
        self.tools.insert(name.into(), Tool { feeds_a_view, explores, input_schema });
        self.client =
            self.client.with_free_tool_name(|name| self.tools.get(name).is_some_and(|tool| !tool.explores));
        (!explores).then(|| if can_spill { without_output_schema(definition) } else { definition.raw.into() })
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
