use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::json;
use spill_proto::{Grep, Operation, Policy};

use super::*;
use crate::rewrite::tests::seeded;
use crate::rules::Rules;

const ID: &str = "aaaaaaaaaaaaaaaaaaaa";

fn ask(mut call: Value) -> Result<Question, String> {
    call["id"] = ID.into();
    let limits = Rules::new(Policy::default()).limits(Default::default());
    parse(&call, &limits).map(|(_, question)| question).map_err(|refusal| refusal.to_string())
}

/// The call that a refusal shows, without its id.
fn advice_in(refusal: &str) -> Option<Value> {
    let mut call: Value = serde_json::from_str(refusal.split_once("You probably meant ")?.1).unwrap();
    assert_eq!(call.as_object_mut().unwrap().remove("id").unwrap(), ID);
    Some(call)
}

#[test]
fn the_definition_is_small_under_any_name() {
    let size = definition(&"n".repeat(64)).to_string().len();
    assert!(size < 2400, "{size}");
}

#[test]
fn a_failure_fits_the_lowest_threshold() {
    for text in ["\"", "\u{1}", "\n", "字"] {
        assert!(failure(&Code::BadArgument.because(text.repeat(9000))).len() <= Policy::MIN_THRESHOLD_BYTES);
    }
}

#[test]
fn numbers_may_be_strings_and_blanks_are_absent() {
    let call = json!({
        "op": " Read", "line_offset": "-10", "limit": 2.0, "jq_expr": "", "cursor": null, "max_bytes": 0,
        "invert": false, "group": "false", "depth": "0", "lines": 0, "pattern": false, "unheard_of": false,
    });
    let question = ask(call).unwrap();
    assert_eq!(question.operation, Operation::Read { line_offset: -10 });
    assert_eq!((question.limit, question.cursor, question.max_bytes), (Some(2), None, 7500));
}

#[test]
fn a_missing_op_follows_from_the_arguments() {
    let grep = Grep { pattern: "404".into(), ..Grep::default() };
    assert_eq!(ask(json!({ "pattern": 404 })).unwrap().operation, Operation::Grep(grep));
    for (call, op) in [
        (json!({ "wait_for_previous": true }), "stat"),
        (json!({ "jq_expr": ".a" }), "jq"),
        (json!({ "jq_expr": ".a", "lines": "3-" }), "read"),
        (json!({ "jq_expr": "$other", "other": ID }), "jq"),
        (json!({ "jq_expr": ".a", "other": ID }), "diff"),
        (json!({ "query": "why" }), "search"),
        (json!({ "depth": 3 }), "outline"),
        // The daemon refuses a cursor that another question gave.
        (json!({ "cursor": "c1-2" }), "read"),
    ] {
        assert_eq!(ask(call).unwrap().operation.name(), op);
    }
}

#[test]
fn a_refusal_shows_the_call_that_was_probably_meant() {
    for (call, meant) in [
        (json!({ "op": "read", "offset": 5 }), json!({ "op": "read", "line_offset": 5 })),
        (json!({ "op": "read", "start_line": 5, "endLine": "9" }), json!({ "op": "read", "lines": "5-9" })),
        (json!({ "op": "read", "lines": [0, 9] }), json!({ "op": "read", "lines": "1-9" })),
        (json!({ "op": "tail", "tail": 20 }), json!({ "op": "read", "line_offset": -20 })),
        (json!({ "op": "read", "pattern": "x" }), json!({ "op": "grep", "pattern": "x" })),
        (json!({ "op": "read", "depth": 2 }), json!({ "op": "read" })),
        (json!({ "op": "read", "other": ID }), json!({ "op": "diff", "other": ID })),
        (json!({ "op": "grep", "patern": "x", "-i": true }), json!({ "op": "grep", "pattern": "(?i)x" })),
        (
            json!({ "pattern": "x", "line_offset": 30 }),
            json!({ "op": "grep", "pattern": "x", "lines": "31-" }),
        ),
        (json!({ "op": "search", "pattern": "x" }), json!({ "op": "search", "query": "x" })),
        (json!({ "op": "jq", "query": ".a" }), json!({ "op": "jq", "jq_expr": ".a" })),
        (json!({ "op": "stat", "jq_expr": ".a" }), json!({ "op": "jq", "jq_expr": ".a" })),
    ] {
        let refusal = ask(call).unwrap_err();
        assert_eq!(advice_in(&refusal), Some(meant), "{refusal}");
    }
}

#[test]
fn a_mistake_is_named() {
    for (call, complaint) in [
        (json!({ "pattern": "x", "only_first_word": true }), "there is no `only_first_word`"),
        (json!({ "op": "read", "limit": -1 }), "`limit` must not be negative"),
        (json!({ "op": "read", "limit": "NaN" }), "`limit` must be a whole number"),
        (json!({ "op": "read", "lines": 50 }), "`lines` is a range"),
        (json!({ "op": "stat", "cursor": "c1" }), "stat takes no `cursor`"),
        (json!({ "op": "diff", "other": "yesterday" }), "\"yesterday\" is not an id"),
        (json!({ "op": "grep" }), "grep needs `pattern`"),
        (json!({ "op": "sed" }), "\"sed\" is no op"),
    ] {
        let refusal = ask(call).unwrap_err();
        assert!(refusal.starts_with(&format!("bad_argument: {complaint}")), "{refusal}");
    }
}

/// A valid value for every argument, and a few strays.
fn any_call() -> impl Strategy<Value = Value> {
    let members = json!({
        "pattern": "x", "query": "y", "jq_expr": "$other", "slurp": true, "other": ID, "exact": true, "lines": "2-3",
        "line_offset": 4, "context": 5, "invert": true, "group": true, "depth": 6, "limit": 7, "max_bytes": 800,
        "cursor": "c9", "tail": 3, "regex": "z",
    });
    let members = Vec::from_iter(members.as_object().unwrap().clone());
    (select(OPS.map(|op| op.name).to_vec()), subsequence(members, 0..5)).prop_map(|(op, members)| {
        Value::Object(members.into_iter().chain([("op".into(), op.into())]).collect())
    })
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn every_argument_changes_the_question_or_is_refused_with_advice_that_works(call in any_call()) {
        match ask(call.clone()) {
            Ok(question) => {
                for name in call.as_object().unwrap().keys().filter(|name| *name != "op") {
                    let mut without = call.clone();
                    without[name] = Value::Null;
                    prop_assert_ne!(ask(without), Ok(question.clone()), "`{}` is ignored", name);
                }
            }
            Err(refusal) => prop_assert!(advice_in(&refusal).is_none_or(|meant| ask(meant).is_ok())),
        }
    }
}
