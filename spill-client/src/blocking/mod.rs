//! The blocking front. It needs no runtime; the async [`crate::Client`] runs these same calls off its threads.

mod ends;
mod reader;
mod staged;
mod writer;

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

pub use reader::Reader;
use spill_proto::{
    Caller, Id, Info, Label, Page, Part, Question, Reply, Request, Saving, Settings, Status, frame,
};
pub use staged::Staged;
pub use writer::{Pending, Writer};

use crate::connection::Connection;
use crate::link::Link;
use crate::{Builder, Cancel, Daemon, Error, Limits, Result, ToolCall};

/// This many ids fit in one request.
const RENEW_BATCH: usize = 2000;

/// Sends a request and takes the one kind of reply that answers it.
macro_rules! ask {
    ($client:expr, $request:expr, $reply:pat => $value:expr) => {
        match $client.ask(&$request)? {
            $reply => Ok($value),
            _ => Err(Error::unexpected_reply()),
        }
    };
}

/// A handle on the daemon. Clones share a few connections, and reconnect by themselves.
#[derive(Clone)]
pub struct Client {
    link: Arc<Link>,
    tool_name: Arc<str>,
    explore_server: Option<Arc<str>>,
    caller: Caller,
    cancel: Option<Cancel>,
}

impl Client {
    pub(crate) fn new(link: Link, tool_name: &str, explore_server: Option<&str>) -> Self {
        Self {
            link: link.into(),
            tool_name: tool_name.into(),
            explore_server: explore_server.map(Into::into),
            caller: Caller::Owner,
            cancel: None,
        }
    }

    /// Connects with the defaults. [`Builder`] has the options.
    pub fn connect() -> Result<Self> {
        Builder::new().connect_blocking()
    }

    /// A handle whose calls are made on behalf of `caller`.
    #[must_use]
    pub fn with_caller(&self, caller: Caller) -> Self {
        Self { caller, ..self.clone() }
    }

    /// A handle whose call `cancel` can stop. Use it for one call at a time.
    #[must_use]
    pub fn with_cancel(&self, cancel: Cancel) -> Self {
        Self { cancel: Some(cancel), ..self.clone() }
    }

    /// While the config cannot be read, this is the one that the defaults would give.
    pub fn daemon(&self) -> &Daemon {
        self.link.daemon()
    }

    /// What the explore tool is called.
    pub fn tool_name(&self) -> &str {
        &self.tool_name
    }

    /// Whether the explore tool belongs in `tools/list`. After [`Builder::explore_via`] it does not.
    pub fn lists_tool(&self) -> bool {
        self.explore_server.is_none()
    }

    pub(crate) fn explore_server(&self) -> Option<&str> {
        self.explore_server.as_deref()
    }

    /// A handle whose explore tool has the first name, of `NAME`, `NAME_2` and so on, that is not `taken`.
    pub(crate) fn with_free_tool_name(&self, taken: impl Fn(&str) -> bool) -> Self {
        let numbered = (2..).map(|number| format!("{:.58}_{number}", self.tool_name).into());
        let free = [self.tool_name.clone()].into_iter().chain(numbered).find(|name| !taken(name));
        Self { tool_name: free.unwrap_or_default(), ..self.clone() }
    }

