use serde_json::{Value, json};
use spill_proto::Op;

use crate::support::*;

fn orders(count: usize) -> Vec<Value> {
    let order = |index: usize| json!({"id": 1_234_567_890_123_400_000 + index, "region": (["eu", "us"][index % 2]), "buyer": {"name": name(index)}});
    (0..count).map(order).collect()
}

fn schema(value: &Value, depth: u32) -> String {
    Stored::new(value.to_string()).ask(Op::Schema { depth }).1
}

#[test]
fn the_shape_covers_all_records() {
    let mut rows = orders(6000);
    rows[5000]["refund"] = json!("duplicate charge");
    rows[5001]["id"] = Value::Null;
    assert_has(
        &preview(json!({"rows": rows}).to_string()),
        &[
            "\n.rows: array of 6000\n",
            "\n.rows[].id: number ×5999 | null ×1\n",
            "\n.rows[].region: string \"eu\" ×3000, \"us\" ×3000\n",
            "\n.rows[].buyer.name: string\n",
            "\n.rows[].refund: string \"duplicate charge\" (in 1 of 6000)\n",
            "1234567890123400000",
            "1234567890123405000",
        ],
    );
}

#[test]
fn depth_counts_keys_but_not_arrays() {
    let value = json!([[{"a": [{"b": {"c": 1, "odd key": 2}}]}]]);
    assert!(schema(&value, 2).ends_with("\n.[][].a[].b: object (+2 fields)\n"));
    assert!(schema(&value, 3).ends_with("\n.[][].a[].b.\"odd key\": number 2\n"));
}

#[test]
fn a_rare_deep_field_is_shown_although_records_are_wide() {
    let wide = |index: usize| (0..150).map(|column| (name(column), json!(index * column))).collect::<Value>();
    let mut rows: Vec<_> = (0..100).map(wide).collect();
    rows.iter_mut().for_each(|row| row["meta"] = json!({"audit": {"by": "x"}}));
    rows[70]["meta"]["audit"]["overridden"] = json!(true);
    assert_has(&preview(json!(rows).to_string()), &[".overridden: boolean true (in 1 of 100)", " fields)"]);
}

#[test]
fn objects_keyed_by_ids_or_names_fold_into_one_path() {
    for key in [|index: usize| format!("u{index}"), name] {
        let mut users: Value =
            orders(5000).into_iter().enumerate().map(|(index, order)| (key(index), order)).collect();
        users[key(4000)]["banned"] = json!(true);
        let schema = schema(&json!({"users": users}), 2);
        assert_has(
            &schema,
            &[
                "\n.users[]: object ×5000, under keys like",
                "\n.users[].banned: boolean true (in 1 of 5000)\n",
            ],
        );
        assert_eq!(schema.lines().count(), 7);
    }
}

#[test]
fn unique_keys_fold_but_columns_and_rare_fields_stay() {
    let row = |index: usize| json!({"line1": "a", "line2": "b", format!("tag{index}"): index});
    let mut rows: Vec<_> = (0..30_000).map(row).collect();
    rows[29_000]["note"] = json!("late");
    let schema = schema(&json!(rows), 2);
    assert_has(
        &schema,
        &[".[].line1: string \"a\"\n", ".[].note: string \"late\" (in 1 of 30000)\n", ".[][]: number ×30000"],
    );
}

#[test]
fn a_key_is_the_same_however_it_is_escaped() {
    assert_has(&preview(r#"[{"\u00e9":1},{"é":1},{"\u00E9":1}]"#), &["\n.[].\"é\": number 1\n"]);
}

#[test]
fn the_record_with_a_failure_is_the_first_sample() {
    let result = |index: usize| {
        json!({"test": name(index), "outcome": if index == 700 { "failed" } else { "passed" }}).to_string()
    };
    let sample = format!("First with .outcome \"failed\": {}\nFirst record", result(700));
    assert_has(&preview(lines(2000, result)), &["all 2000 records", &sample]);
}

#[test]
fn a_log_in_a_string_is_previewed_as_text() {
    let stdout = lines(5000, |index| if index == 2500 { "it broke here".into() } else { log_line(index) });
    assert_has(
        &preview(json!({"exit": 1, "stdout": stdout}).to_string()),
        &[".exit: number 1", "Text of `.stdout`", "\n2501:it broke here\n"],
    );
}

#[test]
fn text_around_json_is_shown() {
    let text = format!("Page 1 of 9:\n```json\n{}\n```\nnext_cursor=abc\n", json!(orders(100)));
    assert_has(&preview(text), &["Page 1 of 9:", "next_cursor=abc", "array of 100"]);
}

#[test]
fn a_large_result_is_counted_exactly_on_both_sides_of_its_middle() {
    let mut rows = orders(40_000);
    rows[39_000]["refund"] = json!("late");
    let value = json!({"pages": [{"rows": rows}], "next": null});
    for text in [value.to_string(), format!("{value:#}")] {
        let counts = [
            ".rows: array of 40000\n",
            "\"eu\" ×20000, \"us\" ×20000\n",
            "(in 1 of 40000)\n",
            "\n.next: null\n",
        ];
        assert_has(&preview(text), &counts);
    }
}

#[test]
fn a_sample_from_a_map_is_its_entry_even_if_that_is_one_of_the_first() {
    let job = |index: usize| json!({"state": if index == 3 { "failed" } else { "done" }, "seconds": index});
    let jobs: Value = (0..500).map(|index| (name(index), job(index))).collect();
    assert_has(&preview(json!({"jobs": jobs}).to_string()), &[&format!("\"failed\": {}\n", job(3))]);
}
