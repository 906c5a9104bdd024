//! `--url` and `--listen`, with the test as the HTTP client, the HTTP server, or both.

mod bodies;
mod bridge;
pub mod listen;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;

use crate::support::PATIENCE;

/// One HTTP message as it arrives.
pub struct Message<S = TcpStream> {
    /// The first line and the headers, in lower case.
    pub head: String,
    stream: BufReader<S>,
}

impl<S: Read + Write> Message<S> {
    fn read(stream: S) -> Self {
        let mut message = Self { head: String::new(), stream: BufReader::new(stream) };
        while !message.head.ends_with("\r\n\r\n") {
            assert!(message.stream.read_line(&mut message.head).unwrap() > 0, "the connection closed");
        }
        message.head.make_ascii_lowercase();
        message
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    fn status(&self) -> &str {
        &self.head[9..12]
    }

    fn json(&mut self) -> Value {
        let mut body = vec![0; self.header("content-length").unwrap().parse().unwrap()];
        self.stream.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    /// The next chunk of a streamed body.
    fn chunk(&mut self) -> String {
        let mut size = String::new();
        self.stream.read_line(&mut size).unwrap();
        let mut chunk = vec![0; usize::from_str_radix(size.trim(), 16).unwrap() + 2];
        self.stream.read_exact(&mut chunk).unwrap();
        String::from_utf8_lossy(&chunk[..chunk.len() - 2]).into()
    }

    /// The data of the next event.
    fn event(&mut self) -> Value {
        serde_json::from_str(self.chunk().split_once("data: ").unwrap().1).unwrap()
    }

    /// Answers this request. The body ends when the message is dropped.
    fn respond(mut self, status: &str, headers: &str, body: &str) -> Self {
        self.write(&format!("HTTP/1.1 {status}\r\nconnection: close\r\n{headers}\r\n{body}"));
        self
    }

    fn write(&mut self, text: &str) {
        self.stream.get_mut().write_all(text.as_bytes()).unwrap();
    }
}

const JSON: &str = "content-type: application/json\r\n";
const EVENTS: &str = "content-type: text/event-stream\r\n";

struct Remote(TcpListener);

impl Remote {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        rustix::net::sockopt::set_socket_timeout(
            &listener,
            rustix::net::sockopt::Timeout::Recv,
            Some(PATIENCE),
        )
        .unwrap();
        Self(listener)
    }

    fn url(&self) -> String {
        format!("http://{}/mcp", self.0.local_addr().unwrap())
    }

    fn accept(&self) -> Message {
        Message::read(self.0.accept().unwrap().0)
    }

    /// Whether no request comes for a while. It can only miss one that does, however slow the machine is.
    fn stays_quiet(&self) -> bool {
        let mut listener = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut listener, Some(&Timespec { tv_sec: 0, tv_nsec: 400_000_000 })) == Ok(0)
    }

    /// The next POST and its body. Standalone streams before it are declined.
    fn post(&self) -> (Message, Value) {
        loop {
            let mut request = self.accept();
            if request.head.starts_with("post") {
                let body = request.json();
                return (request, body);
            }
            request.respond("405 No", "", "");
        }
    }
}
