//! Which lines are alike.

use spill_explore::kinds::{Outliner, log};
use spill_proto::{Operation, Question};

use crate::support::*;

/// The counts of the patterns, commonest first.
fn counts(text: &str) -> Vec<usize> {
    let Outliner::Patterns(find) = log::KIND.outline else { panic!("a log's outline is its patterns") };
    find(text.as_bytes()).iter().map(|pattern| pattern.count).collect()
}

#[track_caller]
fn assert_alike(line: impl Fn(usize) -> String) {
    assert_eq!(counts(&lines(120, &line)), [120], "{}", lines(3, &line));
}

#[track_caller]
fn assert_distinct(messages: &[&str]) {
    let text = lines(20 * messages.len(), |index| {
        format!("2027-01-02 10:00:{:02} INFO {}", index % 60, messages[index % messages.len()])
    });
    assert_eq!(counts(&text), vec![20; messages.len()], "{messages:?}");
}

#[test]
fn values_do_not_split_a_message() {
    let user = |index: usize| ["root", "root", "root", "git", "test9", "www-data"][index % 6];
    let month = |index: usize| ["Jan", "Feb"][index / 60];
    assert_alike(|n| {
        format!("{} 10 06:55:46 lab sshd[{n}]: Failed password for {} from 10.0.0.{n}", month(n), user(n))
    });
    assert_alike(|n| format!("session opened for user {}", ["alice", "bob"][n % 2]));
    assert_alike(|n| format!("rejected host={}.example.org state=\"{}\"", name(n % 3), name(n % 2)));
    assert_alike(|n| format!("   Compiling {} v1.{n}.0", if n == 7 { "tracing".into() } else { name(n) }));
    assert_alike(|n| format!("status installed {}:{} 1.2+dfsg-{n}", name(n), ["all", "amd64"][n % 2]));
    assert_alike(|n| format!("cannot find '{} {}' in /srv/{}?a={}", name(n), name(n + 1), name(n), name(n)));
    assert_alike(|n| format!("deleting {}", "blk_7 ".repeat(n % 5 + 1)));
    assert_alike(|n| format!("  ✓ {}", lines(n % 4 + 1, |word| name(n + word)).replace('\n', " ")));
    assert_alike(|n| format!("用户{}登录成功，耗时{n}毫秒", name(n % 9)));
    assert_alike(|n| format!("\x1b[32mdone\x1b[0m in {n} {}\r", ["ms", "s"][n % 2]));
}

#[test]
fn different_messages_do_not_merge() {
    assert_distinct(&["session opened for user root", "session closed for user root"]);
    assert_distinct(&[
        "worker 1 started",
        "worker 1 stopped",
        "worker 1 paused",
        "worker 1 resumed",
        "worker 1 ready",
    ]);
    assert_distinct(&[
        "install a1 1.0",
        "configure a1 1.0",
        "remove a1 1.0",
        "purge a1 1.0",
        "upgrade a1 1.0",
    ]);
    assert_distinct(&[
        "unable to bind the socket",
        "unable to drain the socket",
        "unable to flush the socket",
        "unable to poll the socket",
    ]);
    assert_distinct(&[
        "GET /items/1 200 3ms",
        "GET /items/1 404 3ms",
        "GET /items/1 503 3ms",
        "PUT /items/1 200 3ms",
    ]);
    assert_distinct(&["sync: 0 failed", "sync: 2 failed"]);
    assert_distinct(&[
        "raised KeyError: 'a'",
        "raised ValueError: 'a'",
        "raised TypeError: 'a'",
        "raised OSError: 'a'",
    ]);
    assert_distinct(&["订单1处理成功", "订单1处理挂起"]);
}

#[test]
fn a_log_in_which_every_line_has_its_own_name_is_counted_truly() {
    let text = lines(9000, |index| match index {
        8000 => "sync of timeout was done".into(),
        8001 => "sync of mail was dropped".into(),
        8002 => "sync of FATAL was done".into(),
        _ if index % 3 == 0 => format!("mail to {} bounced", name(index)),
        _ => format!("sync of {} was done", name(index)),
    });
    assert_eq!(counts(&text), [5999, 2999, 1, 1]);
}

#[test]
fn the_outline_counts_every_line_of_a_text_that_is_read_in_parts() {
    let text = lines(60_000, |index| match index {
        59_990 => "replica lag 912s".into(),
        _ if index % 6 == 1 => format!("cache refreshed for tenant {}", name(index % 7)),
        _ => log_line(index),
    });
    let (status, body) = Stored::new(text).page(&Question::new(Operation::Outline { depth: 0 }));
    let rows =
        [format!("49999\t1:{}", log_line(0)), format!("10000\t2:cache refreshed for tenant {}", name(1))];
    assert_eq!(body, format!("{}\n{}\n1\t59991:replica lag 912s\n", rows[0], rows[1]));
    assert_eq!(status["total"], 3);
}
