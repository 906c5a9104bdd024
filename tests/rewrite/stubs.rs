//! What is stored, and what the stub says of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use spill_client::Label;

use crate::fronts::{fronts, offered_calls};
use crate::support::{Home, id_of, log, text_of, text_result};

fn noise(bytes: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..bytes).map(|_| random.u8(..)).collect()
}

fn image(bytes: usize) -> Value {
    json!({ "type": "image", "mimeType": "image/png", "data": STANDARD.encode(noise(bytes)) })
}

fn blob(mime: &str, bytes: &[u8]) -> Value {
    let resource = json!({ "uri": "file:///a", "mimeType": mime, "blob": STANDARD.encode(bytes) });
    json!({ "content": [{ "type": "resource", "resource": resource }] })
}

fn with_structured(result: &Value, structured: Value) -> Value {
    let mut result = result.clone();
    result["structuredContent"] = structured;
    result
}

#[test]
fn the_stub_names_the_kind_and_its_first_call_works() {
    let home = Home::new();
    let table: String = (0..9000).map(|n| format!("{n},eu,{}\n", n % 90)).collect();
    let rows = json!((0..9000).map(|n| json!({ "n": n })).collect::<Vec<_>>());
    for mut front in fronts(&home, "another client") {
        for (text, words) in [
            (log(4000, None), "of text (kind: log) in 4000 lines"),
            (format!("id,region,cents\n{table}"), "of text (kind: table) in 9001 lines"),
            (rows.to_string(), "of json in one line"),
        ] {
            let stub = text_of(&front.call(&text_result(&text)));
            assert!(stub.len() <= 2048 + 512 && stub.contains(words), "{stub}");
            front.explore(&offered_calls(&stub)[0]);
        }
    }
}

#[test]
fn what_fits_without_its_repeat_passes_whole_and_nothing_is_stored() {
    let home = Home::new();
    let text = log(100, None);
    let rows = json!((0..250).map(|n| json!({ "n": n })).collect::<Vec<_>>());
    let picture = json!({ "content": [image(90_000)] });
    let with_cursor =
        json!({ "content": [{ "type": "text", "text": text }, { "type": "text", "text": "next=2" }] });
    for mut front in fronts(&home, "Visual Studio Code") {
        for (result, repeat) in [
            (text_result(&text), json!({ "content": text })),
            (text_result(&format!("{rows:#}")), json!({ "result": rows })),
            (with_cursor.clone(), json!({ "content": text })),
            (with_cursor.clone(), with_cursor.clone()),
            (picture.clone(), picture.clone()),
        ] {
            assert!(front.call(&with_structured(&result, repeat)) == result);
        }
        let small = with_structured(&text_result("hello"), json!({ "content": "hello" }));
        assert_eq!(front.call(&small), small);
    }
    assert_eq!(home.client().list().unwrap(), []);
    for mut front in fronts(&home, "Visual Studio Code") {
        id_of(&front.call(&with_structured(&text_result(&text), json!({ "content": text, "more": true }))));
    }
}

#[test]
fn a_large_repeat_is_stored_once_counted_once_and_still_in_the_original() {
    let text = log(4000, None);
    let picture = json!({ "content": [image(900_000)] });
    for (once, repeat) in [(text_result(&text), json!({ "content": text })), (picture.clone(), picture)] {
        let home = Home::new();
        let twice = with_structured(&once, repeat);
        for mut front in fronts(&home, "another client") {
            let id = id_of(&front.call(&twice));
            let original: Value =
                serde_json::from_slice(&home.run(&["cat", "--original", &id], b"")).unwrap();
            assert!(original["structuredContent"] == twice["structuredContent"]);
            // The tally has no reply, but this goes after it.
            front.explore(&json!({ "id": id }));
        }
        let status = home.client().status().unwrap();
        let size = once.to_string().len() as u64;
        assert!(status.entries == 2 && status.used_bytes < 2 * size + 50_000, "{status:?}");
        assert!(status.savings[0].original_bytes.abs_diff(2 * size) < 100, "{status:?}");
    }
}

#[test]
fn a_result_that_is_a_little_too_large_can_be_read_in_two_calls() {
    let home = Home::new();
    let whole_reads = |stub: &str| {
        Vec::from_iter(
            offered_calls(stub).into_iter().filter(|call| call["op"] == "read" && call["max_bytes"].is_u64()),
        )
    };
    for mut front in fronts(&home, "claude-code") {
        for text in [log(800, None), log(1300, None), "\"quoted\" ".repeat(7000)] {
            let calls = whole_reads(&text_of(&front.call(&text_result(&text))));
            let pages = front.pages(calls[0].clone());
            assert!(pages.len() == 2 && pages.concat() == text);
        }
        for text in [log(1400, None), "\"quoted\" ".repeat(8000)] {
            assert_eq!(whole_reads(&text_of(&front.call(&text_result(&text)))), [Value::Null; 0]);
        }
    }
}

#[test]
fn content_and_not_its_envelope_decides_whether_a_blob_is_text() {
    let home = Home::new();
    let text = log(4000, Some("the odd line"));
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for mut front in fronts(&home, "another client") {
        for bytes in [text.as_bytes(), &utf16] {
            let id = id_of(&front.call(&blob("application/octet-stream", bytes)));
            assert_eq!(front.explore(&json!({ "id": id, "pattern": "odd line" })).1, "2001:the odd line\n");
            assert!(home.cat(&id) == bytes);
        }
        let id = id_of(&front.call(&blob("application/x-own", &noise(99_000))));
        let (status, _) = front.explore(&json!({ "id": id }));
        assert_eq!((&status["format"], &status["mime"]), (&json!("binary"), &json!("application/x-own")));
    }
}

#[test]
fn a_result_is_named_after_what_was_asked_for_and_never_a_secret() {
    let home = Home::new();
    let arguments =
        json!({ "api_key": "hunter2", "url": "https://ann:hunter2@ci.example/jobs/7/log?token=hunter2" });
    for mut front in fronts(&home, "another client") {
        let shown = front
            .call_with(json!({ "name": "fetch", "arguments": arguments }), &text_result(&log(2000, None)));
        let label = home.client().info(id_of(&shown).parse().unwrap()).unwrap().label;
        assert_eq!(
            label,
            Label { tool: Some("fetch".into()), ..Label::named("https://…@ci.example/jobs/7/log?…") }
        );
    }
}
