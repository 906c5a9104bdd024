//! `spill wrap`: a proxy that gives any MCP server spilling and the explore tool.
//!
//! | Module | Its job |
//! |---|---|
//! | `message` | Parses and classifies each message, once, and splits batches |
//! | `session` | Decides what is sent, where and in which order. A state machine with no I/O |
//! | `spiller` | Decides what a message's contents call for, and does the work that needs the daemon |
//! | `link` | Feeds a session with events from any thread, and carries out its actions |
//! | `stdio`, `pipe`, `http` | Move the bytes |
//!
//! A message that needs no work goes out on the thread that read it.

mod args;
mod buffer;
mod http;
mod keep_alive;
mod link;
mod message;
mod pipe;
mod session;
mod spiller;
mod standalone;
mod stdio;
mod workers;

use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

pub use args::Args;
use message::MessageLimit;
use spill_client::blocking::Client;
use spill_client::{Builder, Gate};
use spiller::Proxy;
use wildmatch::WildMatch;

const DAEMON_PATIENCE: Duration = Duration::from_secs(1);

pub fn run(args: Args, builder: Builder) -> anyhow::Result<ExitCode> {
    if args.http.lacks_a_token() {
        eprintln!("spill: --listen needs --token-file here, or anyone who reaches the port could act as you");
        return Ok(ExitCode::from(2));
    }
    let mut proxy = start_up(args.configure(builder))?;
    proxy.expand_refs = args.expand_refs.iter().map(|glob| WildMatch::new(glob)).collect();
    if let Some(bytes) = args.max_message_bytes() {
        proxy.limit = MessageLimit::Set(bytes);
    }
    if args.http.is_used() {
        http::run(Arc::new(proxy), &args.http, &args.command)
    } else {
        stdio::front_command(&Arc::new(proxy), &args.command)
    }
}

/// Runs an MCP server on stdio that has the explore tool and nothing else.
pub fn serve_explore_tool(builder: Builder) -> anyhow::Result<ExitCode> {
    stdio::serve_alone(&Arc::new(Proxy { has_server: false, ..start_up(builder)? }))
}

fn start_up(builder: Builder) -> anyhow::Result<Proxy> {
    buffer::keep_little_freed_memory();
    let _ =
        tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false).try_init();
    let client = builder.short_lived(false).build()?;
    reach_daemon(client.clone());
    let limit = MessageLimit::ToSuit(Arc::new(client.clone()));
    Ok(Proxy { gate: Gate::new(client), limit, expand_refs: Vec::new(), has_server: true })
}

/// The daemon's policy should hold from the first call on, but a daemon in trouble must not keep the server waiting.
fn reach_daemon(client: Client) {
    let (sender, tried) = mpsc::channel();
    std::thread::spawn(move || {
        if let Err(error) = client.settings() {
            tracing::error!("spill: large results cannot be stored for now: {error}");
        }
        sender.send(())
    });
    let _ = tried.recv_timeout(DAEMON_PATIENCE);
}

/// No lock here guards anything that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
