//! Decides whether a result that a hook was shown spills, and stores it. It knows no client's formats.

use std::path::{Path, PathBuf};

use serde_json::Value;
use spill_client::raw::Node;
use spill_client::{Call, Label, OnError, Outcome, Policy, ToolCall, blocking, label};

use crate::clients::{Client, EXPLORE_SERVER};
use crate::setup::document::Server;
use crate::setup::plan::identifier;
use crate::setup::program::Wrapper;
use crate::{connect, run};

pub struct Spiller {
    pub client: &'static Client,
    pub socket: Option<PathBuf>,
}

pub struct ShellOutput<'a> {
    pub command: &'a str,
    pub bytes: &'a [u8],
    pub failed: bool,
    /// The file in which the client put the output, because it will show only a part.
    pub saved_as: Option<&'a Path>,
}

pub struct McpResult<'a> {
    /// The tool's name as the model knows it, with the server's in front.
    pub spelled: &'a str,
    /// The server's own name for it, if the client tells.
    pub tool: Option<&'a str>,
    pub arguments: &'a Value,
    /// A tool result as JSON, in MCP's form.
    pub result: String,
    /// The folder whose configs apply. Empty for the current one.
    pub project: &'a Path,
}

impl Spiller {
    /// The stub for a command's output, if that is large and could be stored.
    pub fn shell(&self, output: ShellOutput) -> Option<String> {
        let store = self.store_for(output.bytes.len())?;
        let spills = || {
            let is_large =
                output.saved_as.is_some() || output.bytes.len() > run::threshold(&store, output.failed);
            is_large && !store.limits(Call::new(run::TOOL)).skip
        };
        // The daemon's own policy is known only once it has been asked.
        if !spills() || store.settings().is_err() || !spills() {
            return None;
        }
        let label = Label { tool: Some(run::TOOL.into()), ..Label::named(label::of_command(output.command)) };
        let info = store.put(label, output.bytes).ok()?;
        let stub = store.stub(self.call(run::TOOL), &info, output.failed);
        Some(match output.saved_as {
            // A subagent may have no explore tool, and must not lose the file that it would have had.
            Some(path) => format!("{}\nAlso saved as {}", stub.trim_end(), path.display()),
            None => stub,
        })
    }

    /// The stub for the result of a server that is not wrapped, if that is large and could be stored.
    pub fn mcp(&self, found: McpResult) -> Option<String> {
        if found.spelled.contains(spill_client::tool::DEFAULT_NAME) {
            return None;
        }
        let result = found.result;
        let store = self.store_for(result.len())?;
        let node = Node::parse(result.as_bytes())?;
        let fits = |tool: &str| !store.exceeds(self.call(tool), Outcome::Result, &node);
        // Until the configs are read, the tool's own name may be unknown, and with it any rule for that tool.
        if found.tool.is_some_and(fits) {
            return None;
        }
        let servers = self.servers_of(found.spelled, found.project);
        if servers.iter().any(|(server, _)| Wrapper::of(server).is_some()) {
            return None;
        }
        let tool = found.tool.or(servers.first().map(|&(_, tool)| tool)).unwrap_or(found.spelled);
        let arguments = found.arguments.to_string();
        let call = ToolCall { arguments: arguments.as_bytes(), ..self.call(tool) };
        if fits(tool) || store.settings().is_err() {
            return None;
        }
        let stub: Value = serde_json::from_str(&store.rewrite(call, result.as_bytes())?.json).ok()?;
        let blocks = stub["content"].as_array()?.iter();
        let texts = blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str()));
        Some(texts.collect::<Vec<_>>().join("\n"))
    }

    /// Most results are below any threshold that can be set, and for those not even the config is read.
    fn store_for(&self, bytes: usize) -> Option<blocking::Client> {
        if bytes <= Policy::MIN_THRESHOLD_BYTES {
            return None;
        }
        let builder = connect::starting(self.socket.clone()).explore_via(EXPLORE_SERVER);
        builder.on_error(OnError::Warn).short_lived(true).build().ok()
    }

    fn call<'a>(&self, tool: &'a str) -> ToolCall<'a> {
        ToolCall { tool, host: self.client.host.map(|host| host.name), ..ToolCall::default() }
    }

    /// The entries in the client's configs for the server of the tool `spelled`, each with the rest of that name.
    fn servers_of<'a>(&self, spelled: &'a str, project: &Path) -> Vec<(Server, &'a str)> {
        let files = self.client.files(project);
        let servers =
            files.iter().filter_map(|file| file.load().ok()).flat_map(|document| document.servers());
        let mut found = Vec::new();
        for server in servers.filter(|server| server.project().is_none_or(|own| project.starts_with(own))) {
            // Each client replaces other characters in a name.
            let prefix = identifier(&self.client.tool_name(server.name(), ""));
            if identifier(spelled).starts_with(&prefix) {
                found.extend(spelled.get(prefix.len()..).map(|tool| (server, tool)));
            }
        }
        // `git_hub_search` is a tool of `git_hub`, even if there is a `git` too.
        let shortest = found.iter().map(|(_, tool)| tool.len()).min();
        found.retain(|(_, tool)| Some(tool.len()) == shortest);
        found
    }
}
