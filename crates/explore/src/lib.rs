//! Everything that looks inside a tool's result. This crate knows no socket and no MCP.
//!
//! A text has one of the [`kinds`], told from its content. The kind gives the preview, and the [`views`] that
//! operations work on: the text, the data and the [`outline`]. A [`Document`] answers questions about a stored
//! file, a page at a time.
//!
//! Parsing and querying can take any amount of time and memory, so this belongs in a process that can be killed.
//!
//! ```
//! let log = "tick\n".repeat(5000) + "disk full\n" + &"tick\n".repeat(5000);
//! let overview = spill_explore::overview(log.as_bytes(), None, 300);
//! assert_eq!((overview.kind, overview.lines), (Some("log"), 10_001));
//! assert!(overview.preview.contains("5001:disk full"));
//! ```

mod binary;
mod budget;
mod compare;
pub mod kinds;
pub mod outline;
mod overview;
mod query;
mod search;
mod shape;
mod terminal;
pub mod views;

pub use overview::{Overview, overview};
pub use query::Document;
