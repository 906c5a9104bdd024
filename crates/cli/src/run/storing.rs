//! Sends output to the daemon, in such a way that all of it can still be printed if the store is lost.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use spill_client::Error;
use spill_client::blocking::{Client, Writer};
use spill_proto::cut::{ENDING_BYTES, Tail};
use spill_proto::{Id, Info, Label, State};

use crate::output;

/// How long a frozen daemon can hold up the output.
pub const PATIENCE: Duration = Duration::from_secs(6);
/// More than the daemon's pipe holds and one move out of it. So whatever is older is in the stored file.
const RECENT_BYTES: usize = 9 << 18;

/// The client's own patience is far longer than a command should wait.
pub fn ask_within<T: Send + 'static>(
    patience: Duration,
    client: &Client,
    call: impl FnOnce(&Client) -> spill_client::Result<T> + Send + 'static,
) -> spill_client::Result<T> {
    let (sender, answer) = mpsc::channel();
    let client = client.clone();
    std::thread::Builder::new().spawn(move || _ = sender.send(call(&client)))?;
    answer.recv_timeout(patience).unwrap_or(Err(Error::TimedOut))
}

pub struct Storing {
    pub id: Id,
    /// `None` once it is finished.
    writer: Option<Writer>,
    /// It stays readable if the daemon dies or its folder is removed.
    file: File,
    cap: u64,
    /// The bytes that were given to the writer, and the last of them.
    sent: u64,
    recent: VecDeque<u8>,
    /// The last stretch before the cap waits here, since the last lines may have to take its place.
    withheld: Vec<u8>,
    /// Of all that was not sent.
    tail: Tail,
    past_cap: bool,
}

impl Storing {
    pub fn begin(client: &Client, label: &Label) -> Result<Self> {
        let label = label.clone();
        Ok(ask_within(PATIENCE, client, |client| {
            let writer = client.create(label)?;
            rustix::io::ioctl_fionbio(&writer, true).map_err(io::Error::from)?;
            Ok(Self {
                id: writer.id(),
                file: client.open(writer.id())?.into_file(),
                cap: client.settings()?.max_file_bytes,
                writer: Some(writer),
                sent: 0,
                recent: VecDeque::new(),
                withheld: Vec::new(),
                tail: Tail::default(),
                past_cap: false,
            })
        })?)
    }

    /// Even after a failure, [`Self::print_from`] has these bytes.
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        let room = self.cap.saturating_sub(ENDING_BYTES as u64 + self.sent);
        let (sendable, rest) = bytes.split_at(room.min(bytes.len() as u64) as usize);
        let withheld_room = ENDING_BYTES - self.withheld.len();
        self.withheld.extend_from_slice(&rest[..rest.len().min(withheld_room)]);
        self.past_cap |= rest.len() > withheld_room;
        self.tail.push(rest);
        self.recent.extend(sendable);
        self.sent += sendable.len() as u64;
        self.send(sendable)?;
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_BYTES));
        Ok(())
    }

    fn send(&mut self, mut bytes: &[u8]) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        while !bytes.is_empty() {
            match writer.write(bytes) {
                Ok(written) => bytes = &bytes[written..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    let patience = Timespec::try_from(PATIENCE)?;
                    ensure!(
                        poll(&mut [PollFd::new(writer, PollFlags::OUT)], Some(&patience)) != Ok(0),
                        Error::TimedOut
                    );
                }
                Err(error) => bail!(error),
            }
        }
        Ok(())
    }

    /// What follows the bytes that were sent. Past the cap, it fills the result to the cap exactly.
    fn ending(&self) -> Vec<u8> {
        let last_lines = if self.past_cap { self.tail.ending() } else { Vec::new() };
        let kept = self.withheld.len().min(ENDING_BYTES - last_lines.len());
        [&self.withheld[..kept], &last_lines].concat()
    }

    /// The result, once it is stored whole or, past the cap, as far as it can be.
    pub fn finish(&mut self, client: &Client) -> Result<Info> {
        self.send(&self.ending())?;
        if self.past_cap {
            // One byte too many has the daemon mark the result as failed, with the reason.
            self.send(b"\n")?;
        }
        let Some(writer) = self.writer.take() else { bail!("it has been finished") };
        let full_size = self.past_cap.then_some(self.cap);
        Ok(ask_within(PATIENCE, client, move |client| match writer.finish() {
            Err(Error::Incomplete { id, reason }) => match client.info(id)? {
                info if Some(info.size) == full_size => Ok(info),
                _ => Err(Error::Incomplete { id, reason }),
            },
            finished => finished,
        })?)
    }

    /// The running result, once it has all that was sent.
    pub fn catch_up(&self, client: &Client) -> Result<Info> {
        let id = self.id;
        let sent = self.sent;
        let info = ask_within(PATIENCE, client, move |client| match sent.checked_sub(1) {
            Some(all_but_one) => client.wait(id, all_but_one, PATIENCE),
            None => client.info(id),
        })?;
        match info.state {
            State::Failed { reason } => bail!(Error::Incomplete { id, reason }),
            _ => Ok(info),
        }
    }

    /// Prints the output from `position` on.
    pub fn print_from(&mut self, mut position: u64) -> Result<()> {
        let recent_start = self.sent - self.recent.len() as u64;
        let mut buffer = vec![0; output::CHUNK_BYTES];
        while position < recent_start {
            let wanted = (recent_start - position).min(buffer.len() as u64) as usize;
            let Ok(length @ 1..) = self.file.read_at(&mut buffer[..wanted], position) else {
                output::note(format_args!(
                    "{} bytes went when the result was dropped",
                    recent_start - position
                ));
                position = recent_start;
                break;
            };
            output::write(&buffer[..length])?;
            position += length as u64;
        }
        output::write(&self.recent.make_contiguous()[(position - recent_start) as usize..])?;
        output::write(&self.ending())
    }
}
