use serde_json::json;
use spill_proto::{Op, Query, State};

use crate::support::*;

#[test]
fn any_line_of_a_long_text_is_found_from_either_end() {
    let mut stored = Stored::new(lines(40_000, log_line));
    for line in [0, 1, 67, 5000, 39_999, 20_000] {
        for offset in [line, line - 40_000] {
            let (status, body) = stored.page(&limited(read(offset), 1));
            assert_eq!(body, log_line(line as usize) + "\n");
            assert_eq!(
                (&status["next_line_offset"], &status["eof"]),
                (&json!(line + 1), &json!(line == 39_999))
            );
            assert_eq!(status["truncated"], false);
        }
    }
}

#[test]
fn offsets_past_either_end_are_no_error() {
    let mut stored = Stored::new("a\r\nb");
    assert_eq!(
        stored.ask(read(i64::MIN)),
        (json!({"next_line_offset": 2, "eof": true, "truncated": false}), "a\r\nb".into())
    );
    assert_eq!(
        stored.ask(read(i64::MAX)),
        (json!({"next_line_offset": 2, "eof": true, "truncated": false}), String::new())
    );
    assert_eq!(Stored::new("").ask(read(-1)).0["eof"], true);
}

#[test]
fn a_page_ends_with_a_whole_line_when_it_can() {
    let (status, body) = Stored::new(lines(100, log_line)).page(&small(read(0)));
    assert_eq!(body, lines(status["next_line_offset"].as_u64().unwrap() as usize, log_line));
    assert_eq!(status["truncated"], true);
}

#[test]
fn invalid_utf8_is_replaced_and_reported() {
    let (status, body) = Stored::new(b"caf\xe9\n").ask(read(0));
    assert_eq!((body.as_str(), &status["invalid_utf8"]), ("caf\u{fffd}\n", &json!("replaced")));
}

#[test]
fn a_growing_result_never_looks_whole() {
    let mut stored = Stored::running(b"one\ntw\xc3");
    let expected = json!({"next_line_offset": 1, "eof": false, "truncated": false, "status": "running"});
    assert_eq!(stored.ask(read(0)), (expected, "one\ntw".into()));
    stored.append(b"\xb3\n");
    stored.info.state = State::Failed { reason: "over the cap".into() };
    let (status, body) = stored.ask(read(1));
    assert_eq!(
        (body.as_str(), &status["status"], &status["reason"]),
        ("twó\n", &json!("failed"), &json!("over the cap"))
    );
}

#[test]
fn a_cursor_outlives_growth_and_wins_over_the_offset() {
    let mut stored = Stored::running("a\nb\n");
    let cursor = stored.try_page(&limited(read(-2), 1)).unwrap().cursor;
    stored.append("c\n");
    assert_eq!(stored.page(&Query { cursor, ..Query::new(read(99)) }).1, "b\nc\n");
}

#[test]
fn the_text_that_jq_yields_is_read_exactly() {
    let mut stored = Stored::new(r#"{"log":"one\ntwo","all":["a","b\n",{"c":1},"d"]}"#);
    let mut text =
        |line_offset, program: &str| stored.ask(Op::Read { line_offset, jq: Some(program.into()) }).1;
    assert_eq!(text(0, ".log"), "one\ntwo");
    assert_eq!(text(-1, ".log"), "two");
    assert_eq!(text(0, ".all[]"), "a\nb\n{\"c\":1}\nd\n");
}

#[test]
fn what_a_writer_overwrote_is_forgotten_once_it_ends() {
    let mut stored = Stored::running(lines(5000, |_| "1234".into()));
    assert_eq!(stored.page(&limited(read(4000), 1)).1, "1234\n");
    assert_eq!(stored.page(&limited(jq("."), 1)).1, "1234\n");
    std::os::unix::fs::FileExt::write_all_at(&stored.file, b"5\n6\n\n", 0).unwrap();
    stored.info.state = spill_proto::State::Complete;
    assert_eq!(stored.ask(read(-1)).0["next_line_offset"], 5002);
    assert_eq!(stored.page(&limited(jq("."), 1)).1, "5\n");
}
