//! Starts, rewinds and finishes the writers that are handed a descriptor.
//!
//! Each has a thread. A client can keep the kernel's lock on its pipe for as long as it likes, by splicing
//! from something slow, so no thread that serves others may touch that pipe.

use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{FallocateFlags, Mode, OFlags, fchmod};
use rustix::pipe::{PipeFlags, fcntl_setpipe_size, pipe_with};
use spill_proto::{Code, Id, Label, Part, Refusal, State, WriterKind};

use super::dir::{allocate, file_name};
use super::index::{Index, disk_trouble};
use super::record::Writer;
use super::writing::{Control, Writing};
use super::{Change, Extent, Record, Snapshot, Store, pipe, seekable};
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
        let record = Record::new(id, owner, label, writer);
        let (file, control) = self.on_disk(|turn| {
            let control = turn.claim(|index, space| index.begin(record, [size, 0], space, control))?;
            self.create_file(id, size).map(|file| (file, control))
        })?;
        start(Writing { store: self.clone(), id, control }, file, slot)
    }

    /// Gives the result a new, empty file: the old writer's thread may be in the middle of a write.
    pub fn rewind(&self, access: &Access, id: Id, slot: Slot) -> Result<(Snapshot, OwnedFd), Refusal> {
        let control = Control::with_bell()?;
        let (file, control) = self.on_disk(|_| {
            let mut index = self.index();
            if !matches!(index.find(access, id)?.record.writer, Some(Writer::Stream { .. })) {
                return Err(
                    Code::BadArgument.because("only a running stream can be rewound. Create a new one")
                );
            }
            let control = index.attach(id, control);
            index.empty(id);
            drop(index);
            self.dir().destroy(&file_name(id, Part::Payload));
            self.create_file(id, 0).map(|file| (file, control))
        })?;
        start(Writing { store: self.clone(), id, control }, file, slot)
    }

    /// In a turn on the disk, for a result that has been charged for.
    fn create_file(&self, id: Id, size: u64) -> Result<File, Refusal> {
        let created = self.dir().create(&file_name(id, Part::Payload)).and_then(|file| {
            allocate(&file, 0..size, FallocateFlags::KEEP_SIZE)?;
            self.index().persist(id).map(|()| file)
        });
        created.map_err(|error| self.index().abandon(id, error))
    }

    /// Tells a stream where it ends. A result that has ended already is left as it is.
    pub fn finish(&self, access: &Access, id: Id, size: u64) -> Result<(), Refusal> {
        let mut index = self.index();
        if !matches!(index.find(access, id)?.record.writer, Some(Writer::Stream { .. }) | None) {
            return Err(
                Code::BadArgument.because("this result ends when its descriptor is closed. Wait for it")
            );
        }
        if let Some(control) = index.writers.get(&id) {
            control.goal.get_or_init(|| size);
            control.ring();
        }
        Ok(())
    }

    /// Takes up a writer from before a restart. `pipe` is its pipe, if it had one.
    pub(super) fn resume(&self, id: Id, pipe: Option<OwnedFd>, slot: Option<Slot>) -> Result<(), Refusal> {
        let control = Control::with_bell()?;
        let control = self.index().attach(id, control);
        let writing = Writing { store: self.clone(), id, control };
        let Some(pipe) = pipe else { return watch(writing, slot) };
        let snapshot = writing.index()?.snapshot(id)?;
        let file = self.dir().open(&file_name(id, Part::Payload), OFlags::RDWR).map_err(disk_trouble)?;
        spawn(slot, move || pipe::drain(writing, pipe, file, &snapshot.record))
    }
}

impl Index {
    fn empty(&mut self, id: Id) {
        let charge = self.charge_for(0, 0);
        (self.listener)(Change::Rewritten(id));
        self.ledger.update(id, |entry| {
            entry.record.written(Extent::default(), Time::now());
            entry.record.state = State::Running;
            entry.record.writer = Some(Writer::Stream { tag: random() as u64 });
            entry.charge = charge;
            entry.verified = [true; 2];
        });
    }
}

fn start(writing: Writing, file: File, slot: Slot) -> Result<(Snapshot, OwnedFd), Refusal> {
    let snapshot = writing.index()?.snapshot(writing.id)?;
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
