//! The daemon that owns the store.
//!
//! A request comes in through `socket`, `http` or `cluster`. `locate` finds the result: in the `store`, on a
//! peer or in the `archive`. `access` says whether the sender may see it, and [`query`] runs explore calls in
//! confined processes.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     spilld::main(std::env::args_os())
//! }
//! ```

mod access;
mod archive;
mod args;
mod clock;
mod cluster;
mod content;
mod daemon;
mod detach;
mod home_lock;
mod http;
mod locate;
mod log;
mod net;
pub mod query;
mod reload;
mod run;
mod settings;
mod slots;
mod socket;
mod store;
mod sys;
mod systemd;
mod tls;
mod users;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use args::Args;
use clap::{CommandFactory, Parser};
pub use net::serve_http;
use spill_config::UserPaths;
pub use tls::install_tls_provider;

/// The command line, for manual pages and completions.
pub fn command() -> clap::Command {
    Args::command()
}

/// `args` starts with the program's name. The process must exit when this returns.
pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let args: Vec<OsString> = args.into_iter().collect();
    if args.get(1).is_some_and(|first| first == "--worker") {
        return query::worker_main();
    }
    let args = Args::parse_from(args);
    let Err(error) = start(&args) else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "spilld: {error:#}");
    if matches!(error.downcast_ref(), Some(store::OpenError::Locked(_))) || error.is::<home_lock::HeldHere>()
    {
        return detach::LOCKED.into();
    }
    if args.detached {
        tracing::error!("{error:#}");
    }
    ExitCode::FAILURE
}

fn start(args: &Args) -> Result<()> {
    if args.check {
        args.settings()?;
        let file = args.config_file().filter(|file| file.exists());
        let verdict = file.map_or("there is no configuration file, so the defaults apply".into(), |file| {
            format!("{} is valid", file.display())
        });
        return Ok(writeln!(std::io::stdout(), "{verdict}")?);
    }
    if args.on_demand {
        return detach::ensure_running(args);
    }
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    if args.detached {
        detach::leave_session()?;
    }
    let passed = systemd::Passed::take()?;
    // Before the log is opened, so that a daemon that is refused touches nothing.
    let lock = args.serves_home().then(|| home_lock::take(&UserPaths::from_env()?)).transpose()?;
    // Other threads use the store until the process has ended.
    std::mem::forget(lock);
    if args.detached {
        let paths = UserPaths::from_env()?;
        store::create_private_dirs(&paths.state)
            .map_err(|error| anyhow::anyhow!("cannot create {}: {error}", paths.state.display()))?;
        log::start(Some(paths.log));
    } else {
        log::start(None);
    }
    run::run(args, passed)
}
