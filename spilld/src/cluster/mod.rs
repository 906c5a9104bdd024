//! Calls between nodes, over mutual TLS. [`remote`] makes them, and [`serve`] answers from the local store
//! alone, so no call is ever passed on.

mod remote;
mod serve;
mod wire;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use remote::Remote;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, DnsName, ServerName};
use rustls::server::ParsedCertificate;
pub use serve::routes;

use crate::tls;

/// Longer than a peer gets for an answer. Else a probe of a frozen peer would fail early, and not count as silence.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Shorter than a peer keeps an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

/// The allowlist.
pub struct Peers {
    pub server_tls: Arc<ServerConfig>,
    list: Vec<Arc<Peer>>,
}

struct Peer {
    node: String,
    cert_name: DnsName<'static>,
    /// It can reach only this peer's address.
    client: reqwest::Client,
    /// When it last failed to answer in time.
    found_silent: Mutex<Option<Instant>>,
}

impl Peers {
    pub fn new(cluster: &spill_config::Cluster) -> Result<Self> {
        let (server_tls, client_tls) = tls::mutual(&cluster.tls, &cluster.ca_file)?;
        let peer = |peer: &spill_config::Peer| {
            let cert_name = DnsName::try_from(peer.cert_name.clone())
                .with_context(|| format!("the `cert_name` of node {}", peer.node))?;
            let client = reqwest::Client::builder()
                .tls_backend_preconfigured(client_tls.clone())
                .dns_resolver(OneAddress(peer.address.clone()))
                .no_proxy()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT)
                .pool_idle_timeout(IDLE_TIMEOUT)
                .build()?;
            Ok(Arc::new(Peer { node: peer.node.clone(), cert_name, client, found_silent: Mutex::default() }))
        };
        let others = cluster.peers.iter().filter(|peer| peer.node != cluster.node);
        Ok(Self { server_tls, list: others.map(peer).collect::<Result<_>>()? })
    }

    /// Whether a certificate that the authority has signed is a listed node's.
    fn admit(&self, certificate: &CertificateDer) -> bool {
        let Ok(certificate) = ParsedCertificate::try_from(certificate) else { return false };
        let names = self.list.iter().map(|peer| ServerName::DnsName(peer.cert_name.clone()));
        names.into_iter().any(|name| rustls::client::verify_server_name(&certificate, &name).is_ok())
    }
}

/// A URL names the certificate to expect, and this says where to connect.
struct OneAddress(String);

impl Resolve for OneAddress {
    fn resolve(&self, _: Name) -> Resolving {
        let address = self.0.clone();
        Box::pin(async move { Ok(Box::new(tokio::net::lookup_host(address).await?) as Addrs) })
    }
}
