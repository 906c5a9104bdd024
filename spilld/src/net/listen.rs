//! Accepts HTTP/1 connections, and bounds what slow or numerous clients can hold.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::body::Body;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::net::sockopt;
use rustls::ServerConfig;
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use super::sendfile::{FileQueue, FileSender};
use crate::content::Content;
use crate::slots::Slots;
use crate::{socket, sys};

const MAX_CONNECTIONS: u64 = 1024;
/// A connection holds up to three descriptors, and most must be left for other work.
const DESCRIPTOR_SHARE: u64 = 16;
/// For the TLS handshake, for the head of a request, and between requests.
const PATIENCE: Duration = Duration::from_secs(10);
/// The kernel drops a client that takes nothing for this long.
const STALL_MS: u32 = 60_000;
const BUFFER_BYTES: usize = 64 << 10;

/// What a handler may know of the connection that a request came on.
#[derive(Clone, Default)]
pub struct Connection {
    /// The client's, verified against the cluster's authority.
    pub certificate: Option<CertificateDer<'static>>,
    /// Only without TLS.
    files: Option<FileQueue>,
}

impl Connection {
    /// Must be sent on this connection.
    pub fn body(&self, content: Content) -> Body {
        match (content, &self.files) {
            (Content::File(file, range), Some(files)) => files.body(file, range),
            (content, _) => Body::from_stream(content.chunks()),
        }
    }
}

/// Serves `routes` in plain HTTP, with the same bounds as the daemon's ports. It raises the process's limit on
/// descriptors to suit them.
pub async fn serve_http(listener: TcpListener, routes: Router) {
    sys::raise_descriptor_limit(MAX_CONNECTIONS * DESCRIPTOR_SHARE);
    serve(listener, || None, routes).await;
}

/// `tls` is asked for each connection, so that a reload renews the certificate.
pub async fn serve(listener: TcpListener, tls: impl Fn() -> Option<Arc<ServerConfig>>, routes: Router) {
    let cap = MAX_CONNECTIONS.min(sys::descriptor_limit() / DESCRIPTOR_SHARE).max(2);
    let (room, by_address) = (Arc::new(Semaphore::new(cap as usize)), Arc::new(Slots::default()));
    while let Ok(place) = room.clone().acquire_owned().await {
        let (stream, client) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                socket::pause_after(error).await;
                continue;
            }
        };
        let Some(slot) = by_address.take(client.ip(), cap / 2) else { continue };
        let (tls, routes) = (tls(), routes.clone());
        tokio::spawn(async move {
            if let Err(error) = greet(stream, tls, routes).await {
                tracing::debug!(%client, "a connection failed: {error:#}");
            }
            drop((place, slot));
        });
    }
}

async fn greet(stream: TcpStream, tls: Option<Arc<ServerConfig>>, routes: Router) -> Result<()> {
    stream.set_nodelay(true)?;
    sockopt::set_tcp_user_timeout(&stream, STALL_MS)?;
    sockopt::set_socket_keepalive(&stream, true)?;
    let Some(tls) = tls else {
        let files = FileQueue::default();
        let connection = Connection { files: Some(files.clone()), ..Connection::default() };
        return converse(FileSender::new(stream, files), connection, routes).await;
    };
    let stream = tokio::time::timeout(PATIENCE, TlsAcceptor::from(tls).accept(stream)).await??;
    let certificate = stream.get_ref().1.peer_certificates().and_then(|chain| chain.first().cloned());
    converse(stream, Connection { certificate, ..Connection::default() }, routes).await
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    connection: Connection,
    routes: Router,
) -> Result<()> {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request| {
        request.extensions_mut().insert(connection.clone());
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    // `writev` has hyper pass a body's buffers on without copying them, which `FileSender` relies on.
    http.writev(true).max_buf_size(BUFFER_BYTES).max_header_size(BUFFER_BYTES);
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    Ok(http.serve_connection(TokioIo::new(stream), service).await?)
}
