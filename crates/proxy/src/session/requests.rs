//! The one table of the client's requests.

use std::collections::BTreeMap;
use std::sync::Arc;

use spill_client::Recent;

use super::{Asked, PostId};
use crate::message::RequestId;

/// A request's id, and its number as a part of its post. A client that uses an id twice at once gets two replies.
pub type Key = (RequestId, u64);

pub struct Request {
    pub asked: Arc<Asked>,
    pub post: PostId,
}

/// How a request left the table.
pub enum Past {
    /// The client has its reply.
    Answered(Arc<Asked>),
    /// No reply is owed any more, though one may still come.
    Abandoned(Request),
    /// Its cancellation has come, on another connection, and the request has not.
    CancelledEarly,
}

impl Past {
    pub fn answered(request: Request) -> Self {
        Self::Answered(request.asked)
    }
}

#[derive(Default)]
pub struct Requests {
    open: BTreeMap<Key, Request>,
    answered: Recent<RequestId, Past, 256>,
    /// Kept apart, so that a busy session does not forget a call whose reply is still to come on a resumed stream.
    unanswered: Recent<RequestId, Past, 1024>,
}

impl Requests {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn insert(&mut self, key: Key, request: Request) {
        self.open.insert(key, request);
    }

    pub fn asked(&self, key: &Key) -> Option<Arc<Asked>> {
        self.open.get(key).map(|request| request.asked.clone())
    }

    pub fn remove(&mut self, key: &Key) -> Option<Request> {
        self.open.remove(key)
    }

    /// The oldest open request with this id whose post is `wanted`.
    pub fn find(&self, id: &RequestId, wanted: impl Fn(PostId) -> bool) -> Option<(Key, PostId)> {
        let mut with_id = self.open.range((id.clone(), 0)..).take_while(|(key, _)| key.0 == *id);
        with_id.find(|(_, request)| wanted(request.post)).map(|(key, request)| (key.clone(), request.post))
    }

    pub fn past(&self, id: &RequestId) -> Option<&Past> {
        self.unanswered.get(id).or_else(|| self.answered.get(id))
    }

    pub fn remember(&mut self, id: RequestId, past: Past) {
        if matches!(past, Past::Answered(_)) {
            self.unanswered.remove(&id);
            self.answered.insert(id, past);
        } else {
            self.unanswered.insert(id, past);
        }
    }
}
