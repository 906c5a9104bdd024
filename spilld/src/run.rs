//! A daemon's life: start-up, upkeep, reload and exit.

use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::net::{SocketType, sockopt};
use sd_notify::NotifyState;
use spill_config::Config;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval};

use crate::args::Args;
use crate::daemon::{Daemon, VERSION};
use crate::query::Workers;
use crate::settings::Settings;
use crate::socket::{self, SocketFile};
use crate::store::{Store, create_private_dirs};
use crate::systemd::{self, Passed};
use crate::{detach, net, sys};

const TICK: Duration = Duration::from_secs(1);
/// How long an on-demand daemon stays with no clients and no results.
const LINGER: Duration = Duration::from_secs(10);

pub fn run(args: &Args, passed: Passed) -> Result<()> {
    let settings = args.settings()?;
    sys::raise_descriptor_limit(u64::MAX);
    let runtime = sys::runtime("spilld")?;
    let outcome = runtime.block_on(serve(args, settings, passed));
    // Clients are waiting for the process to end, and what they were told is stored is in the journal.
    std::mem::forget(runtime);
    outcome
}

async fn serve(args: &Args, settings: Settings, passed: Passed) -> Result<()> {
    let (mut hangup, mut terminate, mut interrupt) =
        (signal(SignalKind::hangup())?, signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // These would end the process: a broken lease, and a write past `ulimit -f`.
    let _ignored = (signal(SignalKind::io())?, signal(SignalKind::from_raw(libc::SIGXFSZ))?);

    let (workers, writers) = (Workers::new(), Arc::default());
    let limits = (&settings.config.spill.store).into();
    let store =
        Store::recover(&args.store(&settings.config)?, limits, workers.clone(), passed.pipes, &writers)?;
    let daemon = Arc::new(Daemon {
        store,
        workers,
        settings: watch::Sender::new(Arc::new(settings)),
        reloaded: watch::Sender::new(()),
        stop: Default::default(),
        connections: Arc::default(),
        writers,
        large_replies: Arc::default(),
        fetches: Arc::default(),
        http_address: Default::default(),
        archive_health: Default::default(),
    });
    net::start(&daemon, passed.tcp)?;
    let (socket_file, listener) = listen(args, passed.socket)?;
    tokio::spawn(socket::serve(daemon.clone(), listener.try_into()?));

    let results = daemon.store.usage(None).entries;
    tracing::info!(version = VERSION, store = ?daemon.store.path(), results, "ready");
    daemon.settings().log();
    systemd::notify(NotifyState::Ready);
    if args.detached {
        detach::release_starter()?;
    }

    let mut upkeep = Upkeep::new(args.detached, socket_file);
    let mut ticks = interval(upkeep.period(&daemon));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let outcome = loop {
        tokio::select! {
            _ = ticks.tick() => match upkeep.tick(&daemon) {
                Ok(None) => {}
                Ok(Some(reason)) => break Ok(reason),
                Err(error) => break Err(error),
            },
            _ = hangup.recv() => reload(args, &daemon),
            _ = terminate.recv() => break Ok("on SIGTERM"),
            _ = interrupt.recv() => break Ok("on SIGINT"),
            () = daemon.stop.notified() => break Ok("at a client's request"),
        }
    };
    systemd::notify(NotifyState::Stopping);
    drop(upkeep);
    daemon.store.close();
    outcome.map(|reason| tracing::info!("stopping {reason}"))
}

fn listen(args: &Args, passed: Option<OwnedFd>) -> Result<(Option<SocketFile>, OwnedFd)> {
    if let Some(socket) = passed {
        let right_kind = sockopt::socket_type(&socket)? == SocketType::SEQPACKET;
        ensure!(right_kind, "the socket unit must use ListenSequentialPacket=");
        rustix::io::ioctl_fionbio(&socket, true)?;
        return Ok((None, socket));
    }
    let (path, mode) = (args.socket()?, args.socket_mode());
    let bind = || {
        if let Some(parent) = path.parent().filter(|parent| !parent.exists()) {
            create_private_dirs(parent)?;
            if mode & 0o077 != 0 {
                std::fs::set_permissions(parent, PermissionsExt::from_mode(0o755))?;
            }
        }
        SocketFile::bind(&path, mode)
    };
    let (file, socket) = bind().with_context(|| format!("cannot listen on {}", path.display()))?;
    Ok((Some(file), socket))
}

fn reload(args: &Args, daemon: &Daemon) {
    let config = args.config().map(|new| keep_fixed_keys(new, &daemon.settings().config));
    let settings = match config.and_then(|config| args.resolve(config)) {
        Ok(settings) => settings,
        Err(error) => return tracing::error!("keeping the old settings: {error:#}"),
    };
    daemon.store.set_limits((&settings.config.spill.store).into());
    tracing::info!("reloaded the configuration");
    settings.log();
    daemon.settings.send_replace(Arc::new(settings));
    daemon.reloaded.send_replace(());
}

/// Puts back what a running daemon cannot change, with the keys that depend on it.
fn keep_fixed_keys(mut new: Config, old: &Config) -> Config {
    let later = |what: &str| tracing::warn!("a change to {what} takes effect at the next start");
    if new.spill.store.dir != old.spill.store.dir {
        later("`spill.dir`");
        new.spill.store.dir = old.spill.store.dir.clone();
    }
    if new.http.listen != old.http.listen {
        later("`http.listen`");
        new.http = spill_config::Http { tokens: new.http.tokens, ..old.http.clone() };
    }
    let node = |config: &Config| config.cluster.as_ref().map(|it| (it.node.clone(), it.listen));
    if node(&new) != node(old) {
        later("`cluster.node` or `cluster.listen`");
        new.cluster = old.cluster.clone();
    }
    let place = |config: &Config| config.archive.clone().map(|it| (it.endpoint, it.bucket, it.prefix));
    if place(&new) != place(old) {
        later("the archive's `endpoint`, `bucket` or `prefix`");
        new.archive = old.archive.clone();
    }
    new
}

struct Upkeep {
    on_demand: bool,
    socket_file: Option<SocketFile>,
    watchdog: Option<Duration>,
    swept: Instant,
    needed: Instant,
}

impl Upkeep {
    fn new(on_demand: bool, socket_file: Option<SocketFile>) -> Self {
        let (watchdog, now) = (sd_notify::watchdog_enabled(), Instant::now());
        Self { on_demand, socket_file, watchdog, swept: now, needed: now }
    }

    fn period(&self, daemon: &Daemon) -> Duration {
        let sweeps = daemon.settings().config.spill.store.gc_interval;
        self.watchdog.map_or(TICK, |limit| limit / 2).min(sweeps).clamp(Duration::from_millis(10), TICK)
    }

    /// Gives the reason to stop, if there is one.
    fn tick(&mut self, daemon: &Daemon) -> Result<Option<&'static str>> {
        // This takes the store's lock, so the watchdog below goes unfed if the store hangs.
        if daemon.store.was_deleted() {
            bail!("the store has been deleted");
        }
        if self.watchdog.is_some() {
            systemd::notify(NotifyState::Watchdog);
        }
        let settings = daemon.settings();
        if let Some(fresh) = settings.with_fresh_tokens() {
            daemon.settings.send_replace(Arc::new(fresh));
        }
        if self.swept.elapsed() >= settings.config.spill.store.gc_interval {
            daemon.store.sweep();
            self.swept = Instant::now();
        }
        if !self.on_demand {
            return Ok(None);
        }
        if self.socket_file.as_ref().is_some_and(|file| !file.is_in_place()) {
            return Ok(Some("since the socket has been deleted"));
        }
        let serves_other_nodes = settings.peers.is_some() || settings.bucket.is_some();
        if serves_other_nodes
            || daemon.connections.total() + daemon.writers.total() > 0
            || !daemon.store.is_empty()
        {
            self.needed = Instant::now();
        }
        Ok((self.needed.elapsed() >= LINGER).then_some("with no clients and no results"))
    }
}
