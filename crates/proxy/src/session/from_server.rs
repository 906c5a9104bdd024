//! Frames from the server: each becomes a delivery, or one for each channel that its messages go to.

use std::mem::take;
use std::sync::Arc;

use super::parcel::Parcel;
use super::requests::{Key, Past};
use super::{
    Action, Asked, ChannelId, Job, JobId, JobOutput, Pairing, PostId, Purpose, Review, Rules, Session,
    Source, ToServer, Topic, Work,
};
use crate::message::{Frame, INTERNAL_ERROR, Kind, Message, Notice, Oversized, RequestId};

pub struct Delivery {
    number: u64,
    pub channel: ChannelId,
    parcel: Parcel,
}

/// A message that has somewhere to go.
struct Routed {
    message: Message,
    channel: ChannelId,
    /// `None` if it holds no result.
    asked: Option<Arc<Asked>>,
    /// The post that it answers.
    post: Option<PostId>,
}

impl<R: Rules> Session<R> {
    pub(super) fn on_server_frame(&mut self, source: Source, frame: Frame) {
        let empty = Parcel::for_frame(&frame);
        let mut deliveries: Vec<Delivery> = Vec::new();
        let mut answered = Vec::new();
        for message in frame.messages {
            let Some(routed) = self.route(source, message) else { continue };
            let channel = routed.channel;
            let index =
                deliveries.iter().position(|delivery| delivery.channel == channel).unwrap_or_else(|| {
                    self.channels.hold(channel);
                    deliveries.push(Delivery {
                        number: self.next_number(),
                        channel,
                        parcel: empty.sibling(),
                    });
                    deliveries.len() - 1
                });
            answered.extend(routed.post.map(|post| (post, index)));
            self.add_to(&mut deliveries[index], routed);
        }
        for (id, index) in answered {
            let own_replies = self.posts.get_mut(&id).map(|post| take(&mut post.own_replies));
            for reply in own_replies.into_iter().flatten() {
                deliveries[index].parcel.is_batch = true;
                deliveries[index].parcel.add_changed(self.next_number(), reply);
            }
            self.advance(id);
        }
        deliveries.into_iter().for_each(|delivery| self.deliver_once_ready(delivery));
    }

    fn route(&mut self, source: Source, message: Message) -> Option<Routed> {
        if self.pairing.has_http_server() && !message.is_json_rpc() {
            self.warn("the MCP server sent something that is not JSON-RPC, which was dropped");
            return None;
        }
        let asked = match message.kind.clone() {
            Kind::Reply(id) => return self.route_reply(source, id, message),
            Kind::Notification(Notice::TaskChanged) => {
                Some(Arc::new(Asked { topic: Topic::TaskNotice, host: self.host() }))
            }
            _ => None,
        };
        let Some(channel) = self.channel_for(source, &message) else {
            self.keep_waiting(message);
            return None;
        };
        Some(Routed { message, channel, asked, post: None })
    }

    fn route_reply(&mut self, source: Source, id: Option<RequestId>, message: Message) -> Option<Routed> {
        let is_renewal =
            |id: &PostId| self.posts.get(id).is_some_and(|post| post.purpose == Purpose::Renewal);
        if let Some(renewal) = source.post.filter(is_renewal) {
            self.note_revision(&message);
            self.on_renewal_reply(renewal, &message);
            return None;
        }
        if let Some((key, post_id)) = id.as_ref().and_then(|id| self.open_request(source, id)) {
            let asked = self.requests.asked(&key);
            self.settle(key, Past::answered);
            let post = self.posts.get_mut(&post_id)?;
            post.mark_arrived();
            let channel = source.channel.or(post.channel)?;
            if post.purpose == Purpose::Handshake {
                self.note_revision(&message);
            }
            return Some(Routed { message, channel, asked, post: Some(post_id) });
        }
        self.route_unawaited(source, id, message)
    }

