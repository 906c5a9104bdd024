//! Starts, rewinds and finishes the writers that are handed a descriptor.
//!
//! Each has a thread. A client can keep the kernel's lock on its pipe for as long as it likes, by splicing
//! from something slow, so no thread that serves others may touch that pipe.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{FallocateFlags, Mode, OFlags, fchmod};
use rustix::pipe::{PipeFlags, fcntl_setpipe_size, pipe_with};
use spill_proto::{Code, Id, Label, Part, Refusal, State, WriterKind};

use super::books::{Books, disk_trouble};
use super::dir::{allocate, file_name};
use super::record::Writer;
use super::writing::{Control, Writing};
use super::{Extent, Record, Snapshot, Store, pipe, seekable};
use crate::access::{Access, Party, random};
use crate::clock::Time;
use crate::slots::Slot;
use crate::systemd;

const PIPE_BYTES: usize = 1 << 20;

impl Store {
    /// Gives the descriptor to write to. `slot` is held for as long as the writer lasts.
    pub fn create(
        &self,
        id: Id,
        owner: Party,
        label: Label,
        kind: WriterKind,
        slot: Slot,
    ) -> Result<(Snapshot, OwnedFd), Refusal> {
        let tag = random() as u64;
        let (writer, size) = match kind {
            WriterKind::Stream => (Writer::Stream { tag }, 0),
            WriterKind::Raw => (Writer::Raw { tag, cut: None }, pipe::TAIL_BYTES),
            WriterKind::File { size } => (Writer::File { boot: seekable::boot_id() }, size),
        };
        let control = Control::with_bell()?;
        let mut books = self.books();
        books.check_size(size)?;
        let charge = books.charge_for(size, 0);
        let (file, control) = books.begin(Record::new(id, owner, label, writer), charge, control)?;
        let allocated = allocate(&file, 0..size, FallocateFlags::KEEP_SIZE).and_then(|()| books.persist(id));
        drop(books);
        let writing = Writing { store: self.clone(), id, control };
        allocated.map_err(disk_trouble)?;
        start(writing, file, slot)
    }

    pub fn rewind(&self, access: &Access, id: Id, slot: Slot) -> Result<(Snapshot, OwnedFd), Refusal> {
        let control = Control::with_bell()?;
        let mut books = self.books();
        if !matches!(books.find(access, id)?.record.writer, Some(Writer::Stream { .. })) {
            return Err(Code::BadArgument.because("only a running stream can be rewound. Create a new one"));
        }
        let control = books.attach(id, control);
        let file = empty(&mut books, id);
        drop(books);
        let writing = Writing { store: self.clone(), id, control };
        start(writing, file.map_err(disk_trouble)?, slot)
    }

    /// Tells a stream where it ends. A result that has ended already is left as it is.
    pub fn finish(&self, access: &Access, id: Id, size: u64) -> Result<(), Refusal> {
        let mut books = self.books();
        if !matches!(books.find(access, id)?.record.writer, Some(Writer::Stream { .. }) | None) {
            return Err(
                Code::BadArgument.because("this result ends when its descriptor is closed. Wait for it")
            );
        }
        if let Some(control) = books.writers.get(&id) {
            control.goal.get_or_init(|| size);
            control.ring();
        }
        Ok(())
    }

    /// Takes up a writer from before a restart. `pipe` is its pipe, if it had one.
    pub(super) fn resume(&self, id: Id, pipe: Option<OwnedFd>, slot: Option<Slot>) -> Result<(), Refusal> {
        let control = Control::with_bell()?;
        let control = self.books().attach(id, control);
        let writing = Writing { store: self.clone(), id, control };
        let Some(pipe) = pipe else { return watch(writing, slot) };
        let (file, snapshot) = {
            let books = writing.books()?;
            (books.dir.open(&file_name(id, Part::Payload), OFlags::RDWR), books.snapshot(id)?)
        };
        let file = file.map_err(disk_trouble)?;
        spawn(slot, move || pipe::drain(writing, pipe, file, &snapshot.record))
    }
}

/// Gives the result a new, empty file: the old writer's thread may be in the middle of a write.
fn empty(books: &mut Books, id: Id) -> io::Result<File> {
    let (name, charge) = (file_name(id, Part::Payload), books.charge_for(0, 0));
    books.dir.destroy(&name);
    books.workers.forget(id);
    books.ledger.update(id, |entry| {
        entry.record.written(Extent::default(), Time::now());
        (entry.record.state, entry.record.writer) =
            (State::Running, Some(Writer::Stream { tag: random() as u64 }));
        (entry.charge, entry.verified) = (charge, [true; 2]);
    });
    books.persist(id)?;
    books.dir.create(&name)
}

fn start(writing: Writing, file: File, slot: Slot) -> Result<(Snapshot, OwnedFd), Refusal> {
    let snapshot = writing.books()?.snapshot(writing.id)?;
    let Some(Writer::Stream { tag } | Writer::Raw { tag, .. }) = snapshot.record.writer else {
        return watch(writing, Some(slot)).map(|()| (snapshot, file.into()));
    };
    let (pipe, theirs) = pipe_with(PipeFlags::CLOEXEC).map_err(|errno| disk_trouble(errno.into()))?;
    // Past the kernel's allowance of pipe memory this fails, and the pipe is merely slower.
    let _ = fcntl_setpipe_size(&pipe, PIPE_BYTES);
    // Opening /dev/stderr reopens the pipe, which another user may do only by its mode. Nobody can reach it who
    // does not hold it already.
    fchmod(&pipe, Mode::from_raw_mode(0o666)).map_err(|errno| disk_trouble(errno.into()))?;
    systemd::keep_pipe(tag, pipe.as_fd());
    let record = snapshot.record.clone();
    spawn(Some(slot), move || pipe::drain(writing, pipe, file, &record))
        .inspect_err(|_| systemd::drop_pipe(tag))?;
    Ok((snapshot, theirs))
}

fn watch(writing: Writing, slot: Option<Slot>) -> Result<(), Refusal> {
    let watcher = seekable::Watcher::new(writing)?;
    spawn(slot, move || watcher.run())
}

fn spawn(slot: Option<Slot>, work: impl FnOnce() + Send + 'static) -> Result<(), Refusal> {
    let thread = std::thread::Builder::new().name("spilld-writer".into()).spawn(move || {
        work();
        drop(slot);
    });
    let refuse =
        |error| Code::Limit.because(format!("the daemon cannot start a writer: {error}. Try again shortly"));
    thread.map(drop).map_err(refuse)
}
