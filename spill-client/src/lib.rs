//! Keeps an MCP server's huge tool results out of the model's context, and loses none of them.
//!
//! ```no_run
//! use spill_client::{Call, Client};
//!
//! # async fn serve(tool_result: String) -> Result<(), spill_client::Error> {
//! let spill = Client::connect().await?;
//! // A small result comes straight back. A large one is stored, and a stub with a preview takes its place.
//! let for_the_model = spill.rewrite(Call::new("read_logs"), tool_result).await;
//! # Ok(()) }
//! ```

pub mod blocking;
mod builder;
mod caller;
mod client;
mod connection;
mod daemon;
mod error;
mod pool;
pub mod raw;
mod references;
mod rewrite;
mod rules;
pub mod tool;
mod writer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use builder::Builder;
pub use caller::{CREDENTIAL_HEADERS, bearer_token, http_caller};
pub use client::Client;
pub use connection::Cancel;
pub use daemon::{Daemon, DaemonKind, stop_daemon};
pub use error::{Error, Result};
pub use references::is_reference;
pub use rewrite::{Outcome, Rewritten};
pub use rules::{Call, Limits};
pub use spill_proto::{
    Caller, Code, Format, Id, Image, Info, Label, OnError, Op, Page, Policy, Query, Refusal, Saving,
    Settings, State, Status, Subject, ToolRule,
};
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