    /// The policy for one call, as last heard from the daemon.
    pub fn limits<'c>(&self, call: impl Into<ToolCall<'c>>) -> Limits {
        self.link.limits(call.into())
    }

    /// The daemon's settings, as last heard. Connects if it has not been reached yet.
    pub fn settings(&self) -> Result<Settings> {
        let known = || self.link.settings();
        known().map_or_else(|| self.run(|_| known().ok_or_else(Error::unexpected_reply)), Ok)
    }

    /// Where `id` is downloaded from, or `None` when the daemon has no public address.
    pub fn url(&self, id: Id) -> Option<String> {
        Some(format!("{}/spill/{id}", self.link.settings()?.public_base_url?))
    }

    pub fn put(&self, label: Label, bytes: &[u8]) -> Result<Info> {
        self.put_with_recipe(label, bytes, &[])
    }

    /// Stores the first `size` bytes of a regular file, in constant memory.
    pub fn put_file(&self, label: Label, file: &File, size: u64) -> Result<Info> {
        let mut chunk = vec![0; frame::MAX_BODY];
        self.put_from(label, size, 0, |connection| {
            for offset in (0..size).step_by(frame::MAX_BODY) {
                let chunk = &mut chunk[..(size - offset).min(frame::MAX_BODY as u64) as usize];
                file.read_exact_at(chunk, offset)?;
                connection.send_data(chunk)?;
            }
            Ok(())
        })
    }

    pub(crate) fn put_with_recipe(&self, label: Label, bytes: &[u8], recipe: &[u8]) -> Result<Info> {
        self.put_from(label, bytes.len() as u64, recipe.len() as u64, |connection| {
            connection.send_data(bytes)?;
            connection.send_data(recipe)
        })
    }

    fn put_from(
        &self,
        label: Label,
        size: u64,
        recipe_size: u64,
        mut send: impl FnMut(&Connection) -> Result<()>,
    ) -> Result<Info> {
        self.check_size(size)?;
        let (caller, label, nonce) = (self.caller(), label.clipped(), crate::random()?);
        let request = Request::Put { caller, label, nonce, size, recipe_size };
        self.run(|connection| {
            connection.send(&request)?;
            send(connection)?;
            match connection.receive()? {
                (Reply::Info(info), _) => Ok(info),
                _ => Err(Error::unexpected_reply()),
            }
        })
    }

    /// The result's exact bytes, as far as they have been written.
    pub fn open(&self, id: Id) -> Result<Reader> {
        self.open_part(id, Part::Payload)
    }

    pub(crate) fn open_part(&self, id: Id, part: Part) -> Result<Reader> {
        let (info, file) = self.ask_descriptor(&Request::Open { caller: self.caller(), id, part })?;
        Ok(Reader::new(info, file.into()))
    }

    pub fn info(&self, id: Id) -> Result<Info> {
        self.wait(id, 0, Duration::ZERO)
    }

    /// Returns once the result has stopped running or grown past `beyond` bytes, or after `timeout`, which is cut
    /// to 20 seconds.
    pub fn wait(&self, id: Id, beyond: u64, timeout: Duration) -> Result<Info> {
        let timeout = timeout.min(Duration::from_secs(20));
        self.ask_info(&Request::Wait { caller: self.caller(), id, beyond, timeout })
    }

    /// One page of up to 8 MiB. Go on with its `cursor`.
    pub fn explore(&self, id: Id, question: impl Into<Question>) -> Result<Page> {
        ask!(self, Request::Ask { caller: self.caller(), id, question: question.into() }, (Reply::Page(page), _) => page)
    }

    /// [`Self::explore`], which gives up after `patience`.
    pub(crate) fn explore_within(&self, id: Id, question: Question, patience: Duration) -> Result<Page> {
        let request = Request::Ask { caller: self.caller(), id, question };
        self.run(|connection| {
            connection.send(&request)?;
            connection.wait_for_reply(patience)?;
            match connection.receive()? {
                (Reply::Page(page), _) => Ok(page),
                _ => Err(Error::unexpected_reply()),
            }
        })
    }

    /// Oldest first.
    pub fn list(&self) -> Result<Vec<Info>> {
        ask!(self, Request::List { caller: self.caller() }, (Reply::List(results), _) => results)
    }

    pub fn remove(&self, id: Id) -> Result<()> {
        ask!(self, Request::Remove { caller: self.caller(), id }, (Reply::Done, _) => ())
    }

    /// Restarts the `ttl` of these results, without counting as use. Returns those that are gone.
    pub fn renew(&self, ids: &[Id]) -> Result<Vec<Id>> {
        let renew = |ids: &[Id]| ask!(self, Request::Renew { caller: self.caller(), ids: ids.to_vec() }, (Reply::Gone(ids), _) => ids);
        Ok(ids.chunks(RENEW_BATCH).map(renew).collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn status(&self) -> Result<Status> {
        ask!(self, Request::Status, (Reply::Status(status), _) => status)
    }

    /// A signed URL that downloads the result without a token, for `lifetime`.
    pub fn link(&self, id: Id, lifetime: Duration) -> Result<String> {
        ask!(self, Request::Link { caller: self.caller(), id, lifetime }, (Reply::Link(url), _) => url)
    }

    /// Adds to the savings that [`Self::status`] shows. It does not wait for the daemon.
    pub fn tally(&self, saving: Saving) -> Result<()> {
        let request = Request::Tally(saving);
        self.run(|connection| connection.send(&request))
    }

    fn caller(&self) -> Caller {
        self.caller.clone()
    }

    fn ask_info(&self, request: &Request) -> Result<Info> {
        ask!(self, *request, (Reply::Info(info), _) => info)
    }

    fn ask_descriptor(&self, request: &Request) -> Result<(Info, OwnedFd)> {
        ask!(self, *request, (Reply::Info(info), Some(descriptor)) => (info, descriptor))
    }

    fn ask(&self, request: &Request) -> Result<(Reply, Option<OwnedFd>)> {
        self.run(|connection| {
            connection.send(request)?;
            connection.receive()
        })
    }

    fn run<T>(&self, operation: impl FnMut(&mut Connection) -> Result<T>) -> Result<T> {
        self.link.pool()?.run(&self.cancel.clone().unwrap_or_default(), operation)
    }
}
