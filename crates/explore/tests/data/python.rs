use crate::support::*;

#[test]
fn objects_become_the_values_that_they_stand_for() {
    for (printed, expected) in [
        (
            "Decimal('4.50'), Decimal('1E+30'), 10000000000000000000000001",
            "4.50,1E+30,10000000000000000000000001",
        ),
        ("datetime.date(2026, 3, 1), datetime.time(9, 5)", r#""2026-03-01","09:05:00""#),
        (
            "datetime.datetime(2026, 3, 1, 9, 5, 7, 20, tzinfo=datetime.timezone.utc)",
            r#""2026-03-01T09:05:07.000020+00:00""#,
        ),
        (
            "datetime.datetime(2026, 3, 1, 0, 0, tzinfo=datetime.timezone(datetime.timedelta(days=-1, seconds=68400)))",
            r#""2026-03-01T00:00:00-05:00""#,
        ),
        ("datetime.timedelta(days=1, microseconds=500000), datetime.timedelta(0)", "86400.5,0"),
        (
            "UUID('12-ab'), np.float64(1.5), {3}, set(), (), (1,), ('a' 'b')",
            r#""12-ab",1.5,[3],[],[],[1],"ab""#,
        ),
        ("Point(x=1, y=None), OrderedDict([('a', 1)])", r#"{"x":1,"y":null},{"a":1}"#),
        ("defaultdict(<class 'list'>, {1: nan, (1, 2): -inf})", r#"{"1":NaN,"(1, 2)":-Infinity}"#),
        (r"b'a\xff', '\ud83d'", r#""a\\xff","\ud83d""#),
    ] {
        assert_eq!(json("python", &views(&format!("[{printed}]"))), format!("[{expected}]"));
    }
}

#[test]
fn other_objects_stay_as_they_were_printed() {
    let views = views("[<Color.RED: 1>, ValueError('no'), 2j, ...]");
    assert_eq!(json("python", &views), r#"["<Color.RED: 1>","ValueError('no')","2j","..."]"#);
    assert_eq!(notes(&views), "kept_as_text=4\n");
}

#[test]
fn each_printed_value_is_an_input() {
    let views = views("Rows: {'a': 1, 'a': 2}\n{'a': True}\n(2 rows)\n");
    assert_eq!(json("python", &views), "{\"a\":1,\"a\":2}\n{\"a\":true}");
    assert_eq!(notes(&views), "skipped_end=(2 rows)\nskipped=Rows:\n");
}

#[test]
fn a_fault_is_placed_and_deep_nesting_refused() {
    let rows = lines(100, |n| format!(" {{'id': {n}}},"));
    assert_has(&misfit("python", &format!("[{rows} {{'id' 7}}]")), &["line 101"]);
    assert_has(&misfit("python", &format!("[{rows}")), &["it ends"]);
    assert_has(&misfit("python", &format!("{{'a': {}", "[".repeat(100_000))), &["limit", "256 levels"]);
}

#[test]
fn an_unfinished_value_has_what_is_complete() {
    let views = running("[{'a': 1, 'b': [2]}, {'a': 3, 'b': 45");
    assert_eq!(json("python", &views), r#"[{"a":1,"b":[2]},{"a":3}]"#);
    assert_eq!(notes(&views), "unfinished\n");
}
