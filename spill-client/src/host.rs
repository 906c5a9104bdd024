//! What is known of each MCP client: its name, its cap on a result, and how it spells a tool's name.
//!
//! ```
//! use spill_client::host::Host;
//!
//! let host = Host::named("claude-code").unwrap();
//! assert_eq!(host.tool_name("spill", "spill_explore"), "mcp__spill__spill_explore");
//! ```

use crate::ToolCall;
use crate::raw::Node;

/// An MCP client.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Host {
    /// How its `clientInfo.name` starts, in any case.
    pub name: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// `None` if it is not known to shorten results.
    pub cap: Option<Cap>,
    scripts: Scripts,
    other_names: &'static [&'static str],
    /// The most that it grants a tool which asks for room by [`ROOM_KEY`].
    most_room: Option<usize>,
    /// What it puts before a server's name, and between that and the tool's.
    spelling: Option<(&'static str, &'static str)>,
}

/// How much of a result a client gives its model. Each figure is a little under the client's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cap {
    pub bytes: usize,
    /// For a result with `isError`.
    pub error_bytes: usize,
    pub lines: Option<usize>,
    pub beyond: Beyond,
}

/// What a client does with a result above its cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Beyond {
    /// Part of it is lost.
    Cut,
    /// It goes to a file that the model can read.
    Saved,
}

/// How to tell that a client's model calls a tool from a script, which would take a stub for the data.
#[derive(Debug, PartialEq, Eq)]
enum Scripts {
    Never,
    /// The request's `_meta.callId` starts with this.
    ByCallId(&'static str),
    /// All calls are, if the first of these variables that is set is on. Its servers inherit them.
    ByVariable(&'static [&'static str]),
}

pub const CLAUDE_CODE: Host = Host {
    // It takes 50,000 characters, but only 25,000 tokens, and ids and numbers come to 1.6 bytes a token.
    cap: Some(Cap { error_bytes: 10_000, ..cap(40_000, Beyond::Saved) }),
    most_room: Some(500_000),
    spelling: Some(("mcp__", "__")),
    ..host("claude-code", "Claude Code")
};
pub const CODEX: Host = Host {
    // Its cap for a model that it does not know. We cannot tell which model it runs.
    cap: Some(cap(11_500, Beyond::Cut)),
    scripts: Scripts::ByCallId("exec-"),
    spelling: Some(("mcp__", "__")),
    ..host("codex", "Codex")
};
pub const GEMINI_CLI: Host = Host {
    cap: Some(cap(39_000, Beyond::Saved)),
    spelling: Some(("mcp_", "_")),
    ..host("gemini-cli", "Gemini CLI")
};
pub const OPENCODE: Host = Host {
    cap: Some(Cap { lines: Some(1_900), ..cap(50_000, Beyond::Saved) }),
    scripts: Scripts::ByVariable(&["OPENCODE_EXPERIMENTAL_CODE_MODE", "OPENCODE_EXPERIMENTAL"]),
    spelling: Some(("", "_")),
    ..host("opencode", "opencode")
};
pub const CURSOR: Host = host("cursor", "Cursor");
pub const VS_CODE: Host = Host {
    cap: Some(cap(8_000, Beyond::Saved)),
    other_names: &["code - oss"],
    ..host("visual studio code", "VS Code")
};
pub const CLINE: Host =
    Host { cap: Some(cap(7_900, Beyond::Cut)), other_names: &["@cline"], ..host("cline", "Cline") };
pub const COPILOT_CLI: Host = Host {
    cap: Some(cap(19_000, Beyond::Saved)),
    other_names: &["github-copilot"],
    ..host("copilot-cli", "Copilot CLI")
};

pub const ALL: [&Host; 8] =
    [&CLAUDE_CODE, &CODEX, &GEMINI_CLI, &OPENCODE, &CURSOR, &VS_CODE, &CLINE, &COPILOT_CLI];

/// In the `_meta` of a tool's definition: how many characters Claude Code should let through.
const ROOM_KEY: &str = "anthropic/maxResultSizeChars";
/// Gemini CLI adds this argument to every tool, for its own scheduler.
pub(crate) const HOSTS_OWN_ARGUMENT: &str = "wait_for_previous";

const fn host(name: &'static str, title: &'static str) -> Host {
    Host {
        name,
        title,
        cap: None,
        scripts: Scripts::Never,
        other_names: &[],
        most_room: None,
        spelling: None,
    }
}

const fn cap(bytes: usize, beyond: Beyond) -> Cap {
    Cap { bytes, error_bytes: bytes, lines: None, beyond }
}

impl Host {
    /// The client that gave this `clientInfo.name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let opens_with =
            |start: &&str| name.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start));
        ALL.into_iter().find(|host| opens_with(&host.name) || host.other_names.iter().any(opens_with))
    }

    /// What its model calls `tool` of `server`. Where that is not known, it is the tool's own name.
    pub fn tool_name(&self, server: &str, tool: &str) -> String {
        match self.spelling {
            Some((before, between)) => format!("{before}{server}{between}{tool}"),
            None => tool.into(),
        }
    }

    /// Whether its model may call tools from a script, which needs whole results and output schemas.
    pub fn runs_scripts(&self) -> bool {
        let is_on =
            |value: String| ["1", "true", "yes", "on", "y"].iter().any(|on| value.eq_ignore_ascii_case(on));
        match self.scripts {
            Scripts::Never => false,
            Scripts::ByCallId(_) => true,
            Scripts::ByVariable(names) => {
                names.iter().find_map(|name| std::env::var(name).ok()).is_some_and(is_on)
            }
        }
    }

    /// Whether the result of `call` goes to a script, and not to the model.
    pub(crate) fn calls_from_script(&self, call: ToolCall) -> bool {
        // The client's own shell makes no MCP request, and answers the model.
        let is_request = !call.meta.is_empty() || !call.arguments.is_empty();
        let call_id = || Node::parse(call.meta)?.text_of("callId");
        match self.scripts {
            Scripts::ByCallId(start) => call_id().is_some_and(|id| id.starts_with(start)),
            _ => is_request && self.runs_scripts(),
        }
    }

    pub(crate) fn room_granted(&self, asked: usize) -> Option<usize> {
        self.most_room.map(|most| asked.min(most))
    }
}

/// The room that a tool's definition asks for, for [`ToolCall::room`].
pub fn room_asked(definition: &Node) -> Option<usize> {
    let characters: f64 = serde_json::from_slice(definition.at(&["_meta", ROOM_KEY])?.raw).ok()?;
    Some(characters as usize)
}
