//! Takes the command's output: holds it while it is small, stores it once it is large, and prints it as it is if
//! that fails.

use std::io::PipeReader;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use rustix::fs::fstat;
use rustix::stdio::{stderr, stdout};
use spill_client::blocking::Client;
use spill_client::{Call, DaemonKind};
use spill_proto::cut::Tail;
use spill_proto::{Info, Label, Policy, State};

use super::input::{Event, Input};
use super::pauses::Pauses;
use super::process::{Parent, let_go_of};
use super::storing::{PATIENCE, Storing, ask_within};
use super::{TOOL, threshold};
use crate::{human, output};

/// How much is printed before the command has ended.
const EARLY_BYTES: usize = 4096;
const LAST_LINE_CHARS: usize = 200;
/// How long the output may stay open after the command has ended.
const LINGER: Duration = Duration::from_secs(2);
/// For calls to the daemon that the output can do without.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);
const BACKGROUND_RETRY: Duration = Duration::from_secs(2);

enum Sink {
    Holding(Vec<u8>),
    Storing(Box<Storing>),
    Printing,
}

struct Collector {
    client: Client,
    label: Label,
    sink: Sink,
    /// How many bytes have come, the first of them, and the last.
    total: usize,
    start: Vec<u8>,
    tail: Tail,
    /// How much of `start` has been printed.
    printed: usize,
    pauses: Pauses,
}

/// Returns whether the output could be written.
pub fn collect(client: Client, label: Label, pipe: PipeReader, parent: Parent) -> bool {
    let sink = if client.limits(Call::new(TOOL)).skip { Sink::Printing } else { Sink::Holding(Vec::new()) };
    let mut input = Input::new(pipe);
    let mut collector = Collector {
        client,
        label,
        sink,
        total: 0,
        start: Vec::new(),
        tail: Tail::default(),
        printed: 0,
        pauses: Pauses::default(),
    };
    match collector.run(&mut input, parent) {
        Ok(()) => true,
        // Closing the pipe tells the command, as it would have been told alone.
        Err(error) if error.is::<output::Closed>() => true,
        Err(error) => {
            output::report(&error);
            while input.read().is_some() {}
            false
        }
    }
}

