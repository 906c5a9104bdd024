//! Server-sent events. Only their data is ever changed: ids, retry times and comments go on as they came.

use std::mem::take;
use std::time::Duration;

use bytes::Bytes;

use crate::message::{Collector, MessageLimit, Oversized, Received};

/// The most that an event holds besides its data. More is dropped.
const MAX_FIELD_BYTES: usize = 64 << 10;

pub struct Event {
    /// The lines that are not data, each with its line break.
    pub fields: Vec<u8>,
    pub data: Option<Received<Bytes>>,
}

impl Event {
    pub fn field(&self, name: &str) -> Option<&[u8]> {
        let value =
            |line| Some(<[u8]>::strip_prefix(line, name.as_bytes())?.strip_prefix(b":")?.trim_ascii());
        self.fields.split(|&byte| byte == b'\n').rev().find_map(value)
    }

    pub fn into_message(self) -> Option<Received<Bytes>> {
        self.data.filter(|data| !is_blank(data))
    }

    pub fn retry(&self) -> Option<Duration> {
        std::str::from_utf8(self.field("retry")?).ok()?.parse().ok().map(Duration::from_millis)
    }
}

/// Such an event only keeps the stream alive, or marks a place in it.
pub fn is_blank(data: &Received<Bytes>) -> bool {
    data.as_ref().is_ok_and(|data| data.trim_ascii().is_empty())
}

/// Appends an event.
pub fn write(fields: &[u8], data: Option<&[u8]>, out: &mut Vec<u8>) {
    out.extend_from_slice(fields);
    for line in data.into_iter().flat_map(|data| data.split(|byte| b"\r\n".contains(byte))) {
        [b"data: ", line, b"\n"].iter().for_each(|part| out.extend_from_slice(part));
    }
    out.push(b'\n');
}

pub struct Parser {
    limit: MessageLimit,
    /// Of the event so far.
    fields: Vec<u8>,
    data: Option<Collector>,
    /// The current line, until it is known to be data.
    line: Vec<u8>,
    in_data: bool,
    after_carriage_return: bool,
}

impl Parser {
    pub fn new(limit: &MessageLimit) -> Self {
        Self {
            limit: limit.clone(),
            fields: Vec::new(),
            data: None,
            line: Vec::new(),
            in_data: false,
            after_carriage_return: false,
        }
    }

    /// The event so far, if it is over the limit.
    pub fn oversized(&self) -> Option<&Oversized> {
        self.data.as_ref()?.oversized()
    }

    /// Takes from `input` up to the end of the next event.
    pub fn next(&mut self, input: &mut &[u8]) -> Option<Event> {
        while !input.is_empty() {
            if take(&mut self.after_carriage_return) {
                *input = input.strip_prefix(b"\n").unwrap_or(input);
            }
            let end = memchr::memchr2(b'\r', b'\n', input);
            self.extend_line(&input[..end.unwrap_or(input.len())]);
            self.after_carriage_return = end.is_some_and(|end| input[end] == b'\r');
            *input = &input[end.map_or(input.len(), |end| end + 1)..];
            if let Some(event) = end.and_then(|_| self.end_line()) {
                return Some(event);
            }
        }
        None
    }

    fn extend_line(&mut self, mut part: &[u8]) {
        if !self.in_data {
            // One byte past "data:" tells whether the optional space is there.
            let (head, rest) = part.split_at(part.len().min("data: ".len().saturating_sub(self.line.len())));
            self.line.extend_from_slice(head);
            if self.line.len() < "data: ".len() || !self.start_data() {
                return self.line.extend(rest.iter().take(MAX_FIELD_BYTES.saturating_sub(self.line.len())));
            }
            part = rest;
        }
        self.data.iter_mut().for_each(|data| data.push(part));
    }

    fn start_data(&mut self) -> bool {
        let Some(first) = self.line.strip_prefix(b"data:") else { return false };
        self.data.iter_mut().for_each(|data| data.push(b"\n"));
        self.data
            .get_or_insert_with(|| Collector::new(&self.limit))
            .push(first.strip_prefix(b" ").unwrap_or(first));
        self.in_data = true;
        true
    }

    fn end_line(&mut self) -> Option<Event> {
        let was_data = self.in_data || self.start_data();
        let line = take(&mut self.line);
        self.in_data = false;
        // A comment between events keeps the connection alive, so it must not wait for the next event.
        let lone_comment = line.starts_with(b":") && self.fields.is_empty() && self.data.is_none();
        if !was_data && !line.is_empty() && self.fields.len() < MAX_FIELD_BYTES {
            self.fields.extend(line.iter().chain(b"\n"));
        }
        let ended = lone_comment || line.is_empty() && (!self.fields.is_empty() || self.data.is_some());
        ended.then(|| Event { fields: take(&mut self.fields), data: self.data.take().map(Collector::finish) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_come_out_the_same_however_they_are_cut_and_whatever_ends_their_lines() {
        let stream = ": hello\n\nid: 1\nretry: 5\ndata:\n\nevent: message\ndata: {\"a\":\ndata:1}\n\n";
        for line_break in ["\n", "\r\n", "\r"] {
            for size in [1, 2, 5, 7, 999] {
                let (mut parser, mut out) = (Parser::new(&MessageLimit::Set(99)), Vec::new());
                for mut chunk in stream.replace('\n', line_break).as_bytes().chunks(size) {
                    while let Some(event) = parser.next(&mut chunk) {
                        write(&event.fields, event.data.and_then(Result::ok).as_deref(), &mut out);
                    }
                }
                let expected =
                    ": hello\n\nid: 1\nretry: 5\ndata: \n\nevent: message\ndata: {\"a\":\ndata: 1}\n\n";
                assert_eq!(String::from_utf8(out).unwrap(), expected);
            }
        }
    }
}
