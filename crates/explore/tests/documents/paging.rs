//! Pages always advance and fit their budgets, which `Stored` checks, and they join to the whole.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;
use spill_explore::overview;
use spill_json as json;
use spill_proto::{Format, Grep, Lines, Op, Operation, Query, Question, State};

use crate::support::*;

const PIECES: &[&[u8]] = &[
    b"a",
    b"hit",
    b"error: ",
    b" ",
    b"\n",
    b"\n",
    b"\r\n",
    b"\r",
    b"\"",
    b"\\",
    b"\x01",
    b"\t",
    b"\x1b[31m",
    b"\x1b",
    br"\u4e2d",
    b"\xe4\xb8\xad",
    b"\xf0\x9f\x99\x82",
    b"\xff",
    b"\x80",
    b"\xe4\xb8",
    b"\xed\xa0\xbd",
];

fn text() -> impl Strategy<Value = Vec<u8>> {
    let run = (select(PIECES), prop_oneof![8 => Just(1usize), 1 => 1..700usize]);
    prop::collection::vec(run, 0..120)
        .prop_map(|runs| runs.iter().flat_map(|(piece, times)| piece.repeat(*times)).collect())
}

fn value() -> impl Strategy<Value = Value> {
    let string = text().prop_map(|text| json::lossy(&text[..text.len().min(900)]).into_owned());
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..5).prop_map(Value::from),
        string.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 60, 14, |inner| {
        let fields = prop::collection::vec(("[ab\"é]{0,2}[0-9]?", inner.clone()), 0..14);
        prop_oneof![
            prop::collection::vec(inner, 0..8).prop_map(Value::from),
            fields.prop_map(|fields| fields.into_iter().collect())
        ]
    })
}

prop_compose! {
    fn budgets()(max_bytes in prop_oneof![512..600u64, 512..5000u64], max_escaped_bytes in 1800..4000u64, limit in prop::option::of(1..9u64)) -> Query {
        Query { max_bytes, max_escaped_bytes, limit, ..Query::new(Op::Stat) }
    }
}

fn as_text(bytes: &[u8], failed: bool) -> Stored {
    let mut stored = Stored::new(bytes);
    stored.info.label.format = Some(Format::Text);
    if failed {
        stored.info.state = State::Failed { reason: "\"\u{1}".repeat(300) };
    }
    stored
}

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn pages_of_read_join_to_the_text(text in text(), budgets in budgets(), failed: bool) {
        let pages = as_text(&text, failed).pages(&Query { op: read(0), ..budgets });
        let end = if failed || text.contains(&b'\n') { '\n' } else { '\r' };
        let mut joined = String::new();
        for page in &pages {
            joined += &page.body;
            let (status, is_last) = (status(page), page.cursor.is_none());
            let lines = if is_last { joined.split_inclusive(end).count() } else { joined.matches(end).count() };
            prop_assert_eq!((status["next_line_offset"].as_u64(), status["eof"].as_bool()), (Some(lines as u64), Some(is_last)));
        }
        prop_assert_eq!(joined, json::lossy(&text));
    }

    #[test]
    fn pages_of_grep_join_to_one_large_page(
        text in text(), budgets in budgets(), failed: bool, context in 0..3u32,
        pattern in select(&["hit", "中+", "^", "a*", r"\W{3}", "(", r"(?-u)\x80", "^$"][..]),
    ) {
        let mut stored = as_text(&text, failed);
        let (whole_status, whole) = stored.ask(grep_around(pattern, context));
        let pages = stored.pages(&Query { op: grep_around(pattern, context), ..budgets });
        let shown: u64 = pages.iter().map(|page| status(page)["shown"].as_u64().unwrap()).sum();
        prop_assert_eq!(Some(shown), whole_status["matches"].as_u64().or(whole_status["total"].as_u64()));
        prop_assert_eq!(pages.into_iter().map(|page| page.body).collect::<String>(), whole);
    }

    #[test]
    fn pages_of_every_form_of_grep_join_in_indented_json(
        value in value(), budgets in budgets(), context in 0..2u32, form in 0..4, first in 1..4u64,
        pattern in select(&["hit", r"\berror\b", "\"", r"(\w)\w*", "^", r"\\"][..]),
    ) {
        let mut stored = Stored::new(format!("{:#}", serde_json::json!([0, 1, value])));
        let (group, invert, whole_lines) = (form == 1, form == 2, form == 3);
        let grep = Grep { pattern: pattern.into(), context: if group { 0 } else { context }, group, invert, whole_lines };
        let asked = |sizes| Question { operation: Operation::Grep(grep.clone()), places: true, lines: Some(Lines { first, last: None }), ..sizes };
        let whole = stored.page(&asked(Question::new(Operation::Stat))).1;
        prop_assert_eq!(stored.joined(&asked(budgets.into())), whole);
    }

    #[test]
    fn pages_of_jq_join_to_the_values(values in prop::collection::vec(value(), 1..5), budgets in budgets()) {
        let text: String = values.iter().map(|value| format!("{value}\n")).collect();
        let joined = Stored::new(text).joined(&Query { op: jq("."), ..budgets });
        prop_assert_eq!(joined.split_terminator('\n').map(|line| line.parse().unwrap()).collect::<Vec<Value>>(), values);
    }

    #[test]
    fn pages_of_schema_join_to_one_large_page(value in value(), budgets in budgets(), depth in 1..5u32) {
        let mut stored = Stored::new(value.to_string());
        prop_assert_eq!(stored.joined(&Query { op: Op::Schema { depth }, ..budgets }), stored.ask(Op::Schema { depth }).1);
    }

    #[test]
    fn a_preview_fits_any_budget_in_whole_lines(bytes in prop_oneof![text(), value().prop_map(|value| value.to_string().into())], budget in 0..3000usize) {
        let overview = overview(&bytes, None, budget);
        prop_assert!(json::escaped_len(overview.preview.as_bytes()) <= budget);
        prop_assert!(!overview.preview.contains(['\x1b', '\r']));
        prop_assert!(budget < 100 || overview.preview.is_empty() || overview.preview.ends_with('\n'));
    }
}
