//! The shape of JSON: which paths exist, over all records, and what they hold.
//!
//! One pass [`collect`]s a [`tree`] with a node for each path. Objects that are keyed by ids [`fold`] into
//! one path. An [`outline`] lists the paths, and the [`preview`](mod@preview) adds [`sample`] records to it.

mod collect;
mod describe;
mod fold;
mod outline;
mod preview;
mod sample;
mod tree;

pub use outline::to_depth;
pub use preview::preview;
pub use tree::Shape;

use crate::sniff::{self, Found};
use spill_json::SyntaxError;

/// Finds the JSON in `bytes` and takes its shape, in the same pass.
pub fn find(bytes: &[u8], growing: bool) -> Result<Found<Shape<'_>>, SyntaxError> {
    sniff::find_json(bytes, growing, |range| collect::collect(&bytes[range]))
}
