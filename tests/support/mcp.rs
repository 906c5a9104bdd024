//! Raw JSON-RPC over pipes, so that tests see and send exact bytes.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::{Value, json};

use super::{Home, PATIENCE};

pub fn text_result(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

/// The text blocks of a tool result, joined.
pub fn text_of(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap_or_else(|| panic!("no content: {result}"));
    blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// The id of a result that must have been spilled.
pub fn id_of(result: &Value) -> String {
    result["_meta"]["spill.id"]
        .as_str()
        .unwrap_or_else(|| panic!("not spilled: {:.300}", result.to_string()))
        .into()
}

/// One end of a connection that carries a message a line.
pub struct Peer {
    output: Option<Box<dyn Write + Send>>,
    lines: Receiver<Vec<u8>>,
}

impl Peer {
    pub fn new(input: impl Read + Send + 'static, output: impl Write + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(input).split(b'\n').map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { output: Some(Box::new(output)), lines }
    }

    pub fn send_line(&mut self, line: impl AsRef<[u8]>) {
        self.output.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// Adds `jsonrpc`.
    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(message.to_string());
    }

    pub fn line(&mut self) -> Vec<u8> {
        self.lines.recv_timeout(PATIENCE).expect("a line")
    }

    pub fn receive(&mut self) -> Value {
        serde_json::from_slice(&self.line()).unwrap()
    }

    pub fn close(&mut self) {
        self.output = None;
    }
}

/// An MCP client on a child's stdio. Dropping it kills the child.
pub struct McpClient {
    pub process: Child,
    pub peer: Peer,
    last_id: u64,
}

impl McpClient {
    pub fn spawn(command: Command) -> Self {
        Self::spawn_with(command, |input| input)
    }

    /// Writes to the child through what `adapt` makes of its input.
    pub fn spawn_with<W: Write + Send + 'static>(
        mut command: Command,
        adapt: impl FnOnce(ChildStdin) -> W,
    ) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let peer = Peer::new(process.stdout.take().unwrap(), adapt(process.stdin.take().unwrap()));
        Self { process, peer, last_id: 0 }
    }

    /// Spawns a real server, and shakes hands with it.
    pub fn connect(command: Command) -> Self {
        let mut client = Self::spawn(command);
        let info = json!({ "name": "tests", "version": "1" });
        client.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info }),
        );
        client.peer.send(json!({ "method": "notifications/initialized" }));
        client
    }

    /// Sends a request and returns its id.
    pub fn start(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.peer.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// The whole reply. Notifications before it are passed over.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        let reply = std::iter::repeat_with(|| self.peer.receive())
            .find(|message| message.get("method").is_none())
            .unwrap();
        assert_eq!(reply["id"], id);
        reply
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut reply = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert!(reply.get("result").is_some(), "{reply}");
        reply["result"].take()
    }

    /// The status and body of an explore call that must succeed.
    pub fn explore(&mut self, arguments: Value) -> (Value, String) {
        let result = self.call("spill_explore", arguments);
        let text = text_of(&result);
        assert_ne!(result["isError"], true, "{text}");
        let (status, body) = text.split_once('\n').unwrap_or((&text, ""));
        (serde_json::from_str(status).unwrap(), body.into())
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// `spill wrap` between a client and a server that are both played by the test.
pub struct Wrapped {
    pub client: McpClient,
    pub server: Peer,
}

impl Wrapped {
    pub fn start(home: &Home, flags: &[&str]) -> Self {
        Self::around(home, home.spill(&[&["wrap"], flags].concat()))
    }

    /// `command` is completed with `--` and the server's command line.
    pub fn around(home: &Home, mut command: Command) -> Self {
        let folder = tempfile::tempdir_in(home.path()).unwrap().keep();
        let [requests, replies] = ["requests", "replies"].map(|name| folder.join(name));
        [&requests, &replies].iter().for_each(|fifo| mkfifoat(CWD, *fifo, Mode::RWXU).unwrap());
        command
            .args(["--", "sh", "-c", r#"exec 3<&0; cat <&3 >"$0" & exec cat "$1""#])
            .args([&requests, &replies]);
        let client = McpClient::spawn(command);
        Self { client, server: Peer::new(File::open(requests).unwrap(), File::create(replies).unwrap()) }
    }

    /// Sends a request, answers it with `member` (`"result":…` or `"error":…`), and returns the client's line.
    pub fn exchange_raw(&mut self, method: &str, params: Value, member: &str) -> Vec<u8> {
        let id = self.client.start(method, params);
        assert_eq!(self.server.receive()["id"], id);
        self.server.send_line(format!(r#"{{"jsonrpc":"2.0","id":{id},{member}}}"#));
        self.client.peer.line()
    }

    /// What the client gets when the server answers a request with `result`.
    pub fn exchange(&mut self, method: &str, params: Value, result: &Value) -> Value {
        let line = self.exchange_raw(method, params, &format!("\"result\":{result}"));
        serde_json::from_slice::<Value>(&line).unwrap()["result"].take()
    }

    /// What the client gets when `tool` returns `result`.
    pub fn call(&mut self, tool: &str, result: &Value) -> Value {
        self.exchange("tools/call", json!({ "name": tool, "arguments": {} }), result)
    }
}
