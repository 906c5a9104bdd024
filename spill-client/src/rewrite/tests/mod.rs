//! The two promises, for arbitrary results, and what is stored for the usual kinds.

pub mod arbitrary;

use std::sync::Mutex;
use std::time::SystemTime;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use spill_proto::{Policy, State};

use super::preview::Preview;
use super::*;
use crate::rules::Rules;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

struct Shelved {
    info: Info,
    bytes: Vec<u8>,
    recipe: Vec<u8>,
}

/// A store in memory, with the longest ids and names there are.
#[derive(Default)]
struct Shelf {
    results: Mutex<Vec<Shelved>>,
    refuses: Option<Code>,
}

impl Store for Shelf {
    fn put(&self, label: Label, bytes: &[u8], recipe: &[u8]) -> Result<Info> {
        if let Some(code) = self.refuses {
            return Err(code.because("\"".repeat(999)).into());
        }
        let mut results = self.results.lock().unwrap();
        let id = Id::new(results.len() as u128, &"n".repeat(Id::MAX_NODE_LEN)).unwrap();
        let (now, url) = (SystemTime::now(), Some(format!("https://node-a.example/spill/{id}")));
        let info = Info {
            id,
            label,
            size: bytes.len() as u64,
            state: State::Complete,
            modified: now,
            expires: now,
            url,
        };
        results.push(Shelved { info: info.clone(), bytes: bytes.into(), recipe: recipe.into() });
        Ok(info)
    }

    fn put_ends(&self, _: Label, _: &[u8]) -> Result<Info> {
        Shelf::default().put(Label::default(), b"ends", &[])
    }

