//! The `[cluster]` table.

use std::net::SocketAddr;
use std::path::PathBuf;

use http::uri::Authority;
use spill_proto::Id;

use crate::Error;
use crate::http::{KeyPair, listen_address};
use crate::table::Table;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cluster {
    pub node: String,
    pub listen: SocketAddr,
    pub ca_file: PathBuf,
    pub tls: KeyPair,
    /// The only nodes that this one calls or answers. It may list this node, so that all can share one list.
    pub peers: Vec<Peer>,
    /// The name that a user has across the cluster, and their local name or uid.
    pub users: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Peer {
    pub node: String,
    /// `host:port`.
    pub address: String,
    /// The DNS name that its certificate must carry.
    pub cert_name: String,
}

impl Cluster {
    pub(crate) fn read(table: &mut Table) -> Result<Self, Error> {
        let cluster = Self {
            node: table.required("node", node_name)?,
            listen: table.required("listen", listen_address)?,
            ca_file: table.required("ca_file", Table::path)?,
            tls: KeyPair {
                cert_file: table.required("cert_file", Table::path)?,
                key_file: table.required("key_file", Table::path)?,
            },
            peers: table.tables("peer", Peer::read)?,
            users: table.table("users", Table::each_name)?.unwrap_or_default(),
        };
        if let Some(node) = repeated(cluster.peers.iter().map(|peer| &peer.node)) {
            return Err(table.error("peer", format!("lists the node `{node}` twice")));
        }
        if let Some(user) = repeated(cluster.users.iter().map(|(_, local)| local)) {
            return Err(table.error("users", format!("gives the local user {user:?} two names")));
        }
        Ok(cluster)
    }
}

impl Peer {
    fn read(table: &mut Table) -> Result<Self, Error> {
        let node = table.required("node", node_name)?;
        let address = |text: &str| {
            let port = text.parse::<Authority>().ok()?.port_u16();
            (port.is_some() && !text.contains('@')).then(|| text.to_owned())
        };
        Ok(Self {
            address: table.required("address", |table, key| table.parsed(key, "\"host:port\"", address))?,
            cert_name: table.string("cert_name")?.unwrap_or_else(|| node.clone()),
            node,
        })
    }
}

fn node_name<'a>(table: &mut Table<'a>, key: &'a str) -> Result<Option<String>, Error> {
    let expected = format!("up to {} lower-case letters and digits, a letter first", Id::MAX_NODE_LEN);
    table.parsed(key, &expected, |name| {
        let valid = name.starts_with(|first: char| first.is_ascii_lowercase()) && Id::new(0, name).is_ok();
        valid.then(|| name.to_owned())
    })
}

fn repeated<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = std::collections::HashSet::new();
    names.find(|&name| !seen.insert(name))
}
