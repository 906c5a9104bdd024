//! What the preview says about a run that failed.

use proptest::prelude::*;
use serde_json::Value;
use spill_explore::kinds::log;
use spill_explore::overview;
use spill_proto::{Grep, Operation, Question};

use crate::support::*;

const CAUSES: [(&str, usize); 3] =
    [("tenant is not set", 100), ("ledger is out of balance", 49), ("no plugin", 1)];

/// 600 tests, of which each fourth fails for the cause that `report` is given.
fn run(passed: impl Fn(&str) -> String, report: impl Fn(&str, &str) -> String, verdict: &str) -> String {
    let cause = |index: usize| CAUSES[if index == 300 { 2 } else { usize::from(index.is_multiple_of(12)) }].0;
    let test = |index: usize| {
        let name = format!("test_{}", name(index));
        if index.is_multiple_of(4) { report(&name, cause(index)) } else { passed(&name) }
    };
    lines(600, test) + verdict + "\n"
}

#[track_caller]
fn assert_tells_causes(text: &str, verdict: &str) {
    let stamped = text.lines().map(|line| format!("2027-01-02T10:00:00.1234567Z {line}\r\n")).collect();
    let coloured = text.lines().map(|line| format!("\x1b[1m{line}\x1b[0m\n")).collect();
    for text in [text.to_owned(), stamped, coloured] {
        let preview = log::excerpt(text.as_bytes(), 2048).1;
        assert!(
            preview.starts_with("Verdict:\n") && preview.lines().nth(1).unwrap().ends_with(verdict),
            "{preview}"
        );
        for (cause, count) in CAUSES {
            let alike = if count > 1 { format!(" [+{} like it]", count - 1) } else { String::new() };
            assert_has(&preview, &[&format!("{cause}{alike}\n")]);
        }
    }
}

#[test]
fn a_cause_is_found_in_an_exception() {
    let verdict = "==== 150 failed, 450 passed in 3.41s ====";
    let report = |name: &str, cause: &str| {
        format!(
            "a.py::{name} FAILED\n____ {name} ____\n>       check()\nE       ValueError: {cause}\n\na.py:4: ValueError"
        )
    };
    assert_tells_causes(&run(|name| format!("a.py::{name} PASSED"), report, verdict), verdict);
}

#[test]
fn a_short_list_of_reasons_is_shown_whole() {
    let routine = lines(400, |index| format!("Checking {}", name(index)));
    let reasons = "    shop 1.0 needs money>=2\n    bank 1.0 needs money<2\n";
    let text = format!("{routine}error: no versions fit, because:\n{reasons}{routine}");
    assert_has(&log::excerpt(text.as_bytes(), 500).1, &["needs money>=2", "needs money<2"]);
}

#[test]
fn a_cause_is_found_on_the_line_that_a_failure_announces() {
    let verdict = "test result: FAILED. 450 passed; 150 failed; 0 ignored";
    let report = |name: &str, cause: &str| {
        format!(
            "test {name} ... FAILED\nthread '{name}' panicked at src/lib.rs:4:2:\n{cause}\nnote: run it again"
        )
    };
    assert_tells_causes(&run(|name| format!("test {name} ... ok"), report, verdict), verdict);
}

#[test]
fn a_cause_with_no_word_of_failure_is_found_beside_its_test() {
    let passed = |name: &str| format!("=== RUN   {name}\n--- PASS: {name} (0.00s)");
    let below = |name: &str, cause: &str| format!("--- FAIL: {name} (0.00s)\n    a_test.go:9: {cause}");
    let above = |name: &str, cause: &str| {
        format!("=== RUN   {name}\n    a_test.go:9: {cause}\n--- FAIL: {name} (0.00s)")
    };
    assert_tells_causes(&run(passed, below, "exit status 1"), "exit status 1");
    assert_tells_causes(&run(passed, above, "exit status 1"), "exit status 1");
}

#[test]
fn the_commonest_failure_is_shown_once_among_many_rare_ones() {
    let text = lines(3000, |index| match index {
        2000..2060 => {
            format!("FATAL {} stopped: {}", name(index), lines(index % 30, name).replace('\n', " "))
        }
        _ if index % 5 == 3 => {
            format!("ERROR login failed for {} from 10.0.0.{}", name(index % 35), index % 200)
        }
        _ => log_line(index),
    });
    let preview = preview(text);
    assert_eq!(preview.matches("login failed").count(), 1, "{preview}");
    assert_has(&preview, &["[+587 like it]"]);
}

#[test]
fn a_status_that_a_service_logs_is_no_verdict() {
    let odd = "Jan  4 10:00:00 web init[1]: backup exited with status 1";
    let preview = preview(lines(3000, |index| if index == 900 { odd.into() } else { log_line(index) }));
    assert!(!preview.contains("Verdict") && preview.contains(odd), "{preview}");
}

#[test]
fn an_exception_that_ends_the_text_is_shown_whatever_came_before() {
    let noise = lines(900, |index| {
        format!("summary: Job failed to {}.\nerror: {}", name(index), lines(index % 9, name))
    });
    let preview = preview(noise + "TypeError: it broke\n    at run (a.js:1:2)\n\n" + &lines(9, name));
    assert!(!preview.contains("Verdict"), "{preview}");
    assert_has(&preview, &[":TypeError: it broke\n", "at run (a.js:1:2)\n"]);
}

#[test]
fn failures_in_other_languages_are_failures() {
    for failure in ["FEHLER: Datei fehlt", "erreur : fichier absent", "错误：文件不存在", "Ошибка: нет файла"]
    {
        let preview =
            preview(lines(3000, |index| if index == 900 { failure.into() } else { log_line(index) }));
        assert_has(&preview, &[&format!("Failures:\n901:{failure}\n")]);
    }
}

#[test]
fn the_first_call_lists_the_causes_that_found_no_room() {
    let cause = |index: usize| {
        format!("{}Error: {} went {}", name(index % 50), name(index % 50 + 50), name(index % 50 + 99))
    };
    let report =
        |index: usize| format!("a.py::test_{index} FAILED\n\nE   {}\n\na.py:4: in check", cause(index));
    let text = lines(150, report) + "150 failed in 3.41s\n";
    let call: Value = serde_json::from_str(&overview(text.as_bytes(), None, 2048).first_call.json()).unwrap();
    assert_eq!((&call["op"], &call["group"]), (&"grep".into(), &true.into()), "{call}");
    let grep = Grep { pattern: call["pattern"].as_str().unwrap().into(), group: true, ..Grep::default() };
    let question =
        Question { max_bytes: call["max_bytes"].as_u64().unwrap(), ..Question::new(Operation::Grep(grep)) };
    let body = Stored::new(&text).page(&question).1;
    (0..50).for_each(|index| assert_has(&body, &[&format!("3\t{}\n", cause(index))]));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_text_is_previewed_within_any_budget(
        pieces in prop::collection::vec(prop_oneof![
            "[ -~]{0,70}",
            "\\PC{0,5}",
            "\n|\r\n|\r|\x1b\\[31m|\x1b|error: |FAILED|3 failed| exit 1|10:00:00 |\\[a\\] |#1 2|E   |'|a\\.c:1|错误| 500",
        ], 0..80),
        budget in prop_oneof![0..100_usize, 400..2100_usize],
    ) {
        let text = pieces.concat();
        let (count, preview) = log::excerpt(text.as_bytes(), budget);
        prop_assert_eq!(count, text.split_inclusive('\n').count());
        prop_assert!(spill_json::escaped_len(preview.as_bytes()) <= budget);
    }
}
