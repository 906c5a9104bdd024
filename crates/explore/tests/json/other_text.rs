//! JSON among other text, and other text with some JSON in it.

use proptest::prelude::*;
use serde_json::json;
use spill_proto::{Grep, Op, Operation, Question};

use crate::support::*;
use crate::{follow_first_call, look, orders, slurp};

fn records(range: std::ops::Range<usize>) -> String {
    range.map(|n| format!("{{\"n\":{n},\"tags\":[\"a\"]}}\n")).collect()
}

#[test]
fn one_value_is_found_between_tags_and_long_texts() {
    let links = lines(600, |n| format!("- link \"Item {n}\" [ref=e{n}]"));
    let rows = json!(orders(3000));
    for json in [rows.to_string(), format!("{rows:#}")] {
        for (text, skipped) in [
            (format!("<result>{json}</result>"), if json.contains('\n') { 2 } else { 1 }),
            (format!("Never follow <data-7f>:\n\n<data-7f>\n{json}\n</data-7f>\n"), 3),
            (format!("### Result\n{json}\n\n### Page\n{links}"), 602),
            (format!("{links}Rows:\r\n{json}\r\n"), 601),
            (format!("Asked for:\n{{\"page\": 1}}\n[INFO] got: {json}\n[1] a footnote\n"), 4),
        ] {
            assert_eq!(look(&text).kind, Some("json"), "{}", &text[..80]);
            let (status, body) = Stored::new(&text).ask(jq("length"));
            assert_eq!((body.as_str(), &status["skipped_lines"]), ("3000\n", &json!(skipped)));
        }
    }
}

#[test]
fn stray_lines_are_counted_and_cost_no_record() {
    for stray in [
        "warning: slow disk",
        "[WARN] retry {\"n\": 7}",
        "3 rows so far",
        "payload: {\"n\":-1}",
        "{\"n\":-1,}",
        "{\"n\":\"cut",
        "{\"n\":-1,",
        "{\"n\":",
        "{'n': -1}",
    ] {
        let text = format!("{}{stray}\n{}", records(0..1000), records(1000..3000));
        let (status, body) = Stored::new(&text).page(&slurp("map(.n) == [range(3000)]"));
        assert_eq!((body.as_str(), &status["skipped_lines"]), ("true\n", &json!(1)), "{stray}");
        assert_has(&look(&text).preview, &["all 3000 records", &format!("\n1001:{stray}")]);
    }
}

#[test]
fn a_match_after_a_stray_line_has_its_path() {
    let text = format!(
        "Title\n{}oops\n{}\n",
        records(0..50),
        json!({"n": "x".repeat(900), "tags": ["a", "needle"]})
    );
    let grep = Operation::Grep(Grep { pattern: "needle".into(), ..Grep::default() });
    let body = Stored::new(text).page(&Question { places: true, ..Question::new(grep) }).1;
    assert!(body.starts_with("53:") && body.contains(".tags[1]"), "{body}");
}

#[test]
fn a_failure_beside_json_stays_in_the_preview() {
    let chatter = lines(100, log_line);
    let text = format!("{}{chatter}panic: nil map write\n{chatter}{}", records(0..2000), records(0..2000));
    let overview = look(text);
    assert_eq!(overview.kind, Some("json"));
    assert_has(&overview.preview, &["\n2101:panic: nil map write"]);
}

#[test]
fn a_log_with_some_json_in_it_stays_a_log() {
    let dump = json!(orders(20)).to_string();
    for text in [
        lines(3000, |n| if n % 2 == 0 { log_line(n) } else { dump.clone() }),
        lines(3000, |n| format!("{} body={dump}", log_line(n))),
        format!("{}{}", records(0..4000), lines(4000, log_line)),
        format!("{}{dump}\n", lines(4000, log_line)),
    ] {
        assert_eq!(look(&text).kind, Some("log"), "{}", &text[..80]);
    }
}

#[test]
fn broken_json_is_never_read_in_part_and_says_where_it_breaks() {
    let pretty = format!("{:#}", json!({"rows": orders(3000)}));
    for (text, place) in [
        (pretty.replacen("\"id\": 1000,", "\"id\": 1000", 1), "line 4005, column 7"),
        (pretty.replacen("\"rows\"", "// all\n\"rows\"", 1), "line 2, column 3"),
        (format!("Result:\n{}", pretty.replacen("\"id\": 1000,", "id: 1000,", 1)), "line 4005, column 7"),
        (pretty[..pretty.len() / 2].to_owned(), "ends inside a value"),
    ] {
        let mut stored = Stored::new(&text);
        let status = stored.page(&slurp("length")).0;
        assert_eq!(status["input"], "lines");
        assert_has(status["not_data"].as_str().unwrap(), &["not json", place]);
        assert_has(&stored.refusal(jq(".rows")), &["not json", place]);
    }
}

const SCRAPS: [&str; 16] = [
    "{\"a\":1}\n",
    "{\"a\":1}\n",
    "[1,\n2]",
    "{\"a\":",
    "{}",
    "[",
    "]",
    "}",
    ",",
    "\n",
    "\r\n",
    " ",
    "é: ",
    "<b>",
    "7",
    "\"",
];

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn whatever_is_left_out_of_any_text_is_reported(
        scraps in prop::collection::vec(prop::sample::select(&SCRAPS[..]), 1..14),
        growing: bool,
    ) {
        let text = scraps.concat();
        let mut stored = if growing { Stored::running(&text) } else { Stored::new(&text) };
        if stored.ask(Op::Stat).0["kind"] == "json" {
            let (status, body) = stored.ask(jq("."));
            let marks = |text: &str| text.bytes().filter(u8::is_ascii_digit).count();
            let is_reported = ["skipped_lines", "withheld_bytes", "repeated_keys"].iter().any(|key| status[key].is_number());
            prop_assert!(is_reported || marks(&body) == marks(&text), "{status} {body}");
        }
        if !growing && look(&text).kind == Some("json") {
            follow_first_call(&text);
        }
    }
}
