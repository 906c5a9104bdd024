//! Finds the files that setup works on, and what belongs in each.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::addition::{Addition, Form, Presence, Purpose};
use super::document::Server;
use super::program::Program;
use crate::clients::{self, Client, ConfigFile, EXPLORE_SERVER, Scope};

/// One file, which need not exist yet.
pub struct Target {
    pub file: ConfigFile,
    pub spill: Program,
    pub holds_servers: bool,
    /// Whether the client's hook relies on this file for the explore tool.
    pub serves_hook: bool,
    /// In a file that holds servers, the first is the entry for `spill mcp`.
    pub additions: Vec<Addition>,
}

/// Files that rely on each other, so that none is changed if one cannot be read. Each relies only on those before it.
pub type Group = Vec<Target>;

impl Target {
    pub fn of_servers(file: ConfigFile, socket: Option<&Path>) -> Result<Self> {
        let spill = Program::own(file.scope, socket)?;
        let mut additions = vec![explore_server(&file, &spill)];
        let obstacle = additions[0].obstacle.clone();
        let permit = |form| Addition { obstacle, ..Addition::new(&file.path, Purpose::Permission, form) };
        additions.extend((file.client.permission)().map(permit));
        Ok(Self { file, spill, holds_servers: true, serves_hook: false, additions })
    }

    /// The addition, if this file is wholly ours.
    pub fn script(&self) -> Option<(&Addition, &str, u32)> {
        self.additions.iter().find_map(|addition| match &addition.form {
            Form::File { text, mode } => Some((addition, text.as_str(), *mode)),
            _ => None,
        })
    }
}

/// The files of every client that is in use, or of the one that is `named`.
pub fn find(named: Option<&'static Client>, socket: Option<&Path>) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    // Dotfiles may be linked to each other.
    let mut seen = HashSet::new();
    for client in named.map_or(clients::ALL.to_vec(), |client| vec![client]) {
        let mut files = client.files("".as_ref());
        let is_in_use = named.is_some() || !files.is_empty();
        files.retain(|file| seen.insert(file.path.canonicalize().unwrap_or_default()));
        if let (Some(agent), Some(home)) = (&client.agent, clients::home()) {
            let folder = (agent.folder)(&home);
            if is_in_use || folder.is_dir() {
                let candidates = (client.user_files)(&home);
                let path = candidates.iter().find(|path| path.exists()).unwrap_or(&candidates[0]).clone();
                files.retain(|file| file.path != path);
                let servers = Target::of_servers(ConfigFile { client, path, scope: Scope::User }, socket)?;
                let additions = (agent.additions)(&folder, &servers.spill);
                groups.push(with_hook(servers, additions));
            }
        }
        for file in files {
            groups.push(vec![Target::of_servers(file, socket)?]);
        }
    }
    Ok(groups)
}

fn with_hook(servers: Target, additions: Vec<Addition>) -> Group {
    // A stub is of no use to a model that cannot explore it.
    let no_tool = servers.additions[0].obstacle.as_ref().map(|_| "it needs the explore tool".to_owned());
    let mut group = vec![Target { serves_hook: true, ..servers }];
    for mut addition in additions {
        addition.obstacle = no_tool.clone().or(addition.obstacle);
        match group.iter_mut().find(|target| target.file.path == addition.file) {
            Some(target) => target.additions.push(addition),
            None => group.push(Target {
                file: ConfigFile { path: addition.file.clone(), ..group[0].file },
                spill: group[0].spill.clone(),
                holds_servers: false,
                serves_hook: false,
                additions: vec![addition],
            }),
        }
    }
    // Settings name a script, and both need the server.
    group.sort_by_key(|target| (!target.holds_servers, target.script().is_none()));
    group
}

fn explore_server(file: &ConfigFile, spill: &Program) -> Addition {
    let client = file.client;
    let path = vec![client.servers_key, EXPLORE_SERVER];
    let entry = (client.explore_entry)(&spill.path, &spill.words(&["mcp"])[1..]);
    let server = Server {
        path: path.iter().map(|&key| key.into()).collect(),
        entry: entry.as_object().cloned().unwrap_or_default(),
    };
    let addition = Addition::new(&file.path, Purpose::ExploreServer, Form::Key(path, entry));
    let is_taken = file.load().is_ok_and(|document| addition.presence(&document) == Presence::Taken);
    let taken = is_taken.then(|| "another server has that name".into());
    Addition { obstacle: taken.or_else(|| (client.forbids_exploring)(&server)), ..addition }
}
