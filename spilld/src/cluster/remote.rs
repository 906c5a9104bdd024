//! A result on another node.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use reqwest::{Response, StatusCode};
use serde::de::DeserializeOwned;
use spill_proto::{Code, Id, Page, Part, Question, Refusal};
use tokio::time::{sleep, timeout};

use super::Peer;
use super::wire::{Action, Asker, Call, MAX_WAIT, PATH, REFUSED};
use crate::access::Access;
use crate::content::Content;
use crate::locate::Missing;
use crate::settings::Settings;
use crate::store::Snapshot;
use crate::sys::lock;
use crate::users::STRANGER;

/// How long a peer gets for an answer that takes it no work.
const PATIENCE: Duration = Duration::from_secs(3);
/// With `PATIENCE`, it stays within the 4 seconds in which a frozen peer is promised to be found out.
const PROBE_INTERVAL: Duration = Duration::from_millis(500);
/// Ends a call whose own connection has gone dead, although the peer answers others.
const LONGEST_CALL: Duration = Duration::from_secs(35);
const SILENT: &str = "it does not answer";

#[derive(Clone)]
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
        self.promptly(self.snapshot(0, Duration::ZERO)).await?
    }

    pub async fn wait(&self, beyond: u64, timeout: Duration) -> Result<Snapshot, Refusal> {
        self.while_alive(self.snapshot(beyond, timeout.min(MAX_WAIT))).await
    }

    pub async fn read(&self, part: Part, range: Range<u64>) -> Result<Content, Refusal> {
        let response = self.while_alive(self.send(Action::Read { part, range })).await?;
        let chunks = stream::try_unfold((self.clone(), response), |(remote, mut response)| async move {
            let next = async { response.chunk().await.map_err(|error| remote.failed(error)) };
            let chunk =
                remote.while_alive(next).await.map_err(|refusal| io::Error::other(refusal.message))?;
            io::Result::Ok(chunk.map(|chunk| (chunk, (remote, response))))
        });
        Ok(Content::Chunks(chunks.boxed()))
    }

    pub async fn explore(&self, question: Question, url: Option<String>) -> Result<Page, Refusal> {
        self.while_alive(self.ask(Action::Ask { question, url })).await
    }

    pub async fn remove(&self) -> Result<(), Refusal> {
        self.while_alive(self.ask(Action::Remove)).await
    }

    /// For a call that takes the peer no work.
    async fn promptly<T>(&self, call: impl Future<Output = T>) -> Result<T, Missing> {
        self.check_not_just_silent()?;
        timeout(PATIENCE, call).await.map_err(|_| {
            *lock(&self.peer.found_silent) = Some(Instant::now());
            self.unavailable(SILENT)
        })
    }

    /// For a call that may rightly take long. Other calls show meanwhile whether the peer is frozen.
    async fn while_alive<T>(&self, call: impl Future<Output = Result<T, Missing>>) -> Result<T, Refusal> {
        self.check_not_just_silent()?;
        let silence = async {
            loop {
                sleep(PROBE_INTERVAL).await;
                // Any answer will do, even that the result has gone.
                if let Err(silent) = Box::pin(self.promptly(self.snapshot(0, Duration::ZERO))).await {
                    return silent;
                }
            }
        };
        tokio::select! {
            biased;
            answer = timeout(LONGEST_CALL, call) => Ok(answer.map_err(|_| self.unavailable(SILENT))??),
            silent = silence => Err(silent.into()),
        }
    }

    /// One request can make several calls, and must not wait for the same silence in each.
    fn check_not_just_silent(&self) -> Result<(), Missing> {
        let found_silent = *lock(&self.peer.found_silent);
        match found_silent {
            Some(when) if when.elapsed() < PROBE_INTERVAL => Err(self.unavailable(SILENT)),
            _ => Ok(()),
        }
    }

    async fn snapshot(&self, beyond: u64, timeout: Duration) -> Result<Snapshot, Missing> {
        let mut snapshot: Snapshot = self.ask(Action::Wait { beyond, timeout }).await?;
        snapshot.record.owner.uid = self.uid;
        Ok(snapshot)
    }

    async fn ask<T: DeserializeOwned>(&self, action: Action) -> Result<T, Missing> {
        self.decode(self.send(action).await?).await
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
