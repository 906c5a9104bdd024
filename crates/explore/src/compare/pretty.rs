//! Data with one value on each line, as `jq .` lays it out.

use std::ops::Range;

use bytes::Bytes;
use spill_json::{Container, Scalar, Visitor};

use super::side::MAX_LINES;
use crate::views::{Data, Text};

pub const MAX_BYTES: usize = 256 << 20;
/// Deeper values are not indented further, or the text would grow with the square of the depth.
const MAX_INDENT: usize = 64;
/// A longer string gets a line for each of its own.
const LONG_STRING: usize = 1024;

/// The text, and for each of its lines a position in the data's JSON. None if it would be too long.
///
/// What stands before and after the JSON in `text` is kept, so that a change there shows too.
pub fn print(text: &Text, data: &Data) -> Option<(Bytes, Vec<usize>)> {
    let span = data.start_in_text.map_or(0..text.len(), |start| start..start + data.json.len());
    let mut printer = Printer { json: &data.json, ..Printer::default() };
    printer.other_text(&text[..span.start]);
    // The data was read once before, so it is valid.
    let _ = spill_json::scan(&data.json, &mut printer);
    printer.other_text(&text[span.end..]);
    if !printer.out.is_empty() {
        printer.out.push(b'\n');
    }
    (!printer.is_full()).then(|| (printer.out.into(), printer.origins))
}

#[derive(Default)]
struct Printer<'a> {
    json: &'a [u8],
    out: Vec<u8>,
    origins: Vec<usize>,
    depth: usize,
    last: Last,
    has_escapes: bool,
}

/// What was written last.
#[derive(Default, PartialEq)]
enum Last {
    Opening,
    Key,
    #[default]
    Value,
}

impl Printer<'_> {
    fn is_full(&self) -> bool {
        self.out.len() > MAX_BYTES || self.origins.len() > MAX_LINES
    }

    fn write(&mut self, bytes: &[u8]) {
        if !self.is_full() {
            self.out.extend_from_slice(bytes);
        }
    }

    fn new_line(&mut self, origin: usize) {
        if !self.is_full() {
            self.out.extend((!self.origins.is_empty()).then_some(b'\n'));
            self.out.extend_from_slice(&[b' '; 2 * MAX_INDENT][..2 * self.depth.min(MAX_INDENT)]);
            self.origins.push(origin);
        }
    }

    fn start_item(&mut self, origin: usize) {
        if self.last == Last::Value && self.depth > 0 {
            self.write(b",");
        }
        if self.last != Last::Key {
            self.new_line(origin);
        }
    }

    fn other_text(&mut self, text: &[u8]) {
        let text = text.trim_ascii();
        for line in text.split(|&byte| byte == b'\n').filter(|_| !text.is_empty()) {
            self.new_line(0);
            self.write(line.trim_ascii_end());
        }
    }

    /// A string is written with the fewest escapes, however it was spelled.
    fn write_token(&mut self, span: Range<usize>) {
        let token = &self.json[span.clone()];
        if !std::mem::take(&mut self.has_escapes) {
            return self.write(token);
        }
        let mut string = Vec::new();
        spill_json::unescape(&token[1..token.len() - 1], &mut string);
        let is_long = string.len() > LONG_STRING;
        self.write(b"\"");
        for (nth, line) in string.split_inclusive(|&byte| is_long && byte == b'\n').enumerate() {
            if self.is_full() {
                return;
            }
            if nth > 0 {
                self.new_line(span.start);
            }
            spill_json::escape(line, &mut self.out);
        }
        self.write(b"\"");
    }
}

impl Visitor for Printer<'_> {
    fn open(&mut self, kind: Container, start: usize) {
        self.start_item(start);
        self.write(if kind == Container::Object { b"{" } else { b"[" });
        self.depth += 1;
        self.last = Last::Opening;
    }

    fn close(&mut self, end: usize) {
        self.depth -= 1;
        if self.last != Last::Opening {
            self.new_line(end - 1);
        }
        self.write(&self.json[end - 1..end]);
        self.last = Last::Value;
    }

    fn key(&mut self, span: Range<usize>) {
        self.start_item(span.start);
        self.write_token(span);
        self.write(b": ");
        self.last = Last::Key;
    }

    fn scalar(&mut self, _: Scalar, span: Range<usize>) {
        self.start_item(span.start);
        self.write_token(span);
        self.last = Last::Value;
    }

    fn escapes(&mut self) {
        self.has_escapes = true;
    }
}
