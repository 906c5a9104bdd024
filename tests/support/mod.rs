//! What the black-box tests share. Include it with `#[path = "../support/mod.rs"] mod support;`.
#![allow(dead_code, unused_imports, reason = "each suite uses its own part")]

mod daemon;
mod disk;
mod guest;
mod home;
mod mcp;

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use daemon::Daemon;
pub use disk::SmallDisk;
pub use guest::run_in_guest;
pub use home::Home;
pub use mcp::{McpClient, Peer, Wrapped, id_of, text_of, text_result};

pub const SPILL: &str = env!("CARGO_BIN_EXE_spill");
pub const SPILLD: &str = env!("CARGO_BIN_EXE_spilld");
pub const MIB: usize = 1 << 20;
/// How long a test waits for what should happen at once, on a machine that may be busy.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Says, past the test harness's capture, that a test lacks something. In CI that is a failure.
pub fn cannot_run(needs: &str) {
    let thread = std::thread::current();
    let message = format!("NOT RUN: {} needs {needs}", thread.name().unwrap_or("a test"));
    assert!(std::env::var_os("CI").is_none(), "{message}");
    let _ = writeln!(std::io::stderr(), "\n*** {message} ***");
}

/// Finds a program on `PATH`, or says that the test cannot run.
pub fn require_tool(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.or_else(|| {
        cannot_run(&format!("`{name}` on PATH"));
        None
    })
}

/// The folder with the official MCP clients and servers, or says that the test cannot run.
pub fn installed_folder() -> Option<PathBuf> {
    let folder = std::env::var_os("SPILL_INTEROP");
    if folder.is_none() {
        cannot_run("SPILL_INTEROP to name a folder filled by tests/interop/install");
    }
    folder.map(|folder| std::path::absolute(folder).unwrap())
}

/// Whether we are root. If not, says that the test cannot run.
pub fn require_root() -> bool {
    let root = rustix::process::geteuid().is_root();
    if !root {
        cannot_run("root");
    }
    root
}

/// One of the programs in `examples/`, which a plain `cargo test` builds.
pub fn example(name: &str) -> PathBuf {
    let path = std::path::Path::new(SPILL).with_file_name("examples").join(name);
    assert!(path.is_file(), "{} is missing: run `cargo build --examples`", path.display());
    path
}

/// A number from the environment, for the long runs.
pub fn scaled(variable: &str, default: usize) -> usize {
    std::env::var(variable).map_or(default, |number| number.parse().unwrap())
}

/// Polls until `probe` gives a value.
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A server log of about 60 bytes a line, with `odd` in place of the middle line.
pub fn log(lines: usize, odd: Option<&str>) -> String {
    let line = |n: usize| match odd.filter(|_| n == lines / 2) {
        Some(odd) => format!("{odd}\n"),
        None => format!(
            "2027-01-02T10:{:02}:{:02}Z INFO worker-{} GET /items/{n} 200 {}ms\n",
            n / 60 % 60,
            n % 60,
            n % 8,
            n % 97
        ),
    };
    (0..lines).map(line).collect()
}
