//! The fuzzer's seeds, damaged at random.

use crate::properties::{REPEAT, check};

const ROUNDS: usize = 150;

/// Each is named after its kind.
fn seeds() -> Vec<(String, Vec<u8>)> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fuzz/seeds")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let kind = |path: &std::path::Path| {
        path.file_name().unwrap().to_str().unwrap().split('-').next().unwrap().into()
    };
    paths.iter().map(|path| (kind(path), std::fs::read(path).unwrap())).collect()
}

#[test]
fn damaged_texts_keep_every_property() {
    let seeds = seeds();
    assert!(seeds.len() > 12);
    let mut random = fastrand::Rng::with_seed(1);
    for (kind, seed) in &seeds {
        for _ in 0..ROUNDS {
            let mut input = seed.clone();
            for _ in 0..random.usize(0..4) {
                let at = random.usize(..=input.len());
                let donor = &seeds[random.usize(..seeds.len())].1;
                let piece = donor.iter().skip(random.usize(..donor.len())).take(random.usize(1..12));
                match random.u8(..5) {
                    0 => input.truncate(at),
                    1 => drop(input.drain(at..input.len().min(at + random.usize(1..9)))),
                    2 => input.insert(at, random.u8(..)),
                    3 => drop(input.splice(at..at, [REPEAT, random.u8(..40)])),
                    _ => drop(input.splice(at..at, piece.copied())),
                }
            }
            let outcome = std::panic::catch_unwind(|| [None, Some(&**kind)].map(|kind| check(&input, kind)));
            assert!(outcome.is_ok(), "for b\"{}\"", input.escape_ascii());
        }
    }
}
