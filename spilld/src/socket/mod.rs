//! The Unix socket that clients use.

mod packets;
mod path;
mod session;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use packets::Packets;
pub use path::{SocketFile, is_listening};
use rustix::process::Pid;
use spill_proto::{Code, Reply};
use tokio_seqpacket::UnixSeqpacketListener;

use crate::daemon::Daemon;
use crate::slots::Slots;
use crate::sys;

/// How many of a user's surplus connections are told why they are refused. The rest are just closed.
const MAX_REFUSALS: u64 = 16;

pub async fn serve(daemon: Arc<Daemon>, mut listener: UnixSeqpacketListener) {
    let refusals = Arc::new(Slots::default());
    loop {
        let socket = match listener.accept().await {
            Ok(socket) => socket,
            Err(error) => {
                pause_after(error).await;
                continue;
            }
        };
        let Ok(peer) = socket.peer_cred() else { continue };
        let uid = peer.uid();
        let process = peer.pid().and_then(Pid::from_raw);
        // A connection holds up to three descriptors, and one user must leave some for the others.
        let cap =
            daemon.settings().config.spill.store.max_connections.min(sys::descriptor_limit() / 4).max(1);
        let mut packets = Packets::new(socket);
        if let Some(slot) = daemon.connections.take(uid, cap) {
            tokio::spawn(session::run(daemon.clone(), packets, uid, process, slot));
        } else if let Some(slot) = refusals.take(uid, MAX_REFUSALS) {
            let message =
                format!("you have {cap} connections to the daemon (max_connections). Close some first");
            tokio::spawn(async move {
                // Closing with their hello unread would reset the connection before they saw the reason.
                let _ = tokio::time::timeout(Duration::from_secs(1), packets.request()).await;
                let _ = packets.send(Reply::Refused(Code::Limit.because(message)), None).await;
                drop(slot);
            });
        }
    }
}

/// Out of descriptors, `accept` fails while the listener stays readable, so trying again at once would spin.
pub async fn pause_after(error: std::io::Error) {
    tracing::warn!("cannot accept a connection: {error}");
    tokio::time::sleep(Duration::from_millis(250)).await;
}
