use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use spill_client::{Builder, blocking};
use tempfile::TempDir;

use super::{SPILLD, eventually};

/// A `spilld` started on its own, as a service manager would. Dropping it kills it.
pub struct Daemon {
    process: Option<Child>,
    dir: TempDir,
    pub config: PathBuf,
    pub socket: PathBuf,
    pub store: PathBuf,
    pub log: PathBuf,
}

impl Daemon {
    /// `keys` go under `[spill]` in the config file, and may go on with other tables.
    pub fn start(keys: &str) -> Self {
        let mut daemon = Self::prepare(keys);
        daemon.restart();
        daemon
    }

    /// The files of a daemon that is not running yet. Other users can enter its folder.
    pub fn prepare(keys: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        fs::set_permissions(&dir, Permissions::from_mode(0o755)).unwrap();
        let [config, socket, store, log] =
            ["config.toml", "socket", "store", "log"].map(|name| dir.path().join(name));
        let daemon = Self { process: None, dir, config, socket, store, log };
        daemon.configure(keys);
        daemon
    }

    pub fn configure(&self, keys: &str) {
        fs::write(&self.config, format!("[spill]\n{keys}\n")).unwrap();
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(SPILLD);
        command.env_clear().env("HOME", self.path());
        command
            .arg("--config")
            .arg(&self.config)
            .arg("--socket")
            .arg(&self.socket)
            .arg("--dir")
            .arg(&self.store);
        command
    }

    /// Kills it if it runs, starts it, and waits until it answers.
    pub fn restart(&mut self) {
        self.restart_with(self.command());
    }

    pub fn restart_with(&mut self, mut command: Command) {
        self.kill();
        let log = File::options().create(true).append(true).open(&self.log).unwrap();
        let builder = self.builder().short_lived(true);
        let process = self.process.insert(command.stderr(log).spawn().unwrap());
        eventually("the daemon to listen", || {
            assert!(process.try_wait().unwrap().is_none(), "{}", fs::read_to_string(&self.log).unwrap());
            builder.clone().connect_blocking().ok()
        });
    }

    /// `kill -9`, and waits.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("the daemon runs").id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid() as i32).unwrap(), signal).unwrap();
    }

    pub fn builder(&self) -> Builder {
        Builder::new().socket(&self.socket)
    }

    pub fn client(&self) -> blocking::Client {
        self.builder().connect_blocking().unwrap()
    }

    pub fn logged(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}
