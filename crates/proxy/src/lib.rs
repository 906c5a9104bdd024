//! `spill wrap`: a proxy that gives any MCP server spilling and the explore tool.
//!
//! `relay` decides what happens to each message, and knows no transport. `stdio` and `http` move the bytes.

mod args;
mod buffer;
mod http;
mod jsonrpc;
mod keep_alive;
mod lines;
mod relay;
mod server;
mod stdio;

use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use args::Args;
use relay::Relay;
use spill_client::{Builder, Error};

pub fn run(args: Args, builder: Builder) -> anyhow::Result<ExitCode> {
    if args.http.lacks_a_token() {
        eprintln!("spill: --listen needs --token-file here, or anyone who reaches the port could act as you");
        return Ok(ExitCode::from(2));
    }
    buffer::keep_little_freed_memory();
    let _ =
        tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false).try_init();
    let client = args.configure(builder).short_lived(false).build()?;
    let max_file_bytes = match client.settings() {
        Ok(settings) => settings.max_file_bytes,
        Err(error @ (Error::Start(_) | Error::Mismatch { .. })) => return Err(error.into()),
        Err(error) => {
            tracing::error!("spill: {error}. Until then, large results cannot be stored");
            0
        }
    };
    let relay = Relay::new(client, &args.expand_refs, args.max_message_bytes(max_file_bytes));
    if args.http.is_used() {
        http::run(relay, &args.http, &args.command)
    } else {
        stdio::front_command(&relay, &args.command)
    }
}

/// No lock here guards anything that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
