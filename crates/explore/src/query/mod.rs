//! The explore operations on a stored result.
//!
//! A [`Document`] keeps what is worth keeping between queries. The operations read through a
//! [`source`], fill a [`page`], and say where they stopped with a [`cursor`].

mod cursor;
mod document;
mod grep;
mod image;
mod lines;
mod page;
mod parsed;
mod read;
mod source;
mod stat;
mod values;

pub use document::Document;
