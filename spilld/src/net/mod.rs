//! All that faces the network. It has threads of its own, so no crowd of clients can hold up the socket.

mod listen;
mod sendfile;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
pub use listen::{Connection, serve_http};
use tokio::runtime::Runtime;

use crate::daemon::Daemon;
use crate::{archive, cluster, http, sys};

/// Starts what the configuration asks for, on the sockets that systemd `passed` where they fit.
pub fn start(daemon: &Arc<Daemon>, mut passed: Vec<TcpListener>) -> Result<()> {
    let config = &daemon.settings().config;
    if config.http.listen.is_none() && config.cluster.is_none() && config.archive.is_none() {
        return Ok(());
    }
    let runtime: &Runtime = Box::leak(Box::new(sys::runtime("spilld-net")?));
    let _inside = runtime.enter();
    if let Some(address) = config.http.listen {
        let listener = bind(address, &mut passed).context("`http.listen`")?;
        let address = listener.local_addr()?;
        tracing::info!("serving downloads on {address}");
        daemon.http_address.get_or_init(|| address);
        let (routes, daemon) = (http::routes(daemon.clone()), daemon.clone());
        tokio::spawn(listen::serve(listener, move || daemon.settings().http_tls.clone(), routes));
    }
    if let Some(cluster) = &config.cluster {
        let listener = bind(cluster.listen, &mut passed).context("`cluster.listen`")?;
        tracing::info!("serving peers on {} as node {}", listener.local_addr()?, cluster.node);
        let (routes, daemon) = (cluster::routes(daemon.clone()), daemon.clone());
        let tls = move || daemon.settings().peers.as_ref().map(|peers| peers.server_tls.clone());
        tokio::spawn(listen::serve(listener, tls, routes));
    }
    if config.archive.is_some() {
        archive::start(daemon);
    }
    Ok(())
}

fn bind(address: SocketAddr, passed: &mut Vec<TcpListener>) -> Result<tokio::net::TcpListener> {
    let listener = match passed.iter().position(|it| it.local_addr().is_ok_and(|it| it == address)) {
        Some(index) => passed.swap_remove(index),
        None => TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?,
    };
    listener.set_nonblocking(true)?;
    Ok(listener.try_into()?)
}
