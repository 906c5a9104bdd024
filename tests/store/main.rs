//! The store, seen from outside real daemons.

#[path = "../support/mod.rs"]
mod support;

mod calls;
mod crashes;
mod format;
mod lifetimes;
mod on_demand;
mod ownership;
mod protocol_1;
mod quota;
mod scale;
mod start_up;
mod units;
mod wire;
mod writers;

use std::fmt::Debug;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use calls::{as_user, put, read, refusal};
use spill_client::{Code, Error};
use support::scaled;

const ALICE: u32 = 60_001;
const BOB: u32 = 60_002;

#[track_caller]
fn code<T>(outcome: Result<T, Error>) -> Code {
    refusal(outcome).code
}

#[track_caller]
fn assert_says(text: impl Debug, expected: &str) {
    assert!(format!("{text:?}").contains(expected), "{text:?} lacks {expected:?}");
}

/// Bytes that differ for each seed and at each offset.
fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut random = Random(seed);
    // A prime length, so that no block or packet repeats the one before.
    let pattern: Vec<u8> = (0..4099).map(|_| random.below(256) as u8).collect();
    let mut bytes = pattern.repeat(len / pattern.len() + 1);
    bytes.truncate(len);
    bytes
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// What `du` would say.
fn disk_use(folder: &Path) -> u64 {
    let paths = names_in(folder).into_iter().map(|name| folder.join(name)).chain([folder.into()]);
    paths.map(|path| fs::metadata(path).unwrap().blocks() * 512).sum()
}
