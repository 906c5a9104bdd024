//! What all handles of a client share: connections, reconnecting, and the daemon's latest settings.

use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};
use std::thread;
use std::time::Duration;

use spill_proto::{Policy, Reply, Request, Settings};

use crate::connection::{Cancel, Connection};
use crate::daemon::Launcher;
use crate::rules::Rules;
use crate::{Daemon, DaemonKind, Error, Result, lock};

const MAX_IDLE: usize = 4;
/// The pauses before each further attempt, in milliseconds. They outlast a restart of the daemon.
const BACKOFF_MS: [u64; 7] = [0, 10, 40, 150, 300, 500, 1000];
const WATCH_RETRY: Duration = Duration::from_millis(500);

pub(crate) struct Pool {
    pub daemon: Daemon,
    launcher: Option<Launcher>,
    /// What is laid over the daemon's.
    own_policy: Policy,
    idle: Mutex<Vec<Connection>>,
    known: RwLock<Known>,
    watcher: Cancel,
}

pub(crate) struct Known {
    /// `None` until the daemon has been reached.
    pub settings: Option<Settings>,
    pub rules: Rules,
}

impl Pool {
    pub fn new(daemon: Daemon, launcher: Option<Launcher>, chosen: Policy, from_file: &Policy) -> Self {
        let with_file = chosen.clone().over(from_file);
        let known = RwLock::new(Known { settings: None, rules: Rules::new(with_file.clone()) });
        // The user's own daemon follows the same file, so its reading is newer than ours.
        let own_policy = if daemon.kind == DaemonKind::User { chosen } else { with_file };
        Self { daemon, launcher, own_policy, idle: Mutex::default(), known, watcher: Cancel::default() }
    }

    pub fn known<T>(&self, read: impl FnOnce(&Known) -> T) -> T {
        read(&self.known.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Runs one operation, again on a new connection if the daemon went away meanwhile.
    pub fn run<T>(
        &self,
        cancel: &Cancel,
        mut operation: impl FnMut(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let mut backoff = BACKOFF_MS.into_iter();
        loop {
            let outcome = self.attempt(cancel, &mut operation);
            let worth_retrying = match &outcome {
                Err(Error::Lost(_)) => true,
                // One that was never there is not restarting.
                Err(Error::NoDaemon { .. }) => {
                    self.launcher.is_some() && self.daemon.kind == DaemonKind::User
                        || self.known(|known| known.settings.is_some())
                }
                _ => false,
            };
            match backoff.next().filter(|_| worth_retrying) {
                Some(pause) => thread::sleep(Duration::from_millis(pause)),
                None => return outcome,
            }
        }
    }

    fn attempt<T>(&self, cancel: &Cancel, operation: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let pooled = lock(&self.idle).pop();
        let mut connection = pooled.map_or_else(|| self.connect(true), Ok)?;
        let outcome = cancel.guard(&mut connection, operation);
        let mut idle = lock(&self.idle);
        match outcome {
            Ok(_) | Err(Error::Refused(_)) if idle.len() < MAX_IDLE => idle.push(connection),
            // The others were made to the same process.
            Err(Error::Lost(_)) => idle.clear(),
            _ => {}
        }
        outcome
    }

    fn connect(&self, may_start: bool) -> Result<Connection> {
        let mut connection = self.daemon.connect(self.launcher.as_ref().filter(|_| may_start))?;
        let Reply::Settings(settings) = connection.ask(&Request::Settings)? else {
            return Err(Error::unexpected_reply());
        };
        let rules = Rules::new(self.own_policy.clone().over(&settings.policy));
        *self.known.write().unwrap_or_else(PoisonError::into_inner) =
            Known { settings: Some(settings), rules };
        Ok(connection)
    }

    /// Keeps the settings current from a thread, so that checking a small result never calls the daemon.
    pub fn follow_settings(self: &Arc<Self>) -> Result<()> {
        let pool = Arc::downgrade(self);
        let cancel = self.watcher.clone();
        thread::Builder::new().name("spill-settings".into()).spawn(move || watch(&pool, &cancel))?;
        Ok(())
    }
}

fn watch(pool: &Weak<Pool>, cancel: &Cancel) {
    while let Some(connected) = pool.upgrade().map(|pool| pool.connect(false)) {
        let held = connected.and_then(|mut connection| {
            cancel.guard(&mut connection, |connection| {
                connection.wait_for_hangup();
                Ok(())
            })
        });
        thread::sleep(if held.is_ok() { Duration::from_millis(10) } else { WATCH_RETRY });
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.watcher.cancel();
    }
}
