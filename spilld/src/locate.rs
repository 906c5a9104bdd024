//! Finds a result on this node, on its peer or in the archive, and works on it wherever it is.
//!
//! Each request asks afresh. A local copy only saves fetching the bytes again, and never grants access.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spill_proto::{Code, Id, Page, Part, Question, Refusal};

use crate::access::{Access, digest};
use crate::archive::Bucket;
use crate::cluster::Remote;
use crate::content::Content;
use crate::daemon::Daemon;
use crate::query::Stored;
use crate::store::{Opened, Reading, Record, Snapshot, Writer, lost_meanwhile, no_recipe};

/// A result that `access` may see.
pub struct Found {
    pub snapshot: Snapshot,
    pub access: Access,
    place: Place,
}

enum Place {
    Here,
    Peer(Remote),
    Archive(Arc<Bucket>),
}

/// Why a node cannot give a result.
#[derive(Serialize, Deserialize)]
pub struct Missing {
    pub refusal: Refusal,
    /// It has been removed, which the archive may not know yet.
    pub removed: bool,
}

impl From<Refusal> for Missing {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, removed: false }
    }
}

impl From<Missing> for Refusal {
    fn from(missing: Missing) -> Self {
        missing.refusal
    }
}

impl Found {
    pub fn id(&self) -> Id {
        self.snapshot.record.id
    }
}

impl Daemon {
    /// Does not count as use.
    pub async fn find(&self, access: Access, id: Id) -> Result<Found, Refusal> {
        match self.find_here(access, id) {
            Ok(found) => Ok(found),
            Err(missing) => Box::pin(self.find_elsewhere(access, id, missing)).await,
        }
    }

    pub fn find_here(&self, access: Access, id: Id) -> Result<Found, Missing> {
        match self.store.stat(&access, id) {
            Ok(snapshot) => Ok(Found { snapshot, access, place: Place::Here }),
            Err(refusal) => Err(Missing { refusal, removed: self.store.is_removal_unconfirmed(id) }),
        }
    }

    async fn find_elsewhere(&self, access: Access, id: Id, mut missing: Missing) -> Result<Found, Refusal> {
        if let Some(remote) = Remote::holder_of(id, access, &self.settings()) {
            match remote.stat().await {
                Ok(snapshot) => return Ok(Found { snapshot, access, place: Place::Peer(remote) }),
                Err(answer) => missing = answer,
            }
        }
        self.find_in_archive(access, id, missing).await
    }

    /// `missing` is why its holder cannot give the result.
    async fn find_in_archive(&self, access: Access, id: Id, missing: Missing) -> Result<Found, Refusal> {
        let settings = self.settings();
        let Some(bucket) = settings.bucket.clone().filter(|_| !missing.removed) else {
            return Err(missing.refusal);
        };
        match bucket.find(id, &access, &settings.users).await {
            Ok(Some(snapshot)) => Ok(Found { snapshot, access, place: Place::Archive(bucket) }),
            Err(refusal) if missing.refusal.code != Code::Expired => Err(refusal),
            _ => Err(missing.refusal),
        }
    }

    /// The archive's copy, if `refusal` is from a peer that has failed since the result was found there.
    async fn archived_instead(&self, found: &Found, refusal: Refusal) -> Result<Found, Refusal> {
        if !matches!(found.place, Place::Peer(_)) || refusal.code != Code::Unavailable {
            return Err(refusal);
        }
        Box::pin(self.find_in_archive(found.access, found.id(), refusal.into())).await
    }

    /// A file with the bytes, which are fetched into the store if they are elsewhere.
    pub async fn open(&self, found: &Found, part: Part) -> Result<Opened, Refusal> {
        match self.open_where_found(found, part).await {
            Ok(opened) => Ok(opened),
            Err(refusal) => self.open_where_found(&self.archived_instead(found, refusal).await?, part).await,
        }
    }

    async fn open_where_found(&self, found: &Found, part: Part) -> Result<Opened, Refusal> {
        let snapshot = &found.snapshot;
        let size = snapshot.record.extent(part).size;
        match &found.place {
            Place::Here => self.store.open(&found.access, found.id(), part),
            _ if part == Part::Recipe && size == 0 => Err(no_recipe(found.id())),
            Place::Peer(remote) => {
                // Asked even if there is a copy, so that the read counts as use where the result lives.
                remote.read(part, 0..0).await?;
                Box::pin(self.open_cached(snapshot, part, remote.read(part, 0..size))).await
            }
            Place::Archive(bucket) => {
                bucket.renew_after_read(snapshot, self.store.lifetimes());
                let content = async { Ok(bucket.read(found.id(), part, size)) };
                Box::pin(self.open_cached(snapshot, part, content)).await
            }
        }
    }

