//! Random programs, for the combinations of syntax that nobody thought of.

use crate::data::{self, Dice};
use crate::differential::Rival;

/// In these, `E` is any expression and `P` a path.
const LEAVES: &[&str] = &[
    ".", ".", ".a", ".b?", ".[]", ".[]?", ".[0]", ".[-1]?", ".[1:]", "..", "1", "2", "0.5", "null", "false",
    "\"a\"", "[]", "{}", "(1, 2)", "empty", "error", "length", "type", "keys?", "tostring", "not", "add",
    "$x", "f",
];
const FORMS: &[&str] = &[
    "E | E",
    "E | E",
    "E, E",
    "E + E",
    "E - E",
    "E == E",
    "E < E",
    "E and E",
    "E or E",
    "E // E",
    "[E]",
    "E?",
    "E[E]?",
    "E[E:E]?",
    "{a: E, b: E}",
    "{(E | tostring): E}",
    "\"\\(E)-\\(E)\"",
    "if E then E else E end",
    "if E then E end",
    "try E catch 7",
    "E as $x | E",
    "E as [$x] | E",
    // Collected, since in jq `?//` catches the `break` of a `first` around it.
    "[E as {a: $x} ?// $x | E]",
    "reduce E as $x (0; E)",
    "foreach E as $x (0; E; E)",
    "def e: E; def f: [e] | length; E",
    "def g(h): h | h; g(E)",
    "def g($x): E; g(E)",
    // These call themselves, so they are not inlined.
    "def g(h; $n): if $n > 0 then h | g(E, h; $n - 1) else E end; g(E; 2)",
    "def g($x): if $x == 9 then x else E as $y | g(9), $y, $x end; g(E)",
    "def g: if type == \"array\" then .[0] | g else E end; E | g",
    "label $out | def g(h): if . == 9 then h else 9 | g(h), E end; g(E, break $out)",
    "skip(1; E)",
    "foreach E as [$x] (E; E)",
    "label $out | E, break $out, E",
    "first(E)",
    "limit(2; E)",
    "[last(E)]",
    "isempty(E)",
    "select(E)",
    "map(E)",
    "map_values(E)",
    "sort_by(E)",
    "group_by(E)",
    "any(E; E)",
    "has(E)",
    "P = E",
    "P |= E",
    "P += E",
    "P //= E",
    "del(P)",
    "path(P)",
    "pick(P)",
];
const PATH_LEAVES: &[&str] =
    &[".", ".a", ".a", ".b", ".a?", ".[]", ".[]?", ".[0]", ".[1]?", "empty", "getpath([\"a\", \"b\"])"];
const PATH_FORMS: &[&str] = &[
    "P | P",
    "P | P",
    "P, P",
    "P // P",
    "select(E)",
    "if E then P else P end",
    "first(P)",
    "limit(2; P)",
    "P?",
    "E as $x | P",
    "def p: P; p",
    "def p(q; $n): if $n > 0 then q | p(q; $n - 1) else P end; p(P; 1)",
    "label $out | P, break $out",
    "skip(1; P)",
];

fn expand(dice: &mut Dice, depth: usize, leaves: &[&str], forms: &[&str]) -> String {
    if depth == 0 || dice.below(5) == 0 {
        return dice.pick(leaves).into();
    }
    let parts = dice.pick(forms).chars().map(|part| match part {
        'E' => format!("({})", expand(dice, depth - 1, LEAVES, FORMS)),
        'P' => format!("({})", expand(dice, depth - 1, PATH_LEAVES, PATH_FORMS)),
        other => other.into(),
    });
    parts.collect()
}

#[test]
fn random_programs_get_jqs_answers() {
    let count = std::env::var("JQ_PROGRAMS").map_or(400, |count| count.parse().unwrap());
    let mut dice = Dice(3);
    let Some(rival) = Rival::on(|| data::anything(&mut dice, 2), 25) else { return };
    let programs =
        (0..count).map(|_| format!("def f: .a?, 3; . as $x | [{}]", expand(&mut dice, 3, LEAVES, FORMS)));
    let differences: Vec<_> =
        programs.filter_map(|program| rival.differs(&program, "\"error\"")).take(12).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
