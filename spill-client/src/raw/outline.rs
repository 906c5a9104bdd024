//! Builds the nodes of a message as the tokenizer passes over it.

use std::ops::Range;

use spill_json::{self as json, Container, Scalar, Visitor};

use super::{Node, is_string};

/// The keys whose values are looked into at once. Any other container is only measured, until it is asked about.
const OPENED_KEYS: [&str; 15] = [
    "params",
    "arguments",
    "result",
    "error",
    "content",
    "structuredContent",
    "resource",
    "annotations",
    "audience",
    "_meta",
    "io.modelcontextprotocol/clientInfo",
    "clientInfo",
    "task",
    "tools",
    "ui",
];
/// A batch, its reply, a task, its result, the content, a block, its annotations, their audience.
const MAX_DEPTH: usize = 8;
/// Past this many parts, the container that holds them is only measured.
pub const MAX_NODES: usize = 500_000;
/// A tool's input or output with more parts than this is only measured, since their nodes would outweigh the message.
pub const MAX_OUTPUT_PARTS: usize = 1024;

type Visit<'v, 'a> = &'v mut dyn FnMut(&Node<'a>);

pub fn parse(bytes: &[u8]) -> Option<Node<'_>> {
    Outline::of(bytes, None)
}

/// Hands over the items or members of `container` one by one, and keeps none.
pub fn stream<'a>(container: &'a [u8], visit: Visit<'_, 'a>) {
    Outline::of(container, Some(visit));
}

struct Outline<'v, 'a> {
    bytes: &'a [u8],
    /// Takes the children of the root.
    visit: Option<Visit<'v, 'a>>,
    open: Vec<Open<'a>>,
    /// The children so far of all that are open, and in the end the root.
    pending: Vec<Node<'a>>,
    /// How deep we are inside the last of `open`, when that is only measured.
    skipping: usize,
    key: &'a [u8],
    nodes: usize,
}

struct Open<'a> {
    start: usize,
    key: &'a [u8],
    pending_before: usize,
    nodes_before: usize,
}

impl<'v, 'a> Outline<'v, 'a> {
    fn of(bytes: &'a [u8], visit: Option<Visit<'v, 'a>>) -> Option<Node<'a>> {
        let (open, pending) = (Vec::with_capacity(MAX_DEPTH), Vec::with_capacity(16));
        let mut outline = Self { bytes, visit, open, pending, skipping: 0, key: &[], nodes: 0 };
        (json::scan(bytes, &mut outline).ok()? == 1).then_some(outline.pending.pop()?)
    }

    fn add(&mut self, node: Node<'a>) {
        self.key = &[];
        let Some(parent) = self.open.last() else {
            self.pending.clear();
            self.nodes = 0;
            return self.pending.push(node);
        };
        if let (Some(visit), 1) = (&mut self.visit, self.open.len()) {
            self.nodes = 0;
            return visit(&node);
        }
        self.pending.push(node);
        self.nodes += 1;
        let is_bulk = || is_string(parent.key, "content") || holds_data(parent.key);
        if self.pending.len() - parent.pending_before > MAX_OUTPUT_PARTS && is_bulk() {
            self.give_up_on(self.open.len() - 1);
        } else if self.nodes > MAX_NODES {
            let holds_most = |open: &Open| self.nodes - open.nodes_before > MAX_NODES / 2;
            self.give_up_on(self.open.iter().rposition(holds_most).unwrap_or(0));
        }
    }

    fn give_up_on(&mut self, depth: usize) {
        self.skipping = self.open.len() - depth;
        self.open.truncate(depth + 1);
        self.pending.truncate(self.open[depth].pending_before);
        self.nodes = self.open[depth].nodes_before;
    }
}

/// A tool's own data may use our keys too.
fn holds_data(key: &[u8]) -> bool {
    is_string(key, "structuredContent") || is_string(key, "arguments")
}

impl Visitor for Outline<'_, '_> {
    #[inline]
    fn open(&mut self, _: Container, start: usize) {
        if self.skipping > 0 {
            return self.skipping += 1;
        }
        let key = std::mem::take(&mut self.key);
        let is_data = self.open.last().is_some_and(|parent| holds_data(parent.key));
        let wanted = key.is_empty() || OPENED_KEYS.iter().any(|name| is_string(key, name));
        self.skipping = usize::from(is_data || !wanted || self.open.len() >= MAX_DEPTH);
        self.open.push(Open { start, key, pending_before: self.pending.len(), nodes_before: self.nodes });
    }

    #[inline]
    fn close(&mut self, end: usize) {
        let looked_into = self.skipping == 0;
        self.skipping = self.skipping.saturating_sub(1);
        if self.skipping == 0
            && let Some(Open { start, key, pending_before, .. }) = self.open.pop()
        {
            let children = looked_into.then(|| self.pending.drain(pending_before..).collect());
            self.add(Node { raw: &self.bytes[start..end], raw_key: key, children });
        }
    }

    #[inline]
    fn key(&mut self, span: Range<usize>) {
        if self.skipping == 0 {
            self.key = &self.bytes[span];
        }
    }

    #[inline]
    fn scalar(&mut self, _: Scalar, span: Range<usize>) {
        if self.skipping == 0 {
            self.add(Node { raw: &self.bytes[span], raw_key: self.key, children: None });
        }
    }
}
