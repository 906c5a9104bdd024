use serde_json::json;

use crate::support::*;

/// The JSON of the second column, and the notes.
fn column(cells: &[&str]) -> (String, String) {
    let views = views(&format!("n;x\n{}", lines(cells.len(), |row| format!("{row};{}", cells[row]))));
    let json = json("table", &views);
    let values = json.split("\"x\":").skip(1).map(|rest| rest.split('}').next().unwrap());
    (values.collect::<Vec<_>>().join(" "), notes(&views))
}

#[test]
fn a_column_of_numbers_and_gaps_is_numeric() {
    for (cells, expected) in [
        (&["0.5", "", "NaN", "NULL", "None", "n/a", "-3"][..], "0.5 null null null null null -3"),
        (
            &["123456789012345678901234567890", "0.10", "1E+3", ".5"],
            "123456789012345678901234567890 0.10 1E+3 0.5",
        ),
        (&["7,5", "1,234", "\u{2212}2"], "7.5 1.234 -2"),
        (&["1,234", "1,234,567", "1,234.5"], "1234 1234567 1234.5"),
        (&["1.234", "1.234,5", "1\u{a0}234,5"], "1234 1234.5 1234.5"),
        (&["1.234", "\"2\"", " 3 "], "1.234 2 3"),
    ] {
        assert_eq!(column(cells), (expected.into(), String::new()));
    }
}

