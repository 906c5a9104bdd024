//! The `json` kind, and jq on stored results.

mod first_calls;
mod other_text;
mod programs;
mod rows;
mod strings;
#[allow(dead_code, reason = "each suite uses a part of it")]
#[path = "../documents/support.rs"]
mod support;

use serde_json::{Value, json};
use spill_explore::{Overview, overview};
use spill_proto::{Grep, Operation, Question};

use support::Stored;

const BUDGET: usize = 2048;

fn look(text: impl AsRef<[u8]>) -> Overview {
    overview(text.as_ref(), None, BUDGET)
}

fn orders(count: usize) -> Vec<Value> {
    let order = |id: usize| json!({"id": id, "state": if id % 500 == 250 { "failed" } else { "paid" }});
    (0..count).map(order).collect()
}

fn slurp(program: &str) -> Question {
    Question { slurp: true, ..Question::jq(program) }
}

/// The body of the answer to the call that the stub offers.
#[track_caller]
fn follow_first_call(text: impl AsRef<[u8]>) -> String {
    let call: Value = serde_json::from_str(&look(&text).first_call.json()).unwrap();
    let string = |name: &str| call[name].as_str().map(str::to_owned);
    let depth = call["depth"].as_u64().unwrap_or(0) as u32;
    let operation = match call["op"].as_str().unwrap() {
        "jq" => Operation::Jq,
        "schema" => Operation::Schema { depth },
        "outline" => Operation::Outline { depth },
        "grep" => Operation::Grep(Grep { pattern: string("pattern").unwrap(), ..Grep::default() }),
        "read" => Operation::Read { line_offset: call["line_offset"].as_i64().unwrap_or(0) },
        other => panic!("the stub offers {other}"),
    };
    let question = Question {
        jq: string("jq_expr"),
        slurp: call["slurp"] == true,
        lines: string("lines").map(|lines| lines.parse().unwrap()),
        ..Question::new(operation)
    };
    Stored::new(&text).try_page(&question).unwrap_or_else(|refusal| panic!("{call}: {refusal}")).body
}
