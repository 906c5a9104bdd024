//! How to rebuild a tool result from its payloads. It is stored with the main one.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use spill_explore::json;
use spill_proto::Id;

use super::payloads::Payloads;
use crate::raw::span_of;
use crate::{Error, Result};

/// This is an on-disk format, in postcard: a new layout is a new variant, and the old ones stay readable.
#[derive(Serialize, Deserialize)]
pub enum Recipe {
    V1(Vec<Step>),
}

#[derive(Serialize, Deserialize)]
pub enum Step {
    Literal(Vec<u8>),
    /// `source` is `None` for the payload that the recipe is stored with.
    Payload {
        source: Option<Id>,
        range: Range<usize>,
        encoding: Encoding,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encoding {
    /// The bytes are JSON already.
    Json,
    String,
    Base64,
}

impl Recipe {
    pub fn new(original: &[u8], payloads: &Payloads, others: &[Id]) -> Self {
        let sources = [None].into_iter().chain(others.iter().copied().map(Some));
        let with_source = payloads.all().iter().zip(sources);
        let mut holes: Vec<_> = with_source
            .flat_map(|(payload, source)| payload.holes.iter().map(move |hole| (hole, source)))
            .collect();
        holes.sort_by_key(|(hole, _)| hole.original.as_ptr());
        let (mut steps, mut copied) = (Vec::new(), 0);
        for (hole, source) in holes {
            let span = span_of(original, hole.original);
            steps.push(Step::Literal(original[copied..span.start].to_vec()));
            steps.push(Step::Payload { source, range: hole.range.clone(), encoding: hole.encoding });
            copied = span.end;
        }
        steps.push(Step::Literal(original[copied..].to_vec()));
        Self::V1(steps)
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a recipe has nothing that postcard cannot write")
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map_err(|_| unreadable())
    }

    pub fn rebuild(self, mut fetch: impl FnMut(Option<Id>) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let Self::V1(steps) = self;
        let (mut out, mut fetched) = (Vec::new(), HashMap::new());
        for step in steps {
            match step {
                Step::Literal(bytes) => out.extend(bytes),
                Step::Payload { source, range, encoding } => {
                    let payload = match fetched.entry(source) {
                        Entry::Occupied(entry) => entry.into_mut(),
                        Entry::Vacant(entry) => entry.insert(fetch(source)?),
                    };
                    encoding.write(payload.get(range).ok_or_else(unreadable)?, &mut out);
                }
            }
        }
        Ok(out)
    }
}

impl Encoding {
    pub fn write(self, bytes: &[u8], out: &mut Vec<u8>) {
        let quote = (self != Self::Json).then_some(b'"');
        out.extend(quote);
        match self {
            Self::Json => out.extend_from_slice(bytes),
            Self::String => json::escape(bytes, out),
            Self::Base64 => out.extend(STANDARD.encode(bytes).into_bytes()),
        }
        out.extend(quote);
    }
}

fn unreadable() -> Error {
    Error::Protocol("the record of the original result is damaged, or from a newer version".into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_recipe_in_the_first_format_still_opens() {
        let stored =
            b"\0\x05\0\x01[\x01\0\0\x02\x01\0\x01,\x01\x01\x14aaaaaaaaaaaaaaaaaaaa\x01\x02\x02\0\x01]";
        let fetch = |source: Option<_>| Ok(if source.is_none() { b"a\n".to_vec() } else { vec![0, 255] });
        assert_eq!(super::Recipe::decode(stored).unwrap().rebuild(fetch).unwrap(), br#"["a\n","/w=="]"#);
    }
}
