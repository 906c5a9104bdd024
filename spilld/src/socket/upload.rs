//! Takes in the bytes that follow a put.
//!
//! While they flow, one thread reads the socket and writes the file, with no hand-over in between. A client that
//! pauses is waited for without a thread.

use std::io;
use std::time::Duration;

use spill_proto::{Part, Refusal, frame};

use super::packets::{Packets, malformed};
use crate::daemon::Daemon;
use crate::store::{Put, Record, Snapshot};
use crate::sys::blocking;

/// One user must leave threads for the others.
const MAX_THREADS_PER_USER: u64 = 8;
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

struct Upload {
    put: Result<Put, Refusal>,
    /// The bytes still to come, by `Part`.
    left: [u64; 2],
}

#[allow(clippy::large_enum_variant, reason = "it is only returned, never kept")]
enum Progress {
    Paused(Upload),
    Ended(Result<Snapshot, Refusal>),
}

/// Takes in all the data even after a refusal, so that the connection stays in step.
pub async fn receive(
    daemon: &Daemon,
    packets: &Packets,
    record: Record,
    sizes: [u64; 2],
) -> io::Result<Result<Snapshot, Refusal>> {
    let uid = record.owner.uid;
    let thread = || daemon.put_threads.wait_for(uid, MAX_THREADS_PER_USER);
    let mut progress = {
        let _thread = thread().await;
        blocking(|| Upload { put: daemon.store.put(record, sizes[0], sizes[1]), left: sizes }.go_on(packets))?
    };
    loop {
        let upload = match progress {
            Progress::Paused(upload) => upload,
            Progress::Ended(stored) => return Ok(stored),
        };
        packets.readable().await?;
        let _thread = thread().await;
        progress = blocking(|| upload.go_on(packets))?;
    }
}

impl Upload {
    fn go_on(mut self, packets: &Packets) -> io::Result<Progress> {
        for part in [Part::Payload, Part::Recipe] {
            while self.left[part as usize] > 0 {
                if !packets.receive_blocking(LONGEST_PAUSE, |packet| self.take(part, packet))? {
                    return Ok(Progress::Paused(self));
                }
            }
        }
        Ok(Progress::Ended(self.put.and_then(|put| match put {
            Put::Done(earlier) => Ok(*earlier),
            Put::Begun(draft) => draft.commit(),
        })))
    }

    fn take(&mut self, part: Part, packet: &[u8]) -> io::Result<()> {
        let bytes = frame::data(packet).map_err(malformed)?;
        let left = &mut self.left[part as usize];
        *left = left.checked_sub(bytes.len() as u64).ok_or(frame::Error::Unexpected).map_err(malformed)?;
        if let Ok(Put::Begun(draft)) = &mut self.put
            && let Err(refusal) = draft.write(part, bytes)
        {
            self.put = Err(refusal);
        }
        Ok(())
    }
}
