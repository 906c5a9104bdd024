//! How to rebuild a tool result from its payloads. It is stored with the main one.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use spill_json as json;
use spill_proto::Id;

use super::payloads::Payloads;
use crate::raw::span_of;
use crate::{Error, Result};

/// A recipe is this, then that many [`Step`]s, in postcard. It is an on-disk format: a new layout is a new variant, and
/// the old ones stay readable.
#[derive(Serialize, Deserialize)]
enum Header {
    V1 { steps: usize },
}

#[derive(Serialize, Deserialize)]
enum Step<'a> {
    Literal(&'a [u8]),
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

pub fn write(original: &[u8], payloads: &Payloads, others: &[Id]) -> Vec<u8> {
    let numbered = payloads.all().iter().enumerate();
    let mut holes: Vec<_> =
        numbered.flat_map(|(number, payload)| payload.holes.iter().map(move |hole| (hole, number))).collect();
    holes.sort_by_key(|(hole, _)| hole.original.as_ptr());
    let (mut recipe, mut copied) = (append(Vec::new(), &Header::V1 { steps: 2 * holes.len() + 1 }), 0);
    for (hole, number) in holes {
        let (span, source) =
            (span_of(original, hole.original), number.checked_sub(1).map(|other| others[other]));
        recipe = append(recipe, &Step::Literal(&original[copied..span.start]));
        recipe =
            append(recipe, &Step::Payload { source, range: hole.range.clone(), encoding: hole.encoding });
        copied = span.end;
    }
    append(recipe, &Step::Literal(&original[copied..]))
}

fn append(recipe: Vec<u8>, part: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(part, recipe).expect("a recipe has nothing that postcard cannot write")
}

pub fn rebuild(recipe: &[u8], mut fetch: impl FnMut(Option<Id>) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut reader = postcard::Deserializer::from_bytes(recipe);
    let Header::V1 { steps } = Header::deserialize(&mut reader).map_err(|_| unreadable())?;
    let (mut out, mut fetched) = (Vec::new(), HashMap::new());
    for _ in 0..steps {
        match Step::deserialize(&mut reader).map_err(|_| unreadable())? {
            Step::Literal(bytes) => out.extend_from_slice(bytes),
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
        assert_eq!(super::rebuild(stored, fetch).unwrap(), br#"["a\n","/w=="]"#);
    }
}
