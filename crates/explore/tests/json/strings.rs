//! A result that is mostly one string.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;

use crate::support::*;
use crate::{follow_first_call, look, orders};

fn patch() -> String {
    lines(200, |n| format!("--- a/src/f{n}.rs\n+++ b/src/f{n}.rs\n@@ -1 +1 @@\n-a???\n+b>>>"))
}

#[test]
fn json_in_a_string_is_previewed_and_reached() {
    let rows = json!(orders(3000)).to_string();
    let records = lines(3000, |n| orders(251)[n % 251].to_string());
    for text in [
        json!(rows).to_string(),
        json!({"content": [{"type": "image"}, {"type": "text", "odd key": rows}]}).to_string(),
        json!({"result": format!("Ünïcode, then <data>\n{rows}\n</data>")}).to_string(),
        json!({"stdout": records}).to_string(),
        json!({"body": json!({"inner": rows}).to_string()}).to_string(),
        json!({"data": STANDARD.encode(&rows)}).to_string(),
        format!("{{\"n\":1}}\n{}\n", json!({"n": 2, "body": rows})),
    ] {
        assert_has(&look(&text).preview, &["jq gets its data with", ".state: string \"paid\""]);
        assert!(
            follow_first_call(&text).starts_with("{\"id\":250,\"state\":\"failed\"}\n"),
            "{}",
            &text[..80]
        );
    }
}

#[test]
fn text_in_a_string_is_previewed_as_its_kind_even_in_base64() {
    let wrapped: Vec<_> = STANDARD.encode(patch()).as_bytes().chunks(60).map(|line| line.to_vec()).collect();
    let wrapped = String::from_utf8(wrapped.join(&b'\n')).unwrap();
    let expected = follow_first_call(patch());
    for content in [patch(), STANDARD.encode(patch()), URL_SAFE_NO_PAD.encode(patch()), wrapped] {
        let text = json!({"name": "fix.patch", "content": content}).to_string();
        assert_has(&look(&text).preview, &["Text of `.content`, kind diff", "src/f0.rs"]);
        assert_eq!(follow_first_call(&text), expected);
    }
}

#[test]
fn an_image_in_base64_is_named() {
    let image = [b"\x89PNG\r\n\x1a\n".as_slice(), &[0xff; 9000]].concat();
    let text = json!({"data": STANDARD.encode(image)}).to_string();
    assert_has(&look(&text).preview, &["`.data` is base64 of image/png, 9008 bytes"]);
    follow_first_call(text);
}

#[test]
fn a_string_that_a_repeated_key_hides_is_not_asked_for() {
    let text = format!("{{\"body\":{},\"body\":7}}", json!(json!(orders(3000)).to_string()));
    assert!(!look(&text).first_call.json().contains(".body"));
    follow_first_call(text);
}

#[test]
fn other_data_in_a_string_is_read_by_fromdata() {
    let csv = "id,price\n".to_owned() + &lines(1000, |n| format!("{n},2"));
    let python = format!("[{}]", lines(1000, |n| format!("{{'id': {n}, 'price': 2}},")));
    for content in [csv, python] {
        let text = json!({"result": content}).to_string();
        assert_has(&look(&text).preview, &["`.result | fromdata`", "price"]);
        assert!(!follow_first_call(&text).is_empty());
        assert_eq!(Stored::new(text).ask(jq(".result | fromdata | map(.price) | add")).1, "2000\n");
    }
}

#[test]
fn fromdata_says_what_it_skipped_and_why_it_failed() {
    let mut stored = Stored::new(json!(["{\"a\":1}\noops\n{\"a\":2}", "words"]).to_string());
    let (status, body) = stored.ask(jq(".[0] | fromdata"));
    assert_eq!(body, "[{\"a\":1},{\"a\":2}]\n");
    assert_has(status["hint"].as_str().unwrap(), &["skipped_lines: 1"]);
    assert_has(&stored.refusal(jq(".[1] | fromdata")), &["not data"]);
}
