//! `--on-demand`: starts the user's daemon apart from whoever needs it, and waits until one is listening.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::args::Args;
use crate::socket::is_listening;

/// The exit status of a daemon that found another of this host in its place (`EX_TEMPFAIL`).
pub const LOCKED: u8 = 75;
/// How long the holder of the lock gets to start listening, or to finish leaving.
const PATIENCE: Duration = Duration::from_secs(5);
const USUAL_STACK_BYTES: u64 = 8 << 20;

pub fn ensure_running(args: &Args) -> Result<()> {
    shed_limits();
    crate::sys::unblock_signals();
    let socket = args.socket()?;
    let began = Instant::now();
    let mut pause = Duration::from_millis(2);
    while !is_listening(&socket) {
        let mut daemon = Command::new("/proc/self/exe")
            .arg0("spilld")
            .args(args.for_detached()?)
            .env_clear()
            .envs(environment(args)?)
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot start the daemon")?;
        // It lets go of the pipe when it is listening, or by exiting.
        let mut complaint = String::new();
        daemon.stderr.take().context("the daemon has no stderr")?.read_to_string(&mut complaint)?;
        if complaint.is_empty() && is_listening(&socket) {
            break;
        }
        let status = daemon.wait()?;
        if is_listening(&socket) {
            break;
        }
        if status.code() != Some(LOCKED.into()) || began.elapsed() > PATIENCE {
            match complaint.trim_start_matches("spilld: ").trim_end() {
                "" => bail!("the daemon ended as it started ({status})"),
                complaint => bail!("{complaint}"),
            }
        }
        std::thread::sleep(pause);
        pause = (2 * pause).min(Duration::from_millis(200));
    }
    Ok(())
}

/// The daemon outlives whoever started it, and gets credentials only if its archive is set to use them.
fn environment(args: &Args) -> Result<Vec<(&'static str, OsString)>> {
    let mut names = vec!["HOME", "SPILL_LOG", "SSL_CERT_FILE", "SSL_CERT_DIR"];
    if let Some(archive) = args.config()?.archive {
        names.extend(crate::archive::variables(&archive.credentials));
    }
    Ok(names.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))).collect())
}

/// A limit or an affinity that was meant for one command must not bind everyone's daemon. Done before the
/// daemon is spawned, since the kernel lays out a process by its limit on the stack. What cannot be lifted stays.
fn shed_limits() {
    use Resource::{As, Core, Cpu, Data, Fsize, Locks, Memlock, Nofile, Nproc, Rss, Sigpending, Stack};
    let lifted =
        [As, Cpu, Data, Fsize, Locks, Memlock, Nofile, Nproc, Rss, Sigpending].map(|it| (it, u64::MAX));
    // A core dump would hold results.
    for (resource, wanted) in lifted.into_iter().chain([(Stack, USUAL_STACK_BYTES), (Core, 0)]) {
        let maximum = getrlimit(resource).maximum;
        let current = Some(wanted.min(maximum.unwrap_or(u64::MAX)));
        let _ = setrlimit(resource, Rlimit { current, maximum });
    }
    let mut every_processor = CpuSet::new();
    (0..CpuSet::MAX_CPU).for_each(|processor| every_processor.set(processor));
    let _ = sched_setaffinity(None, &every_processor);
}

/// Leaves the starter's session, so that a signal to its process group does not reach the daemon.
pub fn leave_session() -> Result<()> {
    crate::sys::close_inherited_descriptors()?;
    rustix::process::setsid().context("cannot start a session")?;
    // Otherwise `ps` shows it as "exe".
    Ok(rustix::thread::set_name(c"spilld")?)
}

/// Tells the starter that the daemon is listening.
pub fn release_starter() -> Result<()> {
    Ok(rustix::stdio::dup2_stderr(std::fs::File::options().write(true).open("/dev/null")?)?)
}
