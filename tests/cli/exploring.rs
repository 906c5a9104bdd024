//! `stat`, `read`, `grep`, `schema` and `jq`.

use crate::support::{Home, log};
use crate::{shell, spill};

#[test]
fn the_whole_body_is_printed_however_many_pages_it_takes() {
    let home = Home::new();
    let text = log(200_000, None);
    let id = home.put(&text);
    assert!(text.len() > 9 << 20 && spill(&home, &["read", &id]).clean() == text);
    assert_eq!(spill(&home, &["read", &id, "--limit", "199999"]).clean().lines().count(), 199_999);
    let matches = spill(&home, &["grep", &id, "worker-3 "]).clean();
    assert_eq!(matches.lines().count(), 25_000);
    assert_eq!(spill(&home, &["grep", &id, "worker-3 ", "--limit", "4500"]).clean().lines().count(), 4500);
}

#[test]
fn max_bytes_gives_one_page_and_the_way_to_the_next() {
    let home = Home::new();
    let text = log(40, None);
    let id = home.put(&text);
    let first = spill(&home, &["read", &id, "--max-bytes", "512"]);
    let cursor = first.err.split("--cursor ").nth(1).unwrap().trim();
    assert!(first.out.len() <= 512);
    assert_eq!(first.out.clone() + &spill(&home, &["read", &id, "--cursor", cursor]).clean(), text);
}

#[test]
fn read_counts_lines_from_either_end() {
    let home = Home::new();
    let id = home.put("a\nb\nc\nd");
    assert_eq!(spill(&home, &["read", &id, "--line-offset", "1", "-n", "2"]).clean(), "b\nc\n");
    assert_eq!(spill(&home, &["read", &id, "--line-offset", "-2"]).clean(), "c\nd");
}

#[test]
fn grep_has_the_flags_and_exit_status_of_grep() {
    let home = Home::new();
    let id = home.put("one\nError a.c\nabc\nF(x\n");
    assert_eq!(spill(&home, &["grep", &id, "-i", "error", "-C1"]).clean(), "1-one\n2:Error a.c\n3-abc\n");
    assert_eq!(spill(&home, &["grep", &id, "-F", "a.c"]).clean(), "2:Error a.c\n");
    assert_eq!(spill(&home, &["grep", &id, "absent"]).said(1, ""), "");
    assert_eq!(spill(&home, &["grep", &id, "F(x"]).said(0, "literal"), "4:F(x\n");
    assert_eq!(spill(&home, &["grep", &id, "-i", "f(X"]).said(0, "literal"), "4:F(x\n");
}

#[test]
fn jq_prints_a_value_a_line() {
    let home = Home::new();
    let id = home.put("{\"n\":1,\"s\":\"a\\tb\"}\n{\"n\":2,\"s\":\"c\"}\n");
    assert_eq!(spill(&home, &["jq", &id, ".s"]).clean(), "\"a\\tb\"\n\"c\"\n");
    assert_eq!(spill(&home, &["jq", &id, "-r", ".s, .n"]).clean(), "a\tb\n1\nc\n2\n");
    assert_eq!(spill(&home, &["jq", &id, "-sc", "map(.n)"]).clean(), "[1,2]\n");
    assert_eq!(spill(&home, &["jq", &id, ".n", "--limit", "1"]).clean(), "1\n");
    assert_eq!(spill(&home, &["grep", &id, "c", "--jq", ".s"]).clean(), "2:c\n");
    spill(&home, &["jq", &id, ".["]).said(2, "bad_argument");
}

#[test]
fn what_was_replaced_or_skipped_is_said() {
    let home = Home::new();
    let latin1 = shell(&home, r"spill read $(printf 'caf\xe9\n' | spill put --format text)");
    assert_eq!(latin1.said(0, "UTF-8"), "caf\u{fffd}\n");
    let titled = home.put("Found 2 rows:\n[1,2]\n");
    assert_eq!(spill(&home, &["jq", &titled, "length"]).said(0, "skipped"), "2\n");
}

#[test]
fn stat_and_schema_describe_a_result() {
    let home = Home::new();
    let id = home.put("{\"rows\":[{\"deep\":{\"deeper\":1}}]}\n");
    let stat = spill(&home, &["stat", &id, "--json"]).json();
    assert_eq!((&stat["format"], &stat["size"], &stat["lines"]), (&"json".into(), &33.into(), &1.into()));
    assert!(spill(&home, &["stat", &id]).clean().contains("json"));
    assert!(spill(&home, &["schema", &id, "--depth", "3"]).clean().contains("deeper"));
}
