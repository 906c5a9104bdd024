//! Telling the kind, and all of its views. With `KIND` set, that kind's reader gets every input.

#![no_main]

#[path = "../../crates/explore/tests/data/properties.rs"]
mod properties;

use std::sync::LazyLock;

static KIND: LazyLock<Option<String>> = LazyLock::new(|| {
    let name = std::env::var("KIND").ok().filter(|name| !name.is_empty())?;
    assert!(spill_explore::kinds::KINDS.iter().any(|kind| kind.name == name), "no such kind: {name}");
    Some(name)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| properties::check(input, KIND.as_deref()));
