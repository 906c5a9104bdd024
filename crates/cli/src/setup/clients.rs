//! The MCP clients that `spill setup` knows, and where they keep their servers.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    Cursor,
    #[value(name = "vscode")]
    VsCode,
    Codex,
    Gemini,
    /// The owner of a file that is named like none of the others'.
    #[value(skip)]
    Other,
}

#[derive(Debug, Clone)]
pub struct ConfigFile {
    pub client: Client,
    pub path: PathBuf,
    /// It belongs to a project, so other people and machines may use it too.
    pub shared: bool,
}

const PROJECT_FILES: [(Client, &str); 5] = [
    (Client::ClaudeCode, ".mcp.json"),
    (Client::Cursor, ".cursor/mcp.json"),
    (Client::VsCode, ".vscode/mcp.json"),
    (Client::Codex, ".codex/config.toml"),
    (Client::Gemini, ".gemini/settings.json"),
];

impl Client {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Other => "the MCP client",
        }
    }

    pub fn owning(path: &Path) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let others = [(Self::ClaudeCode, ".claude.json"), (Self::VsCode, "User/mcp.json")];
        match PROJECT_FILES.iter().chain(&others).find(|(_, tail)| path.ends_with(tail)) {
            Some(&(client, _)) => client,
            None if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) => {
                Self::Codex
            }
            None => Self::Other,
        }
    }
}

/// The configs that exist for this user and for the project in the current directory.
pub fn find() -> Vec<ConfigFile> {
    let users = folder_in("HOME").map(|home| user_files(&home)).unwrap_or_default();
    let users = users.into_iter().map(|(client, path)| ConfigFile { client, path, shared: false });
    let projects = PROJECT_FILES.map(|(client, path)| ConfigFile { client, path: path.into(), shared: true });
    // In the home directory a project's file is the user's, and dotfiles may be linked to each other.
    let mut seen = std::collections::HashSet::new();
    users
        .chain(projects)
        .filter(|file| file.path.canonicalize().is_ok_and(|real| seen.insert(real)))
        .collect()
}

fn user_files(home: &Path) -> Vec<(Client, PathBuf)> {
    let mut files = vec![
        (Client::ClaudeCode, folder_in("CLAUDE_CONFIG_DIR").unwrap_or(home.into()).join(".claude.json")),
        (Client::Cursor, home.join(".cursor/mcp.json")),
        (Client::Codex, folder_in("CODEX_HOME").unwrap_or(home.join(".codex")).join("config.toml")),
        (Client::Gemini, home.join(".gemini/settings.json")),
    ];
    let config = folder_in("XDG_CONFIG_HOME").unwrap_or(home.join(".config"));
    for editor in [config.join("Code"), config.join("Code - Insiders"), home.join(".vscode-server/data")] {
        let user = editor.join("User");
        let profiles = user.join("profiles").read_dir().into_iter().flatten().flatten();
        let folders = std::iter::once(user).chain(profiles.map(|profile| profile.path()));
        files.extend(folders.map(|folder| (Client::VsCode, folder.join("mcp.json"))));
    }
    files
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
}
