//! jq programs, through the crate's public interface.

mod data;
mod differential;
mod errors;
mod generated;
mod recursion;
mod tree;

use std::ops::ControlFlow;

use spill_jq::{self as jq, Tree};
use spill_proto::Refusal;

fn parse(json: impl AsRef<[u8]>) -> Tree {
    let json = json.as_ref();
    Tree::parse(json.to_vec().into(), 0..json.len()).expect("valid JSON")
}

/// The outputs, a line each, and how the run ended.
fn run(tree: &Tree, program: &str, slurp: bool) -> (String, Result<Option<String>, Refusal>) {
    let mut out = Vec::new();
    let ending = jq::run(tree, program, slurp, |output| {
        output.write_json(&mut out);
        out.push(b'\n');
        ControlFlow::Continue(())
    });
    (String::from_utf8(out).expect("UTF-8 output"), ending)
}

fn answer(json: impl AsRef<[u8]>, program: &str) -> String {
    let (out, ending) = run(&parse(json), program, false);
    ending.unwrap_or_else(|refusal| panic!("{program}: {refusal}"));
    out.trim_end().into()
}

fn refusal(json: &str, program: &str) -> String {
    run(&parse(json), program, false).1.expect_err(program).to_string()
}

/// Runs `test` with the stack that a query worker has.
fn on_large_stack(test: fn()) {
    let thread = std::thread::Builder::new().stack_size(256 << 20).spawn(test).expect("a thread");
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}
