//! A result on another node.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Response, StatusCode};
use serde::de::DeserializeOwned;
use spill_proto::{Code, Id, Page, Part, Question, Refusal};

use super::wire::{Action, Asker, Call, MAX_WAIT, PATH, REFUSED};
use super::{Peer, READ_TIMEOUT};
use crate::access::Access;
use crate::content::Content;
use crate::locate::Missing;
use crate::settings::Settings;
use crate::store::Snapshot;
use crate::users::STRANGER;

/// How long a peer gets for an answer that takes it no work.
const PATIENCE: Duration = Duration::from_secs(4);

pub struct Remote {
    peer: Arc<Peer>,
    id: Id,
    asker: Asker,
    /// Whose it is here, if the peer admits the asker.
    uid: u32,
}

impl Remote {
    /// An id only picks from the allowlist. No part of it goes into an address.
    pub fn holder_of(id: Id, access: Access, settings: &Settings) -> Option<Self> {
        let peer = settings.peers.as_ref()?.list.iter().find(|peer| id.node() == Some(&peer.node))?.clone();
        let (asker, uid) = match access {
            Access::Party(party) => {
                (Asker::User { name: settings.users.name_of(party.uid), scope: party.scope }, party.uid)
            }
            Access::Link(ticket) => (Asker::Link(ticket), STRANGER),
        };
        Some(Self { peer, id, asker, uid })
    }

    pub async fn stat(&self) -> Result<Snapshot, Missing> {
        self.snapshot(0, Duration::ZERO).await
    }

    pub async fn wait(&self, beyond: u64, timeout: Duration) -> Result<Snapshot, Refusal> {
        Ok(self.snapshot(beyond, timeout.min(MAX_WAIT)).await?)
    }

    async fn snapshot(&self, beyond: u64, timeout: Duration) -> Result<Snapshot, Missing> {
        let mut snapshot: Snapshot = self.ask(Action::Wait { beyond, timeout }, timeout + PATIENCE).await?;
        snapshot.record.owner.uid = self.uid;
        Ok(snapshot)
    }

    pub async fn read(&self, part: Part, range: Range<u64>) -> Result<Content, Refusal> {
        let response = self.send(Action::Read { part, range }).await?;
        Ok(Content::Chunks(response.bytes_stream().map_err(io::Error::other).boxed()))
    }

    pub async fn explore(&self, question: Question, url: Option<String>) -> Result<Page, Refusal> {
        Ok(self.ask(Action::Ask { question, url }, READ_TIMEOUT).await?)
    }

    pub async fn remove(&self) -> Result<(), Refusal> {
        Ok(self.ask(Action::Remove, READ_TIMEOUT).await?)
    }

    async fn ask<T: DeserializeOwned>(&self, action: Action, limit: Duration) -> Result<T, Missing> {
        let answer = tokio::time::timeout(limit, async { self.decode(self.send(action).await?).await });
        answer.await.unwrap_or_else(|_| Err(self.unavailable("it does not answer")))
    }

    async fn send(&self, action: Action) -> Result<Response, Missing> {
        let call = Call { asker: self.asker.clone(), id: self.id, action };
        let request = self.peer.client.post(format!("https://{}{PATH}", self.peer.cert_name.as_ref()));
        let sent = request.body(postcard::to_stdvec(&call).unwrap_or_default()).send().await;
        let response = sent.map_err(|error| self.failed(error))?;
        Err(match response.status() {
            StatusCode::OK => return Ok(response),
            REFUSED => self.decode(response).await?,
            StatusCode::FORBIDDEN => self.unavailable("this node's certificate is not on its list of peers"),
            StatusCode::MISDIRECTED_REQUEST => {
                self.unavailable("its `address` leads to another node, and no call is forwarded twice")
            }
            status => {
                self.unavailable(&format!("it answered {status}, so it may run another version of spilld"))
            }
        })
    }

    async fn decode<T: DeserializeOwned>(&self, response: Response) -> Result<T, Missing> {
        let body = response.bytes().await.map_err(|error| self.failed(error))?;
        postcard::from_bytes(&body).map_err(|_| self.unavailable("its answer is malformed"))
    }

    fn failed(&self, error: reqwest::Error) -> Missing {
        self.unavailable(&anyhow::Error::new(error).root_cause().to_string())
    }

    fn unavailable(&self, why: &str) -> Missing {
        let node = &self.peer.node;
        tracing::warn!("cannot ask node {node}: {why}");
        let message = format!("cannot ask node {node}, which this id names: {why}. Try again later");
        Code::Unavailable.because(message).into()
    }
}
