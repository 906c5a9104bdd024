//! What a running daemon holds, and the operations that its socket, HTTP and peers have in common.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use spill_proto::{Code, Id, Info, Label, Page, Part, Query, Refusal, Status, WriterKind};
use tokio::sync::{Notify, watch};

use crate::access::{Access, Party, digest, random};
use crate::query::Workers;
use crate::settings::Settings;
use crate::slots::{Slot, Slots};
use crate::store::{Opened, Reading, Snapshot, Store, Writer};
use crate::sys;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Daemon {
    pub store: Store,
    pub workers: Workers,
    pub settings: watch::Sender<Arc<Settings>>,
    /// Ticks when the configuration has been reloaded.
    pub reloaded: watch::Sender<()>,
    pub stop: Notify,
    pub connections: Arc<Slots>,
    pub writers: Arc<Slots>,
    /// Pages and lists in memory, which can each be megabytes.
    pub large_replies: Arc<Slots>,
    pub http_address: OnceLock<SocketAddr>,
}

impl Daemon {
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    /// The same nonce from the same uid gives the same id, and no uid can aim at another's.
    pub fn id_for(&self, uid: u32, nonce: u128) -> Id {
        let bits = digest(&[&uid.to_le_bytes(), &nonce.to_le_bytes()]);
        Id::new(bits, self.settings().node()).expect("the node's name was checked with the configuration")
    }

    pub fn create(
        &self,
        party: Party,
        label: Label,
        kind: WriterKind,
    ) -> Result<(Snapshot, OwnedFd), Refusal> {
        if matches!(kind, WriterKind::File { .. }) && !self.settings().trusts(party.uid) {
            return Err(Code::Denied.because(
                "a writable file cannot be capped, so only `trusted_users` get one. Use a raw descriptor or a path",
            ));
        }
        self.store.create(self.id_for(party.uid, random()), party, label, kind, self.writer_slot(party.uid)?)
    }

    pub fn writer_slot(&self, uid: u32) -> Result<Slot, Refusal> {
        let cap = self.settings().config.spill.store.max_writers.min(sys::descriptor_limit() / 16).max(1);
        self.writers.take(uid, cap).ok_or_else(|| {
            Code::Limit.because(format!("you have {cap} writers open (max_writers). Finish one first"))
        })
    }

    pub async fn open(&self, access: &Access, id: Id, part: Part) -> Result<Opened, Refusal> {
        self.store.open(access, id, part).await
    }

    /// `describe` turns the result into what the page's status says about it.
    pub async fn explore(
        &self,
        access: &Access,
        id: Id,
        query: Query,
        describe: impl Fn(&Snapshot) -> Info,
    ) -> Result<(Snapshot, Page), Refusal> {
        let Opened { snapshot, file } = self.open(access, id, Part::Payload).await?;
        let _reading = Reading::of(&file)?;
        if matches!(snapshot.record.writer, Some(Writer::File { .. })) {
            // Its bytes can change in place, so no index of them can be kept.
            self.workers.forget(id);
        }
        let page =
            self.workers.run(snapshot.record.owner.uid, file.into(), describe(&snapshot), query).await?;
        Ok((snapshot, page))
    }

    pub async fn wait(
        &self,
        access: &Access,
        id: Id,
        beyond: u64,
        timeout: Duration,
    ) -> Result<Snapshot, Refusal> {
        let waited = tokio::time::timeout(timeout, self.store.wait(access, id, beyond)).await;
        waited.unwrap_or_else(|_| self.store.stat(access, id))
    }

    pub async fn remove(&self, access: &Access, id: Id) -> Result<(), Refusal> {
        self.store.remove(access, id)
    }

    pub async fn link(&self, _access: &Access, _id: Id, _lifetime: Duration) -> Result<String, Refusal> {
        Err(Code::Unavailable.because("downloads are off. Set `listen` under [http] and restart the daemon"))
    }

    pub fn status(&self, uid: u32) -> Status {
        let (settings, usage) = (self.settings(), self.store.usage(Some(uid)));
        let store = &settings.config.spill.store;
        Status {
            pid: std::process::id(),
            version: VERSION.into(),
            dir: self.store.path().to_string_lossy().into_owned().into(),
            entries: usage.entries,
            max_entries: store.max_entries,
            used_bytes: usage.bytes,
            max_total_bytes: store.max_total_bytes,
            max_file_bytes: store.max_file_bytes,
            savings: self.store.savings(uid),
            http: self.http_address.get().map(ToString::to_string),
            node: settings.config.cluster.as_ref().map(|cluster| cluster.node.clone()),
            archive: None,
        }
    }
}
