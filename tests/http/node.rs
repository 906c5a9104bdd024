//! A daemon that serves downloads, alone or in a cluster.

use std::fs;
use std::net::Ipv4Addr;

use rustix::process::Signal;
use spill_client::blocking::Client;

use crate::authority::Authority;
use crate::curl::{Answer, with_token};
use crate::own_address;
use crate::support::{Daemon, eventually};

pub const CI: &str = "secret-of-ci";
pub const OPS: &str = "secret-of-ops";
const HTTP_PORT: u16 = 18750;
const PEER_PORT: u16 = 18751;

pub struct Node {
    pub daemon: Daemon,
    pub ip: Ipv4Addr,
    pub base: String,
    /// The keys under `[spill]`, the further keys under `[http]`, and other tables.
    pub spill: String,
    pub http: String,
    pub tables: String,
}

impl Node {
    /// It has the tokens `ci` and `ops`.
    pub fn prepare() -> Self {
        let (daemon, ip) = (Daemon::prepare(""), own_address());
        let (spill, http, tables) = Default::default();
        let mut node = Self { daemon, ip, base: format!("http://{ip}:{HTTP_PORT}"), spill, http, tables };
        node.tables = node.token("ci", CI) + &node.token("ops", OPS);
        node
    }

    pub fn started() -> Self {
        let mut node = Self::prepare();
        node.restart();
        node
    }

    /// Writes a token's file, and gives its table.
    pub fn token(&self, name: &str, secret: &str) -> String {
        let file = self.daemon.path().join(name);
        fs::write(&file, format!("{secret}\n")).unwrap();
        format!("[[http.token]]\nname = \"{name}\"\ntoken_file = {file:?}\n")
    }

    pub fn address(&self) -> String {
        format!("{}:{HTTP_PORT}", self.ip)
    }

    pub fn peer_address(&self) -> String {
        format!("{}:{PEER_PORT}", self.ip)
    }

    pub fn configure(&self) {
        let Self { base, spill, http, tables, .. } = self;
        let listen = format!("listen = \"{}\"\npublic_base_url = \"{base}\"", self.address());
        self.daemon.configure(&format!("{spill}\n[http]\n{listen}\n{http}\n{tables}"));
    }

    pub fn restart(&mut self) {
        self.configure();
        self.daemon.restart();
    }

    pub fn reload(&self) {
        let reloads = || self.daemon.logged().matches("reloaded the configuration").count();
        let before = reloads();
        self.configure();
        self.daemon.signal(Signal::HUP);
        eventually("the reload", || (reloads() > before).then_some(()));
    }

    pub fn client(&self) -> Client {
        self.daemon.client()
    }

    /// Runs `work` on a thread that has another uid. Needs root.
    pub fn as_user<T: Send>(&self, uid: u32, work: impl FnOnce(&Client) -> T + Send) -> T {
        crate::as_user(uid, &self.daemon, work)
    }

    pub fn url(&self, id: impl ToString) -> String {
        format!("{}/spill/{}", self.base, id.to_string())
    }

    /// With the token `ci`.
    pub fn get(&self, id: impl ToString, flags: &[&str]) -> Answer {
        with_token(&self.url(id), CI, flags)
    }

    /// The names of the payloads on its disk.
    pub fn files(&self) -> Vec<String> {
        let names = fs::read_dir(&self.daemon.store).unwrap().map(|entry| entry.unwrap().file_name());
        names.map(|name| name.into_string().unwrap()).filter(|name| name.ends_with(".spill")).collect()
    }
}

/// The nodes `a`, `b` and `c`, which list each other. `adjust` has each before it starts.
pub fn three_nodes(authority: &Authority, adjust: impl Fn(&str, &mut Node)) -> [Node; 3] {
    let (names, mut nodes) = (["a", "b", "c"], [(); 3].map(|()| Node::prepare()));
    let peer = |(name, node): (&&str, &Node)| {
        format!("[[cluster.peer]]\nnode = \"{name}\"\naddress = \"{}\"\n", node.peer_address())
    };
    let peers: String = names.iter().zip(&nodes).map(peer).collect();
    for (name, node) in names.into_iter().zip(&mut nodes) {
        let (folder, listen) = (node.daemon.path(), node.peer_address());
        let (ca_file, pair) = (authority.save(folder), authority.issue(&[name], folder));
        node.tables +=
            &format!("[cluster]\nnode = \"{name}\"\nlisten = \"{listen}\"\nca_file = {ca_file:?}\n");
        node.tables += &(pair + &peers);
        adjust(name, node);
        node.restart();
    }
    nodes
}
