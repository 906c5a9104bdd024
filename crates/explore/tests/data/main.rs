//! The kinds that are converted to JSON, and what holds for any bytes.

mod any_bytes;
mod html;
mod properties;
mod python;
mod readers;
mod support;
mod tables;
mod telling;
mod toml;
mod xml;
mod yaml;
