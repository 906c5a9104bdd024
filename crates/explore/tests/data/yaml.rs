use serde_json::json;

use crate::support::*;

#[test]
fn scalars_follow_the_core_schema_and_keep_their_digits() {
    let text = "all: [no, 12:30, 2027-01-02, '1', !!str 2, ~, True, 0x1f, 1.10, -.inf, 123456789012345678901234567890]";
    let expected = r#"{"all":["no","12:30","2027-01-02","1","2",null,true,31,1.10,-Infinity,123456789012345678901234567890]}"#;
    assert_eq!(json("yaml", &views(text)), expected);
}

#[test]
fn each_document_is_a_value_and_dropped_tags_are_counted() {
    let views = views("a:\n  b: !Ref x\n  b: 2\n---\nc: 3\n");
    assert_eq!(json("yaml", &views), "{\"a\":{\"b\":\"x\",\"b\":2}}\n{\"c\":3}");
    assert_eq!(notes(&views), "dropped_tags=1\n");
}

#[test]
fn a_closing_bracket_may_stand_under_its_key() {
    let jobs = lines(9, |n| format!("job{n}:\n  os: [\n    linux,\n  ]\n  run: |\n    ]"));
    assert_eq!(value("yaml", &jobs)["job8"], json!({"os": ["linux"], "run": "]\n"}));
}

#[test]
fn own_keys_win_over_merged_ones() {
    let text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  <<: [*a, *b]\n  x: 3\n";
    assert_has(&json("yaml", &views(text)), &[r#""c":{"y":1,"z":2,"x":3}"#]);
}

#[test]
fn bombs_and_deep_nesting_are_refused() {
    let level = |n: usize| format!("l{}: &l{} [{}]", n + 1, n + 1, vec![format!("*l{n}"); 9].join(", "));
    assert_has(&misfit("yaml", &format!("l0: &l0 [lol]\n{}", lines(30, level))), &["limit", "aliases"]);
    assert_has(&misfit("yaml", "a: &a\n  b: *a\n"), &["limit", "never ends"]);
    assert_has(&misfit("yaml", &format!("a: {}", "[".repeat(100_000))), &["limit", "levels"]);
    let chain = lines(400, |n| format!("l{}: &l{} [*l{n}]", n + 1, n + 1));
    assert_has(&misfit("yaml", &format!("l0: &l0 1\n{chain}")), &["limit", "levels"]);
}

#[test]
fn a_fault_is_placed() {
    let items = lines(50, |n| format!("item{n}:\n  size: {n}"));
    assert_has(&misfit("yaml", &format!("{items}last: a: b\n")), &["line 101"]);
    assert_has(&misfit("yaml", &format!("first:\n\tsize: 1\n{items}")), &["line 2"]);
    let mostly_text = "kind: Rule\nmeta:\n  a: 1\n  b: 2\n  c: 3\n  d: 4\n\te: 5\nspec:\n  f: 6\n  expr: |\n";
    assert_has(
        &misfit("yaml", &(mostly_text.to_owned() + &"    sum(rate(x))\n".repeat(50))),
        &["line 6", "a tab"],
    );
}

#[test]
fn an_unfinished_document_has_its_finished_lines() {
    let json = json("yaml", &running("a:\n  b: 1\n  c: \"two\n  lines"));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["a"]["b"], json!(1));
}

#[test]
fn a_large_preview_says_what_it_covers_and_finds_a_failed_state_beyond() {
    let phase = |n| if n == 99_000 { "Failed" } else { "Running" };
    let text = format!("items:\n{}", lines(100_000, |n| format!("- name: pod-{n}\n  phase: {}", phase(n))));
    assert_has(&preview(&text), &["the first", "198003:phase: Failed", ".items"]);
}
