//! What a model is told when its program is wrong, and what a program cannot reach.

use std::ops::ControlFlow;

use spill_jq as jq;

use crate::{answer, parse, refusal, run};

const PAGE: &str = r#"{"items": [{"id": 1, "user_name": "ada", "n": 2}, {"id": 2, "user_name": "bob", "n": "3"}], "next": null}"#;

fn hint(json: &str, program: &str) -> Option<String> {
    run(&parse(json), program, false).1.unwrap()
}

#[track_caller]
fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn an_error_names_the_place_in_the_program_and_what_is_in_the_data() {
    let expected = "bad_argument: Cannot index array with string (\"id\"), at character 7 (`.id`); \
        .items is an array of 2, the first an object with keys id, user_name, n";
    assert_eq!(refusal(PAGE, ".items.id"), expected);
    assert_eq!(refusal(PAGE, ".items.id |= 1").split(',').next(), expected.split(',').next());
    assert_mentions(&refusal(PAGE, "def f: .items.id; f"), &["character 14", ".items is an array of 2"]);
}

#[test]
fn an_error_in_a_loop_names_the_record() {
    assert_mentions(&refusal(PAGE, ".items | map(.n + 1)"), &["cannot be added", "within .items[1]"]);
    assert_mentions(&refusal("{\"n\": 1}\n{\"n\": true}", ".n + 1"), &["within record 2"]);
    assert_mentions(
        &refusal("{\"n\": 1}\n{\"n\": 2}", ".[0]"),
        &["record 1 is an object with keys n", "slurp"],
    );
}

#[test]
fn iterating_over_a_missing_key_lists_the_real_ones() {
    assert_mentions(
        &refusal(PAGE, ".results[]"),
        &["Cannot iterate over null", "\"results\"", "the input has keys items, next"],
    );
}

#[test]
fn a_key_that_no_object_has_gives_a_hint_with_the_likeliest_key_first() {
    let expected = "no object had the key \"userName\"; .items[0] has keys user_name, id, n";
    for program in
        [".items[].userName", ".items | map({userName})", "[.items[] | select(.userName == 1)] | length"]
    {
        assert_eq!(hint(PAGE, program).as_deref(), Some(expected), "{program}");
    }
}

#[test]
fn keys_that_are_null_rare_or_alternatives_give_no_hint() {
    assert_eq!(hint(PAGE, ".next"), None);
    assert_eq!(hint(r#"[{"a": 1}, {"b": 2}]"#, "map(.b)"), None);
    assert_eq!(hint(PAGE, ".results // .items"), None);
    assert_eq!(hint(PAGE, "reduce .items[] as $i ({}; .total += $i.id), fromstream(tostream)"), None);
}

#[test]
fn a_page_that_ends_early_does_not_call_a_rare_key_missing() {
    let tree = parse(r#"[{"a": 1}, {"b": 2}]"#);
    assert_eq!(jq::run(&tree, ".[] | {a, b}", false, |_| ControlFlow::Break(())), Ok(None));
}

#[test]
fn inputs_alone_gives_a_hint_that_it_skips_the_first_record() {
    assert_mentions(&hint("1 2 3", "[inputs] | add").unwrap(), &["slurp"]);
    assert_eq!(hint("1 2 3", "[., inputs] | add"), None);
    assert_eq!(answer("1 2 3", "[., inputs] | add"), "6");
    assert_eq!(answer("1 2 3 4 5 6", "[., input]"), "[1,2]\n[3,4]\n[5,6]");
    assert_eq!(run(&parse("1 2 3"), "add", true).0, "6\n");
    assert_mentions(&refusal("1", "input"), &["no more inputs"]);
}

#[test]
fn slurp_on_one_array_gives_a_hint_to_leave_it_out() {
    let rows = parse(r#"[{"n": 1}, {"n": 2}]"#);
    assert_mentions(&run(&rows, "length", true).1.unwrap().unwrap(), &["leave out slurp"]);
    for program in ["map(.n) | add", ".[].n"] {
        assert_mentions(&run(&rows, program, true).1.unwrap_err().message, &["leave out slurp"]);
    }
    for program in [".[0] | length", "add | length"] {
        assert_eq!(run(&rows, program, true), ("2\n".into(), Ok(None)));
    }
}

#[test]
fn a_program_that_does_not_compile_says_where_and_what_to_write() {
    for (program, parts) in [
        (".items | lenght", &["lenght/0 is not defined", "character 10", "length/0"][..]),
        ("sortBy(.id)", &["sort_by/1"]),
        ("map", &["map/1"]),
        (". as $item | $itme", &["$item"]),
        (".items[] | select(id == 1)", &[".id"]),
        (".content-length2", &["hyphen"]),
        ("select(.a == 'x')", &["character 14", "double quotes"]),
        ("'.items'", &["shell quotes"]),
        (".a && .b", &["`and`"]),
        (".名前", &["quote"]),
        ("test(\"\\d\")", &["backslash"]),
        (".items | map(.id", &["end of the program", "closing parenthesis"]),
    ] {
        assert_mentions(&refusal(PAGE, program), parts);
    }
}

#[test]
fn messages_stay_short_whatever_the_data() {
    let long = "k".repeat(5000);
    let keys: Vec<_> = (0..500).map(|number| format!("\"{long}{number}\": 1")).collect();
    let json = format!("{{\"{long}\": {{{}}}}}", keys.join(","));
    for program in [".[][0]", "error", "error(keys[0])", ".[].x[]", "keys[0] | fromjson", &long] {
        let message = refusal(&json, program);
        assert!(message.len() < 500, "{message}");
    }
}

#[test]
fn the_environment_and_files_are_out_of_reach() {
    for program in [
        "env",
        "$ENV.HOME",
        "try env catch 1",
        "input_filename",
        "import \"a\" as $a; $a",
        "include \"a\"; .",
    ] {
        assert_mentions(&refusal("1", program), &["not available"]);
    }
}

#[test]
fn halt_ends_only_the_program() {
    assert_eq!(answer("1 2", "., try halt catch 9, 3"), "1");
    assert_eq!(answer("1 2", "def f: ., halt; f, 3"), "1");
    assert_mentions(&refusal("1", "\"bye\" | halt_error"), &["bye"]);
}

#[test]
fn try_does_not_hide_what_jq_could_have_answered() {
    for program in ["\"a\" | test(\"a\"; \"l\")?", "def f: todate; 1e15 | f?"] {
        assert_mentions(&refusal("1", program), &["bad_argument"]);
    }
}

#[test]
fn outputs_before_an_error_are_delivered() {
    let (out, ending) = run(&parse("[1, \"a\", 2]"), ".[] + 1", false);
    assert_eq!((out.as_str(), ending.is_err()), ("2\n", true));
}

#[test]
fn an_endless_program_stops_when_the_sink_does() {
    for program in ["repeat(1)", "range(infinite)", "try range(1e18) catch 0"] {
        let mut seen = 0;
        let sink = |_: jq::Output| {
            seen += 1;
            if seen == 5 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        assert_eq!(jq::run(&parse("1 2"), program, false, sink), Ok(None));
        assert_eq!(seen, 5);
    }
}
