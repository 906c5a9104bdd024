use std::collections::BTreeMap;

use bytes::Bytes;

use crate::message::{self, Frame};

/// A frame on its way out, put together again from its messages. If none has changed, it is the bytes that came.
pub struct Parcel {
    /// By number, which is their order. `None` while a job makes the part.
    parts: BTreeMap<u64, Option<Bytes>>,
    unfinished: usize,
    pub is_batch: bool,
    /// The frame that came and its count of messages, until one is changed.
    original: Option<(Bytes, usize)>,
}

impl Parcel {
    pub fn new(is_batch: bool) -> Self {
        Self { parts: BTreeMap::new(), unfinished: 0, is_batch, original: None }
    }

    pub fn for_frame(frame: &Frame) -> Self {
        Self { original: Some((frame.bytes.clone(), frame.messages.len())), ..Self::new(frame.is_batch) }
    }

    /// Another empty parcel for the same frame.
    pub fn sibling(&self) -> Self {
        Self { original: self.original.clone(), ..Self::new(self.is_batch) }
    }

    pub fn add_untouched(&mut self, part: u64, bytes: Bytes) {
        self.parts.insert(part, Some(bytes));
    }

    pub fn add_changed(&mut self, part: u64, bytes: Bytes) {
        self.original = None;
        self.parts.insert(part, Some(bytes));
    }

    /// Keeps a place for what a job will make.
    pub fn reserve(&mut self, part: u64) {
        self.original = None;
        self.parts.insert(part, None);
        self.unfinished += 1;
    }

    /// Does nothing if the place has been given up meanwhile.
    pub fn fill(&mut self, part: u64, bytes: Bytes) {
        if let Some(place @ None) = self.parts.get_mut(&part) {
            *place = Some(bytes);
            self.unfinished -= 1;
        }
    }

    /// Returns whether a job was still making the part.
    pub fn remove(&mut self, part: u64) -> bool {
        let was_unfinished = self.parts.remove(&part) == Some(None);
        self.unfinished -= usize::from(was_unfinished);
        was_unfinished
    }

    /// Frees its bytes.
    pub fn clear(&mut self) {
        *self = Self::new(self.is_batch);
    }

    pub fn is_ready(&self) -> bool {
        self.unfinished == 0
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn bytes(&self) -> Bytes {
        let mut parts = self.parts.values().flatten();
        match &self.original {
            Some((bytes, count)) if *count == self.parts.len() => bytes.clone(),
            _ if self.is_batch => message::batch(parts).into(),
            _ => parts.next().cloned().unwrap_or_default(),
        }
    }
}
