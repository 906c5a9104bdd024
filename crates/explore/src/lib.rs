//! Everything that looks inside a tool's result. This crate knows no socket and no MCP.
//!
//! [`overview`] tells a result's format and previews all of it within a byte budget. It is light enough to
//! run inside an MCP server: it never panics, and its stack and memory are bounded whatever the input.
//!
//! ```
//! let log = "tick\n".repeat(5000) + "disk full\n" + &"tick\n".repeat(5000);
//! let overview = spill_explore::overview(log.as_bytes(), None, 300);
//! assert_eq!(overview.lines, 10_001);
//! assert!(overview.preview.contains("5001:disk full"));
//! ```
//!
//! With the feature `query`, a `Document` answers `stat`, `read`, `grep`, `schema` and `jq` about a stored
//! file, a page at a time. A query can take any amount of time and memory, so it belongs in a process that
//! can be killed.

mod budget;
mod overview;
mod query;
mod shape;
mod sniff;
mod terminal;
mod text;

pub use overview::{Overview, overview};
pub use query::Document;
