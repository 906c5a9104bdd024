//! Answers a peer's calls from the local store.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Extension, Router};
use bytes::Bytes;
use serde::Serialize;

use super::wire::{Action, Asker, Call, MAX_WAIT, PATH, REFUSED};
use crate::access::{Access, Party};
use crate::daemon::Daemon;
use crate::locate::Missing;
use crate::net::Connection;

pub fn routes(daemon: Arc<Daemon>) -> Router {
    Router::new().route(PATH, post(receive)).with_state(daemon)
}

async fn receive(
    State(daemon): State<Arc<Daemon>>,
    Extension(connection): Extension<Connection>,
    body: Bytes,
) -> Result<Response, StatusCode> {
    let settings = daemon.settings();
    let listed = settings.peers.as_ref().zip(connection.certificate.as_ref());
    if !listed.is_some_and(|(peers, certificate)| peers.admit(certificate)) {
        tracing::warn!("refused a node whose certificate names none of the peers");
        return Err(StatusCode::FORBIDDEN);
    }
    let call: Call = postcard::from_bytes(&body).map_err(|_| StatusCode::BAD_REQUEST)?;
    if call.id.node() != Some(settings.node()) {
        return Err(StatusCode::MISDIRECTED_REQUEST);
    }
    let answer = answer(&daemon, &connection, call).await;
    Ok(answer.unwrap_or_else(|missing| (REFUSED, encode(&missing)).into_response()))
}

async fn answer(daemon: &Daemon, connection: &Connection, call: Call) -> Result<Response, Missing> {
    let access = match call.asker {
        Asker::User { name, scope } => {
            Access::Party(Party { uid: daemon.settings().users.uid_of(&name), scope })
        }
        Asker::Link(ticket) => Access::Link(ticket),
    };
    let found = daemon.find_here(access, call.id)?;
    Ok(match call.action {
        Action::Wait { beyond, timeout } => {
            encode(&daemon.wait(&found, beyond, timeout.min(MAX_WAIT)).await?)
        }
        Action::Read { part, range } => {
            connection.body(daemon.read(&found, part, range).await?).into_response()
        }
        Action::Explore { query, url } => encode(&daemon.explore(&found, query.into(), url).await?),
        Action::Ask { question, url } => encode(&daemon.explore(&found, question, url).await?),
        Action::Remove => encode(&daemon.remove(&found).await?),
    })
}

fn encode(answer: &impl Serialize) -> Response {
    postcard::to_stdvec(answer).unwrap_or_default().into_response()
}
