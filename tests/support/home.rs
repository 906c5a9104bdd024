use std::ffi::OsStr;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use spill_client::{Builder, blocking};
use spill_config::UserPaths;
use tempfile::TempDir;

use super::{SPILL, SPILLD};

/// A scratch home with its own daemon, which `spill` starts when needed and dropping stops.
pub struct Home {
    dir: TempDir,
    pub paths: UserPaths,
}

impl Home {
    pub fn new() -> Self {
        Self::with("")
    }

    /// `keys` go under `[spill]` in the config file, and may go on with other tables.
    pub fn with(keys: &str) -> Self {
        Self::inside(&std::env::temp_dir(), keys)
    }

    pub fn inside(folder: &Path, keys: &str) -> Self {
        let dir = tempfile::tempdir_in(folder).unwrap();
        let home = Self { paths: UserPaths::under(dir.path()), dir };
        home.configure(keys);
        home
    }

    pub fn configure(&self, keys: &str) {
        std::fs::create_dir_all(self.paths.config.parent().unwrap()).unwrap();
        std::fs::write(&self.paths.config, format!("[spill]\ndaemon = \"user\"\n{keys}\n")).unwrap();
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Writes a file in the home.
    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// `program`, with the little environment that an MCP client gives a server.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.path())
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    pub fn spill(&self, args: &[&str]) -> Command {
        let mut command = self.command(SPILL);
        command.args(args);
        command
    }

    /// Runs `spill`, which may fail.
    pub fn try_run(&self, args: &[&str], stdin: &[u8]) -> Output {
        let mut command = self.spill(args);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        })
    }

    /// Runs `spill`, which must succeed, and returns its standard output.
    pub fn run(&self, args: &[&str], stdin: &[u8]) -> Vec<u8> {
        let output = self.try_run(args, stdin);
        assert!(output.status.success(), "spill {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// Stores `bytes` and returns the id.
    pub fn put(&self, bytes: impl AsRef<[u8]>) -> String {
        String::from_utf8(self.run(&["put"], bytes.as_ref())).unwrap().trim().into()
    }

    pub fn cat(&self, id: &str) -> Vec<u8> {
        self.run(&["cat", id], b"")
    }

    /// Sends a signal to this home's daemon, if one answers, and returns a handle on it.
    pub fn signal_daemon(&self, signal: Signal) -> Option<OwnedFd> {
        let client = Builder::new().socket(&self.paths.socket).short_lived(true).build().unwrap();
        let pid = Pid::from_raw(client.status().ok()?.pid as i32)?;
        let daemon = pidfd_open(pid, PidfdFlags::empty()).ok()?;
        pidfd_send_signal(&daemon, signal).ok().map(|()| daemon)
    }

    /// A library client of this home's daemon, which is started if need be.
    pub fn client(&self) -> blocking::Client {
        assert!(self.command(SPILLD).arg("--on-demand").status().unwrap().success());
        Builder::new().socket(&self.paths.socket).connect_blocking().unwrap()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let _ = spill_client::stop_daemon(&self.paths.socket);
    }
}
