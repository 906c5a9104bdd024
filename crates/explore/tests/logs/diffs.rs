//! The `diff` operation.

use std::process::Command;

use proptest::prelude::*;
use serde_json::{Value, json};
use spill_proto::{Operation, Question};

use crate::support::*;

/// The status of the first page, and all pages joined.
fn diff_in_pages(
    earlier: impl AsRef<[u8]>,
    later: impl AsRef<[u8]>,
    exact: bool,
    max_bytes: u64,
) -> (Value, String) {
    let mut earlier = Stored::new(earlier);
    let mut later = Stored::new(later);
    let mut question =
        Question { other: Some(earlier.info.id), max_bytes, ..Question::new(Operation::Diff { exact }) };
    let mut first = None;
    let mut body = String::new();
    loop {
        let other = Some((&mut earlier.document, &earlier.info));
        let page = later.document.answer(&later.info, &question, other).unwrap();
        first.get_or_insert(status(&page));
        body += &page.body;
        question.cursor = page.cursor;
        if question.cursor.is_none() {
            return (first.unwrap(), body);
        }
    }
}

fn diff(earlier: impl AsRef<[u8]>, later: impl AsRef<[u8]>) -> (Value, String) {
    diff_in_pages(earlier, later, false, 100_000)
}

/// Returns the status.
#[track_caller]
fn assert_patch_gives_the_later(earlier: &str, later: &str, max_bytes: u64) -> Value {
    let (status, body) = diff_in_pages(earlier, later, true, max_bytes);
    assert_eq!(status["equal"] == true, earlier == later);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("text"), earlier).unwrap();
    std::fs::write(folder.path().join("diff"), &body).unwrap();
    let mut patch = Command::new("patch");
    let output = patch
        .args(["--fuzz=0", "--batch", "text", "diff"])
        .current_dir(&folder)
        .output()
        .expect("patch runs");
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !said.contains("offset"), "{said}");
    assert!(std::fs::read(folder.path().join("text")).unwrap() == later.as_bytes());
    status
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn patch_applies_an_exact_diff(
        shared in "([abc]\n){0,30}",
        [one, other, third, fourth] in prop::array::uniform4("\u{feff}?([ab é]{0,2}(\n|\n|\r\n|\r)){0,6}a?"),
    ) {
        assert_patch_gives_the_later(&(one + &shared + &third), &(other + &shared + &fourth), Question::MIN_BYTES);
    }
}

#[test]
fn long_texts_get_a_short_exact_diff() {
    let unique = |index: usize| log_line(index);
    let repetitive = |index: usize| name(index)[..1].to_owned();
    let periodic = |index: usize| (index % 7).to_string();
    for line in [&unique as &dyn Fn(usize) -> String, &repetitive, &periodic] {
        let edited = |index: usize| if index % 900 == 450 { "edited".into() } else { line(index) };
        let status = assert_patch_gives_the_later(&lines(18_000, line), &lines(18_000, edited), 100_000);
        assert_eq!((&status["removed"], &status["added"]), (&json!(20), &json!(20)));
    }
    for line in [&unique as &dyn Fn(usize) -> String, &repetitive] {
        let moved = |index: usize| line(if index < 3000 { index + 15_000 } else { index - 3000 });
        let status = assert_patch_gives_the_later(&lines(18_000, line), &lines(18_000, moved), 100_000);
        assert!(status["added"].as_u64().unwrap() <= 3000, "{status}");
    }
    assert_patch_gives_the_later(
        &lines(5000, repetitive),
        &lines(7000, |index| repetitive(index * index + 9999)),
        100_000,
    );
}

