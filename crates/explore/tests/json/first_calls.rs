//! What the stub of data shows first, and the call that it offers.

use proptest::prelude::*;
use serde_json::{Value, json};
use spill_explore::overview;
use spill_json::escaped_len;
use spill_proto::{Operation, Question};

use crate::support::*;
use crate::{follow_first_call, look, orders};

#[test]
fn the_first_call_lists_the_failures_or_else_what_the_sample_does_not_show() {
    let failures = follow_first_call(json!({"rows": orders(1000)}).to_string());
    assert_eq!(failures, "{\"id\":250,\"state\":\"failed\"}\n{\"id\":750,\"state\":\"failed\"}\n");
    assert_eq!(follow_first_call(lines(1000, |n| orders(n + 1)[n].to_string())), failures);
    assert_has(&follow_first_call(json!(orders(200)).to_string()), &["\"id\":199"]);
    let by_name: Value = (0..300).map(|n| (name(n), json!({"a": n, "b": 2, "c": 3}))).collect();
    assert_has(&follow_first_call(json!({"users": by_name}).to_string()), &["\"count\":300"]);
}

#[test]
fn every_top_level_key_is_named() {
    let similar = |n: usize| json!({"a": n, "b": 2, "c": 3});
    let varied = |n: usize| json!(name(n).repeat(20));
    for value in [similar, varied] {
        let mut object: Value = (0..60).map(|n| (name(n), value(n))).collect();
        object["rows"] = json!(orders(3000));
        let preview = look(object.to_string()).preview;
        (0..60).for_each(|n| assert_has(&preview, &[&name(n)]));
        assert_has(&preview, &[".rows: array of 3000"]);
    }
}

#[test]
fn a_map_of_large_maps_is_counted_in_full() {
    let versions =
        |browser: usize| (0..60).map(|n| (format!("{n}.{browser}"), json!("y"))).collect::<Value>();
    let support: Value = (0..20).map(|n| (name(n), versions(n))).collect();
    let features: Value =
        (0..100).map(|n| (name(n), json!({"title": n, "notes": "", "stats": support}))).collect();
    let preview = look(json!({"data": features}).to_string()).preview;
    assert_has(&preview, &[".data[]: object ×100,", ".data[].stats[][]: string \"y\" ×120000"]);
}

#[test]
fn the_outline_has_keys_and_items() {
    let text = format!("{:#}", json!({"meta": {"page": 1}, "rows": orders(2)}));
    let body = Stored::new(text).page(&Question::new(Operation::Outline { depth: 2 })).1;
    let ranges: Vec<_> = body.lines().map(|row| row.split_once('\t').unwrap().0).collect();
    assert_eq!(ranges, ["2-4", "5-14", "6-9", "10-13"], "{body}");
}

/// JSON as text, so that keys can repeat. Few keys and values make for records that partly agree.
fn any_json() -> impl Strategy<Value = String> {
    let keys = ["a", "a", "error", "ok", "b c", "if", "", "\\\\(", "é\\n"];
    let scalars = ["null", "true", "false", "0", "-1.50", "NaN", "\"x\"", "\"failed\"", "\"\\ud800\\\\(\""];
    prop::sample::select(scalars.to_vec()).prop_map(str::to_owned).prop_recursive(4, 40, 4, move |inner| {
        let member = (prop::sample::select(keys.to_vec()), inner.clone());
        let members =
            prop::collection::vec(member.prop_map(|(key, value)| format!("\"{key}\":{value}")), 0..4);
        let items = prop::collection::vec((inner, prop::sample::select(vec![1, 1, 2, 12])), 0..4);
        prop_oneof![
            members.prop_map(|members| format!("{{{}}}", members.join(","))),
            items.prop_map(|items| {
                let all: Vec<_> =
                    items.iter().flat_map(|(item, times)| vec![item.as_str(); *times]).collect();
                format!("[{}]", all.join(","))
            }),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn the_preview_fits_and_the_first_call_succeeds(
        values in prop::collection::vec(any_json(), 1..4),
        budget in 0..3000_usize,
    ) {
        let text = values.join("\n");
        prop_assert!(escaped_len(overview(text.as_bytes(), None, budget).preview.as_bytes()) <= budget);
        follow_first_call(&text);
    }
}
