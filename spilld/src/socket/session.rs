//! One client's connection: a greeting, then one request and its reply at a time.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::process::Pid;
use spill_proto::{
    Caller, Code, Id, Info, Label, Operation, PROTOCOLS, Question, Refusal, Reply, Request, Saving, frame,
};

use super::packets::{Packets, malformed};
use super::upload;
use crate::access::{Access, Party};
use crate::daemon::{Daemon, VERSION};
use crate::locate::Found;
use crate::settings::is_administrator;
use crate::slots::Slot;
use crate::store::{Record, Snapshot, Writer};

/// How many pages and lists one user may have in the daemon's memory. Further requests wait.
const MAX_LARGE_REPLIES: u64 = 16;
/// A preview of up to this size is no large reply, so a stub never waits behind queries.
const SMALL_PREVIEW_BYTES: u64 = 256 << 10;

type Answer = Result<(Reply, Option<OwnedFd>), Refusal>;

struct Session {
    daemon: Arc<Daemon>,
    packets: Packets,
    uid: u32,
    /// `None` for a client in a namespace that the daemon cannot see into.
    process: Option<Pid>,
    /// Whether the two sides have a protocol version in common.
    agreed: bool,
}

pub async fn run(daemon: Arc<Daemon>, packets: Packets, uid: u32, process: Option<Pid>, _slot: Slot) {
    let mut session = Session { daemon, packets, uid, process, agreed: false };
    if let Err(error) = session.serve().await
        && matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::TimedOut)
    {
        tracing::info!(uid, "closing a connection: {error}");
    }
    session.packets.descriptor_taken().await;
}

fn may_have_large_reply(request: &Request) -> bool {
    match request {
        Request::Ask { question: Question { operation: Operation::Preview { budget }, .. }, .. } => {
            *budget > SMALL_PREVIEW_BYTES
        }
        request => matches!(request, Request::Explore { .. } | Request::Ask { .. } | Request::List { .. }),
    }
}

impl Session {
    async fn serve(&mut self) -> io::Result<()> {
        // A command that follows an edit of the file then sees its effect.
        self.daemon.reload_if_changed().await;
        let mut reloaded = self.daemon.reloaded.subscribe();
        loop {
            let request = tokio::select! {
                biased;
                request = self.packets.request() => request?,
                // Clients fetch the settings when they connect.
                _ = reloaded.changed(), if self.agreed => return Ok(()),
            };
            self.packets.descriptor_taken().await;
            // Boxed, so that an idle connection does not carry the state of the largest operation.
            Box::pin(self.handle(request)).await?;
        }
    }

