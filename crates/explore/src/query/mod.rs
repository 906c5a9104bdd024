//! The explore operations on a stored result.
//!
//! A [`Document`] picks the [`subject`] of a question: the stored text, or what a jq program makes of it. The
//! operations fill a [`page`], and say where they stopped with a [`cursor`].

mod cursor;
mod document;
mod fit;
mod grep;
mod image;
mod lines;
mod listing;
mod outline;
mod page;
mod passages;
mod places;
mod read;
mod stat;
mod stored;
mod subject;
mod values;

pub use document::Document;
pub use image::has_readable_header as is_readable_image;
pub use listing::Listing;
