//! Streamable HTTP, on either side of the proxy or on both.
//!
//! | Client | Server | Module |
//! |---|---|---|
//! | stdio | `--url` | `bridge` |
//! | `--listen` | `--url` | `reverse` |
//! | `--listen` | a command | `host` |

mod access;
mod alias;
mod args;
mod bridge;
mod child;
mod events;
mod exchange;
mod host;
mod listen;
mod mirror;
mod responses;
mod reverse;
mod upstream;
mod wire;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use access::Access;
pub use args::HttpArgs;
use host::Host;
use reverse::Reverse;
use upstream::Upstream;

use crate::spiller::Proxy;

pub fn run(proxy: Arc<Proxy>, args: &HttpArgs, command: &[OsString]) -> anyhow::Result<ExitCode> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if args.listen.is_none() {
        // One client keeps no second thread busy, and waking it for each call takes time.
        runtime.worker_threads(1);
    }
    let runtime = runtime.enable_all().build()?;
    let _inside = runtime.enter();
    let limit = proxy.limit.clone();
    let upstream =
        args.url()?.map(|url| Upstream::new(url, args.upstream_headers()?, limit.clone())).transpose()?;
    match (args.listen, upstream) {
        (None, Some(upstream)) => bridge::run(&proxy, upstream, runtime.handle())?,
        (Some(address), Some(upstream)) => {
            let access = Access::new(args)?;
            let reverse = Reverse::new(proxy, upstream, access.has_tokens());
            runtime.block_on(listen::serve(address, access, limit, Arc::new(reverse)))?;
        }
        (Some(address), None) => {
            runtime.block_on(listen::serve(
                address,
                Access::new(args)?,
                limit,
                Host::start(proxy, command.to_vec()),
            ))?;
        }
        (None, None) => anyhow::bail!("give --url or --listen"),
    }
    Ok(ExitCode::SUCCESS)
}
