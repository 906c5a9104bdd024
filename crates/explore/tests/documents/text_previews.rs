use spill_explore::overview;

use crate::support::*;

/// 30,000 lines, with `odd` as line 20,001.
fn with_odd(odd: &str, line: impl Fn(usize) -> String) -> String {
    lines(30_000, |index| if index == 20_000 { odd.into() } else { line(index) })
}

#[track_caller]
fn assert_stands_out(odd: &str, line: impl Fn(usize) -> String) {
    assert_has(&preview(with_odd(odd, line)), &[&format!("\n20001:{odd}\n")]);
}

#[test]
fn the_ends_and_the_odd_line_are_shown_with_their_numbers() {
    let overview = overview(with_odd("replica lag 912s on shard 4", log_line).as_bytes(), None, 2048);
    assert_eq!(overview.lines, 30_000);
    let ends = [format!("\n1:{}\n", log_line(0)), format!("\n30000:{}\n", log_line(29_999))];
    assert_has(&overview.preview, &[&ends[0], "\n20001:replica lag 912s on shard 4\n", &ends[1]]);
}

#[test]
fn a_line_stands_out_by_a_word_or_a_status() {
    assert_stands_out("2024-05-02T10:00:00Z INFO worker-1 GET /items/5 200 3ms served stale", log_line);
    assert_stands_out("2024-05-02T10:00:00Z INFO worker-1 GET /items/5 418 3ms", log_line);
    assert_stands_out("2024-05-02T10:00:00Z INFO worker-1 GET /admin/5 200 3ms", log_line);
    assert_stands_out("10:00:00 订单77处理挂起", |index| {
        format!("10:00:{:02} 订单{index}处理成功", index % 60)
    });
}

#[test]
fn a_line_stands_out_when_every_line_is_unique() {
    assert_stands_out("Blocking waiting for file lock", |index| {
        format!("   Compiling {} v1.{index}.0", name(index))
    });
    assert_stands_out("test a::b ... ignored, needs a database", |index| {
        format!("test {}::{} ... ok", name(index / 9), name(index))
    });
}

#[test]
fn a_server_error_stands_out_among_client_errors() {
    let line = |index: usize, status: usize| {
        format!(
            "10.0.{}.7 - - [02/May/2024:10:00:00 +0000] \"GET /p/{index} HTTP/1.1\" {status} {}",
            index % 250,
            index % 700
        )
    };
    assert_stands_out(&line(5, 502), |index| line(index, [200, 200, 404, 304][index % 4]));
}

#[test]
fn a_failure_is_found_in_text_that_has_no_pattern() {
    let prose = |index: usize| {
        (0..3 + index % 17)
            .map(|word| name((index * 31 + word).pow(2) % if word % 2 == 0 { 61 } else { 99_991 }))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_stands_out("then java.lang.IllegalStateException: pool is closed", prose);
}

#[test]
fn harmless_mentions_do_not_crowd_out_a_failure() {
    let line = |index: usize| match index % 5 {
        0 => format!("test {}::handles_error_{} ... ok", name(index), name(index + 1)),
        1 => format!("  ✓ throws Error: {} is invalid", name(index)),
        2 => format!("{}: 0 failed, errors=0, \"error\": null", name(index)),
        3 => format!("   Compiling thiserror-{} src/error.rs", name(index)),
        _ => format!("raise ValueError({})", name(index)),
    };
    let preview =
        overview(with_odd("sync: 0 failed, errors=3, \"error\": null 2 failed", line).as_bytes(), None, 400)
            .preview;
    assert_has(&preview, &["\n20001:"]);
}

#[test]
fn a_rare_failure_comes_before_a_routine_one_which_is_counted() {
    let line = |index: usize| {
        if index % 10 == 5 { format!("ERROR retrying request {index}") } else { log_line(index) }
    };
    let preview = preview(with_odd("ERROR disk quota reached on /data", line));
    assert_has(&preview, &["\n20001:ERROR disk quota", "\n6:ERROR retrying request 5 [+2999 like it]\n"]);
}

#[test]
fn a_failure_brings_the_lines_that_explain_it() {
    let preview = preview(with_odd("error[E0308]: mismatched types\n  --> src/main.rs:4:9\n   |", |index| {
        if index % 2 == 0 {
            format!("warning: unused variable `{}`", name(index))
        } else {
            format!("  --> src/main.rs:{index}:1")
        }
    }));
    assert_has(&preview, &["\n20001:error[E0308]: mismatched types\n20002:  --> src/main.rs:4:9\n"]);
}

#[test]
fn escapes_and_redrawn_lines_are_gone() {
    let redraws: String = (0..9000).map(|step| format!("\r\x1b[Kdownloading {step}")).collect();
    let preview = preview(format!("\u{feff}start\r\n{redraws}\r\n\x1b[31merror\x1b[0m: b\x08bad\x07\n"));
    assert_eq!(preview, "1:start\n2:downloading 8999\n3:error: bad\n");
}

#[test]
fn one_giant_line_shows_its_ends_and_its_failure() {
    let filler = "lorem ipsum ".repeat(100_000);
    assert_has(
        &preview(format!("BEGIN {filler}FATAL: out of sockets {filler}END")),
        &["1:BEGIN", "FATAL: out of sockets", "END\n"],
    );
}

/// This would not finish if each mention looked at the end of the line.
#[test]
fn a_giant_line_of_mentions_and_blank_space_is_previewed() {
    let line = "error 0 ".repeat(200_000) + "FATAL: no disk" + &" ".repeat(2_000_000);
    assert_has(&preview(line), &["FATAL: no disk\n"]);
}
