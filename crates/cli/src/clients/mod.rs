//! The MCP clients that spill knows. Each has a file or folder with its configs, its quirks and its hook; its names
//! and caps are in [`spill_client::host`].

mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod vscode;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spill_client::host::Host;

pub use claude_code::failed_command;

use crate::hook::Spiller;
use crate::setup::addition::{Addition, Form};
use crate::setup::document::{Document, Server};
use crate::setup::plan::Reason;
use crate::setup::program::Program;

/// The name under which `spill mcp` is a client's server.
pub const EXPLORE_SERVER: &str = "spill";

pub static ALL: [&Client; 7] = [
    &claude_code::CLIENT,
    &gemini::CLIENT,
    &opencode::CLIENT,
    &cursor::CLIENT,
    &vscode::CLIENT,
    &copilot::CLIENT,
    &codex::CLIENT,
];

pub struct Client {
    /// What `--client` and `spill hook` call it.
    pub name: &'static str,
    pub host: Option<&'static Host>,
    /// Where it may keep the user's servers, given the home directory. The first is where a new file goes.
    pub user_files: fn(&Path) -> Vec<PathBuf>,
    pub project_files: &'static [&'static str],
    /// How the paths of its other files end, for `--file`.
    pub other_files: &'static [&'static str],
    pub format: Format,
    /// The table that holds its servers.
    pub servers_key: &'static str,
    /// The entry for `spill mcp`, given the program and its arguments.
    pub explore_entry: fn(&str, &[String]) -> Value,
    /// What permits the explore tool in any of its configs that has rules of its own.
    pub permission: fn() -> Option<Form>,
    /// Whether it has mixed up tools of one name, even from different files.
    pub confuses_tools: bool,
    /// Whether it tries the old SSE transport when this server does not speak Streamable HTTP.
    pub falls_back_to_sse: fn(&Server) -> bool,
    /// Why spill would not help, for a client that is set up only when it is named.
    pub no_use: Option<&'static str>,
    /// Why wrapping the servers of this file may break them. The user can overrule it.
    pub doubt: fn(&ConfigFile) -> Option<Reason>,
    /// Why its administrator's rules do not let this server be wrapped.
    pub forbids_wrapping: fn(&Server) -> Option<Reason>,
    /// Why it would not start `spill mcp` as this entry.
    pub forbids_exploring: fn(&Server) -> Option<Reason>,
    pub agent: Option<Agent>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
}

/// What a client has that runs a hook after its tools.
pub struct Agent {
    /// The folder of its settings, given the home directory.
    pub folder: fn(&Path) -> PathBuf,
    /// What goes into those settings, given that folder.
    pub additions: fn(&Path, &Program) -> Vec<Addition>,
    /// The answer to an event. `None` leaves the tool's result as it is.
    pub hook: fn(&Value, &Spiller) -> Option<Value>,
}

/// What is assumed of a client unless its own file says otherwise.
const USUAL: Client = Client {
    name: "other",
    host: None,
    user_files: |_| Vec::new(),
    project_files: &[],
    other_files: &[],
    format: Format::Json,
    servers_key: "mcpServers",
    explore_entry: |command, args| json!({ "command": command, "args": args }),
    permission: || None,
    confuses_tools: false,
    falls_back_to_sse: |_| false,
    no_use: None,
    doubt: |_| None,
    forbids_wrapping: |_| None,
    forbids_exploring: |_| None,
    agent: None,
};

/// The owner of a file that is named like none of the others'.
static UNKNOWN: Client = USUAL;

#[derive(Clone)]
pub struct ConfigFile {
    pub client: &'static Client,
    pub path: PathBuf,
    pub scope: Scope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    User,
    /// Other people and machines may use it too.
    Project,
    /// Given with `--file`, so nothing is known of how it is used.
    Named,
}

impl Client {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = if name == "claude" { claude_code::CLIENT.name } else { name };
        ALL.into_iter().find(|client| client.name == name)
    }

    pub fn owning(path: &Path) -> &'static Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let owns = |client: &&Self| {
            client.project_files.iter().chain(client.other_files).any(|tail| path.ends_with(tail))
        };
        let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        ALL.into_iter().find(owns).unwrap_or(if is_toml { &codex::CLIENT } else { &UNKNOWN })
    }

    pub fn title(&self) -> &'static str {
        self.host.map_or("the MCP client", |host| host.title)
    }

    pub fn is_gemini(&self) -> bool {
        self.name == gemini::CLIENT.name
    }

    pub fn is_codex(&self) -> bool {
        self.name == codex::CLIENT.name
    }

    /// The explore tool of `spill mcp`, as this client spells it.
    fn explore_tool(&self) -> String {
        self.tool_name(EXPLORE_SERVER, spill_client::tool::DEFAULT_NAME)
    }

    pub fn tool_name(&self, server: &str, tool: &str) -> String {
        self.host.map_or_else(|| tool.into(), |host| host.tool_name(server, tool))
    }

    /// Its configs that exist: the user's, then those of the project in `project`.
    pub fn files(&'static self, project: &Path) -> Vec<ConfigFile> {
        let users = home().map(|home| (self.user_files)(&home)).unwrap_or_default();
        let users = users.into_iter().map(|path| (path, Scope::User));
        let projects = self.project_files.iter().map(|path| (project.join(path), Scope::Project));
        // In the home directory a project's file is the user's.
        let mut seen = HashSet::new();
        users
            .chain(projects)
            .filter(|(path, _)| path.canonicalize().is_ok_and(|real| seen.insert(real)))
            .map(|(path, scope)| ConfigFile { client: self, path, scope })
            .collect()
    }
}

impl ConfigFile {
    pub fn load(&self) -> anyhow::Result<Document> {
        Document::parse(&crate::setup::read(&self.path)?, self.client)
    }
}

pub fn home() -> Option<PathBuf> {
    path_in("HOME")
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn config_home(home: &Path) -> PathBuf {
    path_in("XDG_CONFIG_HOME").unwrap_or(home.join(".config"))
}

/// What a file of JSON settings holds, or `null` if it is missing or broken.
fn settings_in(path: &Path) -> Value {
    let file = ConfigFile { client: &UNKNOWN, path: path.into(), scope: Scope::Named };
    file.load().map(|document| document.value()).unwrap_or_default()
}

/// The items of a JSON array. Any other value has none.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
