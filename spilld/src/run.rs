//! A daemon's life: start-up, upkeep, reload and exit.

use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::net::{SocketType, sockopt};
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval};

use crate::archive::Outbox;
use crate::args::Args;
use crate::daemon::{Daemon, VERSION};
use crate::query::Workers;
use crate::reload;
use crate::settings::Settings;
use crate::socket::{self, SocketFile};
use crate::store::{Change, Listener, Store, create_private_dirs};
use crate::systemd::{self, Passed};
use crate::{detach, net, sys};

const TICK: Duration = Duration::from_secs(1);
/// How long an on-demand daemon stays with no clients and no results.
const LINGER: Duration = Duration::from_secs(10);

pub fn run(args: &Args, passed: Passed) -> Result<()> {
    let config_source = reload::Source::new(args);
    let settings = args.settings()?;
    sys::raise_descriptor_limit(u64::MAX);
    let runtime = sys::runtime("spilld")?;
    let outcome = runtime.block_on(serve(args, config_source, settings, passed));
    // Clients are waiting for the process to end, and what they were told is stored is in the journal.
    std::mem::forget(runtime);
    outcome
}

async fn serve(args: &Args, config_source: reload::Source, settings: Settings, passed: Passed) -> Result<()> {
    let (mut hangup, mut terminate, mut interrupt) =
        (signal(SignalKind::hangup())?, signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // These would end the process: a broken lease, and a write past `ulimit -f`.
    let _ignored = (signal(SignalKind::io())?, signal(SignalKind::from_raw(libc::SIGXFSZ))?);

    let workers = Workers::new();
    let outbox = Arc::new(Outbox::new(settings.config.archive.is_some()));
    let listener = store_listener(workers.clone(), outbox.clone());
    let writers = Arc::default();
    let limits = (&settings.config.spill.store).into();
    let path = args.store(&settings.config)?;
    let store = Store::recover(&path, limits, args.settings_place(), listener, passed.pipes, &writers)?;
    let daemon = Arc::new(Daemon {
        store,
        workers,
        settings: watch::Sender::new(Arc::new(settings)),
        config_source,
        reloaded: watch::Sender::new(()),
        stop: Default::default(),
        connections: Arc::default(),
        writers,
        put_threads: Arc::default(),
        large_replies: Arc::default(),
        fetches: Arc::default(),
        http_address: Default::default(),
        outbox,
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
            _ = ticks.tick() => match upkeep.tick(&daemon).await {
                Ok(None) => {}
                Ok(Some(reason)) => break Ok(reason),
                Err(error) => break Err(error),
            },
            _ = hangup.recv() => daemon.reload(),
            _ = terminate.recv() => break Ok("on SIGTERM"),
            _ = interrupt.recv() => break Ok("on SIGINT"),
            () = daemon.stop.notified() => break check_store(&daemon).map(|()| "at a client's request"),
        }
    };
    systemd::notify(NotifyState::Stopping);
    drop(upkeep);
    daemon.store.close();
    outcome.map(|reason| tracing::info!("stopping {reason}"))
}

fn store_listener(workers: Workers, outbox: Arc<Outbox>) -> Listener {
    Box::new(move |change| {
        outbox.hear(&change);
        match change {
            // A worker knows a cached copy by its original's id.
            Change::Gone(record) => workers.forget(record.copy_of.unwrap_or(record.id)),
            Change::Rewritten(id) => workers.forget(id),
            Change::Lasts(_) => {}
        }
    })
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

/// The next daemon makes a new store.
fn check_store(daemon: &Daemon) -> Result<()> {
    ensure!(!daemon.store.was_deleted(), "the store has been deleted");
    Ok(())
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
    async fn tick(&mut self, daemon: &Daemon) -> Result<Option<&'static str>> {
        // This takes the store's lock, so the watchdog below goes unfed if the store hangs.
        check_store(daemon)?;
        if self.watchdog.is_some() {
            systemd::notify(NotifyState::Watchdog);
        }
        daemon.reload_if_changed().await;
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
