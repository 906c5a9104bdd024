//! The wrapped server's process, and everything that it starts.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process_group};

use super::LineReader;
use crate::message::MessageLimit;

/// Leads the server's process group, and ends the whole group once its standard input closes. That happens
/// however the proxy ends, `kill -9` included, and it reaches a server behind `npx` or a shell.
const GUARD: &str = "trap '' HUP INT QUIT TERM USR1 USR2; read _; kill -TERM 0; sleep 2; kill -KILL 0";
/// Fewer, larger reads of a large message. Once a user's pipes come to 64 MiB, the kernel makes all their new ones
/// tiny, so this is modest. The kernel may grant less.
const PIPE_BYTES: usize = 256 << 10;

pub struct Server {
    pub input: ChildStdin,
    pub output: LineReader<ChildStdout>,
    pub process: Process,
    pub group: Group,
}

pub struct Process {
    child: Child,
    /// Closing it ends `output` once that is drained, even if a stray process holds the pipe open.
    _running: PipeWriter,
}

/// Dropping it ends every process in the group.
pub struct Group {
    guard: Option<Child>,
}

impl Server {
    /// Its standard error is ours.
    pub fn spawn(command: &[OsString], limit: MessageLimit) -> anyhow::Result<Self> {
        let [program, arguments @ ..] = command else { anyhow::bail!("no server command was given") };
        let mut guard = Command::new("/bin/sh");
        guard
            .args(["-c", GUARD])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let guard = guard.current_dir("/").spawn().context("cannot run /bin/sh")?;
        let mut server = Command::new(program);
        server.args(arguments).process_group(guard.id() as i32).stdin(Stdio::piped()).stdout(Stdio::piped());
        let group = Group { guard: Some(guard) };
        let mut child = server.spawn().with_context(|| format!("cannot run {program:?}"))?;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;
        for pipe in [input.as_fd(), output.as_fd()] {
            let _ = rustix::pipe::fcntl_setpipe_size(pipe, PIPE_BYTES);
        }
        let (ended, running) = io::pipe()?;
        let output = LineReader::new(output, Some(ended.into()), limit);
        Ok(Self { input, output, process: Process { child, _running: running }, group })
    }
}

impl Process {
    /// The exit status as a shell gives it.
    pub fn wait(mut self) -> u8 {
        let as_a_shell = |status: ExitStatus| status.code().or(status.signal().map(|signal| 128 + signal));
        self.child.wait().ok().and_then(as_a_shell).map_or(1, |code| code as u8)
    }
}

impl Group {
    pub fn signal(&self, signal: Signal) {
        if let Some(guard) = &self.guard {
            let _ = kill_process_group(Pid::from_child(guard), signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the guard's standard input first.
        if let Some(mut guard) = self.guard.take() {
            std::thread::spawn(move || guard.wait());
        }
    }
}
