//! The server, on either transport. Its tools: `lines` answers at once, `sample` asks the client first, and `hang`
//! waits to be cancelled.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};

use crate::http::{Connection, messages, with_body};
use crate::support::text_result;

#[derive(Default)]
pub struct Server(Mutex<Seen>);

#[derive(Default)]
pub struct Seen {
    pub sampled: u64,
    pub cancelled: HashSet<u64>,
    pub faults: Vec<String>,
    called: HashSet<u64>,
    /// The calls that wait for the client, and where their replies go. Dropping that ends an HTTP response.
    waiting: HashMap<u64, Sender<Value>>,
}

/// What the tool `lines` gives for this request.
pub fn lines(request: &Value) -> String {
    let count = request["params"]["arguments"]["count"].as_u64().unwrap();
    let id = request["id"].to_string();
    (0..count).map(|line| format!("{id} \"é\" {line}\n")).collect()
}

impl Server {
    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap()
    }

    pub fn is_idle(&self) -> bool {
        self.seen().waiting.is_empty()
    }

    fn receive(&self, message: &Value, out: &Sender<Value>) {
        let reply = |out: &Sender<Value>, id: u64, result| {
            _ = out.send(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
        };
        let mut seen = self.seen();
        match (message["method"].as_str(), message["id"].as_u64()) {
            (Some("initialize"), Some(id)) => reply(out, id, json!({ "protocolVersion": "2025-03-26" })),
            (Some("notifications/cancelled"), _) => {
                let id = message["params"]["requestId"].as_u64().unwrap();
                seen.cancelled.insert(id);
                seen.waiting.remove(&id);
            }
            (Some(_), Some(id)) if seen.cancelled.contains(&id) => {
                seen.faults.push(format!("{id} came after its cancellation"))
            }
            (Some(_), Some(id)) if !seen.called.insert(id) => seen.faults.push(format!("{id} came twice")),
            (Some(_), Some(id)) if message["params"]["name"] == "lines" => {
                drop(seen);
                reply(out, id, text_result(&lines(message)));
            }
            (Some(_), Some(id)) => {
                seen.waiting.insert(id, out.clone());
                if message["params"]["name"] == "sample" {
                    // The same id as the call's, in the other direction.
                    let _ =
                        out.send(json!({ "jsonrpc": "2.0", "id": id, "method": "sampling/createMessage" }));
                }
            }
            (None, Some(id)) => match seen.waiting.remove(&id) {
                Some(out) => {
                    seen.sampled += 1;
                    reply(&out, id, text_result(message["result"]["text"].as_str().unwrap_or("an error")));
                }
                None => seen.faults.push(format!("sampling request {id} was answered twice")),
            },
            (_, None) => {}
        }
    }

    pub fn serve_lines(&self, mut stream: TcpStream) {
        stream.set_nodelay(true).unwrap();
        let input = BufReader::new(stream.try_clone().unwrap());
        let (out, queue) = mpsc::channel();
        thread::spawn(move || {
            queue.iter().try_for_each(|message| stream.write_all(format!("{message}\n").as_bytes()))
        });
        for line in input.lines().map_while(Result::ok) {
            messages(serde_json::from_str(&line).unwrap())
                .iter()
                .for_each(|message| self.receive(message, &out));
        }
    }

    pub fn serve_http(self: Arc<Self>, listener: &TcpListener) {
        for stream in listener.incoming() {
            let server = self.clone();
            let mut connection = Connection::new(stream.unwrap());
            thread::spawn(move || while server.answer_one_request(&mut connection).is_some() {});
        }
    }

    fn answer_one_request(&self, connection: &mut Connection) -> Option<()> {
        const OK: &str = "HTTP/1.1 200 OK\r\nmcp-session-id: one\r\n";
        let head = connection.head()?;
        let (out, queue) = mpsc::channel();
        let mut received = Vec::new();
        connection.frames(&head, |frame| received = messages(frame))?;
        received.iter().for_each(|message| self.receive(message, &out));
        drop(out);
        let request = received.iter().find(|message| message["method"].is_string() && message["id"].is_u64());
        let Some(request) = request else {
            let status = if head.0.starts_with("post") { "202 Accepted" } else { "405 Method Not Allowed" };
            connection.write(&format!("HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n"));
            return Some(());
        };
        // Some calls get a plain body, so that nothing is heard of them until they are done.
        let one_in = if request["params"]["name"] == "hang" { 20 } else { 2 };
        let is_plain = request["params"]["name"] != "sample" && request["id"].as_u64()? % one_in == 0;
        if is_plain && let Ok(reply) = queue.recv() {
            connection.write(&format!("{OK}{}", with_body(&reply)));
            return Some(());
        }
        connection
            .write(&format!("{OK}content-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"));
        for message in queue {
            let event = format!("data: {message}\n\n");
            connection.write(&format!("{:x}\r\n{event}\r\n", event.len()));
        }
        connection.write("0\r\n\r\n");
        Some(())
    }
}
