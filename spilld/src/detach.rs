//! `--on-demand`: starts the user's daemon apart from whoever needs it, and waits until one is listening.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::args::Args;
use crate::socket::is_listening;

/// The exit status of a daemon that found the store locked (`EX_TEMPFAIL`).
pub const LOCKED: u8 = 75;
/// How long the holder of the lock gets to start listening, or to finish leaving.
const PATIENCE: Duration = Duration::from_secs(5);

pub fn ensure_running(args: &Args) -> Result<()> {
    let (socket, began) = (args.socket()?, Instant::now());
    let mut pause = Duration::from_millis(2);
    while !is_listening(&socket) {
        let mut daemon = Command::new("/proc/self/exe")
            .arg0("spilld")
            .args(args.for_detached()?)
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| is_passed_on(name)))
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

/// The daemon outlives the server that started it, and has no use for that server's secrets.
fn is_passed_on(name: &OsString) -> bool {
    let name = name.to_string_lossy();
    ["HOME", "SPILL_LOG", "SSL_CERT_FILE", "SSL_CERT_DIR"].contains(&&*name) || name.starts_with("AWS_")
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
