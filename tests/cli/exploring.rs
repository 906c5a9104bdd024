//! `stat`, `read`, `grep`, `search`, `outline`, `schema`, `jq` and `diff`.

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

#[test]
fn read_and_grep_take_a_range_of_lines() {
    let home = Home::new();
    let id = home.put("a1\nb2\na3\na4\n");
    assert_eq!(spill(&home, &["read", &id, "--lines", "2-3"]).clean(), "b2\na3\n");
    assert_eq!(spill(&home, &["grep", &id, "a", "--lines", "2-"]).clean(), "3:a3\n4:a4\n");
    spill(&home, &["read", &id, "--lines", "0-3"]).said(2, "counted from 1");
    spill(&home, &["read", &id, "--lines", "2-", "--line-offset", "1"]).said(2, "cannot be used with");
}

#[test]
fn grep_inverts_groups_and_prints_a_long_line_whole() {
    let home = Home::new();
    let long = format!("user=bo {} end", "word ".repeat(2000));
    let id = home.put(format!("user=ann\n{long}\nnobody\nuser=bo\n"));
    assert_eq!(spill(&home, &["grep", &id, "-v", "user"]).clean(), "3:nobody\n");
    assert_eq!(spill(&home, &["grep", &id, r"user=(\w+)", "--group"]).clean(), "2\tbo\n1\tann\n");
    assert!(spill(&home, &["grep", &id, "end"]).clean() == format!("2:{long}\n"));
    let longer = home.put("word ".repeat(20_000) + "end\n");
    assert!(spill(&home, &["grep", &longer, "end"]).said(0, "window").len() < 1000);
}

pub const GUIDE: &str = "\
# Guide

This guide has two parts, and you can read them in any order.

## Install

Unpack the archive somewhere, and add that folder to your path.

## Retries

A request that gets no answer is retried three times.
";

#[test]
fn outline_and_search_find_a_section_and_places_come_only_when_asked_for() {
    let home = Home::new();
    let id = home.put(GUIDE);
    assert!(spill(&home, &["outline", &id]).clean().contains("9-11\t"));
    let found = spill(&home, &["search", &id, "is a request", "retried?", "-n", "1"]).clean();
    assert!(found.contains("11:A request") && !found.contains('@'), "{found}");
    assert_eq!(spill(&home, &["search", &id, "giraffe"]).said(1, ""), "");
    let placed = spill(&home, &["grep", &id, "three", "--place"]).clean();
    assert!(
        placed.starts_with("@ ")
            && placed.ends_with("Retries (9-11)\n11:A request that gets no answer is retried three times.\n")
    );
}

#[test]
fn two_results_are_compared_and_joined() {
    let home = Home::new();
    let earlier = home.put("[1,2,3]\n");
    let later = home.put("[1,2,4]\n");
    let change = spill(&home, &["diff", &earlier, &later, "--exact"]).clean();
    assert!(change.ends_with("-[1,2,3]\n+[1,2,4]\n"), "{change}");
    assert_eq!(spill(&home, &["diff", &later, "--other", &earlier[..12], "--exact"]).clean(), change);
    assert_eq!(spill(&home, &["jq", &later, "--other", &earlier, ". - $other"]).clean(), "[4]\n");
}

#[test]
fn diff_says_what_it_left_out() {
    let home = Home::new();
    let earlier = home.put("10:00:01 build started\n10:00:02 build passed\n");
    let later = home.put("11:30:07 build started\n11:30:09 build broke\n");
    assert!(spill(&home, &["diff", &earlier, &later]).said(0, "--exact").contains("+11:30:09 build broke"));
}

#[test]
fn a_note_reaches_a_reader_that_leaves_early() {
    let home = Home::new();
    let id = home.put([b"caf\xe9\n", log(9000, None).as_bytes()].concat());
    assert_eq!(shell(&home, &format!("spill read {id} | head -n 1")).said(0, "UTF-8"), "caf\u{fffd}\n");
}
