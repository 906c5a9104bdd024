//! Programs that would take hours instead of a moment if a step copied or searched its whole state.

use crate::{on_large_stack, parse, run};

const COUNT: usize = 100_000;

fn assert_each_counts_all(programs: &[&str]) {
    let rows: Vec<_> = (0..COUNT).map(|id| format!(r#"{{"id":{id},"key":"k{id}"}}"#)).collect();
    let wide: Vec<_> = (0..COUNT).map(|id| format!(r#""k{id}":1"#)).collect();
    let tree = parse(format!(r#"{{"rows":[{}],"wide":{{{}}}}}"#, rows.join(","), wide.join(",")));
    for program in programs {
        assert_eq!(run(&tree, program, false), (format!("{COUNT}\n"), Ok(None)), "{program}");
    }
}

#[test]
fn a_reduction_changes_its_state_in_place() {
    assert_each_counts_all(&[
        "reduce .rows[] as $r ({}; .[$r.key] += ($r.id? // 0)) | length",
        "reduce .rows[] as $r ({}; . + {($r.key): 1}) | length",
        "reduce .rows[] as $r ({}; .all.ids += [$r.id]) | .all.ids | length",
        "reduce .rows[] as {$key} ({}; if has($key) then . else setpath([$key]; 1) end) | length",
        "reduce .rows[] as $r (\"\"; . + \"x\") | length",
        "reduce .rows[] as $r (.wide; del(.[$r.key]) | .[$r.key + \"x\"] = 1) | length",
        "def key: .key; def put($k): .[$k] = 1; reduce .rows[] as $r ({}; put($r | key)) | length",
        "def ids: [.id]; reduce .rows[] as $r ([]; . + ($r | ids)) | length",
        "def key: .key; reduce .rows[] as $r ({}; .[$r | key] += 1) | length",
        "reduce .rows[] as $r ({}; .[$r.id | type] = (.[$r.id | type] // []) + [$r.id]) | .number | length",
        "reduce .rows[] as $r ({}; {ids: (.ids + [$r.id]), n: (.n + 1)}) | .ids | length",
        "reduce .rows[] as $r ([]; [.[0] + [$r.id], $r]) | .[0] | length",
        "reduce .rows[] as $r ({}; reduce ($r.key, $r.key) as $k (.; .[$k] += 1)) | length",
        "reduce .rows[] as $r ({}; ($r.key | sub(\"k\"; \"\")) as $k | .[$k] = 1) | length",
        "reduce .rows[] as $r ({}; ($r.key | capture(\"(?<n>.+)\").n) as $k | .[$k] = 1) | length",
        "last(foreach .rows[] as $r ({}; .[$r.key] = 1; length))",
        "[fromstream(.rows | tostream)][0] | length",
    ]);
}

#[test]
fn whole_array_builtins_are_not_quadratic() {
    assert_each_counts_all(&[
        ".rows | map({(.key): 1}) | add | length",
        ".rows | map([.]) | add | length",
        ".rows | group_by(.key) | length",
        ".rows | unique | length",
        ".rows | INDEX(.id) | length",
        ".rows | map(.id) - map(.key) | length",
        ".rows | map(.key) | join(\" \") | [match(\"k\"; \"g\").offset] | length",
        ".rows | map(.key) | join(\"é\") | gsub(\"[^k]\"; \"\") | length",
        ".wide | with_entries(.value += 1) | length",
    ]);
}

#[test]
fn editing_many_paths_is_not_quadratic() {
    assert_each_counts_all(&[
        ".rows[].id |= . + 1 | .rows[-1].id",
        "del(.rows[] | select(.id % 2 == 0)) | .rows | length * 2",
        ".wide[] |= empty | (.wide | length) + (.rows | length)",
    ]);
}

#[test]
fn indexing_and_slicing_in_a_loop_cost_the_same_everywhere() {
    on_large_stack(|| {
        assert_each_counts_all(&[
            "[range(.rows | length) as $i | .wide[.rows[$i].key]] | add",
            "[0, .rows] | until(.[1] == []; [.[0] + 1, .[1][1:]]) | .[0]",
        ]);
    });
}