impl Collector {
    fn run(&mut self, input: &mut Input, mut parent: Parent) -> Result<()> {
        loop {
            match input.wait(Some(&parent), self.pauses.next_showing())? {
                Event::Output => self.take(input)?,
                Event::Deadline => self.show_progress()?,
                Event::CommandEnded => break,
            }
        }
        let failed = parent.command_failed();
        // The command's own output is all taken, however long that takes. Only its children's has a deadline.
        let own_total = self.total + input.waiting_bytes();
        while self.total < own_total && input.is_open() {
            self.take(input)?;
        }
        let deadline = Instant::now() + LINGER;
        while input.is_open() && input.wait(None, Some(deadline))? == Event::Output {
            self.take(input)?;
        }
        self.present(failed, input.is_open())?;
        if !input.is_open() {
            return Ok(());
        }
        parent.release();
        match std::mem::replace(&mut self.sink, Sink::Printing) {
            Sink::Storing(storing) => self.store_in_background(input, *storing),
            _ => {
                while let Some(bytes) = input.read() {
                    output::write(bytes)?;
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, input: &mut Input) -> Result<()> {
        let Some(bytes) = input.read() else { return Ok(()) };
        let before = self.total;
        self.total += bytes.len();
        self.start.extend_from_slice(&bytes[..bytes.len().min(EARLY_BYTES - self.start.len())]);
        self.tail.push(bytes);
        self.pauses.heard_output();
        match &mut self.sink {
            Sink::Printing => return output::write(bytes),
            Sink::Storing(storing) => return storing.push(bytes).or_else(|cause| self.print_instead(&cause)),
            Sink::Holding(held) => held.extend_from_slice(bytes),
        }
        if (before..self.total).contains(&Policy::MIN_THRESHOLD_BYTES) {
            self.learn_threshold();
        }
        if self.total > threshold(&self.client, false) {
            input.enlarge();
            self.start_storing()?;
        }
        Ok(())
    }

    /// Another's daemon may set one. Our own has it from the file that the client has read.
    fn learn_threshold(&self) {
        if self.client.daemon().kind != DaemonKind::User {
            let _ = ask_within(SHORT_PATIENCE, &self.client, Client::settings);
        }
    }

    fn start_storing(&mut self) -> Result<()> {
        let Sink::Holding(held) = &self.sink else { return Ok(()) };
        let mut storing = match Storing::begin(&self.client, &self.label) {
            Ok(storing) => storing,
            Err(cause) => return self.print_instead(&cause),
        };
        let pushed = storing.push(held);
        self.sink = Sink::Storing(storing.into());
        pushed.or_else(|cause| self.print_instead(&cause))
    }

    fn print_instead(&mut self, cause: &Error) -> Result<()> {
        output::note(format_args!("the output cannot be stored, so it is printed as it is: {cause:#}"));
        self.print_the_rest()
    }

    /// From here on, output is printed as it comes.
    fn print_the_rest(&mut self) -> Result<()> {
        match std::mem::replace(&mut self.sink, Sink::Printing) {
            Sink::Holding(held) => output::write(&held[self.printed..]),
            Sink::Storing(mut storing) => {
                storing.print_from(self.printed as u64)?;
                if !self.pauses.has_announced() {
                    let _ = ask_within(SHORT_PATIENCE, &self.client, move |client| client.remove(storing.id));
                }
                Ok(())
            }
            Sink::Printing => Ok(()),
        }
    }

    /// Prints what is held while that is little, and else says where it is.
    fn show_progress(&mut self) -> Result<()> {
        self.pauses.shown();
        if matches!(self.sink, Sink::Printing) {
            return Ok(());
        }
        let allowed = &self.start[..self.start.len().min(threshold(&self.client, true))];
        let end = match allowed.len() == self.total {
            true => self.total,
            false => memchr::memrchr(b'\n', allowed).map_or(0, |line_break| line_break + 1).max(self.printed),
        };
        output::write(&self.start[self.printed..end])?;
        self.printed = end;
        if self.printed == self.total {
            return Ok(());
        }
        self.start_storing()?;
        let Sink::Storing(storing) = &self.sink else { return Ok(()) };
        let id = match storing.catch_up(&self.client) {
            Ok(info) => info.id,
            Err(cause) => return self.print_instead(&cause),
        };
        let size = human::size(self.total as u64);
        let line = String::from_utf8_lossy(self.tail.last_line());
        let line = console::strip_ansi_codes(&line);
        output::note(format_args!(
            "still running, with {size} of output so far in `spill cat {id}`. Last line: {line:.LAST_LINE_CHARS$}"
        ));
        self.pauses.announced();
        Ok(())
    }

    /// Prints the output or its stub, once the command has ended.
    fn present(&mut self, failed: bool, more_can_come: bool) -> Result<()> {
        let large = self.total > threshold(&self.client, failed);
        if large || more_can_come {
            self.start_storing()?;
        }
        let Sink::Storing(storing) = &mut self.sink else { return self.print_the_rest() };
        let stored =
            if more_can_come { storing.catch_up(&self.client) } else { storing.finish(&self.client) };
        let info = match stored {
            Ok(info) => info,
            Err(cause) => return self.print_instead(&cause),
        };
        if large {
            match stub(&self.client, &info, failed) {
                Ok(stub) => self.print_stub(&stub, &info)?,
                Err(cause) => return self.print_instead(&cause),
            }
        } else {
            storing.print_from(self.printed as u64)?;
        }
        match &info.state {
            State::Complete => {}
            State::Running => output::note(format_args!(
                "the command has ended, but a process that it started can still write. `spill cat --follow {}` shows it",
                info.id
            )),
            State::Failed { reason } => {
                output::note(format_args!(
                    "only the start and the last lines of the output are kept: {reason}"
                ));
            }
        }
        Ok(())
    }

    fn print_stub(&self, stub: &str, info: &Info) -> Result<()> {
        if self.start[..self.printed].last().is_some_and(|&byte| byte != b'\n') {
            output::write(b"\n")?;
        }
        output::line!("{}", stub.trim_end())?;
        announce_stub(info);
        Ok(())
    }

    /// Whoever reads our output is let go, so what a lost result cannot take goes to a new one.
    fn store_in_background(&self, input: &mut Input, storing: Storing) {
        let_go_of(rustix::stdio::dup2_stdout);
        let_go_of(rustix::stdio::dup2_stderr);
        let mut storing = Some(storing);
        let mut next_attempt = Instant::now();
        while let Some(bytes) = input.read() {
            storing.take_if(|storing| storing.push(bytes).is_err());
            if storing.is_none() && next_attempt <= Instant::now() {
                storing = Storing::begin(&self.client, &self.label).ok();
                storing.take_if(|storing| storing.push(bytes).is_err());
                next_attempt = Instant::now() + BACKGROUND_RETRY;
            }
        }
        // There is nobody left to tell of a failure, but the result's state shows it.
        let _ = storing.map(|mut storing| storing.finish(&self.client));
    }
}

fn stub(client: &Client, info: &Info, failed: bool) -> Result<String> {
    let info = info.clone();
    Ok(ask_within(2 * PATIENCE, client, move |client| {
        let stub = client.stub(Call::new(TOOL), &info, failed);
        // A preview can take a while, and this is the last moment at which the output can still be printed.
        client.info(info.id).map(|_| stub)
    })?)
}

/// A filter on standard output would drop the stub's own notice.
fn announce_stub(info: &Info) {
    let [out, errors] = [stdout(), stderr()].map(|stream| fstat(stream).map(|it| (it.st_dev, it.st_ino)));
    if out != errors {
        let size = human::size(info.size);
        output::note(format_args!(
            "standard output is only a preview of {size}. `spill cat {}` prints it",
            info.id
        ));
    }
}
