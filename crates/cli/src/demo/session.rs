//! An MCP client's side of `spill wrap`, in a home that lasts only as long as the demo.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use spill_config::UserPaths;
use tempfile::TempDir;

use crate::{connect, output};

pub struct Session {
    proxy: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
    home: TempDir,
}

impl Session {
    pub fn start() -> Result<Self> {
        let home = tempfile::Builder::new()
            .prefix("spill-demo-")
            .tempdir()
            .context("cannot make a scratch store")?;
        let paths = UserPaths::under(home.path());
        std::fs::create_dir_all(paths.config.parent().unwrap_or(home.path()))?;
        std::fs::write(&paths.config, "[spill]\ndaemon = \"user\"\nmin_free_mib = 1\n")?;
        let mut proxy = spill_in(home.path())?
            .args(["wrap", "--"])
            .arg(connect::own_program()?)
            .args(["demo", "--serve"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let replies = BufReader::new(proxy.stdout.take().context("the proxy has no stdout")?);
        let mut session = Self { proxy, replies, last_id: 0, home };
        let client = json!({ "name": "spill-demo", "version": "1" });
        session.ask(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        )?;
        session.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        session.ask("tools/list", json!({}))?;
        Ok(session)
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        let result = self.ask("tools/call", json!({ "name": tool, "arguments": arguments }))?;
        ensure!(result["isError"] != true, "{tool} failed: {}", text_of(&result));
        Ok(result)
    }

    pub fn cat(&self, id: &str) -> Result<Vec<u8>> {
        Ok(spill_in(self.home.path())?.args(["cat", id]).stderr(Stdio::inherit()).output()?.stdout)
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        self.send(&json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }))?;
        let mut line = String::new();
        ensure!(self.replies.read_line(&mut line)? > 0, "the proxy ended early");
        let mut reply: Value = serde_json::from_str(&line)?;
        ensure!(reply["error"].is_null(), "{method} failed: {}", reply["error"]);
        Ok(reply["result"].take())
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let stdin = self.proxy.stdin.as_mut().context("the proxy has no stdin")?;
        stdin.write_all(format!("{message}\n").as_bytes()).context("the proxy ended early")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Waiting closes the proxy's stdin, which ends it and its server.
        let _ = self.proxy.wait();
        if let Err(error) = spill_client::stop_daemon(&UserPaths::under(self.home.path()).socket) {
            output::note(format_args!("the demo's daemon did not stop: {error}"));
        }
    }
}

/// In a process group of its own, so that Ctrl-C cannot end it half way through starting a daemon.
fn spill_in(home: &Path) -> Result<Command> {
    let mut spill = Command::new(connect::own_program()?);
    spill.env("HOME", home).env_remove("SPILL_SOCKET").process_group(0);
    Ok(spill)
}

pub fn text_of(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_default()
}
