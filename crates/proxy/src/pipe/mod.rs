//! Peers at the other end of a pipe: the client on our standard streams, and the server's process.

mod outbox;
mod process;
mod reader;

pub use outbox::Outbox;
pub use process::{Group, Server};
pub use reader::LineReader;
