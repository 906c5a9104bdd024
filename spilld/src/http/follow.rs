//! Sends a result as it is written. The body ends properly only if the client has the whole, final bytes.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use spill_proto::{Part, State};

use crate::content::Chunks;
use crate::daemon::Daemon;
use crate::locate::Found;
use crate::store::Extent;

struct Follower {
    daemon: Arc<Daemon>,
    found: Found,
    unsent: Chunks,
    sent: Extent,
}

pub fn follow(daemon: Arc<Daemon>, found: Found) -> Body {
    let follower = Follower { daemon, found, unsent: stream::empty().boxed(), sent: Extent::default() };
    Body::from_stream(stream::try_unfold(follower, |mut follower| async {
        io::Result::Ok(follower.next().await?.map(|chunk| (chunk, follower)))
    }))
}

impl Follower {
    async fn next(&mut self) -> io::Result<Option<Bytes>> {
        loop {
            if let Some(chunk) = self.unsent.next().await.transpose()? {
                self.sent.extend(&chunk);
                return Ok(Some(chunk));
            }
            let waited = self.daemon.wait(&self.found, self.sent.size, Duration::MAX).await;
            let record = waited.map_err(io::Error::other)?.record;
            if record.payload.size > self.sent.size {
                let more = self.daemon.read(&self.found, Part::Payload, self.sent.size..record.payload.size);
                self.unsent = more.await.map_err(io::Error::other)?.chunks();
                continue;
            }
            match record.state {
                // A peer's wait has a limit.
                State::Running => tokio::time::sleep(Duration::from_millis(50)).await,
                State::Complete if record.payload == self.sent => return Ok(None),
                State::Complete => return Err(io::Error::other("the writer changed bytes that were sent")),
                State::Failed { .. } => return Err(io::Error::other("the writer failed")),
            }
        }
    }
}
