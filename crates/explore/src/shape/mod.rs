//! The shape of JSON: which paths exist, over all records, and what they hold.
//!
//! One pass [`collect`]s a [`tree`] with a node for each path. Objects that are keyed by ids [`fold`] into
//! one path. An [`outline`] lists the paths. The [`preview`](mod@preview) adds a [`sample`] of the [`records`]
//! or the columns of positional [`rows`], and what long [`strings`] hold. It comes with a [`first_call`].

mod collect;
mod describe;
mod first_call;
mod fold;
mod outline;
mod preview;
mod records;
mod rows;
mod sample;
mod strings;
mod tree;

pub use outline::to_depth;
pub use tree::Shape;

use crate::views::Preview;

/// The preview of any data, given as a sequence of JSON values.
///
/// If that is not all of the data, `part` says what it covers, such as `the first 4 MB`. It may then end anywhere.
pub fn preview(json: &[u8], part: Option<&str>, budget: usize) -> Preview {
    Shape::of(json).unwrap_or_else(|_| Shape::of_valid_start(json)).preview(part, budget)
}
