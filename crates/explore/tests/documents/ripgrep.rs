//! grep gives ripgrep's lines, on generated text that spans several chunks.

use std::io::{Seek, Write};
use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use spill_proto::Query;

use crate::support::*;

const WORDS: &[&str] = &[
    "error", "Error", "warn", "ok", "a", "ab", "abc", "42", "7", "x_y", "a.b", "(", "été", "ÉTÉ", "中文",
    "\t", "", "C:\\dir",
];
const ATOMS: &[&str] = &[
    "error",
    "(?i)error",
    "warn|ok",
    "a",
    "ab?c?",
    ".",
    ".*",
    r"\d+",
    r"\w+",
    r"\s",
    r"\s*",
    r"\W",
    r"\b",
    r"\.",
    r"\(",
    "^",
    "$",
    "[^a]",
    "[a-c]{2}",
    "(?i:été)",
    r"\p{Han}",
    "(a|42) ",
    " ",
    "rare",
    r"\\d",
];

fn text(seed: usize, ending: &str) -> String {
    let random = |index: usize| {
        (index.wrapping_add(seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20).wrapping_pow(2) >> 24
    };
    let line = |index: usize| {
        let words: Vec<_> =
            (0..random(index) % 12).map(|word| WORDS[random(index * 16 + word) % WORDS.len()]).collect();
        words.join(" ") + if random(index) % 1500 == 0 { " rare" } else { "" }
    };
    (0..seed % 9000).map(line).collect::<Vec<_>>().join(ending)
        + if seed.is_multiple_of(2) { ending } else { "" }
}

#[test]
fn grep_agrees_with_ripgrep() {
    if Command::new("rg").arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "ripgrep is not installed");
        // Not `eprintln`, which the test runner would hide.
        return writeln!(std::io::stderr(), "SKIPPED: grep_agrees_with_ripgrep needs `rg` on PATH").unwrap();
    }
    let pattern = prop::collection::vec(select(ATOMS), 1..4).prop_map(|atoms| atoms.concat());
    let cases = (
        any::<usize>(),
        select(&["\n", "\r\n"][..]),
        prop::collection::vec((pattern, select(&[0, 0, 1, 3, 4000][..])), 4),
    );
    let outcome = TestRunner::new(seeded(40)).run(&cases, |(seed, ending, searches)| {
        // ripgrep is given the same lines with plain endings.
        let (mut stored, mut plain) = (Stored::new(text(seed, ending)), Stored::new(text(seed, "\n")).file);
        for (pattern, context) in searches {
            plain.rewind().unwrap();
            let mut ripgrep = Command::new("rg");
            ripgrep.args([
                "--no-config",
                "-n",
                "--no-context-separator",
                "-C",
                &context.to_string(),
                "-e",
                &pattern,
                "-",
            ]);
            let expected =
                String::from_utf8(ripgrep.stdin(plain.try_clone().unwrap()).output().unwrap().stdout)
                    .unwrap();
            let found =
                stored.joined(&Query { max_bytes: 30_000, ..Query::new(grep_around(&pattern, context)) });
            let difference = found.lines().zip(expected.lines()).find(|(found, expected)| found != expected);
            prop_assert!(
                found == expected,
                "{pattern:?}: {difference:?}, {} lines for {}",
                found.lines().count(),
                expected.lines().count()
            );
        }
        Ok(())
    });
    outcome.unwrap();
}
