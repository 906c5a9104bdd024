//! A path for writers that take only a name. A thread feeds what they append to a [`Writer`].

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use spill_proto::{Id, Info, Label};
use tempfile::TempDir;
use xxhash_rust::xxh3::Xxh3;

use super::{Client, Writer};
use crate::{Error, Result};

const FOLDER_PREFIX: &str = "spill-staging-";
const FEED_INTERVAL: Duration = Duration::from_millis(25);
const CHUNK_BYTES: usize = 256 << 10;

impl Client {
    /// A path, in a private folder under the system's temporary one, for a program that wants a file name. It
    /// does not exist yet, and has the extension of the label's name. It counts toward no quota.
    pub fn create_path(&self, label: Label) -> Result<Staged> {
        let folder = Folder::create()?;
        let extension = Path::new(&label.name).extension().and_then(|extension| extension.to_str());
        let plain = |text: &&str| text.len() <= 16 && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let path =
            folder.dir.path().join("result").with_extension(extension.filter(plain).unwrap_or_default());
        let writer = self.create(label)?;
        let id = writer.id();
        let mut feeder = Feeder { path: path.clone(), writer, fed: 0, hash: Box::default() };
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("spill-staged".into()).spawn(move || {
            // A failure here is not the last word: `finish` tries once more.
            while stopped.recv_timeout(FEED_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = feeder.feed_appended();
            }
            feeder
        })?;
        Ok(Staged { id, path, stop, thread, _folder: folder })
    }
}

/// Dropping it removes the folder, with any files made beside the path, and leaves the result `failed`.
pub struct Staged {
    id: Id,
    path: PathBuf,
    stop: mpsc::Sender<()>,
    thread: JoinHandle<Feeder>,
    _folder: Folder,
}

impl Staged {
    pub fn id(&self) -> Id {
        self.id
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the stored copy equal the file, even if it was rewritten or renamed into place.
    pub fn finish(self) -> Result<Info> {
        drop(self.stop);
        let feeder = self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        feeder.finish().map_err(|error| match error {
            Error::Io(cause) => cause.downcast().unwrap_or_else(|cause| {
                Error::Io(io::Error::new(cause.kind(), format!("{}: {cause}", self.path.display())))
            }),
            error => error,
        })
    }
}

struct Feeder {
    path: PathBuf,
    writer: Writer,
    fed: u64,
    hash: Box<Xxh3>,
}

impl Feeder {
    fn feed_appended(&mut self) -> io::Result<()> {
        let mut file = File::open(&self.path)?;
        let appended = file.metadata()?.len().saturating_sub(self.fed);
        file.seek(SeekFrom::Start(self.fed))?;
        each_chunk(file, appended, |chunk| {
            self.writer.write_all(chunk)?;
            self.hash.update(chunk);
            self.fed += chunk.len() as u64;
            Ok(())
        })
    }

    fn finish(mut self) -> Result<Info> {
        let mut now = Xxh3::new();
        each_chunk(File::open(&self.path)?, self.fed, |chunk| {
            now.update(chunk);
            Ok(())
        })?;
        if now.digest128() != self.hash.digest128() {
            self.writer.rewind()?;
            self.fed = 0;
        }
        self.feed_appended()?;
        self.writer.finish()
    }
}

fn each_chunk(file: File, most: u64, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut chunk = vec![0; most.min(CHUNK_BYTES as u64) as usize];
    let mut file = file.take(most);
    loop {
        match file.read(&mut chunk)? {
            0 => return Ok(()),
            len => take(&chunk[..len])?,
        }
    }
}

/// Locked while in use. The kernel frees the lock of a process that dies, which marks its folder as stale.
struct Folder {
    dir: TempDir,
    _lock: File,
}

impl Folder {
    fn create() -> io::Result<Self> {
        remove_stale_folders();
        loop {
            let private = Permissions::from_mode(0o700);
            let dir = tempfile::Builder::new().prefix(FOLDER_PREFIX).permissions(private).tempdir()?;
            // Until it is locked, another process can take it for stale.
            let lock = match File::open(dir.path()) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            lock.lock()?;
            if dir.path().exists() {
                return Ok(Self { dir, _lock: lock });
            }
        }
    }
}

fn remove_stale_folders() {
    let uid = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(FOLDER_PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == uid)
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
