//! The async front. Like `tokio::fs`, it runs the blocking calls on tokio's blocking threads.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::time::Duration;

use spill_proto::{Caller, Id, Info, Label, Page, Question, Status, WriterKind};

use crate::blocking::{self, Reader};
use crate::call::OwnedCall;
use crate::writer::{Pending, Staged, Writer};
use crate::{Builder, Cancel, Result, ToolCall};

/// A handle on the daemon, for tokio. Clones share a few connections, and reconnect by themselves.
///
/// Dropping a call's future cancels the call. [`blocking::Client`] has the same calls, and describes them.
#[derive(Clone)]
pub struct Client(blocking::Client);

impl From<blocking::Client> for Client {
    fn from(client: blocking::Client) -> Self {
        Self(client)
    }
}

impl Client {
    /// Connects with the defaults. [`Builder`] has the options.
    pub async fn connect() -> Result<Self> {
        Builder::new().connect().await
    }

    pub fn blocking(&self) -> &blocking::Client {
        &self.0
    }

    #[must_use]
    pub fn with_caller(&self, caller: Caller) -> Self {
        Self(self.0.with_caller(caller))
    }

    pub fn url(&self, id: Id) -> Option<String> {
        self.0.url(id)
    }

    /// Takes a tool result as JSON and returns what the model should get. A small one comes straight back.
    pub async fn rewrite<'c>(&self, call: impl Into<ToolCall<'c>>, result: String) -> String {
        let call = call.into();
        if self.0.surely_fits(call, result.as_bytes()) {
            return result;
        }
        self.run_call(call, |client, call| match client.rewrite(call, result.as_bytes()) {
            Some(rewritten) => rewritten.json,
            None => result,
        })
        .await
    }

    /// Answers a call of the explore tool with a tool result, as JSON.
    pub async fn call_tool(&self, host: Option<&str>, arguments: serde_json::Value) -> String {
        self.run_call(ToolCall { host, ..ToolCall::default() }, move |client, call| {
            client.call_tool(call.host, &arguments)
        })
        .await
    }

    pub async fn stub<'c>(&self, call: impl Into<ToolCall<'c>>, info: Info, failed: bool) -> String {
        self.run_call(call.into(), move |client, call| client.stub(call, &info, failed)).await
    }

    pub async fn put(&self, label: Label, bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Info> {
        self.run(move |client| client.put(label, bytes.as_ref())).await
    }

    pub async fn create(&self, label: Label) -> Result<Writer> {
        let (pipe, pending) = self.run(|client| client.create_kind(label, WriterKind::Stream)).await?;
        Writer::new(pipe, pending)
    }

    pub async fn create_raw(&self, label: Label) -> Result<(OwnedFd, Pending)> {
        let (pipe, pending) = self.run(|client| client.create_raw(label)).await?;
        Ok((pipe, Pending(pending)))
    }

    pub async fn create_file(&self, label: Label, size: u64) -> Result<(File, Pending)> {
        let (file, pending) = self.run(move |client| client.create_file(label, size)).await?;
        Ok((file, Pending(pending)))
    }

    pub async fn create_path(&self, label: Label) -> Result<Staged> {
        self.run(|client| client.create_path(label)).await.map(Staged)
    }

    /// The reader blocks, as any file does.
    pub async fn open(&self, id: Id) -> Result<Reader> {
        self.run(move |client| client.open(id)).await
    }

    pub async fn original(&self, id: Id) -> Result<Vec<u8>> {
        self.run(move |client| client.original(id)).await
    }

    pub async fn info(&self, id: Id) -> Result<Info> {
        self.run(move |client| client.info(id)).await
    }

    pub async fn wait(&self, id: Id, beyond: u64, timeout: Duration) -> Result<Info> {
        self.run(move |client| client.wait(id, beyond, timeout)).await
    }

    pub async fn explore(&self, id: Id, question: impl Into<Question>) -> Result<Page> {
        let question = question.into();
        self.run(move |client| client.explore(id, question)).await
    }

    pub async fn list(&self) -> Result<Vec<Info>> {
        self.run(blocking::Client::list).await
    }

    pub async fn remove(&self, id: Id) -> Result<()> {
        self.run(move |client| client.remove(id)).await
    }

    pub async fn status(&self) -> Result<Status> {
        self.run(blocking::Client::status).await
    }

    pub async fn link(&self, id: Id, lifetime: Duration) -> Result<String> {
        self.run(move |client| client.link(id, lifetime)).await
    }

    async fn run_call<T: Send + 'static>(
        &self,
        call: ToolCall<'_>,
        work: impl FnOnce(&blocking::Client, ToolCall) -> T + Send + 'static,
    ) -> T {
        let call = OwnedCall::new(call);
        self.run(move |client| work(client, call.as_call())).await
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&blocking::Client) -> T + Send + 'static,
    ) -> T {
        let guard = CancelOnDrop(Cancel::default());
        let client = self.0.with_cancel(guard.0.clone());
        offload(move || work(&client)).await
    }
}

struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub(crate) async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
