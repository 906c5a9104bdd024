//! What the index keeps of the input.

use std::ops::ControlFlow;

use spill_jq::{self as jq, MAX_DEPTH, ParseError, Tree};

use crate::{answer, on_large_stack, parse, refusal, run};

#[test]
fn integers_of_any_size_stay_exact() {
    let ids = "[9007199254740993, 9007199254740992, 123456789012345678901234567891, 123456789012345678901234567890]";
    assert_eq!(answer(ids, "map(select(. == 9007199254740993) + 1)"), "[9007199254740994]");
    assert_eq!(
        answer(ids, ".[2] - .[3], .[2] % 10, .[3] / 10, (unique | length)"),
        "1\n1\n12345678901234567890123456789\n4"
    );
    assert_eq!(
        answer(ids, "sort == [.[1, 0, 3, 2]], max == .[2], map(tostring | tonumber | floor) == ."),
        "true\ntrue\ntrue"
    );
    assert_eq!(
        answer("9223372036854775807", ". + 1, -. - 2, (-. - 1 | -.)"),
        "9223372036854775808\n-9223372036854775809\n9223372036854775808"
    );
    assert_eq!(answer(ids, "map(-. | fabs) == ., (map(-.) | sort == [.[2, 3, 0, 1]])"), "true\ntrue");
    assert!(refusal("10", "until(false; . * .)").starts_with("limit"));
}

#[test]
fn literals_keep_their_digits() {
    assert_eq!(
        answer("[1.10, -0, -0.0, 1e400, 0.1234567890123456789012, NaN]", "."),
        "[1.10,-0,-0.0,1E+400,0.1234567890123456789012,null]"
    );
}

#[test]
fn broken_text_becomes_replacement_characters() {
    assert_eq!(
        answer(b"{\"k\xff\": \"a\xffb\", \"s\": \"\\ud800\"}", "., .[\"k\u{fffd}\"]"),
        "{\"k\u{fffd}\":\"a\u{fffd}b\",\"s\":\"\u{fffd}\"}\n\"a\u{fffd}b\""
    );
}

#[test]
fn a_repeated_key_has_its_first_place_and_its_last_value() {
    for filler in [0, 1000] {
        let members: String = (0..filler).map(|number| format!("\"k{number}\": {number},")).collect();
        let json = format!(r#"[{{"a": [1], {members} "b": 2, "\u0061": [3]}}, {{"c": 4}}]"#);
        assert_eq!(
            answer(&json, "(.[0] | .a, keys_unsorted[0], length), .[1].c"),
            format!("[3]\n\"a\"\n{}\n4", filler + 2)
        );
        let tree = parse(&json);
        assert_eq!(
            ["[1]", "[3]"].map(|value| tree.path_at(json.find(value).unwrap() + 1)),
            [".[0].a[0]", ".[0].a[0]"]
        );
    }
}

#[test]
fn very_long_keys_and_strings_are_whole() {
    let long = "x".repeat(70_000);
    let json = format!(r#"{{"{long}a": "{long}", "{long}b": 2}}"#);
    assert_eq!(
        answer(&json, "(keys[] as $key | .[$key] | length), (.[keys[0]][1:] | length)"),
        "70000\n2\n69999"
    );
}

#[test]
fn an_offset_gives_the_path_of_its_key_or_value() {
    let text = r#"{"a": [10, {"b c": "needle", "9": []}], "z": 1} [0, "second"]"#;
    let tree = Tree::parse(text.to_owned().into(), 0..text.len()).unwrap();
    assert_eq!(tree.values(), 2);
    for (needle, path) in [
        ("10", ".a[0]"),
        ("eedle", ".a[1][\"b c\"]"),
        ("9", ".a[1][\"9\"]"),
        ("z", ".z"),
        ("second", ".[1]"),
        ("{", "."),
    ] {
        assert_eq!(tree.path_at(text.find(needle).unwrap()), path);
    }
}

#[test]
fn nesting_is_queried_up_to_the_limit_and_refused_beyond() {
    on_large_stack(|| {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert_eq!(
            answer(nested(MAX_DEPTH), "select(. == walk(.) and ([..] | length) == 10000)"),
            nested(MAX_DEPTH)
        );
        for depth in [MAX_DEPTH + 1, 1_000_000] {
            assert_eq!(Tree::parse(nested(depth).into(), 0..2 * depth).err(), Some(ParseError::TooDeep));
        }
    });
}

#[test]
fn writing_within_a_limit_gives_a_prefix_and_stops() {
    let tree = parse(format!(r#"{{"a": [1, "é\n{}"], "b": null}}"#, "é".repeat(1000)));
    let check = |output: jq::Output| {
        let mut whole = Vec::new();
        output.write_json(&mut whole);
        for limit in 0..=whole.len() {
            let mut part = Vec::new();
            assert_eq!(output.write_json_within(&mut part, limit), limit == whole.len());
            assert!(whole.starts_with(&part) && (limit..limit + 20).contains(&part.len()), "{limit}");
        }
        ControlFlow::Continue(())
    };
    jq::run(&tree, ".", false, check).unwrap();
}

/// Blank space around the JSON makes it large, and has it split at the first likely comma from `offset` on.
fn split_at(json: &str, offset: usize) -> (usize, Result<Tree, ParseError>) {
    const SIZE: usize = 1_200_000;
    let margin = SIZE / 100 * 55 - offset;
    let text = [&" ".repeat(margin), json, &" ".repeat(SIZE - margin - json.len())].concat();
    (margin, Tree::parse(text.into_bytes().into(), 0..SIZE))
}

#[test]
fn where_the_second_thread_starts_makes_no_difference() {
    let wide: String = (0..200).map(|number| format!(r#""k{number}":[{number}],"#)).collect();
    let start =
        r#"{"s":"[1] {\"a\":[","t":["[",",","]",{"u":"\\"}],"[":"]","d":{"a":[1],"a":[{}]}} 7 [[2],"\n"]"#;
    let json = format!(r#"{start} {{"w":{{{wide}"k7":{{"x":"needle"}}}}}}"#);
    let program = "., [paths], .[2].[1], .[3].w.k7.x, .[3].w.k199";
    let expected = run(&parse(&json), program, true);
    for offset in (0..start.len() + 30).chain([json.len() / 2, json.len() - 30]) {
        let (margin, tree) = split_at(&json, offset);
        let tree = tree.unwrap();
        assert_eq!(run(&tree, program, true), expected, "{offset}");
        assert_eq!(tree.path_at(margin + json.find("needle").unwrap()), ".w.k7.x");
        assert_eq!(tree.repeated_keys(), Some((2, ".d.a".into())));
    }
}

#[test]
fn faults_in_the_second_half_are_found() {
    for (json, at) in
        [("[[1],[2],[3,],[4]]", 12), ("[[1],[2] [3]]", 9), ("[[1],{[2]:3}]", 6), ("[[1],[2]]]", 9)]
    {
        let (margin, tree) = split_at(json, 3);
        assert!(matches!(tree, Err(ParseError::Syntax(fault)) if fault.at == margin + at), "{json}");
    }
    let nested = |depth: usize| format!("[0,{}{}", "[".repeat(depth - 1), "]".repeat(depth));
    assert!(split_at(&nested(MAX_DEPTH), 0).1.is_ok());
    assert_eq!(split_at(&nested(MAX_DEPTH + 1), 0).1.err(), Some(ParseError::TooDeep));
}
