//! `explore`, with both ways to ask.

use spill_client::{Client, Grep, Label, Op, Operation, Query, Question};

use crate::support::Daemon;

#[tokio::test]
async fn every_operation_can_be_asked() {
    let daemon = Daemon::start("");
    let client = Client::from(daemon.client());
    let earlier = client.put(Label::default(), "{\n  \"fruit\": [\n    \"pear\"\n  ]\n}\n").await.unwrap().id;
    let later = client.put(Label::default(), "{\n  \"fruit\": [\n    \"plum\"\n  ]\n}\n").await.unwrap().id;
    let inverted = Grep { pattern: "\"".into(), invert: true, ..Grep::default() };
    for (question, words) in [
        (Question { lines: "3-3".parse().ok(), ..Question::new(Operation::Read { line_offset: 0 }) }, "plum"),
        (Question::new(Operation::Grep(inverted)), "1:{\n4:"),
        (Question::new(Operation::Search { query: "plums".into() }), "plum"),
        (Question::new(Operation::Outline { depth: 0 }), "2-4\t"),
        (Question::new(Operation::Schema { depth: 0 }), ".fruit"),
        (
            Question { other: Some(earlier), ..Question::new(Operation::Diff { exact: true }) },
            "-    \"pear\"",
        ),
        (Question { other: Some(earlier), ..Question::jq("$other.fruit + .fruit") }, r#"["pear","plum"]"#),
    ] {
        let body = client.explore(later, question).await.unwrap().body;
        assert!(body.contains(words), "no {words} in {body}");
    }
    let query = Query::new(Op::Read { line_offset: 0, jq: Some(".fruit[]".into()) });
    assert_eq!(client.explore(later, query).await.unwrap().body, "plum");
}