    async fn open_cached(
        &self,
        snapshot: &Snapshot,
        part: Part,
        content: impl Future<Output = Result<Content, Refusal>>,
    ) -> Result<Opened, Refusal> {
        let Record { id, owner, modified, .. } = snapshot.record;
        let extent = snapshot.record.extent(part);
        let version = postcard::to_stdvec(&(id, owner.uid, part, extent, modified)).unwrap_or_default();
        let copy = Id::new(digest(&[&version]), "").map_err(|_| lost_meanwhile(id))?;
        let _alone = self.fetches.wait_for(copy, 1).await;
        let file = match self.store.open_cached(copy) {
            Some(file) => file,
            None => {
                self.store.cache(copy, &snapshot.record, extent, content.await?.chunks()).await?;
                self.store.open_cached(copy).ok_or_else(|| lost_meanwhile(id))?
            }
        };
        Ok(Opened { snapshot: snapshot.clone(), file })
    }

    /// `range` lies within the part. A peer's bytes pass through without being stored.
    pub async fn read(&self, found: &Found, part: Part, range: Range<u64>) -> Result<Content, Refusal> {
        let found = match &found.place {
            Place::Peer(remote) => match remote.read(part, range.clone()).await {
                Ok(content) => return Ok(content),
                Err(refusal) => &self.archived_instead(found, refusal).await?,
            },
            _ => found,
        };
        Ok(Content::File(self.open(found, part).await?.file, range))
    }

    /// `url` is what `stat` gives for a download.
    pub async fn explore(
        &self,
        found: &Found,
        question: Question,
        url: Option<String>,
    ) -> Result<Page, Refusal> {
        // Two results may live on different nodes, so then both are fetched.
        let found = match (&found.place, question.other) {
            (Place::Peer(remote), None) => match remote.explore(question.clone(), url.clone()).await {
                Ok(page) => return Ok(page),
                Err(refusal) => &self.archived_instead(found, refusal).await?,
            },
            _ => found,
        };
        let other = match question.other {
            Some(other) => Some(self.open_for_worker(&self.find(found.access, other).await?, None).await?),
            None => None,
        };
        let (other, _reading_other) = other.unzip();
        let (stored, _reading) = self.open_for_worker(found, url).await?;
        self.workers.run(found.snapshot.record.owner.uid, stored, other, question).await
    }

    async fn open_for_worker(
        &self,
        found: &Found,
        url: Option<String>,
    ) -> Result<(Stored, Reading), Refusal> {
        let Opened { snapshot, file } = self.open(found, Part::Payload).await?;
        let reading = Reading::of(&file)?;
        if matches!(snapshot.record.writer, Some(Writer::File { .. })) {
            // Its bytes can change in place, so no index of them can be kept.
            self.workers.forget(found.id());
        }
        Ok((Stored { file: file.into(), info: spill_proto::Info { url, ..snapshot.info() } }, reading))
    }

    /// Returns once the result is no longer running, is longer than `beyond`, or `timeout` is up.
    pub async fn wait(&self, found: &Found, beyond: u64, timeout: Duration) -> Result<Snapshot, Refusal> {
        match &found.place {
            Place::Here => {
                let waited = self.store.wait(&found.access, found.id(), beyond);
                let waited = tokio::time::timeout(timeout, waited).await;
                waited.unwrap_or_else(|_| self.store.stat(&found.access, found.id()))
            }
            Place::Peer(remote) if !timeout.is_zero() => match remote.wait(beyond, timeout).await {
                Ok(snapshot) => Ok(snapshot),
                Err(refusal) => Ok(self.archived_instead(found, refusal).await?.snapshot),
            },
            Place::Peer(_) | Place::Archive(_) => Ok(found.snapshot.clone()),
        }
    }

    pub async fn remove(&self, found: &Found) -> Result<(), Refusal> {
        let id = found.id();
        match &found.place {
            Place::Here => {
                self.store.remove(&found.access, id, |record| self.outbox.takes(record))?;
                self.withdraw_soon(id).await;
                return Ok(());
            }
            Place::Peer(remote) => {
                if let Err(refusal) = remote.remove().await {
                    return Box::pin(self.remove(&self.archived_instead(found, refusal).await?)).await;
                }
            }
            Place::Archive(bucket) => bucket.withdraw(id, self.store.lifetimes()).await?,
        }
        self.store.drop_all(|gone| gone == id);
        Ok(())
    }
}
