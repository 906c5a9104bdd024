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
mod standalone;
mod stdio;

use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

pub use args::Args;
use relay::Relay;
use spill_client::blocking::Client;
use spill_client::{Builder, Settings};

const DAEMON_PATIENCE: Duration = Duration::from_secs(1);

pub fn run(args: Args, builder: Builder) -> anyhow::Result<ExitCode> {
    if args.http.lacks_a_token() {
        eprintln!("spill: --listen needs --token-file here, or anyone who reaches the port could act as you");
        return Ok(ExitCode::from(2));
    }
    let client = start_up(args.configure(builder))?;
    let max_file_bytes = reach_daemon(&client).map_or(0, |settings| settings.max_file_bytes);
    let relay = Relay::new(client, &args.expand_refs, args.max_message_bytes(max_file_bytes));
    if args.http.is_used() {
        http::run(relay, &args.http, &args.command)
    } else {
        stdio::front_command(&relay, &args.command)
    }
}

/// Runs an MCP server on stdio that has the explore tool and nothing else.
pub fn serve_explore_tool(builder: Builder) -> anyhow::Result<ExitCode> {
    let client = start_up(builder)?;
    reach_daemon(&client);
    let tool_name = client.tool_name().to_owned();
    let front = stdio::Front::new(&Relay::new(client, &[], args::DEFAULT_MESSAGE_LIMIT as usize))?;
    front.pump(|line| {
        let Some(root) = jsonrpc::parse(line) else { return };
        for request in jsonrpc::messages(&root).iter().filter(|message| message.get("method").is_some()) {
            let Some(id) = jsonrpc::RequestId::of(request) else { continue };
            front.session.fail(&id, "");
            front.send(&standalone::answer(&id, request, &tool_name));
        }
    });
    Ok(ExitCode::SUCCESS)
}

fn start_up(builder: Builder) -> anyhow::Result<Client> {
    buffer::keep_little_freed_memory();
    let _ =
        tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false).try_init();
    Ok(builder.short_lived(false).build()?)
}

/// The daemon's policy should hold from the first call on, but a daemon in trouble must not keep the server waiting.
fn reach_daemon(client: &Client) -> Option<Settings> {
    let (sender, reached) = mpsc::channel();
    let client = client.clone();
    std::thread::spawn(move || match client.settings() {
        Ok(settings) => _ = sender.send(settings),
        Err(error) => tracing::error!("spill: large results cannot be stored for now: {error}"),
    });
    reached.recv_timeout(DAEMON_PATIENCE).ok()
}

/// No lock here guards anything that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
