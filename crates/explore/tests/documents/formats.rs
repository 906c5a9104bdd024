use serde_json::json;
use spill_explore::overview;
use spill_proto::{Format, Op, Query, State};

use crate::support::*;

/// The preview and `stat` must agree.
#[track_caller]
fn format(bytes: impl AsRef<[u8]>) -> String {
    let format = overview(bytes.as_ref(), None, 0).format;
    assert_eq!(Stored::new(bytes).try_page(&Query::new(Op::Stat)).unwrap().format, format);
    if let Format::Binary { mime } = format { mime } else { format.to_string() }
}

#[test]
fn json_is_json_however_it_is_dressed() {
    for text in [
        "[1,2,3]",
        "\u{feff}[1,2,3]\r\n",
        "\n\n  [1,\n2,3]\n\n",
        "Found 3 rows:\n[1,2,3]",
        "3 rows found\n\n[1,2,3]\n",
        "Result: [1,2,3]",
        "```json\r\n[1,2,3]\r\n```\r\n",
        "# Rows\n\n```\n[1,2,3]\n```\nThat is all.",
        "[1,2,3]\n3 rows returned\n",
        "[1,2,3] (3 rows)",
        "// generated\n[1,2,3]",
    ] {
        assert_eq!(format(text), "json", "{text}");
        assert_eq!(Stored::new(text).ask(jq("add")).1, "6\n", "{text}");
    }
}

#[test]
fn any_sequence_of_values_is_json_lines() {
    for text in [
        "{\"a\":1}\n{\"a\":2}\n",
        "{}{}",
        "{\n}\n\n{\n}",
        "1\n2\n",
        "{\"a\":1}\n5\n",
        "Rows:\n{}\n{}\nDone\n",
        "{\"a\":1}\npanic\n{\"a\":2}\n",
    ] {
        assert_eq!(format(text), "jsonl", "{text}");
    }
}

#[test]
fn text_with_some_json_in_it_is_text() {
    for text in [
        "",
        " \n",
        "[INFO] started\n[INFO] stopped\n",
        "\"id\"\t\"name\"\n1\t\"Ann\"\n",
        "1 2 3\n4 5 6\n",
        "[section]\nkey = [1, 2]\n",
        "name: web\nports: [80, 443]\n",
        "a: {\"n\":1}\nb: {\"n\":2}\n",
        "{\"a\": [1, 2,], \"b\": 1}",
        "{\"a\": 1,\n// why\n\"rows\":\n[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40]\n}",
        "[{\"a\":1},\n{\"a\":2},\n{\"a\"",
        &format!("[1]\n{}", lines(500, log_line)),
    ] {
        assert_eq!(format(text), "text", "{}", &text[..text.len().min(80)]);
    }
}

#[test]
fn text_survives_nuls_other_encodings_and_a_few_bad_bytes() {
    let log = lines(200, log_line).into_bytes();
    for bytes in [
        &b"one\0two\0three\0"[..],
        b"cut \xed\xa0\xbd here",
        b"caf\xe9 cr\xe8me br\xfbl\xe9e\n",
        b"BMW \xe0 vendre\n",
        b"\xd6\xd0\xce\xc4\xc8\xd5\xd6\xbe\n",
        &[&log[..], &[0; 4096], b"\xff\xfe\x80", &log].concat(),
    ] {
        assert_eq!(format(bytes), "text");
    }
}

#[test]
fn binary_content_is_named_and_refused() {
    let noise: Vec<u8> = (0..5000u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    assert_eq!(format(&noise), "application/octet-stream");
    assert_eq!(format(b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"), "application/pdf");
    assert_eq!(
        preview([b"\x1f\x8b\x08\0", &noise[..]].concat()),
        "binary data, application/gzip, 5004 bytes\n"
    );
    for op in [read(0), grep("a"), jq("."), Op::Schema { depth: 2 }] {
        assert_has(&Stored::new(&noise).refusal(op), &["bad_argument", "spill cat 70000000000000000000"]);
    }
}

#[test]
fn utf16_with_its_mark_is_read() {
    assert_eq!(Stored::new(b"\xff\xfe[\x001\0]\0").ask(jq(".")).1, "[1]\n");
}

#[test]
fn a_declared_format_is_reported_and_content_still_tells_the_kind() {
    assert_eq!(overview(b"[1]", Some(&Format::Text), 99).format, Format::Text);
    assert_eq!(overview(b"[1]", Some(&Format::Jsonl), 99).format, Format::Jsonl);
    let mut stored = Stored::new("[1]");
    stored.info.label.format = Some(Format::Text);
    assert_eq!(stored.ask(jq(".[0]")).1, "1\n");
}

#[test]
fn stat_has_every_field() {
    let mut stored = Stored::new("a\nb");
    stored.info.url = Some("https://example.com/spill/7".into());
    let expected = json!({
        "id": "70000000000000000000", "name": "sample", "format": "text", "kind": "log", "size": 3, "lines": 2,
        "modified": "2023-11-14T22:13:20Z", "expires": "2023-11-14T22:43:20Z", "status": "complete",
        "download": "https://example.com/spill/7",
    });
    assert_eq!(stored.ask(Op::Stat), (expected, String::new()));
}

#[test]
fn stat_shortens_names_to_fit_and_never_cuts_a_url() {
    let mut stored = Stored::new("a");
    stored.info.label.name = "\u{1}".repeat(200);
    stored.info.state = State::Failed { reason: "é".repeat(900) };
    for (length, kept) in [(60, true), (600, false)] {
        let url = format!("https://example.com/{}", "u".repeat(length));
        stored.info.url = Some(url.clone());
        let status = stored.page(&small(Op::Stat)).0;
        assert_eq!(
            (status["download"].as_str(), &status["status"]),
            (kept.then_some(&*url), &json!("failed"))
        );
    }
}

#[test]
fn a_file_that_was_emptied_is_evicted_even_if_it_is_warm() {
    let mut stored = Stored::new("[1]");
    stored.ask(jq("."));
    assert!(stored.document.memory() > 0);
    stored.file.set_len(0).unwrap();
    assert!(stored.refusal(jq(".")).starts_with("evicted"));
}