    /// A reply to no open request: a late one, a repeated one, or one without the right id.
    fn route_unawaited(&mut self, source: Source, id: Option<RequestId>, message: Message) -> Option<Routed> {
        let asked = match id.and_then(|id| Some((self.requests.past(&id)?, id))) {
            // A client that resumes a stream by itself has asked for its replies again.
            Some((Past::Answered(asked), _)) if self.pairing == Pairing::Reverse => asked.clone(),
            Some((Past::Answered(_), _)) => {
                self.warn("the MCP server answered a request twice, and the second reply was dropped");
                return None;
            }
            Some((Past::Abandoned(request), id)) => {
                let asked = request.asked.clone();
                self.requests.remember(id, Past::Answered(asked.clone()));
                asked
            }
            _ => match (source.post, message.error()) {
                // An HTTP error may lack the id that a client on stdio needs.
                (Some(post), Some(error)) if self.pairing == Pairing::Bridge => {
                    self.answer_with_error(post, error.raw);
                    return None;
                }
                _ => Arc::new(Asked::guessed_from(&message, self.host())),
            },
        };
        Some(Routed { channel: self.channel_for(source, &message)?, message, asked: Some(asked), post: None })
    }

    /// The request that a reply with this id answers.
    fn open_request(&self, source: Source, id: &RequestId) -> Option<(Key, PostId)> {
        let of_source = source.post.and_then(|source| self.requests.find(id, |post| post == source));
        let is_sent = |post| self.posts.get(&post).is_some_and(|post| post.is_sent());
        of_source.or_else(|| self.requests.find(id, is_sent))
    }

    fn note_revision(&mut self, reply: &Message) {
        let revision = reply.node().at(&["result", "protocolVersion"]).and_then(|revision| revision.text());
        if let Some(revision) = revision.filter(|_| self.pairing == Pairing::Bridge) {
            self.actions.push(Action::Server(ToServer::UseRevision(revision.into())));
        }
    }

    fn add_to(&mut self, delivery: &mut Delivery, Routed { message, asked, .. }: Routed) {
        let part = self.next_number();
        match asked.map(|asked| (self.rules.review(&message, &asked), asked)) {
            None | Some((Review::Pass, _)) => delivery.parcel.add_untouched(part, message.bytes()),
            Some((Review::Replace(bytes), _)) => delivery.parcel.add_changed(part, bytes.into()),
            Some((Review::Store, asked)) => {
                let id = JobId { parcel: delivery.number, part };
                delivery.parcel.reserve(part);
                self.actions.push(Action::Start(Job { id, work: Work::Store, message, asked }));
            }
        }
    }

    fn deliver_once_ready(&mut self, delivery: Delivery) {
        if delivery.parcel.is_ready() {
            self.send_to_client(delivery.channel, delivery.parcel.bytes());
            self.release(delivery.channel);
        } else {
            self.deliveries.insert(delivery.number, delivery);
        }
    }

    pub(super) fn on_stored(&mut self, job: JobId, output: JobOutput) {
        let (JobOutput::ForClient(bytes) | JobOutput::ForServer(bytes)) = output;
        if let Some(mut delivery) = self.deliveries.remove(&job.parcel) {
            delivery.parcel.fill(job.part, bytes);
            self.deliver_once_ready(delivery);
        }
    }

    pub(super) fn on_oversized_from_server(&mut self, source: Source, message: &Oversized) {
        let problem = message.problem();
        let reason =
            format!("{problem}. The server has already done the work, so do not simply retry: ask for less");
        self.warn(problem);
        match message.kind() {
            Kind::Request(id, _) => _ = self.post_own(source.channel, message.error_for(&id), Purpose::Other),
            Kind::Notification(_) => {}
            Kind::Reply(Some(id)) => {
                self.on_server_frame(source, Frame::parse(id.error(INTERNAL_ERROR, &reason)))
            }
            _ => {
                for post in self.maybe_answered_by(source, message) {
                    self.fail(post, &reason);
                }
            }
        }
    }

    /// The posts that a message may have answered, when its ids are out of reach.
    fn maybe_answered_by(&self, source: Source, message: &Oversized) -> Vec<PostId> {
        if source.post.is_some() || !message.is_batch() {
            return Vec::from_iter(source.post);
        }
        let batches = self.sent_posts(|post| post.parcel.is_batch);
        if batches.is_empty() { self.sent_posts(|_| true) } else { batches }
    }
}
