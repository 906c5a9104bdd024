use serde_json::json;
use spill_proto::{Op, Query, State};

use crate::support::*;

#[test]
fn endless_output_is_paged_lazily() {
    let mut stored = Stored::new("0");
    let first = stored.try_page(&limited(jq("recurse(. + 1)"), 2)).unwrap();
    assert_eq!(stored.page(&Query { cursor: first.cursor, ..limited(jq("recurse(. + 1)"), 2) }).1, "2\n3\n");
}

#[test]
fn values_before_an_error_are_no_answer() {
    let mut stored = Stored::new("[1,2,\"x\"]");
    assert_has(&stored.refusal(jq(".[] + 1")), &["bad_argument", "after yielding 2"]);
    assert!(stored.try_page(&limited(jq(".[] + 1"), 1)).unwrap().cursor.is_some());
}

#[test]
fn lines_run_one_by_one_unless_slurped() {
    let mut stored = Stored::new("{\"n\":1}\n{\"n\":2}\n");
    assert_eq!(stored.ask(jq(".n")), (json!({"shown": 2, "truncated": false}), "1\n2\n".into()));
    assert_eq!(stored.page(&Query { slurp: true, ..Query::new(jq("length")) }).1, "2\n");
}

#[test]
fn an_unfinished_record_is_withheld_until_it_is_whole() {
    let mut stored = Stored::running("{\"n\":1");
    assert_eq!(
        stored.ask(jq(".n")),
        (json!({"shown": 0, "truncated": false, "status": "running", "withheld_bytes": 6}), String::new())
    );
    stored.append("}\n{\"n\":2");
    assert_eq!(stored.ask(jq(".n")).1, "1\n");
    assert_eq!(stored.ask(read(0)).1, "{\"n\":1}\n");
    stored.append("0}\n3");
    assert_eq!(stored.ask(jq(".")).1, "{\"n\":1}\n{\"n\":20}\n");
    stored.info.state = State::Complete;
    assert_eq!(stored.ask(jq("numbers")).1, "3\n");
}

#[test]
fn a_last_record_that_was_cut_off_is_reported() {
    for cut in ["{\"n\":", "{\"n\":\"ab\n"] {
        let (status, body) = Stored::new(format!("{{\"n\":1}}\n{{\"n\":2}}\n{cut}")).ask(jq(".n"));
        assert_eq!((body.as_str(), &status["withheld_bytes"]), ("1\n2\n", &json!(cut.trim().len())));
    }
}

#[test]
fn text_around_json_is_reported() {
    for op in [jq("."), Op::Schema { depth: 2 }] {
        let status = Stored::new("Rows:\n[1]\nMore on page 2").ask(op).0;
        assert_eq!(
            (&status["skipped"], &status["skipped_bytes"]),
            (&json!("Rows: … More on page 2"), &json!(19))
        );
    }
}

#[test]
fn a_refusal_names_the_place_where_json_breaks() {
    assert_has(
        &Stored::new("{\n  \"a\": [1,],\n  \"b\": 2\n}").refusal(jq(".a")),
        &["line 2, column 11", "jq gets lines"],
    );
    assert_has(&Stored::new("[1,\n2,").refusal(Op::Schema { depth: 2 }), &["ends inside a value"]);
}

#[test]
fn json_too_deep_for_jq_stays_readable() {
    let text = "[".repeat(200_000) + "\"x\"" + &"]".repeat(200_000);
    let mut stored = Stored::new(&text);
    assert!(stored.refusal(jq("length")).starts_with("limit"));
    assert_eq!(stored.ask(read(0)).1, text);
    assert_eq!(stored.ask(grep("x")).0["total"], 1);
    assert_has(&preview(&text), &["too deep"]);
}
