//! Streamable HTTP, on either side of the proxy or on both.
//!
//! | Client | Server | Module |
//! |---|---|---|
//! | stdio | `--url` | `bridge` |
//! | `--listen` | `--url` | `reverse` |
//! | `--listen` | a command | `host` |

mod access;
mod args;
mod bridge;
mod child;
mod events;
mod host;
mod listen;
mod mirror;
mod reverse;
mod router;
mod upstream;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

pub use args::HttpArgs;
use axum::http::HeaderName;
use spill_client::Policy;

use super::relay::Relay;
use access::Access;
use listen::Backend;
use upstream::Upstream;

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";

pub fn run(relay: Arc<Relay>, args: &HttpArgs, command: &[OsString]) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let _inside = runtime.enter();
    let upstream = args.url()?.map(|url| Upstream::new(url, args.upstream_headers()?)).transpose()?;
    match (args.listen, upstream) {
        (None, Some(upstream)) => bridge::run(&relay, upstream)?,
        (Some(address), upstream) => {
            let access = Access::new(args)?;
            let backend = match upstream {
                Some(upstream) => {
                    Backend::Url(reverse::Reverse::new(relay.clone(), upstream, access.has_tokens()))
                }
                None => Backend::Command(host::Host::start(relay.clone(), command.to_vec())),
            };
            runtime.block_on(listen::serve(address, relay, access, backend))?;
        }
        (None, None) => anyhow::bail!("give --url or --listen"),
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs `work` on a message of `len` bytes, without holding up other connections if it may spill.
fn relaying<T>(len: usize, work: impl FnOnce() -> T) -> T {
    if len <= Policy::MIN_THRESHOLD_BYTES { work() } else { tokio::task::block_in_place(work) }
}
