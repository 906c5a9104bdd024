//! The `log` kind, and the `diff` operation.

mod diffs;
mod failures;
mod patterns;
#[allow(dead_code, reason = "each suite uses a part of it")]
#[path = "../documents/support.rs"]
mod support;
