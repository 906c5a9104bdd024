//! Keeps an MCP server's huge tool results out of the model's context, and loses none of them.
//!
//! With the `rmcp` feature, one line gives a server spilling and the `spill_explore` tool:
//!
//! ```no_run
//! # #[cfg(feature = "rmcp")]
//! # async fn run(server: impl rmcp::ServerHandler) -> Result<(), Box<dyn std::error::Error>> {
//! use rmcp::ServiceExt;
//! use spill_client::rmcp::SpillExt;
//!
//! let server = server.with_spill().await?;
//! server.serve((tokio::io::stdin(), tokio::io::stdout())).await?.waiting().await?;
//! # Ok(()) }
//! ```
//!
//! Any other framework passes its results through as JSON, lists [`tool::definition`], and hands that tool's calls to
//! [`Client::call_tool`]:
//!
//! ```no_run
//! # #[cfg(feature = "tokio")]
//! # async fn serve(tool_result: String) -> Result<(), spill_client::Error> {
//! use spill_client::{Call, Caller, Client};
//!
//! let spill = Client::connect().await?.with_caller(Caller::local());
//! // A small result comes straight back. A large one is stored, and a stub with a preview takes its place.
//! let for_the_model = spill.rewrite(Call::new("read_logs"), tool_result).await;
//! # Ok(()) }
//! ```
//!
//! The `spilld` daemon owns the store and runs the queries. This crate measures, decides and rewrites in your process,
//! and starts no daemon unless [`Builder::start_daemon_from`] asks it to. [`Client`] is for tokio, and
//! [`blocking::Client`] has the same calls for plain threads, and needs no feature. Both can also store output of their own: whole, through a
//! writer, or through a descriptor or path that another program writes to.

pub mod blocking;
mod builder;
mod call;
mod caller;
#[cfg(feature = "tokio")]
mod client;
mod connection;
mod daemon;
mod error;
mod gate;
pub mod host;
pub mod label;
mod link;
mod pool;
pub mod raw;
mod recent;
mod references;
mod rewrite;
#[cfg(feature = "rmcp")]
pub mod rmcp;
mod rules;
mod text;
pub mod tool;
#[cfg(feature = "tokio")]
mod writer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use builder::Builder;
pub use call::{Call, OwnedCall, ToolCall};
pub use caller::{bearer_token, http_caller};
#[cfg(feature = "tokio")]
pub use client::Client;
pub use connection::Cancel;
pub use daemon::{Daemon, DaemonKind, stop_daemon};
pub use error::{Error, Result};
pub use gate::Gate;
#[doc(hidden)]
pub use recent::Recent;
pub use references::is_reference;
pub use rewrite::{Outcome, Rewritten};
pub use rules::Limits;
pub use spill_proto::{
    Caller, Code, Format, Grep, Id, Image, Info, Label, Lines, OnError, Op, Operation, Page, Policy, Query,
    Question, Refusal, Saving, Settings, State, Status, Subject, ToolRule,
};
#[cfg(feature = "tokio")]
pub use writer::{Pending, Staged, Writer};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// No lock here guards anything that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn random() -> Result<u128> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(u128::from_le_bytes(bytes))
}
