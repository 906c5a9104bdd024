//! What a question can add to an operation, and what an answer says about itself.

use serde_json::json;
use spill_proto::{Grep, Operation, Question};

use crate::support::*;

fn asking(pattern: &str) -> Grep {
    Grep { pattern: pattern.into(), ..Grep::default() }
}

fn question(grep: Grep) -> Question {
    Question::new(Operation::Grep(grep))
}

fn within(lines: &str, question: Question) -> Question {
    Question { lines: Some(lines.parse().unwrap()), ..question }
}

fn total(text: impl AsRef<[u8]>, pattern: &str) -> u64 {
    Stored::new(text).ask(grep(pattern)).0["total"].as_u64().unwrap()
}

#[test]
fn lines_narrow_an_answer_and_keep_their_numbers() {
    let mut stored = Stored::new(lines(9000, log_line));
    let reading = || Question::new(Operation::Read { line_offset: 0 });
    assert_eq!(
        stored.page(&within("8000-8001", reading())).1,
        format!("{}\n{}\n", log_line(7999), log_line(8000))
    );
    assert_eq!(stored.page(&within("9000-99999", reading())).0["eof"], true);
    let (status, body) =
        stored.page(&within("5001-5008", question(Grep { context: 2, ..asking("worker-0") })));
    assert_eq!(status["total"], 1);
    assert_eq!(body.lines().map(|row| &row[..5]).collect::<Vec<_>>(), ["5001:", "5002-", "5003-"]);
    let refusal = stored.try_page(&within("9001-", reading())).unwrap_err();
    assert_eq!(refusal.to_string(), "bad_argument: there is no line 9001: the text has 9000");
}

#[test]
fn a_part_that_would_not_be_applied_is_refused() {
    let mut stored = Stored::new("[1]\n");
    let id = stored.info.id;
    for (wrong, part) in [
        (within("1-2", Question::jq(".")), "`lines`"),
        (within("1-2", Question::new(Operation::Read { line_offset: 3 })), "`line_offset`"),
        (question(Grep { group: true, invert: true, ..asking("1") }), "`invert`"),
        (Question { other: Some(id), ..question(asking("1")) }, "`other`"),
        (Question::new(Operation::Diff { exact: true }), "`other`"),
    ] {
        assert_has(&stored.try_page(&wrong).unwrap_err().to_string(), &["bad_argument", part]);
    }
}

#[test]
fn invert_selects_exactly_the_other_lines() {
    let text = lines(9000, |index| if index % 4000 == 7 { String::new() } else { log_line(index) }) + "last";
    let (status, body) = Stored::new(text).page(&question(Grep { invert: true, ..asking("INFO") }));
    assert_eq!((&status["total"], body.as_str()), (&json!(4), "8:\n4008:\n8008:\n9001:last\n"));
}

#[test]
fn group_counts_every_match_by_its_first_capture() {
    let mut stored = Stored::new("to=b to=a\nfrom=a\nnone\n".repeat(9000) + "to=c\n");
    let (status, body) = stored.page(&question(Grep { group: true, ..asking(r"to=(\w)|from=(\w)") }));
    assert_eq!(body, "18000\ta\n9000\tb\n1\tc\n");
    assert_eq!([&status["total"], &status["matches"], &status["groups"]], [18_001, 27_001, 3]);
    assert_eq!(
        stored.page(&question(Grep { group: true, ..asking("from|none") })).1,
        "9000\tfrom\n9000\tnone\n"
    );
}

#[test]
fn json_strings_match_as_they_read_and_as_they_are_spelled() {
    let inner = json!({"say": "a \"deep\" word"}).to_string();
    let record =
        json!({"title": "at \"save as\"", "body": "starting\nERROR\tfull in D:\\work", "inner": inner});
    let padded = json!({"before": "é ".repeat(900), "record": record, "after": "x".repeat(900)});
    let in_a_log = lines(50, log_line) + &format!("sent {record}\n") + &lines(50, log_line);
    for text in [record.to_string(), format!("{record:#}"), padded.to_string(), in_a_log] {
        for pattern in [
            r"\bERROR\b",
            "^ERROR",
            r"ERROR\sfull",
            r#"at "save as""#,
            r#"at \\"save"#,
            r"D:\\work",
            r"D:\\\\work",
            r#""say":"a"#,
            r#"a "deep" word"#,
        ] {
            let (status, body) = Stored::new(&text).ask(grep(pattern));
            assert_eq!((&status["total"], &status["shown"]), (&json!(1), &json!(1)), "{pattern} in {text}");
            assert!(["save", "ERROR", "deep"].iter().any(|word| body.contains(word)), "{pattern}: {body}");
        }
    }
    assert_eq!(total("copied C:\\new\\table\n", r"\bew\b"), 0);
}

