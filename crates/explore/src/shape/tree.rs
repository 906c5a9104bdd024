//! What is known about each path, in bounded memory.

use std::borrow::Cow;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use spill_json::Scalar;
use spill_json::block::{is, padded, within};

/// Paths nest no deeper than this, which also bounds every recursion over a shape.
pub const MAX_DEPTH: u8 = 40;
const MAX_NODES: usize = 16 << 10;
pub const MAX_FIRST_KEYS: usize = 256;
/// An enumeration has at most this many values, each at most this long.
const MAX_VALUES: usize = 12;
const MAX_VALUE_LEN: usize = 64;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub u32);

/// No node. Whatever is past the limits is counted here and never shown.
pub const NOWHERE: NodeId = NodeId(0);
pub const ROOT: NodeId = NodeId(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Null,
    False,
    True,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Object, Self::Array, Self::String, Self::Number, Self::True, Self::False, Self::Null];
}

impl From<Scalar> for Kind {
    #[inline(always)]
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Null => Self::Null,
            Scalar::False => Self::False,
            Scalar::True => Self::True,
            Scalar::Number => Self::Number,
            Scalar::String => Self::String,
        }
    }
}

/// A key or value as it is written, made quick to compare.
#[derive(Clone, Copy, Default)]
pub struct Token<'a> {
    head: u128,
    pub text: &'a [u8],
}

impl<'a> Token<'a> {
    /// The first `len` bytes of `rest`.
    #[inline(always)]
    pub fn new(rest: &'a [u8], len: usize) -> Self {
        const MASKS: [u128; 17] = {
            let (mut masks, mut len) = ([0; 17], 1);
            while len <= 16 {
                masks[len] = u128::MAX >> (128 - 8 * len);
                len += 1;
            }
            masks
        };
        let head = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
        Self { head: u128::from_le_bytes(head) & MASKS[len.min(16)], text: &rest[..len] }
    }

    #[inline(always)]
    pub fn starts_like(&self, other: &Self) -> bool {
        self.head == other.head
    }

    /// Whether it has a digit near its start, and no escape.
    #[inline(always)]
    pub fn has_early_digit(&self) -> bool {
        within(self.head.to_le_bytes().into(), b'0', b'9').to_bitmask() != 0 && !self.has_escape()
    }

    #[inline(always)]
    pub fn has_escape(&self) -> bool {
        is(self.head.to_le_bytes().into(), b'\\').to_bitmask() != 0
            || self.text.len() > 16 && memchr::memchr(b'\\', self.text).is_some()
    }
}

impl PartialEq for Token<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let len = self.text.len();
        self.head == other.head
            && len == other.text.len()
            && (len <= 16
                || self.text.last_chunk::<16>() == other.text.last_chunk()
                    && (len <= 32 || self.text == other.text))
    }
}

/// How often something occurred, and where the first record that has it starts.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: usize,
    pub record: usize,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        if self.count == 0 {
            self.record = other.record;
        }
        self.count += other.count;
    }
}

/// Which of an object's keys are not told apart.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Folded {
    #[default]
    None,
    Ids,
    /// Those that hold an object or null.
    Records,
    All,
}

#[derive(Default)]
pub struct Node<'a> {
    /// The key that leads here, decoded. For folded keys, the first of them.
    pub name: Cow<'a, [u8]>,
    pub depth: u8,
    /// [`Shape::created`] when it was.
    pub created_as: usize,
    pub count: usize,
    /// Where the value starts, if there is only one.
    pub start: usize,
    pub kinds: [Tally; 7],
    /// The distinct strings and numbers. Once `varied`, only the first few.
    pub values: Vec<(Token<'a>, Tally)>,
    pub varied: bool,
    pub longest: &'a [u8],

    /// Of the arrays here: their elements, and their least and greatest length.
    pub items: NodeId,
    pub lengths: Option<(usize, usize)>,

    /// Of the objects here: their fields in order of appearance, and the values of their folded keys.
    pub fields: Vec<NodeId>,
    pub by_name: HashMap<Cow<'a, [u8]>, NodeId>,
    pub folded: Folded,
    pub entries: NodeId,
    /// Some field has a key that looks like an id.
    pub has_id_field: bool,

    /// Records repeat their keys in order. This node's key, and which field came first in it and next after it.
    pub key: Token<'a>,
    pub first: NodeId,
    pub next: NodeId,
}

