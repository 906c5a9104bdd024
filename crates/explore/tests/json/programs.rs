//! jq on lines, on two results, and over many pages.

use serde_json::json;
use spill_proto::{Page, Question, Refusal};

use crate::slurp;
use crate::support::*;

fn join(text: &str, other: &str, program: &str) -> Result<Page, Refusal> {
    let mut stored = Stored::new(text);
    let mut other = Stored::new(other);
    let question = Question { other: Some(other.info.id), ..Question::jq(program) };
    stored.document.answer(&stored.info, &question, Some((&mut other.document, &other.info)))
}

#[test]
fn lines_are_strings_and_errors_say_so() {
    let mut stored = Stored::new(lines(300, log_line));
    let (status, body) = stored.page(&slurp(r#"map(capture(" (?<ms>\\d+)ms").ms | tonumber) | max"#));
    assert_eq!((&status["input"], body.as_str()), (&json!("lines"), "96\n"));
    assert_has(&stored.refusal(jq("map(length)")), &["line 1 is the string", "slurp"]);
    assert_has(&stored.try_page(&slurp("map(.level)")).unwrap_err().message, &["array of lines", "capture"]);
    for forgot_slurp in ["length", "[select(test(\"GET\"))] | length", ".[:5]", ".[]?"] {
        assert_has(stored.ask(jq(forgot_slurp)).0["hint"].as_str().unwrap(), &["each line", "slurp"]);
    }
    assert!(stored.ask(jq("split(\" \")[1]")).0.get("hint").is_none());
}

#[test]
fn a_string_of_json_that_is_taken_for_data_points_to_fromjson() {
    assert_has(&Stored::new(r#"{"body":"[1,2]"}"#).refusal(jq(".body[]")), &["fromjson"]);
}

#[test]
fn other_is_its_one_value_or_an_array() {
    for (other, expected) in [
        ("{\"a\":1}", "{\"a\":1}\n"),
        ("{\"a\":1}\n{\"a\":2}\n", "[{\"a\":1},{\"a\":2}]\n"),
        ("just words\n", "[\"just words\"]\n"),
    ] {
        assert_eq!(join("0", other, "$other").unwrap().body, expected);
    }
    assert_eq!(join("[1,2,3]", "[2]", "def rest: . - $other; rest").unwrap().body, "[1,3]\n");
}

#[test]
fn other_is_used_or_refused_and_its_faults_are_reported() {
    for unused in [".", "1 as $other | $other"] {
        assert_has(&join("0", "0", unused).unwrap_err().message, &["does not use it"]);
    }
    assert_has(&Stored::new("0").refusal(jq("$other")), &["give `other`"]);
    assert_has(
        &join("0", "{\"rows\":[1]}", "$other.rows.id").unwrap_err().message,
        &["$other.rows is an array"],
    );
    let status = join("0", "{\"a\":1,\"a\":2}\noops\n{}", "$other").unwrap().status;
    assert_has(&status, &["\"other\":\"skipped_lines: 1", "repeated_keys: 1"]);
}

/// A table's rows share their keys in the index, and no program may notice.
#[test]
fn a_table_answers_as_the_same_objects_in_json_do() {
    for (columns, rows) in [(3, 40), (200, 40), (3, 90_000)] {
        let names: Vec<_> = (2..columns).map(|column| format!("c{column}")).collect();
        let mut csv = format!("id,\"say \"\"é\"\"\",{}\n", names.join(","));
        let mut objects = Vec::new();
        for id in 0..rows {
            let is_long = id == 30;
            csv += &format!("{id},t{id}{}{}\n", ",7".repeat(names.len()), if is_long { ",more" } else { "" });
            let cells: String = names.iter().map(|name| format!(",\"{name}\":7")).collect();
            let extra = if is_long { r#","_extra":["more"]"# } else { "" };
            objects.push(format!(r#"{{"id":{id},"say \"é\"":"t{id}"{cells}{extra}}}"#));
        }
        let mut table = Stored::new(csv);
        let mut json = Stored::new(format!("[{}]", objects.join(",")));
        for program in [
            "[.[0, 30, -1] | length, keys_unsorted[-2:], has(\"_extra\"), ._extra, .c2, .\"say \\\"é\\\"\"]",
            ".[-1] | to_entries[:3], ([paths] | length), (del(.id) | length), (.c2 += 1 | .c2)",
            "(map(.id) | add), (.[1] == .[1] + {}), (.[29:32] | sort | map(.id))",
        ] {
            assert_eq!(table.ask(jq(program)).1, json.ask(jq(program)).1, "{program}");
        }
        for program in [".[-1].\"say \\\"é\\\"\".x", ".[30]._extra.x", ".[-2][0]"] {
            assert_eq!(table.refusal(jq(program)), json.refusal(jq(program)));
        }
    }
}

#[test]
fn repeated_keys_are_counted() {
    let status = Stored::new(r#"[{"a":1},{"a":1,"b":2,"a":3,"a":4}]"#).ask(jq("length")).0;
    assert_eq!(status["repeated_keys"], 2);
    assert_has(status["repeated"].as_str().unwrap(), &[".[1].a"]);
}

/// `now` tells the runs apart: all that one run yields has the same time.
#[test]
fn a_long_answer_takes_few_runs_and_an_endless_one_little_memory() {
    let mut stored = Stored::new("0");
    let mut question = Question::jq("now as $run | range(infinite) | [$run, ., \"x\" * 4000]");
    question.max_bytes = 64 << 10;
    let mut runs = std::collections::BTreeSet::new();
    let mut count = 0;
    for _ in 0..200 {
        let page = stored.try_page(&question).unwrap();
        for row in page.body.lines() {
            let fields: Vec<_> = row.split(',').collect();
            assert_eq!(fields[1], count.to_string());
            runs.insert(fields[0].to_owned());
            count += 1;
        }
        question.cursor = page.cursor;
    }
    assert!(runs.len() <= 20, "{} runs", runs.len());
    assert!(stored.document.memory() < 40 << 20);
}

#[test]
fn pages_join_up_in_any_order_and_through_one_huge_value() {
    let text = json!((0..400_000).map(|n| format!("é{n}")).collect::<Vec<_>>()).to_string();
    let mut stored = Stored::new(&text);
    let question = Question { max_bytes: 50_000, ..Question::jq("1, ., 2") };
    let pages = stored.pages(&question);
    assert_eq!(pages.iter().map(|page| &*page.body).collect::<String>(), format!("1\n{text}\n2\n"));
    for nth in [70, 3, 4, 4] {
        let again = Question { cursor: pages[nth - 1].cursor.clone(), ..question.clone() };
        assert_eq!(stored.try_page(&again).unwrap().body, pages[nth].body);
    }
}

#[test]
fn an_error_ahead_fails_only_the_page_that_reaches_it() {
    let mut stored = Stored::new("0");
    let mut question = Question { limit: Some(2), ..Question::jq("range(7), error(\"late\")") };
    for expected in ["0\n1\n", "2\n3\n", "4\n5\n"] {
        let page = stored.try_page(&question).unwrap();
        assert_eq!(page.body, expected);
        question.cursor = page.cursor;
    }
    assert_has(&stored.try_page(&question).unwrap_err().message, &["late", "after yielding 7"]);
}
