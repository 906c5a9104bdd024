//! `spill wrap` as its client and its server see it.

mod fate;
mod http;
mod references;
mod relay;
mod spilling;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod traffic;
