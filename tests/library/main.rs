//! `spill-client` against a real daemon, and the examples that link it.

mod connection;
mod examples;
#[path = "../support/mod.rs"]
mod support;
mod wrapper;
mod writers;
