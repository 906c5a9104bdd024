//! Texts that only resemble data.

use crate::support::*;

#[test]
fn a_log_with_commas_colons_or_columns_stays_a_log() {
    let forms: [fn(usize) -> String; 12] = [
        |n| format!("10:00:00 GET /items/{n} body: [{{\"id\":{n}}}]"),
        |n| format!("INFO: {{id: {n}, a: 1, b: 2, c: 3, d: 4, e: 5, f: 6, g: 7, h: 8, i: 9, j: 0}}"),
        |n| format!("2027-01-02 10:00:{:02},123 INFO job {n} done", n % 60),
        |n| format!("2027-01-02T10:00:00Z,INFO,worker,{n}"),
        |n| format!("INFO | worker-{n} | started"),
        |n| format!("INFO      worker    step {n}"),
        |n| format!("ok  \texample.org/pkg{n}\t0.0{n}s"),
        |n| format!("INFO: step {n} done"),
        |n| format!("Step {n}: compiled, linked, signed"),
        |n| format!("src/main.rs:{n}: warning: unused"),
        |n| format!("level=info step={n} msg=\"done\""),
        |n| format!("[worker] {{'step': {n}}}"),
    ];
    for form in forms {
        for title in ["", "Starting the build, please wait\n"] {
            let text = format!("{title}{}ERROR disk full\n{}", lines(300, form), lines(300, form));
            assert_eq!(views(&text).kind().name, "log", "{title}{}", form(0));
        }
    }
}

#[test]
fn a_run_that_printed_data_and_then_failed_keeps_its_failure() {
    let traceback =
        "Traceback (most recent call last):\n  File \"job.py\", line 3, in <module>\nKeyError: 'tenant'\n";
    for data in [
        format!("id,size\n{}", lines(900, |n| format!("{n},{n}"))),
        format!("NAME    SIZE\n{}", lines(900, |n| format!("a{n:<7}{n}"))),
        lines(900, |n| format!("{{'step': {n}}}")),
        lines(900, |n| format!("item{n}:\n  size: {n}")),
        lines(200_000, |n| format!("item{n}:\n  size: {n}")),
        lines(200_000, |n| format!("item{n} = {n}")),
        format!("<all>\n{}</all>\n", lines(900, |n| format!("<item size='{n}'/>"))),
        format!("<html><body>\n{}</body></html>\n", lines(900, |n| format!("<p>Item {n} is in stock.</p>"))),
    ] {
        assert_has(&preview(&(data + traceback)), &["KeyError: 'tenant'"]);
    }
    for data in [format!("| a | b |\n|--|--|{}", "\n| 1 | 2 |".repeat(900)), "<html><p>Text</html>".into()] {
        assert_has(&preview(&(data + "ls: cannot access 'x': No such file\n")), &["cannot access"]);
    }
}

#[test]
fn rows_without_a_header_of_names_are_no_table() {
    for row in ["7,8,9", "ann,admin,7", "2027-01-02,eu,open", "/usr/bin,/usr/lib", "web-7,eu,open"] {
        let text = lines(50, |n| row.replace('7', &n.to_string()));
        assert_ne!(views(&text).kind().name, "table", "{row}");
    }
}

#[test]
fn broken_json_is_not_yaml() {
    for title in ["", "result:\n"] {
        let text =
            format!("{title}{{\n // all\n \"rows\": [{}]}}", lines(50, |n| format!(" {{\"id\": {n}}},")));
        assert_has(&notes(&views(&text)), &["input=lines"]);
    }
}

#[test]
fn documents_are_not_data() {
    let prose = lines(200, |n| format!("This is sentence {n} of the text, and it goes on for a while.\n"));
    for text in [
        format!("---\ntitle: Notes\ntags: [a, b]\n---\n\n# Notes\n\n{prose}"),
        format!("# Changes\n\n{}", lines(200, |n| format!("- Fix: the bug number {n}"))),
        format!("# Sizes\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n{prose}"),
        format!("<p align=\"center\"><a href=\"x\"><img src=\"y\"></a></p>\n\n## Use\n\n{prose}"),
        format!("<document>\n{prose}</document>\n"),
    ] {
        assert_eq!(views(&text).input().notes.len(), 1, "{}", &text[..40]);
        assert_has(&notes(&views(&text)), &["input=lines"]);
    }
}

#[test]
fn a_sentence_may_introduce_the_data() {
    let introduction = "Here is the raw content:\nContents of https://example.org/file:\n";
    for (kind, data) in [
        ("python", "[{'a': 1}]"),
        ("yaml", "a:\n  b: 1\n"),
        ("toml", "[a]\nb = 1\n"),
        ("xml", "<?xml version='1.0'?><a>1</a>"),
        ("html", "<!doctype html><p>1"),
        ("table", "a,b\n1,2\n"),
    ] {
        let text = format!("{introduction}{data}");
        assert_eq!(value(kind, &text), value(kind, data));
        assert_has(&notes(&views(&text)), &["Here is the raw content"]);
        assert_eq!(value(kind, &format!("```{kind}\n{}\n```\n", data.trim_end())), value(kind, data));
    }
}
