//! Everything that looks inside stored bytes.

#[cfg(feature = "query")]
pub mod jq;
pub mod json;
