//! What a running daemon holds, and the operations that concern only this node.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use spill_proto::{Code, Id, Label, Refusal, Status, WriterKind};
use tokio::sync::{Notify, watch};

use crate::access::{Access, Party, Ticket, digest, random};
use crate::archive::{Health, Outbox};
use crate::clock::Time;
use crate::query::Workers;
use crate::settings::Settings;
use crate::slots::{Slot, Slots};
use crate::store::{Snapshot, Store};
use crate::{reload, sys};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Daemon {
    pub store: Store,
    pub workers: Workers,
    pub settings: watch::Sender<Arc<Settings>>,
    pub config_source: reload::Source,
    /// Ticks when the configuration has been reloaded.
    pub reloaded: watch::Sender<()>,
    pub stop: Notify,
    pub connections: Arc<Slots>,
    pub writers: Arc<Slots>,
    /// Puts that each have a thread for the moment.
    pub put_threads: Arc<Slots>,
    /// Pages and lists in memory, which can each be megabytes.
    pub large_replies: Arc<Slots>,
    /// Copies on their way in, so that each is fetched once.
    pub fetches: Arc<Slots<Id>>,
    pub http_address: OnceLock<SocketAddr>,
    pub outbox: Arc<Outbox>,
    pub archive_health: Health,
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

    /// A URL that downloads the result without a token, through any node.
    pub async fn link(&self, access: Access, id: Id, lifetime: Duration) -> Result<String, Refusal> {
        let settings = self.settings();
        let scheme = if settings.http_tls.is_some() { "https" } else { "http" };
        let base = match (&settings.config.http.public_base_url, self.http_address.get()) {
            (Some(base), _) => base.clone(),
            (None, Some(address)) if !address.ip().is_unspecified() => format!("{scheme}://{address}"),
            (None, Some(_)) => {
                let advice = "the daemon does not know its own address. Set `public_base_url` under [http]";
                return Err(Code::Unavailable.because(advice));
            }
            (None, None) => {
                let advice = "downloads are off. Set `listen` under [http] and restart the daemon";
                return Err(Code::Unavailable.because(advice));
            }
        };
        let record = self.find(access, id).await?.snapshot.record;
        let ticket = Ticket::issue(&record, (Time::now() + lifetime).seconds() + 1);
        Ok(format!("{base}/spill/{id}?{}", ticket.query()))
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
            archive: self.archive_status(),
        }
    }
}
