//! Checks along the way that a result takes: config, socket, daemon, store, query.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use rustix::fs::Access;
use rustix::io::Errno;
use spill_client::blocking::Client;
use spill_client::{DaemonKind, Error};
use spill_config::{Config, DaemonChoice, SYSTEM_CONFIG, SYSTEM_SOCKET, Store, Unknown, UserPaths};
use spill_proto::{Label, Op, Query, Status};

use super::Findings;
use crate::human::{self, size};
use crate::{connect, status};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn check(findings: &mut Findings, socket: Option<PathBuf>) {
    let paths = UserPaths::from_env().ok();
    let config = match connect::user_config() {
        Ok(config) => config,
        Err(error) => {
            findings.fail(
                "config",
                error.to_string(),
                "correct the file; the daemon is checked once it is valid",
            );
            return;
        }
    };
    let client = match connect::starting(socket).short_lived(true).build() {
        Ok(client) => client,
        Err(error) => {
            findings.fail("socket", error.to_string(), "set HOME, or name a daemon with --socket");
            return;
        }
    };
    let kind = client.daemon().kind;
    match (connect::idle_keys(&config), paths.as_ref().filter(|paths| paths.config.exists())) {
        (Some((problem, fix)), _) if kind == DaemonKind::System => findings.warn("config", problem, fix),
        (_, Some(paths)) => findings.ok("config", format!("{} is valid", human::path(&paths.config))),
        (_, None) => findings.ok("config", "you have no file of your own, and need none"),
    }
    let store = match (kind, &paths) {
        (DaemonKind::User, Some(paths)) => {
            if config.spill.daemon == DaemonChoice::Auto {
                system_socket(findings);
            }
            private(findings, &paths.state);
            private(findings, config.spill.store.dir.as_ref().unwrap_or(&paths.store));
            config.spill.store
        }
        (DaemonKind::System, _) => system_config(findings),
        _ => Store::default(),
    };
    match client.status() {
        Ok(status) => {
            version(findings, &client, &status);
            free_space(findings, &status, &store);
            round_trip(findings, &client, &status);
            if let Some(error) = status.archive.and_then(|archive| archive.error) {
                findings.warn("archive", error, "check `[archive]` in the daemon's config");
            }
        }
        Err(error) => findings.fail("daemon", error.to_string(), revive(&error, kind)),
    }
}

fn revive(error: &Error, kind: DaemonKind) -> String {
    match (error, kind) {
        (Error::Mismatch { .. }, _) => format!("install one version of both, then {}", restart(kind)),
        (Error::Unreachable { .. }, _) => "run this outside any sandbox, as the socket's user".into(),
        (_, DaemonKind::System) => {
            "run `sudo systemctl restart spilld.socket`; `journalctl -u spilld` has the cause".into()
        }
        (_, DaemonKind::Named) => "start spilld on that socket, or drop --socket and SPILL_SOCKET".into(),
        (_, DaemonKind::User) => "mend what it names; ~/.local/state/spill/spilld.log may say more".into(),
    }
}

fn restart(kind: DaemonKind) -> &'static str {
    match kind {
        DaemonKind::System => "run `sudo systemctl restart spilld`",
        DaemonKind::Named => "restart that daemon",
        DaemonKind::User => "run `spill stop`",
    }
}

fn system_socket(findings: &mut Findings) {
    if rustix::fs::access(SYSTEM_SOCKET, Access::WRITE_OK) == Err(Errno::ACCESS) {
        findings.warn(
            "socket",
            format!("you may not use the system daemon at {SYSTEM_SOCKET}, so you have your own"),
            "to share it, run `sudo usermod -aG spill $USER` and log in again; else set `daemon = \"user\"`",
        );
    }
}

fn system_config(findings: &mut Findings) -> Store {
    let loaded = Config::load_or_default(SYSTEM_CONFIG.as_ref(), Unknown::Refuse);
    // That only the daemon may read its config is no fault.
    if let Err(error @ spill_config::Error::Invalid { .. }) = &loaded {
        findings.fail(
            "config",
            error.to_string(),
            "correct the file, then run `sudo systemctl reload spilld`",
        );
    }
    loaded.unwrap_or_default().spill.store
}

fn private(findings: &mut Findings, folder: &Path) {
    let Ok(metadata) = folder.metadata() else { return };
    let (name, mode) = (human::path(folder), metadata.mode() & 0o777);
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        let problem = format!("{name} belongs to uid {}, as it would after `sudo spill`", metadata.uid());
        findings.fail("permissions", problem, format!("run `sudo chown -R $USER {name}`"));
    } else if mode != 0o700 {
        findings.warn("permissions", format!("{name} has mode {mode:o}"), format!("run `chmod 700 {name}`"));
    } else {
        findings.ok("permissions", format!("{name} is yours alone"));
    }
}

fn version(findings: &mut Findings, client: &Client, status: &Status) {
    let daemon = client.daemon();
    let about = format!(
        "spilld {} at {}, {}",
        status.version,
        human::path(&daemon.socket),
        status::whose(daemon.kind)
    );
    if status.version == VERSION {
        findings.ok("daemon", about);
    } else {
        let fix =
            format!("they work together; to match them, upgrade the older one and {}", restart(daemon.kind));
        findings.warn("daemon", format!("{about}; this spill is {VERSION}"), fix);
    }
}

fn free_space(findings: &mut Findings, status: &Status, store: &Store) {
    let Some(disk) = status.dir.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok()) else {
        return;
    };
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let about = format!("{} free for {}", size(free), human::path(&status.dir));
    let fix = "free some space, or set `dir` to a larger filesystem";
    match free.saturating_sub(store.min_free_bytes) {
        0 => findings.fail(
            "space",
            format!("{about}, and `min_free_mib` keeps {}", size(store.min_free_bytes)),
            fix,
        ),
        room if room < status.max_file_bytes => {
            findings.warn(
                "space",
                format!("{about}: too little for a result of {}", size(status.max_file_bytes)),
                fix,
            );
        }
        _ => findings.ok("space", about),
    }
}

fn round_trip(findings: &mut Findings, client: &Client, status: &Status) {
    // The store's own index takes a share of the cap too.
    let margin = (128 << 10) + status.max_total_bytes / 64;
    if status.entries >= status.max_entries || status.used_bytes + margin > status.max_total_bytes {
        let problem = "the store is full, so each new result evicts an old one; no test result was stored";
        return findings.warn("store", problem, "remove results with `spill rm`, or raise `max_total_mib`");
    }
    let attempt = || {
        let id = client.put(Label::named("spill doctor"), b"[20,22]")?.id;
        let page = client.explore(id, Query::new(Op::Jq { program: "add".into() }));
        client.remove(id)?;
        ensure!(page?.body.trim() == "42", "a query gave a wrong answer");
        Ok(())
    };
    match attempt() {
        Ok(()) => findings.ok("store", "a test result was stored, queried and removed"),
        Err(error) => {
            findings.fail(
                "store",
                format!("{error:#}"),
                format!("mend what it names, or {}", restart(client.daemon().kind)),
            );
        }
    }
}