#[test]
fn a_word_boundary_knows_letters_beyond_ascii() {
    let text = format!("éerror\nerroré\né error é\n{}x\n{} wordx\n", "wé".repeat(400), "é".repeat(400));
    assert_eq!(total(&text, r"\berror\b"), 1);
    assert_eq!(total(&text, r"\bé.*x\b"), 1);
    assert_eq!(total(&text, r"\b[éw ]+ordx\b"), 1);
}

#[test]
fn a_table_under_a_heading_has_that_for_an_outline() {
    let rows =
        "| id | name |\n| --- | --- |\n".to_owned() + &lines(50, |row| format!("| {row} | {} |", name(row)));
    let outline = Question::new(Operation::Outline { depth: 0 });
    let (status, body) = Stored::new(format!("## Sheet1\n\n{rows}")).page(&outline);
    assert_eq!((&status["kind"], body.as_str()), (&json!("table"), "1-54\tSheet1\n"));
    assert_has(&Stored::new(rows).try_page(&outline).unwrap_err().to_string(), &["no outline", "schema"]);
}

#[test]
fn an_image_that_cannot_be_shown_is_not_offered_for_reading() {
    let overview = spill_explore::overview(b"II*\0\x08\0\0\0\xff\xfe\x01\x02\x03\x04", None, 500);
    assert_has(&overview.preview, &["image/tiff"]);
    assert_eq!(overview.first_call.op, "stat");
}

#[test]
fn whole_lines_are_not_cut_into_windows() {
    let line = format!("hit {} hit", "x".repeat(60_000));
    let (status, body) = Stored::new(&line).page(&question(Grep { whole_lines: true, ..asking("hit") }));
    assert_eq!((&status["matches"], body), (&json!(null), format!("1:{line}\n")));
}

#[test]
fn no_match_names_the_nearest_lines_or_suggests_search() {
    let needles = "Connection\n  refused\nf(a, b)\nsum[0]\n";
    for filler in [10, 30_000] {
        let mut stored = Stored::new(lines(filler, log_line) + needles);
        let mut hint = |pattern| stored.ask(grep(pattern)).0["hint"].as_str().unwrap().to_owned();
        for (pattern, line) in [("connection refused", 1), (r"f\(a,b\)", 3), ("sum[0]", 4), ("^refused", 2)] {
            assert!(hint(pattern).ends_with(&format!("line {}", filler + line)), "{}", hint(pattern));
        }
        assert_has(&hint("segfault"), &["search"]);
    }
}

#[test]
fn another_encoding_is_decoded_by_its_mark_or_else_reported() {
    let text = lines(200, log_line) + "Größe\n";
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Stored::new([&[0xff, 0xfe][..], &wide].concat()).ask(grep("Größe")).1, "201:Größe\n");
    for unmarked in [wide, text.chars().map(|character| character as u8).collect()] {
        let status = Stored::new(unmarked).ask(grep("Größe")).0;
        assert!(status["total"] == 0 && status["invalid_utf8"].is_string(), "{status}");
    }
    assert_eq!(Stored::new(text).ask(grep("absent")).0["invalid_utf8"], json!(null));
}

#[test]
fn a_carriage_return_ends_a_line_only_in_a_finished_text_without_line_feeds() {
    let mut stored = Stored::new("one\rtwo\rthree\r");
    assert_eq!(stored.ask(grep("two")).1, "2:two\n");
    assert_eq!(stored.ask(read(1)).1, "two\rthree\r");
    assert_eq!(Stored::new("one\rtwo\n").ask(grep("two")).1, "1:one\rtwo\n");
    assert_eq!(Stored::running("one\rtwo\r").ask(grep("two")).1, "");
}

#[test]
fn a_match_in_indented_json_follows_its_path() {
    let text = format!("{:#}", json!({"rows": [{"state": "paid"}, {"state": "failed"}]}));
    let placed = Question { places: true, ..question(asking("failed")) };
    assert_eq!(Stored::new(&text).page(&placed).1, "@ .rows[1].state\n7:      \"state\": \"failed\"\n");
    assert_eq!(Stored::new(lines(9, log_line) + "failed\n").page(&placed).1, "10:failed\n");
}