#[test]
fn a_few_cells_that_are_no_numbers_are_named() {
    for odd in ["007", "1,234", "about 3", "+4915112345678", "#DIV/0!"] {
        let expected = (format!(r#""1" "{odd}" "2.5""#), format!("not_numeric=x has {odd} in line 3\n"));
        assert_eq!(column(&["1", odd, "2.5"]), expected);
    }
    assert_has(&column(&["1,234", "5,678"]).1, &["not_numeric"]);
    assert_has(&column(&["$5", "$6.50"]).1, &["not_numeric"]);
    assert_eq!(column(&["None", "Minor", ""]), (r#""None" "Minor" null"#.into(), String::new()));
    assert_eq!(column(&["10.100.200.100", "10.100.200.101"]).0, r#""10.100.200.100" "10.100.200.101""#);
}

#[test]
fn what_surrounds_the_rows_changes_nothing() {
    let plain = "town,size,price\nUlm,3,1.5\nBonn,4,2.5\n";
    let expected =
        json!([{"town": "Ulm", "size": 3, "price": 1.5}, {"town": "Bonn", "size": 4, "price": 2.5}]);
    for (text, skipped) in [
        (format!("\u{feff}{}", plain.replace('\n', "\r\n\r\n")), 0),
        (plain.replace(',', ", "), 0),
        (plain.replace('\n', ",\n") + ",,,\n", 0),
        (plain.replace(',', ";").replace('.', ","), 0),
        (format!("# {plain}"), 0),
        (format!("sep=,\n{plain}"), 1),
        (format!("Prices,,\n,,\n{plain}Total,7,4.0\n"), 2),
        (format!("Details,,Values\n{plain}"), 1),
        (format!("# Exported: today\n# Source: here, there\n{plain}\nMade on May 4, 2027\n(2 rows)\n"), 4),
        (plain.replace("Bonn", "town,size,price\nwarning: slow\nBonn"), 2),
    ] {
        assert_eq!(value("table", &text), expected, "{text}");
        assert_eq!(notes(&views(&text)).contains(&format!("skipped_lines={skipped}")), skipped > 0, "{text}");
    }
}

#[test]
fn ragged_rows_and_repeated_names_are_kept_and_reported() {
    let views = views(&format!("a,a,,a_2\n{}5,6\n1,2,3,4,five\n", "1,2,3,4\n".repeat(20)));
    let last = r#"{"a":5,"a_3":6,"column_3":null,"a_2":null},{"a":1,"a_3":2,"column_3":3,"a_2":4,"_extra":["five"]}]"#;
    assert_has(&json("table", &views), &[last]);
    assert_eq!(notes(&views), "repeated_columns=a_3\nragged_rows=2\nfirst_ragged_line=22\n");
}

#[test]
fn a_stray_quote_swallows_nothing() {
    let rows = value("table", "id\ttitle\n1\t\"Weird\" Al\n2\t\"open\n3\tplain\n");
    assert_eq!(
        rows,
        json!([{"id": 1, "title": "\"Weird\" Al"}, {"id": 2, "title": "\"open"}, {"id": 3, "title": "plain"}])
    );
}

#[test]
fn a_large_table_is_counted_rightly_wherever_its_parts_begin() {
    let text = format!(
        "id,note\n{}",
        lines(40_000, |row| format!("{row},\"first\n7,seems a row\n\"\"and\"\" more\""))
    );
    assert_has(&preview(&text), &["40000 rows", "id: number 0 to 39999"]);
    let rows = value("table", &text);
    assert_eq!(rows[39_999], json!({"id": 39_999, "note": "first\n7,seems a row\n\"and\" more"}));
}

#[test]
fn cells_between_bars_are_a_table() {
    let expected = json!([{"id": 1, "name": "a|b"}, {"id": 2, "name": null}]);
    for text in [
        "## Sheet1\n| id | name |\n| --- | :-: |\n| 1 | a\\|b |\n| 2 | |",
        " id | name\n----+------\n  1 | a\\|b\n  2 |\n(2 rows)\n",
        "+----+------+\n| id | name |\n+----+------+\n|  1 | a\\|b |\n|  2 |      |\n+----+------+\n",
    ] {
        assert_eq!(value("table", text), expected);
        assert!(!notes(&views(text)).contains("ragged"));
    }
}

#[test]
fn a_second_table_is_not_taken_for_rows_of_the_first() {
    let sheet = |name: &str| format!("## {name}\n| id | {name} |\n|---|---|\n{}\n", "| 1 | 2 |\n".repeat(40));
    assert_has(&misfit("table", &(sheet("cost") + &sheet("size"))), &["line 47", "second table"]);
}

#[test]
fn aligned_columns_may_have_spaces_gaps_and_cells_that_overflow() {
    let text = "\
CONTAINER ID   STATUS         PORTS      SIZE
0a1b2c3d4e5f   Up 2 hours     80/tcp       12
1a1b2c3d4e5f   Exited (1)                7000
2a1b2c3d4e5f   Up 3 días      443/tcp       5
3a1b2c3d4e5f   Up 1 second    81/tcp        6
4a1b2c3d4e5f   Up 9 hours and counting  82/tcp  1
";
    let rows = value("table", text);
    assert_eq!(
        rows[1],
        json!({"CONTAINER ID": "1a1b2c3d4e5f", "STATUS": "Exited (1)", "PORTS": null, "SIZE": 7000})
    );
    assert_eq!((&rows[2]["STATUS"], &rows[4]["PORTS"]), (&json!("Up 3 días"), &json!("82/tcp")));
    let frame = value("table", "   name  cost\n0   Ulm   1.5\n1  Bonn   NaN\n2  Kiel  12.0\n");
    assert_eq!(frame[1], json!({"column_1": 1, "name": "Bonn", "cost": null}));
}

#[test]
fn a_row_that_is_still_being_written_is_withheld() {
    for end in ["3,ha", "3,\"half\nof"] {
        let views = running(&format!("id,note\n1,a\n2,b\n{end}"));
        assert_eq!(json("table", &views), r#"[{"id":1,"note":"a"},{"id":2,"note":"b"}]"#);
        assert_eq!(notes(&views), format!("withheld_bytes={}\n", end.len()));
    }
}

#[test]
fn the_preview_has_every_column_and_the_rows_that_stand_out() {
    let row = |row: usize| {
        let state = if row % 1000 == 500 { "failed" } else { "paid" };
        let region = if row == 77 { "moon" } else { ["eu", "us"][row % 2] };
        format!("{row},2027-01-{:02},{region},{state},{}", row % 28 + 1, if row == 9 { "" } else { "2.5" })
    };
    let text = format!("id,day,region,state,cost\n{}KeyError: 'tenant'\n", lines(3000, row));
    let parts = [
        "3000 rows",
        "id: number 0 to 2999",
        "day: date 2027-01-01 to 2027-01-28",
        "eu (1500), us (1499), moon (1)",
        "1 gap",
        "502:500,2027-01-25,eu,failed,2.5 [state: failed, +2 like it]",
        "79:77,",
        "3002:KeyError: 'tenant'",
    ];
    assert_has(&preview(&text), &parts);
    assert_has(&views(&text).preview(2048).first_call.json(), &[r#"select(.\"state\" == \"failed\")"#]);
}

#[test]
fn a_wide_table_names_its_columns_as_far_as_there_is_room() {
    let row = |cell: fn(usize) -> String| (0..500).map(cell).collect::<Vec<_>>().join(",") + "\n";
    let text = row(|column| format!("sensor_{column}")) + &row(|column| column.to_string()).repeat(5);
    assert_has(&preview(&text), &["500 columns", "#sensor_90,", "more"]);
}

#[test]
fn long_names_are_kept_once_and_refused_where_each_row_would_repeat_them() {
    let header = (0..200).map(|column| format!("{}{column}", "n".repeat(250))).collect::<Vec<_>>().join(",");
    let text = format!("{header}\n{}", format!("1{}\n", ",1".repeat(199)).repeat(6000));
    let views = views(&text);
    assert_eq!(views.kind().name, "table");
    assert!(views.input().tree().is_ok());
    assert!(views.memory() < 12 * text.len());
    assert_has(&views.input().spelled_out().err().unwrap().message, &["256 MiB", "use jq"]);
}

#[test]
fn rows_without_a_whole_header_say_what_they_lack() {
    let rows = lines(50, |row| format!("{row},north,2.5"));
    for text in [rows.clone(), format!("region,cost\n{rows}")] {
        let views = views(&text);
        assert_eq!(views.kind().name, "log");
        assert_has(&format!("{:?}", views.misfit()), &["table", "a name for each column"]);
    }
}

#[test]
fn short_rows_that_would_fill_the_memory_are_refused() {
    let header = (0..200).map(|column| format!("n{column}")).collect::<Vec<_>>().join(",");
    let full_rows = format!("1{}\n", ",1".repeat(199)).repeat(500);
    let text = format!("{header}\n{full_rows}{}", "1,1\n".repeat(100_000));
    assert_has(&misfit("table", &text), &["limit", "256 MiB"]);
}