impl<'a> Node<'a> {
    pub fn of(&self, kind: Kind) -> usize {
        self.kinds[kind as usize].count
    }

    pub fn children(&self) -> impl Iterator<Item = NodeId> {
        self.fields.iter().copied().chain([self.entries, self.items]).filter(|&child| child != NOWHERE)
    }

    pub fn add_value(&mut self, value: Token<'a>, tally: Tally) {
        if let Some((_, known)) = self.values.iter_mut().find(|(known, _)| *known == value) {
            return known.add(tally);
        }
        self.varied |= self.values.len() == MAX_VALUES || value.text.len() > MAX_VALUE_LEN;
        if !self.varied || self.values.is_empty() {
            self.values.push((value, tally));
        }
    }

    #[inline(always)]
    pub fn add_lengths(&mut self, (least, most): (usize, usize)) {
        self.lengths =
            Some(self.lengths.map_or((least, most), |known| (known.0.min(least), known.1.max(most))));
    }
}

pub struct Shape<'a> {
    /// The JSON that this is the shape of.
    pub json: &'a [u8],
    /// The first keys of the outermost objects, even if they are folded.
    pub first_keys: Vec<Cow<'a, [u8]>>,
    /// How many levels the JSON goes on below [`MAX_DEPTH`].
    pub depth_past_limit: usize,
    /// How many nodes there have been.
    pub created: usize,
    nodes: Vec<Node<'a>>,
    free: Vec<NodeId>,
}

impl<'a> Shape<'a> {
    pub fn new(json: &'a [u8]) -> Self {
        let nowhere = Node { depth: MAX_DEPTH, folded: Folded::All, varied: true, ..Node::default() };
        let nodes = vec![nowhere, Node::default()];
        Self { json, first_keys: Vec::new(), depth_past_limit: 0, created: 0, nodes, free: Vec::new() }
    }

    /// How many top-level values there are.
    pub fn values(&self) -> usize {
        self[ROOT].count
    }

    /// Whether it is many values with nothing inside them.
    pub fn is_column(&self) -> bool {
        self.values() > 1 && self[ROOT].children().next().is_none()
    }

    /// Whether there was more depth or variety than is kept track of.
    pub fn is_partial(&self) -> bool {
        self[NOWHERE].count > 0
    }

    /// A new node below `parent`, or [`NOWHERE`].
    pub fn create(&mut self, parent: NodeId, name: Cow<'a, [u8]>) -> NodeId {
        let depth = self[parent].depth + 1;
        if depth > MAX_DEPTH || self.free.is_empty() && self.nodes.len() >= MAX_NODES {
            return NOWHERE;
        }
        let id = self.free.pop().unwrap_or_else(|| {
            self.nodes.push(Node::default());
            NodeId(self.nodes.len() as u32 - 1)
        });
        self.created += 1;
        self[id] = Node { name, depth, created_as: self.created, ..Node::default() };
        id
    }

    /// Takes over the nodes of `other`, and gives the id that its root now has.
    pub fn import(&mut self, other: Self) -> NodeId {
        let offset = self.nodes.len() as u32;
        let moved = |id: &mut NodeId| id.0 += if *id == NOWHERE { 0 } else { offset };
        self[NOWHERE].count += other[NOWHERE].count;
        self.depth_past_limit = self.depth_past_limit.max(other.depth_past_limit);
        self.first_keys.extend(other.first_keys);
        self.first_keys.truncate(MAX_FIRST_KEYS);
        self.nodes.extend(other.nodes.into_iter().map(|mut node| {
            [&mut node.items, &mut node.entries, &mut node.first, &mut node.next].into_iter().for_each(moved);
            node.fields.iter_mut().chain(node.by_name.values_mut()).for_each(moved);
            node
        }));
        NodeId(ROOT.0 + offset)
    }

    pub fn remove(&mut self, id: NodeId) -> Node<'a> {
        self.free.push(id);
        std::mem::take(&mut self[id])
    }
}

impl<'a> Index<NodeId> for Shape<'a> {
    type Output = Node<'a>;

    #[inline(always)]
    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id.0 as usize]
    }
}

impl IndexMut<NodeId> for Shape<'_> {
    #[inline(always)]
    fn index_mut(&mut self, id: NodeId) -> &mut Self::Output {
        &mut self.nodes[id.0 as usize]
    }
}
