//! Just enough HTTP/1.1 for both ends, on connections that are kept alive.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub struct Connection(BufReader<TcpStream>);

/// The first line and the headers, in lower case.
pub struct Head(pub String);

impl Head {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    /// A peer that has hung up is noticed by the next read.
    pub fn write(&mut self, text: &str) {
        let _ = self.0.get_mut().write_all(text.as_bytes());
    }

    /// `None` once the peer has closed the connection.
    pub fn head(&mut self) -> Option<Head> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            self.0.read_line(&mut head).ok().filter(|&len| len > 0)?;
        }
        Some(Head(head.to_ascii_lowercase()))
    }

    /// Hands over each frame of the body as it comes. The proxy sends each event as one chunk.
    pub fn frames(&mut self, head: &Head, mut take: impl FnMut(Value)) -> Option<()> {
        if head.header("transfer-encoding").is_none() {
            let body = self.bytes(head.header("content-length").map_or(0, |len| len.parse().unwrap()))?;
            (!body.is_empty()).then(|| take(serde_json::from_str(&body).unwrap()));
            return Some(());
        }
        loop {
            let mut size = String::new();
            self.0.read_line(&mut size).ok()?;
            let size = usize::from_str_radix(size.trim(), 16).ok()?;
            let event = self.bytes(size + 2)?;
            match event.split_once("data: ") {
                Some((_, data)) => take(serde_json::from_str(data).unwrap()),
                None if size == 0 => return Some(()),
                None => {}
            }
        }
    }

    fn bytes(&mut self, len: usize) -> Option<String> {
        let mut bytes = vec![0; len];
        self.0.read_exact(&mut bytes).ok()?;
        Some(String::from_utf8(bytes).unwrap())
    }
}

/// The last headers of a message, and its body.
pub fn with_body(frame: &Value) -> String {
    let body = frame.to_string();
    format!("content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

pub fn messages(frame: Value) -> Vec<Value> {
    match frame {
        Value::Array(messages) => messages,
        message => vec![message],
    }
}