    /// It shows the ends too, and takes all of its budget. Some first calls are very long.
    fn preview(&self, id: Id, size: u64, budget: usize) -> Option<Preview> {
        let results = self.results.lock().unwrap();
        let result =
            results.iter().find(|result| result.info.id == id).filter(|_| !size.is_multiple_of(7))?;
        let mut text = Preview::of_ends(&result.bytes, None, budget).text;
        text += &"~".repeat(budget - crate::text::cost(&text));
        Some(Preview {
            text,
            format: Some(Format::Text),
            kind: Some("document".into()),
            lines: Some(size),
            first_call: Some(format!(r#""op":"jq","jq_expr":"{}""#, ".a".repeat(size as usize % 400))),
        })
    }

    fn count_saving(&self, _: &str, _: u64, _: u64) {}

    fn all_present(&self, _: &[Id]) -> Result<bool> {
        Ok(true)
    }

    fn discard(&self, _: Id) {}
}

impl Shelf {
    fn rewrite(&self, limits: Limits, outcome: Outcome, json: &[u8]) -> Option<Rewritten> {
        let explorer =
            Explorer { name: "n".repeat(90), page_bytes: limits.threshold_bytes, page_lines: None };
        let rewrite = Rewrite { store: self, call: ToolCall::default(), limits, explorer };
        rewrite.run(outcome, &Node::parse(json).unwrap(), &mut Vec::new())
    }

    fn original(&self) -> Vec<u8> {
        let results = self.results.lock().unwrap();
        let main = results.last().unwrap();
        let find = |id| results.iter().find(|result| result.info.id == id).unwrap();
        recipe::rebuild(&main.recipe, |source| Ok(source.map_or(main, find).bytes.clone())).unwrap()
    }
}

fn defaults() -> Limits {
    Rules::new(Policy::default()).limits(ToolCall::default())
}

fn limits() -> impl Strategy<Value = Limits> {
    let threshold = prop_oneof![Just(2048), 2048..9000usize];
    (threshold, prop_oneof![Just(2048), 1..6000usize], prop_oneof![Just(0), 0..6000usize]).prop_map(
        |(threshold_bytes, preview_bytes, inline_media_bytes)| Limits {
            threshold_bytes,
            error_threshold_bytes: threshold_bytes,
            preview_bytes,
            inline_media_bytes,
            ..defaults()
        },
    )
}

/// The size that the threshold applies to, worked out apart from the code under test.
fn counted(json: &str, limits: &Limits) -> usize {
    let value: Value = serde_json::from_str(json).unwrap();
    let media = value["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|b| b["type"] == "image" || b["type"] == "audio");
    let mut left = limits.inline_media_bytes;
    for size in media.map(|block| block.to_string().len()) {
        left = left.checked_sub(size).unwrap_or(left);
    }
    json.len() - (limits.inline_media_bytes - left)
}

fn without_structured(mut result: Value) -> Value {
    result.as_object_mut().unwrap().remove("structuredContent");
    result
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_result_is_bounded_and_can_be_rebuilt(result in arbitrary::result(), limits in limits()) {
        let (shelf, json) = (Shelf::default(), result.to_string());
        let Some(rewritten) = shelf.rewrite(limits, Outcome::Result, json.as_bytes()) else {
            prop_assert!(counted(&json, &limits) <= limits.threshold_bytes);
            return Ok(());
        };
        prop_assert!(counted(&json, &limits) > limits.threshold_bytes);
        prop_assert!(counted(&rewritten.json, &limits) <= limits.threshold_bytes, "{}", rewritten.json);
        let shown: Value = serde_json::from_str(&rewritten.json).unwrap();
        if rewritten.ids.is_empty() {
            let repeat = &result["structuredContent"];
            let mut texts = result["content"].as_array().unwrap().iter().map(|block| &block["text"]);
            prop_assert!(texts.any(|text| [repeat, &repeat["result"]].contains(&text)), "{repeat}");
            prop_assert_eq!(shown, without_structured(result));
            return Ok(());
        }
        prop_assert!(shown["content"][0]["text"].as_str().unwrap().len() <= limits.preview_bytes + 512);
        prop_assert!(shown.get("structuredContent").is_none() && shown["_meta"]["spill.id"].is_string());
        prop_assert_eq!(&shown["isError"], &result["isError"]);
        prop_assert_eq!(serde_json::from_slice::<Value>(&shelf.original()).unwrap(), result);
    }

    #[test]
    fn a_denial_is_bounded_too(result in arbitrary::result(), limits in limits(), past_cap: bool) {
        let shelf = Shelf { refuses: Some(if past_cap { Code::TooLarge } else { Code::Full }), ..Shelf::default() };
        if let Some(denied) = shelf.rewrite(limits, Outcome::Result, result.to_string().as_bytes()) {
            prop_assert!(counted(&denied.json, &limits) <= limits.threshold_bytes, "{}", denied.json);
            let shown: Value = serde_json::from_str(&denied.json).unwrap();
            prop_assert!(shown["isError"] == true || shown == without_structured(result));
        }
    }

    #[test]
    fn an_error_is_bounded_keeps_its_code_and_can_be_rebuilt(error in arbitrary::error(), limits in limits()) {
        let (shelf, json) = (Shelf::default(), error.to_string());
        let Some(rewritten) = shelf.rewrite(limits, Outcome::Error, json.as_bytes()) else {
            prop_assert!(json.len() <= limits.threshold_bytes);
            return Ok(());
        };
        prop_assert!(rewritten.json.len() <= limits.threshold_bytes, "{}", rewritten.json);
        prop_assert_eq!(&serde_json::from_str::<Value>(&rewritten.json).unwrap()["code"], &error["code"]);
        prop_assert_eq!(serde_json::from_slice::<Value>(&shelf.original()).unwrap(), error);
    }
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// What the model gets, and the payloads with the main one last.
fn spill(result: &Value) -> (Value, Vec<Shelved>) {
    let shelf = Shelf::default();
    let rewritten = shelf.rewrite(defaults(), Outcome::Result, result.to_string().as_bytes()).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&shelf.original()).unwrap(), *result);
    (serde_json::from_str(&rewritten.json).unwrap(), shelf.results.into_inner().unwrap())
}

#[test]
fn structured_content_that_repeats_the_text_is_stored_once() {
    let rows = json!((0..9000).map(|n| json!({ "n": n, "name": "é" })).collect::<Vec<_>>());
    let pretty = serde_json::to_string_pretty(&rows).unwrap();
    for structured in [json!(pretty), rows.clone(), json!({ "result": rows }), json!({ "content": pretty })] {
        let (_, stored) = spill(&json!({ "content": [text(&pretty)], "structuredContent": structured }));
        assert_eq!(stored.iter().map(|result| &result.bytes[..]).collect::<Vec<_>>(), [pretty.as_bytes()]);
    }
    let (_, stored) =
        spill(&json!({ "content": [text(&pretty)], "structuredContent": { "rows": rows, "more": true } }));
    assert_eq!(stored.len(), 2);
}

#[test]
fn a_list_sent_as_blocks_and_as_structured_content_is_stored_once() {
    let mut items: Vec<_> = (0..9000).map(|n| json!({ "n": n, "name": "é" })).collect();
    let mut blocks: Vec<_> = items.iter().map(|item| text(&format!("{item:#}"))).collect();
    let payloads = |blocks: &[Value], items: &[Value]| {
        spill(&json!({ "content": blocks, "structuredContent": { "result": items } })).1.len()
    };
    assert_eq!(payloads(&blocks, &items), 1);
    items[8000]["n"] = json!(1);
    assert_eq!(payloads(&blocks, &items), 2);
    items = (0..9000).map(|n| json!(format!("file {n}\n"))).collect();
    blocks = items.iter().map(|item| text(item.as_str().unwrap())).collect();
    assert_eq!(payloads(&blocks, &items), 1);
}

#[test]
fn a_list_of_any_length_keeps_what_is_for_the_user_from_the_model() {
    let private =
        json!({ "type": "text", "text": "secret ".repeat(200), "annotations": { "audience": ["user"] } });
    for (item, count, lines) in
        [(text("1").to_string(), 200_000, 200_000), ("0".into(), layout::MAX_BLOCKS, 1)]
    {
        let (shelf, json) =
            (Shelf::default(), format!(r#"{{"content":[{private}{}]}}"#, format!(",{item}").repeat(count)));
        let shown = shelf.rewrite(defaults(), Outcome::Result, json.as_bytes()).unwrap().json;
        assert!(!shown.contains("secret") && shelf.original() == json.as_bytes());
        let stored = shelf.results.into_inner().unwrap();
        assert_eq!(stored.last().unwrap().bytes.split(|&byte| byte == b'\n').count(), lines);
        for result in stored {
            assert_eq!(result.info.label.user_only, memchr::memmem::find(&result.bytes, b"secret").is_some());
        }
    }
}

#[test]
fn no_item_of_a_list_stays_behind_but_its_cursor_does() {
    let mut blocks: Vec<_> =
        (0..900).map(|n| text(&json!({ "n": n, "pad": "x".repeat(n) }).to_string())).collect();
    blocks.push(text("next_cursor=abc"));
    let (shown, stored) = spill(&json!({ "content": blocks }));
    assert_eq!(stored[0].bytes.split(|&byte| byte == b'\n').count(), 900);
    assert_eq!(shown["content"][1], text("next_cursor=abc"));
}

#[test]
fn text_for_the_user_alone_is_stored_apart_and_not_previewed() {
    let private =
        json!({ "type": "text", "text": "secret\n".repeat(90_000), "annotations": { "audience": ["user"] } });
    for blocks in [json!([private]), json!([private, text(&"public\n".repeat(900))])] {
        let (shown, stored) = spill(&json!({ "content": blocks }));
        assert!(!shown.to_string().contains("secret"));
        assert!(
            stored.iter().all(|result| result.info.label.user_only == result.bytes.starts_with(b"secret"))
        );
    }
}

#[test]
fn a_long_list_of_ids_is_stored_itself() {
    let file = |n| json!({ "type": "resource", "resource": { "uri": format!("file:///{n}"), "text": format!("{n:9999}") } });
    let (shown, stored) = spill(&json!({ "content": (0..40).map(file).collect::<Vec<_>>() }));
    let index = &stored[39];
    assert!(shown["content"][1]["text"].as_str().unwrap().contains(index.info.id.as_str()));
    assert!(String::from_utf8_lossy(&index.bytes).contains(&format!("{} file:///39", stored[38].info.id)));
}

#[test]
fn large_meta_is_stored_and_never_previewed() {
    let (shown, stored) =
        spill(&json!({ "content": [text("done")], "_meta": { "trace": "z".repeat(99_999), "page": 2 } }));
    assert_eq!((&shown["_meta"]["page"], &shown["content"][1], stored.len()), (&json!(2), &text("done"), 1));
    assert!(!shown.to_string().contains("zzz"));
}

#[test]
fn wrapped_base64_is_stored_decoded() {
    let (_, stored) = spill(
        &json!({ "content": [{ "type": "audio", "mimeType": "a/b", "data": "AQID\n".repeat(200_000) }] }),
    );
    assert_eq!(stored[0].bytes, [1, 2, 3].repeat(200_000));
}

#[test]
fn a_lone_surrogate_is_kept_in_the_store_and_never_shown() {
    let json = format!(
        r#"{{"content":[{{"type":"text","text":"\ud83d{}"}},{{"type":"text","text":"\\\udc00"}}]}}"#,
        "x".repeat(70_000)
    );
    let shelf = Shelf::default();
    let shown: Value =
        serde_json::from_str(&shelf.rewrite(defaults(), Outcome::Result, json.as_bytes()).unwrap().json)
            .unwrap();
    assert_eq!(shown["content"][1], text("\\\u{fffd}"));
    assert_eq!(shelf.original(), json.as_bytes());
}

#[test]
fn bulk_in_no_block_at_all_is_bounded() {
    let (wide, deep) = (" ".repeat(70_000), "[".repeat(70_000) + &"]".repeat(70_000));
    for json in
        [format!(r#"{{"content":[]{wide}}}"#), format!(r#"{{"content":"{wide}","content":[]}}"#), deep]
    {
        let shelf = Shelf::default();
        assert!(shelf.rewrite(defaults(), Outcome::Result, json.as_bytes()).unwrap().json.len() < 3000);
        assert_eq!(shelf.original(), json.as_bytes());
    }
}

#[test]
fn what_the_client_acts_on_is_left_alone() {
    let bulk = "x".repeat(70_000);
    let asks = json!({ "resultType": "input_required", "requestState": bulk }).to_string();
    assert!(Shelf::default().rewrite(defaults(), Outcome::Result, asks.as_bytes()).is_none());
    let error = json!({ "code": -32042, "message": bulk, "data": { "url": bulk } }).to_string();
    let shown = Shelf::default().rewrite(defaults(), Outcome::Error, error.as_bytes()).unwrap().json;
    let shown: Value = serde_json::from_str(&shown).unwrap();
    assert!(shown["data"]["url"] == bulk && shown["message"].as_str().unwrap().len() < 3000);
}
