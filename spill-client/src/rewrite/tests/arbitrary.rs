//! Tool results of every shape, with sizes around the thresholds that the tests use.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::collection::vec;
use proptest::option::{of, weighted};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};

fn text() -> impl Strategy<Value = String> {
    let piece = select(
        &[
            "a",
            "line\n",
            "\"",
            "\\",
            "\u{1}",
            "\r\n",
            "é",
            "字",
            "🙂",
            "{\"k\":1}",
            "[1]\n",
            "error: no ",
            "\x1b[31m",
        ][..],
    );
    let times = prop_oneof![3 => 0..20usize, 2 => 0..300usize, 1 => 0..1500usize];
    (vec(piece, 0..4), times).prop_map(|(pieces, times)| pieces.concat().repeat(times))
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        Just(json!(0.5)),
        text().prop_map(Value::from)
    ];
    leaf.prop_recursive(2, 8, 4, |inner| {
        prop_oneof![vec(inner.clone(), 0..4).prop_map(Value::from), members(inner, 4).prop_map(Value::from)]
    })
}

fn members(value: impl Strategy<Value = Value>, most: usize) -> impl Strategy<Value = Map<String, Value>> {
    vec(("[a-z\"é]{1,3}x", value), 0..most).prop_map(Map::from_iter)
}

/// A few large members, or very many small ones.
fn fields() -> impl Strategy<Value = Map<String, Value>> {
    prop_oneof![4 => members(value(), 3), 1 => members(Just(json!("a small value")), 200)]
}

fn known_block() -> impl Strategy<Value = Value> {
    let data = || (0..3000usize).prop_map(|len| STANDARD.encode(vec![len as u8; len]));
    let block = prop_oneof![
        4 => text().prop_map(|text| json!({ "type": "text", "text": text })),
        1 => (select(&["image", "audio"][..]), data(), text())
            .prop_map(|(kind, data, mime)| json!({ "type": kind, "data": data, "mimeType": mime })),
        1 => (text(), text()).prop_map(|(uri, text)| json!({ "type": "resource", "resource": { "uri": uri, "text": text } })),
        1 => data().prop_map(|blob| json!({ "type": "resource", "resource": { "uri": "a:b", "blob": blob } })),
        1 => text().prop_map(|name| json!({ "type": "resource_link", "uri": "a:b", "name": name })),
    ];
    (block, weighted(0.15, select(&["user", "assistant"][..]))).prop_map(|(mut block, audience)| {
        audience.inspect(|role| block["annotations"] = json!({ "audience": [role] }));
        block
    })
}

fn result_of(block: impl Strategy<Value = Value> + 'static) -> impl Strategy<Value = Value> {
    let block = block.boxed();
    let blocks = prop_oneof![4 => vec(block.clone(), 0..4), 1 => vec(block, 0..30)];
    (blocks, weighted(0.3, value()), weighted(0.2, any::<bool>()), weighted(0.3, fields()), of(any::<bool>()))
        .prop_map(|(blocks, structured, repeats, meta, is_error)| {
            let repeated = blocks.first().map(|block| block["text"].clone()).zip(repeats);
            let repeated =
                repeated.map(|(text, wrapped)| if wrapped { json!({ "result": text }) } else { text });
            let optional = [
                ("structuredContent", repeated.or(structured)),
                ("_meta", meta.map(Value::from)),
                ("isError", is_error.map(Value::from)),
            ];
            let mut result = json!({ "content": blocks });
            for (key, value) in optional {
                value.into_iter().for_each(|value| result[key] = value);
            }
            result
        })
}

/// One that a typed SDK can hold.
#[cfg(feature = "rmcp")]
pub fn typed_result() -> impl Strategy<Value = Value> {
    result_of(known_block())
}

pub fn result() -> impl Strategy<Value = Value> {
    let odd = prop_oneof![
        value(),
        value().prop_map(|value| json!({ "type": "hologram", "frames": value })),
        text().prop_map(|data| json!({ "type": "image", "data": data })),
    ];
    (result_of(prop_oneof![6 => known_block(), 1 => odd]), weighted(0.3, fields())).prop_map(with_fields)
}

pub fn error() -> impl Strategy<Value = Value> {
    let error = (-32010..0, text(), of(value())).prop_map(|(code, message, data)| match data {
        Some(data) => json!({ "code": code, "message": message, "data": data }),
        None => json!({ "code": code, "message": message }),
    });
    (error, weighted(0.3, fields())).prop_map(with_fields)
}

fn with_fields((mut object, fields): (Value, Option<Map<String, Value>>)) -> Value {
    fields.into_iter().flatten().for_each(|(key, value)| object[key] = value);
    object
}
