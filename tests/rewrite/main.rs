//! What becomes of a large result, through the proxy and through the `rmcp` wrapper alike.

mod clients;
mod failures;
mod fronts;
mod stubs;
#[path = "../support/mod.rs"]
mod support;