#[test]
fn equal_results_say_so_and_nearly_equal_ones_say_how() {
    let (status, body) = diff("a\n", "a\n");
    assert_eq!((&status["equal"], body.as_str()), (&json!(true), ""));
    for (earlier, later, hint) in [
        ("a\nb\n", "\u{feff}a\r\nb", "line breaks"),
        ("done in 3s\n", "done in 4s\n", "times"),
        (r#"{"a":["é"]}"#, "{\n \"a\": [\"\\u00e9\"]\n}\n", "written differently"),
    ] {
        let (status, body) = diff(earlier, later);
        assert!(body.is_empty() && status["equal"].is_null(), "{status}\n{body}");
        assert_has(status["hint"].as_str().unwrap(), &[hint]);
    }
}

#[test]
fn times_are_left_out_and_counted_and_line_numbers_stay_true() {
    let run = |clock: usize, outcome: &str| {
        let line = |index: usize| {
            format!(
                "10:{clock:02}:00 test {index} {} in {clock}.{index}s",
                if index == 500 { outcome } else { "ok" }
            )
        };
        lines(1000, line)
    };
    let (status, body) = diff(run(1, "FAILED"), run(22, "ok"));
    assert_eq!(status["ignored_lines"], 999);
    assert_has(
        &body,
        &[
            "@@ -498,7 +498,7 @@\n",
            "\n-10:01:00 test 500 FAILED in 1.500s\n+10:22:00 test 500 ok in 22.500s\n",
        ],
    );
    assert_eq!(body.lines().count(), 11);
}

#[test]
fn tests_that_finish_in_another_order_are_left_out_and_counted() {
    let test = |index: usize, outcome: &str| format!("test {} ... {outcome}", name(index));
    let earlier = lines(1000, |index| test(index, "ok"));
    let swapped = |index: usize| if index % 50 < 2 { index ^ 1 } else { index };
    let later = lines(1000, |index| test(swapped(index), if index == 520 { "FAILED" } else { "ok" }));
    let (status, body) = diff(&earlier, later);
    assert_eq!((&status["moved_lines"], &status["added"]), (&json!(20), &json!(1)));
    assert_has(&body, &["id\n@@ -518,7 +518,7 @@\n", &format!("\n+{}\n", test(520, "FAILED"))]);
    assert_eq!(body.lines().count(), 11);

    let few_swapped = lines(1000, |index| test(if index < 100 { swapped(index) } else { index }, "ok"));
    assert_eq!(diff(&earlier, few_swapped).0["added"], 2);
}

#[test]
fn only_what_varies_between_runs_is_left_out() {
    let status_in_a_log =
        |earlier: &str, later: &str| diff(lines(9, log_line) + earlier, lines(9, log_line) + later).0;
    for (earlier, later) in [
        ("2027-01-02T10:00:00.123Z up", "2027-02-11T23:59:01.5Z up"),
        ("2027/01/02 10:00:00,123 up", "2028/03/04 11:00:00,999 up"),
        ("Mon Jan  4 9:00:00 AM up", "Tue Feb 16 11:00:00 PM up"),
        ("1:M 04 Jan 2027 10:00:00.1 up", "1:M 05 Feb 2028 10:00:01.2 up"),
        ("a - [02/May/2024:10:00:00 +0000] b", "a - [03/Jun/2025:11:00:00 +0000] b"),
        ("took 1m30.5s, then (950 ms)", "took 59s, then (1.2 s)"),
        ("[    1.234567] usb", "[  112.000001] usb"),
        ("  duration_ms: 0.15", "  duration_ms: 13.4"),
        ("sshd[81]: <a at 0x7f402adeca90>", "sshd[9012]: <a at 0x7f41bffe5a90>"),
        ("\x1b[90m(3ms)\x1b[0m", "(40ms)"),
    ] {
        assert_eq!(status_in_a_log(earlier, later)["ignored_lines"], 1, "{earlier}");
    }
    for (earlier, later) in [
        ("a.c:11:42: error", "a.c:11:43: error"),
        ("link 00:11:22:33:44:55", "link 00:11:23:33:44:55"),
        ("3 failed in 1s", "4 failed in 1s"),
        ("job 3 10:00:00 up", "job 4 10:00:00 up"),
        ("5 skipped", "6 skipped"),
        ("cpu 500m", "cpu 250m"),
        ("runtime 1.2.3", "runtime 1.3.3"),
        ("on k8s", "on k3s"),
        ("expires 2027-01-02", "expires 2027-01-03"),
    ] {
        assert_eq!(status_in_a_log(earlier, later)["added"], 1, "{earlier}");
    }
}

#[test]
fn data_is_compared_pretty_printed_with_the_path_of_each_change() {
    let data = |state: &str| {
        let row =
            |id: usize| json!({"at": "10:00:00", "id": id, "state": if id == 700 { state } else { "paid" }});
        json!({"rows": (0..1000).map(row).collect::<Vec<_>>()})
    };
    let pretty = serde_json::to_string_pretty(&data("lost")).unwrap();
    let number = pretty.lines().position(|line| line.contains("lost")).unwrap() + 1;
    let body = diff(data("paid").to_string(), pretty).1;
    let header = format!("@@ -{0},7 +{0},7 @@ .rows[700].state\n", number - 3);
    assert_has(&body, &[&header, "\n-      \"state\": \"paid\"\n+      \"state\": \"lost\"\n"]);
    assert_eq!(diff("[1,2]", "[1,2,3]").0["removed"], 0);
}

#[test]
fn a_long_string_in_data_is_compared_by_its_lines() {
    let data = |last: &str| json!({"stdout": lines(500, log_line) + last}).to_string();
    let body = diff(data("good"), data("bad")).1;
    assert!(body.len() < 500 && body.contains("\n-  good\"\n+  bad\"\n"), "{body}");
}
