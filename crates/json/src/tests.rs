use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Writes the tokens out again, a space after each.
struct Echo<'a>(&'a [u8], Vec<u8>);

impl Echo<'_> {
    fn push(&mut self, span: Range<usize>) {
        self.1.extend_from_slice(&self.0[span]);
        self.1.push(b' ');
    }
}

impl Visitor for Echo<'_> {
    fn open(&mut self, _: Container, start: usize) {
        self.push(start..start + 1);
    }
    fn close(&mut self, end: usize) {
        self.push(end - 1..end);
    }
    fn key(&mut self, span: Range<usize>) {
        self.push(span);
    }
    fn scalar(&mut self, _: Scalar, span: Range<usize>) {
        self.push(span);
    }
}

fn applied(convert: fn(&[u8], &mut Vec<u8>), input: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    convert(input, &mut out);
    out
}

fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

#[test]
fn every_token_is_reported_with_its_span() {
    let text = br#" {"a" : [1.5e3, -Infinity, {}, []], "b\"": null} NaN "\ud800"[true]"#;
    let mut echo = Echo(text, Vec::new());
    assert_eq!(scan(text, &mut echo), Ok(4));
    assert_eq!(echo.1, br#"{ "a" [ 1.5e3 -Infinity { } [ ] ] "b\"" null } NaN "\ud800" [ true ] "#);
}

#[test]
fn input_cut_anywhere_inside_a_value_is_unfinished() {
    let text = br#"[1] {"a":[true,-1.5e+3,"\u00e9\n",NaN],"b":{}}"#;
    for at in 5..text.len() {
        assert_eq!(
            scan(&text[..at], &mut ()),
            Err(SyntaxError { at, values: 1, whole_until: 3, unfinished: true })
        );
    }
}

#[test]
fn a_date_is_not_a_sequence_of_numbers() {
    assert_eq!(
        scan(b"2024-10-11", &mut ()),
        Err(SyntaxError { at: 4, values: 0, whole_until: 0, unfinished: false })
    );
}

#[test]
fn brackets_are_matched_at_any_depth() {
    let deep = format!("{}1{}", r#"[[{"a":"#.repeat(100_000), "}]]".repeat(100_000));
    assert_eq!(scan(deep.as_bytes(), &mut ()), Ok(1));
    assert!(scan(format!("{}}}", &deep[..deep.len() - 1]).as_bytes(), &mut ()).is_err());
}

#[test]
fn a_lone_surrogate_survives_and_shows_as_one_replacement() {
    let body = br"a\ud800\ud800b\udfff";
    let text = applied(unescape, body);
    assert_eq!(applied(escape, &text), body);
    assert_eq!(escaped_len(&text), body.len());
    assert_eq!(lossy(&[&text[..], b"\xff"].concat()), "a\u{fffd}\u{fffd}b\u{fffd}\u{fffd}");
}

const GOOD_PIECES: &[&str] = &[
    "a",
    "n",
    "u",
    "é",
    "한",
    r#"\""#,
    r"\\",
    r"\\\\",
    r"\n",
    r"\t",
    r"\r",
    r"\b",
    r"\f",
    r"\/",
    r"\u0001",
    r"\u00E9",
    r"\u4e2d",
    r"\ud83d\ude00",
    "plain text that is longer than half of a block",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn strings_convert_as_in_serde_json(body in joined(GOOD_PIECES, 300)) {
        let quoted = format!("\"{body}\"");
        let text: String = serde_json::from_str(&quoted).unwrap();
        prop_assert_eq!(scan(quoted.as_bytes(), &mut ()), Ok(1));
        prop_assert_eq!(applied(unescape, body.as_bytes()), text.as_bytes());
        let written = serde_json::to_vec(&text).unwrap();
        prop_assert_eq!(applied(escape, text.as_bytes()), &written[1..written.len() - 1]);
        prop_assert_eq!(escaped_len(text.as_bytes()), written.len() - 2);
    }

    #[test]
    fn broken_strings_are_judged_as_in_serde_json(
        before in joined(GOOD_PIECES, 30),
        fault in joined(&["\\", "\"", "\n", "u", "00", "x", "\\u"], 4),
        after in joined(&["a", "0", r"\n", "                    "], 10),
    ) {
        let body = format!("{before}{fault}{after}");
        let text = format!("[\"{body}\"]");
        let valid = serde_json::from_str::<serde_json::Value>(&text).is_ok();
        prop_assert_eq!(scan(text.as_bytes(), &mut ()) == Ok(1), valid);
        prop_assert!(applied(unescape, body.as_bytes()).len() <= body.len());
    }

    #[test]
    fn token_soup_is_judged_as_in_serde_json(
        soup in joined(&["[", "]", "{", "}", "{\"k\":", ",", ":", "\"k\"", "0", "1", "-", ".", "e", "null", " ", "\n"], 6),
    ) {
        let text = format!("[{soup}]");
        let valid = serde_json::from_str::<&serde_json::value::RawValue>(&text).is_ok();
        prop_assert_eq!(scan(text.as_bytes(), &mut ()) == Ok(1), valid);
    }
}
