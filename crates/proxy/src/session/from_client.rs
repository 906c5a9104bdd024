//! Frames from the client: each becomes a post.

use std::sync::Arc;

use spill_client::{Code, tool};

use super::parcel::Parcel;
use super::posts::Post;
use super::requests::{Key, Past, Request};
use super::{
    Action, Asked, ChannelId, Job, JobId, JobOutput, Pairing, PostId, Purpose, Rules, Session, ToServer, Work,
};
use crate::message::{Frame, Kind, Message, Method, Notice, Oversized, RequestId};

/// Calls of one client that we work on at once. More are refused, since each takes a thread and a connection.
const MAX_CALL_JOBS: usize = 256;

impl<R: Rules> Session<R> {
    pub(super) fn on_client_frame(&mut self, channel: ChannelId, frame: Frame) {
        let id = PostId(self.next_number());
        let mut post = Post::new(Some(channel), Parcel::for_frame(&frame), purpose_of(&frame));
        if self.pairing.has_http_client() {
            self.channels.open_for_post(channel, id, &frame);
        }
        let mut cancellations = Vec::new();
        for message in frame.messages {
            let part = self.next_number();
            match message.kind.clone() {
                Kind::Request(request, method) => self.admit(&mut post, id, (request, part), method, message),
                kind => {
                    post.parcel.add_untouched(part, message.bytes());
                    if let Kind::Notification(Notice::Cancelled(request)) = kind {
                        cancellations.push((part, request));
                    }
                }
            }
        }
        let purpose = post.purpose;
        self.posts.insert(id, post);
        for (part, request) in cancellations {
            let fate = self.cancel(request, purpose);
            let Some(post) = self.posts.get_mut(&id) else { break };
            match fate {
                Cancellation::Dropped => _ = post.parcel.remove(part),
                Cancellation::SentAfter(call) => post.after.extend(call),
            }
        }
        self.advance(id);
    }

    fn admit(&mut self, post: &mut Post, id: PostId, key: Key, method: Method, message: Message) {
        let asked = Arc::new(Asked::of(&message, method, &mut self.host));
        let request = Request { asked: asked.clone(), post: id };
        let (request_id, part) = key.clone();
        if let Some(Past::CancelledEarly) = self.requests.past(&request_id) {
            return self.requests.remember(request_id, Past::Abandoned(request));
        }
        if !self.rules.takes_on(&message, &asked) {
            post.parcel.add_untouched(part, message.bytes());
        } else if self.call_jobs.len() < MAX_CALL_JOBS {
            let job = JobId { parcel: id.0, part };
            post.parcel.reserve(part);
            self.call_jobs.insert(job);
            self.actions.push(Action::Start(Job { id: job, work: Work::Call, message, asked }));
        } else {
            let busy =
                Code::Limit.because(format!("{MAX_CALL_JOBS} calls are under way. Wait for their replies"));
            return post.own_replies.push(request_id.result(&tool::failure(&busy)).into());
        }
        post.awaited.insert(part, request_id);
        self.requests.insert(key, request);
    }

    pub(super) fn on_call_done(&mut self, job: JobId, output: JobOutput) {
        let id = PostId(job.parcel);
        let Some(post) = self.posts.get_mut(&id) else { return };
        match output {
            JobOutput::ForServer(request) => post.parcel.fill(job.part, request),
            JobOutput::ForClient(reply) => {
                let Some(request) = post.awaited.get(&job.part).cloned() else { return };
                post.parcel.remove(job.part);
                post.own_replies.push(reply);
                self.settle((request, job.part), Past::answered);
            }
        }
        self.advance(id);
    }

    fn cancel(&mut self, request: RequestId, purpose: Purpose) -> Cancellation {
        // Clients without sessions share the process, which knows their requests by other ids.
        if self.pairing == Pairing::Host && purpose == Purpose::Sessionless {
            return Cancellation::Dropped;
        }
        let Some((key, id)) = self.requests.find(&request, |_| true) else {
            match self.requests.past(&request) {
                Some(Past::Abandoned(call)) => return Cancellation::SentAfter(Some(call.post)),
                None if self.pairing.has_http_client() => {
                    self.requests.remember(request, Past::CancelledEarly)
                }
                _ => {}
            }
            return Cancellation::SentAfter(None);
        };
        self.abandon(key, id);
        let Some(post) = self.posts.get(&id) else { return Cancellation::Dropped };
        let fate = if !post.is_sent() {
            // The server never sees the call, so it does not see its cancellation either.
            Cancellation::Dropped
        } else if self.pairing == Pairing::Bridge && post.purpose == Purpose::Sessionless {
            self.actions.push(Action::Server(ToServer::Abort(id)));
            self.discard(id);
            Cancellation::Dropped
        } else {
            Cancellation::SentAfter(Some(id))
        };
        self.advance(id);
        fate
    }

    /// No reply is owed for this request any more. If it has not been sent, it never is.
    pub(super) fn abandon(&mut self, key: Key, id: PostId) {
        let part = key.1;
        self.settle(key, Past::Abandoned);
        if self.posts.get_mut(&id).is_some_and(|post| post.parcel.remove(part)) {
            self.actions.push(Action::Stop(JobId { parcel: id.0, part }));
        }
    }

    pub(super) fn on_oversized_from_client(&mut self, channel: ChannelId, message: &Oversized) {
        self.warn(message.problem());
        match message.kind() {
            Kind::Request(id, _) => self.send_to_client(channel, message.error_for(&id).into()),
            Kind::Reply(Some(id)) => _ = self.post_own(None, message.error_for(&id), Purpose::Other),
            // The ids in a batch are out of reach.
            _ if message.is_batch() => {
                self.send_to_client(channel, message.error_for(&RequestId::null()).into())
            }
            _ => {}
        }
    }
}

enum Cancellation {
    Dropped,
    /// It goes to the server once this post, which holds the call, has arrived.
    SentAfter(Option<PostId>),
}

fn purpose_of(frame: &Frame) -> Purpose {
    match frame.single() {
        Some(message) if message.revision().is_some() => Purpose::Sessionless,
        Some(Message { kind: Kind::Request(_, Method::Initialize), .. }) => Purpose::Handshake,
        Some(Message { kind: Kind::Notification(Notice::Initialized), .. }) => Purpose::Initialized,
        _ => Purpose::Other,
    }
}
