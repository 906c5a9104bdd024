use serde_json::json;
use spill_proto::{Op, Query};

use crate::support::*;

fn found(text: impl AsRef<[u8]>, pattern: &str) -> String {
    Stored::new(text).ask(grep(pattern)).1
}

#[test]
fn context_is_shown_once_and_marked() {
    let body = Stored::new("a\nhit\nb\nhit\nc\nd\ne\nhit").ask(grep_around("hit", 1)).1;
    assert_eq!(body, "1-a\n2:hit\n3-b\n4:hit\n5-c\n7-e\n8:hit\n");
}

#[test]
fn a_limit_counts_matches_and_is_at_most_2000() {
    let mut stored = Stored::new("x\n".repeat(5000));
    let status = stored.page(&limited(grep("x"), 99_999)).0;
    assert_eq!(
        (&status["total"], &status["shown"], &status["truncated"]),
        (&json!(5000), &json!(2000), &json!(false))
    );
    assert_eq!(stored.ask(grep("x")).0["shown"], 5000);
}

#[test]
fn line_endings_and_a_byte_order_mark_make_no_difference() {
    assert_eq!(found("\u{feff}one\r\n\r\ntwo \r\n", r"^one$|^$|\s$"), "1:one\n2:\n3:two \n");
}

#[test]
fn a_match_never_spans_lines() {
    assert_eq!(found("a\nb\n", r"a\s+b|a[^x]b|(?s)a.b"), "");
    assert_eq!(found("a\nb\n", r"\Ab\z"), "2:b\n");
    assert_has(&Stored::new("a\nb\n").refusal(grep("a\nb")), &["bad_argument", "one line at a time"]);
}

#[test]
fn what_is_not_a_regex_is_literal_text() {
    let (status, body) = Stored::new("call f(x failed\n").ask(grep("f(x"));
    assert_eq!((&status["literal"], &status["regex_error"]), (&json!(true), &json!("unclosed group")));
    assert_eq!(body, "1:call f(x failed\n");
    assert_eq!(found(r#"["a\nb"]"#, r"a\nb"), "1:[\"a\\nb\"]\n");
}

#[test]
fn colours_are_seen_through() {
    let text = "\x1b[1;31merror\x1b[0m: \x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\ failed\x1b(B\n";
    assert_eq!(found(text, "^error: link failed$"), "1:error: link failed\n");
    assert_eq!(found(text, "31m"), "");
    assert_eq!(found(text, r"\x1b\[1;31m"), format!("1:{text}"));
    assert_eq!(
        found(r#"{"out":"\u001b[31merror\u001b[0m: no"}"#, "error: no"),
        "1:{\"out\":\"error: no\"}\n"
    );
}

#[test]
fn unicode_escapes_are_seen_through() {
    let text = r#"["\u8fde\u63a5 \ud83d\ude00 a\/b", "\\u8d85", "x\u000ay"]"#;
    for (pattern, matches) in
        [("连接 😀 a/b", true), ("超", false), ("8fde", false), (r"\\u8fde", true), ("^y", false)]
    {
        assert_eq!(!found(text, pattern).is_empty(), matches, "{pattern}");
    }
}

#[test]
fn a_long_line_gives_a_short_window_for_each_match() {
    let line = format!("{0}needle needle{0}needle{1}", "多".repeat(100_000), "y".repeat(9000));
    let (status, body) = Stored::new(format!("first\n{line}\nneedle\n")).ask(grep("needley*"));
    assert_eq!((&status["total"], &status["matches"]), (&json!(2), &json!(4)));
    for row in body.lines().take(3) {
        assert!(row.starts_with("2:…") && row.ends_with('…') && row.len() <= 402, "{row}");
        assert_eq!(row.matches("needle").count(), 1);
    }
    assert!(body.ends_with("\n3:needle\n"));
    assert_eq!(found(&line, "^").lines().count(), 1);
}

#[test]
fn a_window_in_json_has_its_path_even_after_escapes() {
    let row = |index| format!(r#"{{"id":{index},"note":"\u4e00\u5207\u001b[0m"}},"#);
    let rows: String = (0..9000).map(row).collect();
    let text = format!(r#"Found:{}{{"rows":[{rows}{{"odd key":"\u8d85\u65f6"}},{{"x":"late"}}]}}"#, '\n');
    let body = found(text, "超时|late");
    assert_has(&body, &["2:.rows[9000]", "odd key", "\n2:.rows[9001].x: …"]);
}

#[test]
fn a_log_in_a_string_has_lines() {
    let text = json!({"stdout": lines(3000, log_line)}).to_string();
    let op = Op::Grep { pattern: "/2500 ".into(), context: 0, jq: Some(".stdout".into()) };
    assert_eq!(Stored::new(text).ask(op).1, format!("2501:{}\n", log_line(2500)));
}

#[test]
fn a_line_that_is_still_being_written_is_withheld() {
    let mut stored = Stored::running("code 200\ncode 5");
    let (status, body) = stored.ask(grep("code"));
    assert_eq!(
        (body.as_str(), &status["withheld_bytes"], &status["status"]),
        ("1:code 200\n", &json!(6), &json!("running"))
    );
    stored.append("03\n");
    assert_eq!(stored.ask(grep("code")).1, "1:code 200\n2:code 503\n");
}

#[test]
fn a_cursor_serves_only_its_own_query() {
    let mut stored = Stored::new("a\na\nb\nb\n");
    let cursor = stored.try_page(&limited(grep("a"), 1)).unwrap().cursor.unwrap();
    for (op, cursor) in [
        (grep("b"), &*cursor),
        (read(0), &cursor),
        (grep("a"), &cursor.replace("-1", "-2")),
        (grep("a"), "é--"),
    ] {
        let refusal = stored.try_page(&Query { cursor: Some(cursor.into()), ..Query::new(op) }).unwrap_err();
        assert!(refusal.to_string().starts_with("bad_argument: this cursor"));
    }
}

#[test]
fn an_escaped_bar_that_finds_nothing_gets_a_hint() {
    let (status, _) = Stored::new("error\n").ask(grep(r"error\|warning"));
    assert_has(status["hint"].as_str().unwrap(), &["a|b"]);
    assert_eq!(Stored::new("a|b\n").ask(grep(r"a\|b")).0["hint"], json!(null));
}
