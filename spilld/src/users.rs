//! The names by which other nodes and the archive know this node's users, whose uids may differ there.

use anyhow::{Context, Result, ensure};
use nix::unistd::User;
use tokio::task::block_in_place;

use crate::settings::{own_uid, uid_of};

/// Owns what belongs to someone with no account here. No process can have this uid.
pub const STRANGER: u32 = u32::MAX;
/// The daemon's own user where it has no account, as in a container. No account's name has a colon.
const NAMELESS_DAEMON: &str = "daemon:";

#[derive(Clone)]
pub struct Users {
    listed: Vec<(String, u32)>,
    host: String,
}

impl Users {
    pub fn new(cluster: Option<&spill_config::Cluster>) -> Result<Self> {
        let mut listed: Vec<(String, u32)> = Vec::new();
        for (name, user) in cluster.iter().flat_map(|cluster| &cluster.users) {
            let uid = uid_of(user).context("`cluster.users`")?;
            ensure!(listed.iter().all(|other| other.1 != uid), "`cluster.users` gives uid {uid} two names");
            listed.push((name.clone(), uid));
        }
        let hostname = || nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { listed, host: cluster.map_or_else(hostname, |cluster| cluster.node.clone()) })
    }

    /// The listed name, else the account's. A bare uid means nothing elsewhere, so it gets a name that only
    /// this node knows.
    pub fn name_of(&self, uid: u32) -> String {
        if let Some((name, _)) = self.listed.iter().find(|listed| listed.1 == uid) {
            return name.clone();
        }
        // Accounts may come from a directory server.
        match block_in_place(|| User::from_uid(uid.into())) {
            Ok(Some(account)) if self.listed.iter().all(|listed| listed.0 != account.name) => account.name,
            Ok(None) if uid == own_uid() => NAMELESS_DAEMON.into(),
            _ => format!("{uid}:{}", self.host),
        }
    }

    /// The one uid that has this name, or [`STRANGER`].
    pub fn uid_of(&self, name: &str) -> u32 {
        let uid = match self.listed.iter().find(|listed| listed.0 == name) {
            Some(&(_, uid)) => Some(uid),
            None if name == NAMELESS_DAEMON => Some(own_uid()),
            None => block_in_place(|| uid_of(name.split(':').next().unwrap_or(name))).ok(),
        };
        uid.filter(|&uid| self.name_of(uid) == name).unwrap_or(STRANGER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn users(host: &str, listed: &[(&str, u32)]) -> Users {
        Users { listed: listed.iter().map(|&(name, uid)| (name.into(), uid)).collect(), host: host.into() }
    }

    #[test]
    fn a_name_crosses_nodes_and_a_bare_uid_does_not() {
        let (a, b) = (users("a", &[("ann", 60_001)]), users("b", &[("ann", 60_002)]));
        assert_eq!(b.uid_of(&a.name_of(60_001)), 60_002);
        assert_eq!(b.uid_of(&a.name_of(0)), 0);
        assert_eq!(b.uid_of(&a.name_of(60_003)), STRANGER);
        assert_eq!(a.uid_of(&a.name_of(60_003)), 60_003);
    }

    #[test]
    fn a_listed_name_is_taken_from_the_account_that_has_it() {
        let node = users("a", &[("root", 60_001)]);
        assert_eq!((node.uid_of("root"), node.name_of(0)), (60_001, "0:a".into()));
        assert_eq!(users("a", &[("admin", 0)]).uid_of("root"), STRANGER);
    }
}
