//! Rows that are arrays.

use serde_json::{Value, json};

use crate::support::*;
use crate::{follow_first_call, look};

fn rows() -> Vec<Value> {
    let state = |n: usize| if n == 700 { "failed" } else { "paid" };
    (0..1000)
        .map(|n| json!([n, state(n), if n % 10 == 0 { Value::Null } else { json!(n as f64 / 4.0) }]))
        .collect()
}

#[test]
fn columns_are_named_from_beside_the_rows_or_from_the_first() {
    let names = json!(["id", "state", "price"]);
    let fields = ["id", "state", "price"].map(|name| json!({"name": name, "type": "any"}));
    let with_header = [vec![names.clone()], rows()].concat();
    for text in [
        json!({"column_types": ["int", "text", "real"], "columns": names, "rows": rows()}).to_string(),
        format!("{:#}", json!({"result": {"data": rows(), "fields": fields}})),
        json!({"values": with_header}).to_string(),
        lines(1001, |n| with_header[n].to_string()),
    ] {
        assert_has(
            &look(&text).preview,
            &["in 1000 rows", ".[1] state", ".[2] price", "249.75", "[700,\"failed\",null]"],
        );
        assert_has(&follow_first_call(&text), &["[999,\"paid\",249.75]"]);
    }
}

#[test]
fn columns_without_names_have_their_positions() {
    assert_has(
        &look(json!(rows()).to_string()).preview,
        &["Columns of .[], by position, in 1000 rows:", ".[2]: "],
    );
}
