//! Checks of what lies around spill: the kernel and `PATH`.

use anyhow::Result;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use super::Findings;
use crate::setup::program::is_own;
use crate::{connect, human};

pub fn kernel(findings: &mut Findings) {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let release = format!("Linux {}", release.trim());
    let opened = openat2(CWD, "/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::empty());
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Err(Errno::NOSYS | Errno::PERM) = opened {
        findings.fail(
            "kernel",
            format!("{release} does not offer openat2, without which the store cannot be opened"),
            "use Linux 5.9 or later; in a container or a unit, allow the call (RestrictSUIDSGID=yes forbids it)",
        );
    } else if !status.contains("\nSeccomp_filters:") {
        findings.fail(
            "kernel",
            format!("{release} cannot confine query workers, so results can be stored but not explored"),
            "use Linux 5.9 or later, built with CONFIG_SECCOMP_FILTER, and mount /proc",
        );
    } else {
        findings.ok("kernel", format!("{release}, with openat2 and seccomp"));
    }
}

pub fn program(findings: &mut Findings) -> Result<()> {
    let own = connect::own_program()?;
    let about = format!("spill {} at {}", env!("CARGO_PKG_VERSION"), human::path(&own));
    let folder = human::path(own.parent().unwrap_or(&own));
    match which::which("spill") {
        Ok(found) if is_own(&found) => findings.ok("program", about),
        Ok(found) => findings.warn(
            "program",
            format!("this is {about}, but PATH leads to {}", human::path(&found)),
            format!("remove one of them, or put {folder} first on PATH"),
        ),
        Err(_) => {
            findings.warn("program", format!("{about} is not on PATH"), format!("add {folder} to PATH"))
        }
    }
    Ok(())
}
