//! Previews and explore operations, through the crate's public interface.

mod formats;
mod grep;
mod images;
mod jq;
mod json_previews;
mod paging;
mod questions;
mod read;
mod ripgrep;
mod support;
mod text_previews;
