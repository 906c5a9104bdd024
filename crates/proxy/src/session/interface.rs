//! What the session is told, what it asks for, and what it has done.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::Asked;
use crate::message::{Frame, Message, Received};

/// The transports on the client's side and on the server's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairing {
    /// stdio, and a command.
    Pipes,
    /// stdio, and `--url`. We are the HTTP client, so the server's session is ours to keep.
    Bridge,
    /// `--listen`, and a command. We are the HTTP server, so we choose the response that each message goes on.
    Host,
    /// `--listen`, and `--url`. The two ends keep their session, and each response mirrors one of the server's.
    Reverse,
}

impl Pairing {
    pub fn has_http_client(self) -> bool {
        matches!(self, Self::Host | Self::Reverse)
    }

    pub fn has_http_server(self) -> bool {
        matches!(self, Self::Bridge | Self::Reverse)
    }
}

/// A way to the client: standard output, or one HTTP response. Newer ones have higher numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChannelId(pub u64);

impl ChannelId {
    pub const STDIO: Self = Self(0);
}

/// One write to the server: a line, or an HTTP POST.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PostId(pub(super) u64);

/// The part that a job makes, and the post or delivery that waits for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobId {
    pub(super) parcel: u64,
    pub(super) part: u64,
}

/// What a remote server's message came in answer to. A pipe says neither.
#[derive(Debug, Clone, Copy, Default)]
pub struct Source {
    pub post: Option<PostId>,
    /// The response that mirrors the one that it came on.
    pub channel: Option<ChannelId>,
}

pub enum Event {
    FromClient(ChannelId, Received<Frame>),
    FromServer(Source, Received<Frame>),
    /// Every job finishes, even one that was stopped.
    Finished(JobId, JobOutput),
    /// The client has opened a stream for what the server sends on its own.
    Listening(ChannelId),
    ChannelClosed(ChannelId),
    Posted(PostId, Progress),
    ClientLeft,
    ServerGone(String),
}

/// What has become of an HTTP POST.
#[derive(Debug, Clone)]
pub enum Progress {
    /// The response has begun.
    Accepted,
    /// The body went out its `patience` ago.
    Overdue,
    /// The server has forgotten the session, so it ran nothing. The text says how it told us.
    SessionLost(String),
    /// The response is over, and the client can resume it by itself.
    Interrupted,
    /// No more will come. Unanswered requests fail for this reason.
    Ended(String),
}

pub enum Action {
    Client(ToClient),
    Server(ToServer),
    Start(Job),
    Stop(JobId),
    Warn(String),
}

pub struct ToClient {
    pub channel: ChannelId,
    pub message: Option<Bytes>,
    /// Nothing more is owed on this HTTP response.
    pub is_last: bool,
}

pub enum ToServer {
    Send(Outgoing),
    /// Closes the post's response, which is how a request without a session is cancelled.
    Abort(PostId),
    /// The handshake has settled on this revision.
    UseRevision(String),
    Close,
}

pub struct Outgoing {
    pub post: PostId,
    /// The channel that it came from, or is about.
    pub channel: Option<ChannelId>,
    pub bytes: Bytes,
    pub purpose: Purpose,
    /// When to report [`Progress::Overdue`].
    pub patience: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The client's `initialize`.
    Handshake,
    /// The same, sent again by us because the server forgot its session.
    Renewal,
    /// `notifications/initialized`.
    Initialized,
    /// A message of a revision without sessions.
    Sessionless,
    Other,
}

/// Work that needs the daemon.
pub struct Job {
    pub id: JobId,
    pub work: Work,
    pub message: Message,
    pub asked: Arc<Asked>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// Answer the client's request, or change it for the server.
    Call,
    /// Store the result in the server's message.
    Store,
}

pub enum JobOutput {
    ForClient(Bytes),
    ForServer(Bytes),
}

/// What the contents of a message call for. The answers need no I/O.
pub trait Rules {
    /// Whether a request needs a job before anything goes to the server.
    fn takes_on(&self, request: &Message, asked: &Asked) -> bool;
    /// What becomes of the server's reply to `asked`.
    fn review(&self, message: &Message, asked: &Asked) -> Review;
}

pub enum Review {
    Pass,
    Replace(Vec<u8>),
    Store,
}
