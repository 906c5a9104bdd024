//! The client, on either transport. Many threads call through it at once.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::http::{Connection, messages, with_body};
use crate::support::PATIENCE;

pub const TOKEN: &str = "ann";
/// The proxy closes a connection that has been idle for much longer.
const IDLE_LIFETIME: Duration = Duration::from_secs(2);

pub struct Client {
    way: Way,
    awaited: Mutex<HashMap<u64, Sender<Value>>>,
    faults: Mutex<Vec<String>>,
}

enum Way {
    Stdio(Mutex<ChildStdin>),
    Http { address: String, session: OnceLock<String>, idle: Mutex<Vec<(Connection, Instant)>> },
}

impl Client {
    pub fn on_stdio(input: ChildStdin, output: ChildStdout) -> Arc<Self> {
        let client = Self::new(Way::Stdio(Mutex::new(input)));
        let reader = client.clone();
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        thread::spawn(move || lines.for_each(|line| reader.receive(serde_json::from_str(&line).unwrap())));
        client
    }

    pub fn on_http(address: &str) -> Arc<Self> {
        Self::new(Way::Http { address: address.into(), session: OnceLock::new(), idle: Mutex::default() })
    }

    fn new(way: Way) -> Arc<Self> {
        Arc::new(Self { way, awaited: Mutex::default(), faults: Mutex::default() })
    }

    pub fn faults(&self) -> Vec<String> {
        self.faults.lock().unwrap().clone()
    }

    pub fn shake_hands(self: &Arc<Self>) {
        self.call(&json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {} }));
        self.call_all(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    }

    pub fn call(self: &Arc<Self>, request: &Value) -> Value {
        self.call_all(request).remove(0)
    }

    /// The result of each request in `frame`, in their order.
    pub fn call_all(self: &Arc<Self>, frame: &Value) -> Vec<Value> {
        let mut replies = Vec::new();
        for id in messages(frame.clone()).iter().filter_map(|message| message["id"].as_u64()) {
            let (sender, reply) = mpsc::channel();
            self.awaited.lock().unwrap().insert(id, sender);
            replies.push((id, reply));
        }
        self.read_response(self.send(frame));
        let result = |(id, reply): (u64, mpsc::Receiver<Value>)| {
            let mut reply =
                reply.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("request {id} got no reply"));
            assert!(reply.get("result").is_some(), "{reply}");
            reply["result"].take()
        };
        replies.into_iter().map(result).collect()
    }

    /// Over HTTP the two go out on connections of their own, so either may reach the proxy first.
    pub fn call_and_cancel(self: &Arc<Self>, request: &Value) {
        let call = self.send(request);
        let params = json!({ "requestId": request["id"] });
        self.call_all(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }));
        self.read_response(call);
    }

    /// Over HTTP, returns the connection that the response comes on.
    fn send(&self, frame: &Value) -> Option<Connection> {
        match &self.way {
            Way::Stdio(input) => {
                input.lock().unwrap().write_all(format!("{frame}\n").as_bytes()).unwrap();
                None
            }
            Way::Http { address, session, idle } => {
                let reused = idle.lock().unwrap().pop().filter(|(_, used)| used.elapsed() < IDLE_LIFETIME);
                let mut connection = reused.map_or_else(|| connect(address), |(connection, _)| connection);
                let session = session.get().map(|id| format!("mcp-session-id: {id}\r\n")).unwrap_or_default();
                let head = format!(
                    "POST /mcp HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {TOKEN}\r\n{session}"
                );
                connection.write(&(head + &with_body(frame)));
                Some(connection)
            }
        }
    }

    fn read_response(self: &Arc<Self>, connection: Option<Connection>) {
        let (Some(mut connection), Way::Http { session, idle, .. }) = (connection, &self.way) else { return };
        let head = connection.head().expect("a response");
        assert!(head.0.starts_with("http/1.1 20"), "{}", head.0);
        session.get_or_init(|| head.header("mcp-session-id").unwrap().into());
        connection.frames(&head, |frame| self.receive(frame)).expect("the whole response");
        idle.lock().unwrap().push((connection, Instant::now()));
    }

    fn receive(self: &Arc<Self>, frame: Value) {
        for message in messages(frame) {
            let id = message["id"].as_u64().unwrap();
            if message["method"].is_string() {
                let answer =
                    json!({ "jsonrpc": "2.0", "id": id, "result": { "text": format!("sampled for {id}") } });
                let client = self.clone();
                thread::spawn(move || client.read_response(client.send(&answer)));
            } else if let Some(caller) = self.awaited.lock().unwrap().remove(&id) {
                let _ = caller.send(message);
            } else {
                self.faults.lock().unwrap().push(format!("nobody waits for {:.200}", message.to_string()));
            }
        }
    }
}

fn connect(address: &str) -> Connection {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    Connection::new(stream)
}