    async fn handle(&mut self, request: Request) -> io::Result<()> {
        let mut _room = None;
        let answer = match request {
            Request::Hello { protocols } => {
                self.agreed = PROTOCOLS.agree(protocols).is_some();
                Ok((
                    Reply::Hello { protocols: PROTOCOLS, version: VERSION.into(), pid: std::process::id() },
                    None,
                ))
            }
            Request::Stop if is_administrator(self.uid) => {
                let sent = self.packets.send(Reply::Done, None).await;
                self.daemon.stop.notify_one();
                return sent;
            }
            Request::Stop => Err(Code::Denied.because("only root and the daemon's own user may stop it")),
            _ if !self.agreed => return Err(malformed(frame::Error::Unexpected)),
            Request::Tally(saving) => {
                self.daemon.store.tally(self.uid, &saving);
                return Ok(());
            }
            Request::Put { caller, label, nonce, size, recipe_size } => {
                let stored = self.put(&caller, label, nonce, [size, recipe_size]).await?;
                stored.map(|snapshot| (Reply::Info(self.info(&caller, &snapshot)), None))
            }
            request => {
                let work = async {
                    if may_have_large_reply(&request) {
                        _room = Some(self.daemon.large_replies.wait_for(self.uid, MAX_LARGE_REPLIES).await);
                    }
                    self.answer(request).await
                };
                tokio::select! {
                    biased;
                    answer = work => answer,
                    () = self.packets.hung_up() => return Ok(()),
                }
            }
        };
        if answer.is_err() && self.daemon.store.was_deleted() {
            // A client whose connection is closed tries again, and then finds the next daemon.
            self.daemon.stop.notify_one();
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        let (reply, descriptor) = answer.unwrap_or_else(|refusal| (Reply::Refused(refusal), None));
        self.packets.send(reply, descriptor).await
    }

    async fn answer(&self, request: Request) -> Answer {
        let (daemon, store) = (&self.daemon, &self.daemon.store);
        let reply = match request {
            Request::Create { caller, label, kind } => {
                let (snapshot, descriptor) = daemon.create(self.party(&caller), label, kind)?;
                self.keep_alive(&caller, snapshot.record.id);
                daemon.workers.warm(self.uid);
                return Ok((Reply::Info(self.info(&caller, &snapshot)), Some(descriptor)));
            }
            Request::Rewind { caller, id } => {
                let slot = daemon.writer_slot(self.uid)?;
                let (snapshot, descriptor) = store.rewind(&self.access(&caller), id, slot)?;
                return Ok((Reply::Info(self.info(&caller, &snapshot)), Some(descriptor)));
            }
            Request::Open { caller, id, part } => {
                let opened = daemon.open(&self.find(&caller, id).await?, part).await?;
                let size = opened.snapshot.record.extent(part).size;
                let info = Info { size, ..self.info(&caller, &opened.snapshot) };
                return Ok((Reply::Info(info), Some(opened.file.into())));
            }
            Request::Finish { caller, id, size } => {
                let access = self.access(&caller);
                store.finish(&access, id, size)?;
                Reply::Info(self.info(&caller, &store.wait(&access, id, u64::MAX).await?))
            }
            Request::Wait { caller, id, beyond, timeout } => Reply::Info(
                self.info(&caller, &daemon.wait(&self.find(&caller, id).await?, beyond, timeout).await?),
            ),
            Request::Explore { caller, id, query } => self.explore(&caller, id, query.into()).await?,
            Request::Ask { caller, id, question } => self.explore(&caller, id, question).await?,
            Request::List { caller } => {
                let settings = daemon.settings();
                let describe = |record: &Record, expires| Info {
                    url: settings.url(&caller, record),
                    ..record.info(expires)
                };
                Reply::List(store.list(self.party(&caller), describe))
            }
            Request::Remove { caller, id } => {
                daemon.remove(&self.find(&caller, id).await?).await.map(|()| Reply::Done)?
            }
            Request::Renew { caller, mut ids } => {
                let access = self.access(&caller);
                ids.retain(|&id| store.renew(&access, id).map(|()| self.keep_alive(&caller, id)).is_err());
                Reply::Gone(ids)
            }
            Request::Link { caller, id, lifetime } => {
                Reply::Link(daemon.link(self.access(&caller), id, lifetime).await?)
            }
            Request::CheckSize { size } => {
                daemon.reload_if_changed().await;
                store
                    .check_size(size)
                    .inspect_err(|refusal| self.log_refused(size, refusal))
                    .map(|()| Reply::Done)?
            }
            Request::Settings => Reply::Settings(daemon.settings().for_clients()),
            Request::Status => Reply::Status(daemon.status(self.uid)),
            Request::Hello { .. } | Request::Stop | Request::Tally(_) | Request::Put { .. } => {
                unreachable!("`handle` takes these")
            }
        };
        Ok((reply, None))
    }

    async fn put(
        &self,
        caller: &Caller,
        label: Label,
        nonce: u128,
        sizes: [u64; 2],
    ) -> io::Result<Result<Snapshot, Refusal>> {
        let record = Record::new(self.daemon.id_for(self.uid, nonce), self.party(caller), label, Writer::Put);
        let stored = upload::receive(&self.daemon, &self.packets, record, sizes).await?;
        match &stored {
            Ok(snapshot) => {
                self.keep_alive(caller, snapshot.record.id);
                self.daemon.workers.warm(self.uid);
            }
            Err(refusal) => self.log_refused(sizes[0], refusal),
        }
        Ok(stored)
    }

    fn log_refused(&self, size: u64, refusal: &Refusal) {
        tracing::info!(uid = self.uid, size, "refused a result: {refusal}");
    }

    async fn explore(&self, caller: &Caller, id: Id, question: Question) -> Result<Reply, Refusal> {
        let found = self.find(caller, id).await?;
        let url = self.daemon.settings().url(caller, &found.snapshot.record);
        // A preview is counted with the stub that shows it.
        let counts = *caller != Caller::Owner && !matches!(question.operation, Operation::Preview { .. });
        let page = self.daemon.explore(&found, question, url).await?;
        if let Some(tool) = found.snapshot.record.label.tool.filter(|_| counts) {
            let image_bytes = page.image.as_ref().map_or(0, |image| image.bytes.len().div_ceil(3) * 4);
            let shown_bytes = (page.status.len() + 1 + page.body.len() + image_bytes) as u64;
            self.daemon.store.tally(self.uid, &Saving { tool, shown_bytes, ..Saving::default() });
        }
        Ok(Reply::Page(page))
    }

    /// A server on stdio has one conversation, which can come back to its results for as long as it runs.
    fn keep_alive(&self, caller: &Caller, id: Id) {
        if let Some(process) = self.process.filter(|_| *caller == Caller::local()) {
            self.daemon.store.keep_for(process, id);
        }
    }

    async fn find(&self, caller: &Caller, id: Id) -> Result<Found, Refusal> {
        self.daemon.find(self.access(caller), id).await
    }

    fn party(&self, caller: &Caller) -> Party {
        self.daemon.settings().party(self.uid, caller)
    }

    fn access(&self, caller: &Caller) -> Access {
        Access::Party(self.party(caller))
    }

    fn info(&self, caller: &Caller, snapshot: &Snapshot) -> Info {
        Info { url: self.daemon.settings().url(caller, &snapshot.record), ..snapshot.info() }
    }
}
