//! Runs files in the format of jq's own tests: a program, an input and the expected outputs, a line each, with
//! blank lines between cases.
//!
//! `cargo run --example jq_suite -- FILE...` lists each case that is refused or answered differently. It
//! fails if any answer differs.

use std::ops::ControlFlow;
use std::process::ExitCode;

use spill_jq::{self as jq, Tree};
use spill_proto::Refusal;

fn main() -> std::io::Result<ExitCode> {
    let files = std::env::args().skip(1).map(std::fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    let suite =
        std::thread::Builder::new().stack_size(256 << 20).spawn(move || run_suite(&files.join("\n\n")))?;
    Ok(suite.join().unwrap_or(ExitCode::FAILURE))
}

fn run_suite(suite: &str) -> ExitCode {
    let lines: Vec<&str> = suite.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
    let (mut passed, mut refused, mut wrong) = (0, 0, 0);
    for case in lines.split(|line| line.is_empty()) {
        let (program, verdict) = match case {
            [marker, program, ..] if marker.starts_with("%%FAIL") => {
                (program, Ok(answer(program, "null").1.is_some()))
            }
            [program, input, expected @ ..] => {
                (program, check(program, input.trim_start_matches('\u{feff}'), expected))
            }
            _ => continue,
        };
        match verdict {
            Ok(true) => passed += 1,
            Ok(false) => {
                wrong += 1;
                println!("WRONG {}\n  got {}", case.join("\n  "), answer(program, case[1]).0.join(" "));
            }
            Err(refusal) => {
                refused += 1;
                println!("REFUSED {program}\n  {refusal}");
            }
        }
    }
    println!("{passed} passed, {refused} refused, {wrong} wrong");
    if wrong == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// As in jq's own runner, outputs are compared as values, and an error after the last one is allowed.
fn check(program: &str, input: &str, expected: &[&str]) -> Result<bool, Refusal> {
    let (outputs, refusal) = answer(program, input);
    let both = format!("[[{}], [{}]]", outputs.join(","), expected.join(","));
    let is_same = answer(".[0] == .[1]", &both).0 == ["true"];
    refusal.filter(|_| !is_same).map_or(Ok(is_same), Err)
}

fn answer(program: &str, input: &str) -> (Vec<String>, Option<Refusal>) {
    let mut outputs = Vec::new();
    let ending =
        Tree::parse(input.to_owned().into(), 0..input.len()).map_err(Refusal::from).and_then(|tree| {
            jq::run(&tree, program, false, |output| {
                let mut json = Vec::new();
                output.write_json(&mut json);
                outputs.push(String::from_utf8_lossy(&json).into_owned());
                ControlFlow::Continue(())
            })
        });
    (outputs, ending.err())
}
