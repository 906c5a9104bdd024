//! `spill-client` against a real daemon, and the examples that link it.

mod connection;
mod examples;
mod questions;
#[path = "../support/mod.rs"]
mod support;
mod wrapper;
mod writers;
