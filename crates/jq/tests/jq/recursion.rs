//! Functions that call themselves.

use crate::{answer, on_large_stack};

/// These run on a test's small stack, which a frame for each round would overflow.
#[test]
fn a_loop_takes_no_stack() {
    for program in [
        "until(. == 100000; . + 1)",
        "last(while(. <= 100000; . + 1))",
        "last(recurse(. + 1; . <= 100000))",
        "reduce limit(100000; repeat(1)) as $one (0; . + $one)",
        "def next: . + 1; def done($n): . == $n; until(done(100000); next)",
        "def up: . as $n | if $n < 100000 then $n + 1 | up end; up",
        "def up: select(. == 100000) // (. + 1 | up); up",
        "def up($n; $by): if $n == 0 then . else . + $by | up($n - 1; $by) end; up(50000; 2)",
        "label $out | repeat(1) as $one | foreach range(infinite) as $n (0; $n; select(. == 100000) | ., break $out)",
    ] {
        assert_eq!(answer("0", program), "100000", "{program}");
    }
}

#[test]
fn other_recursion_goes_deep() {
    on_large_stack(|| {
        assert_eq!(
            answer("0", "def up(step): if . == 100000 then . else step | up(step) end; up(. + 1)"),
            "100000"
        );
        assert_eq!(
            answer("100000", "def depth: if . == 0 then 0 else 1 + (. - 1 | depth) end; depth"),
            "100000"
        );
    });
}

#[test]
fn functions_that_double_at_each_level_compile() {
    let levels: String = (1..=40)
        .map(|level| format!("def f{level}: if . then 1 else f{0} | f{0} end; ", level - 1))
        .collect();
    assert_eq!(answer("true", &format!("def f0: .; {levels} f40")), "1");
}
