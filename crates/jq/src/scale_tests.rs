//! Programs that would take hours instead of a moment if a step copied or searched its whole state.
//!
//! Each runs on two sizes of input. What is counted is the bytes allocated, and the steps: each look at a value,
//! and each byte of a text whose characters are counted.

use std::cell::Cell;
use std::ops::ControlFlow;

use crate::{Tree, run};

const SMALL: usize = 500;
const LARGE: usize = 8 * SMALL;
/// Linear work grows 8 times, sorting a little more, and quadratic work 64 times.
const MAX_GROWTH: u64 = 14;

thread_local! {
    static STEPS: Cell<u64> = const { Cell::new(0) };
}

pub fn count_steps(steps: usize) {
    STEPS.set(STEPS.get() + steps as u64);
}

/// The steps and the bytes that `program` takes to arrive at `count`.
fn work(program: &str, count: usize) -> [u64; 2] {
    let rows: Vec<_> = (0..count).map(|id| format!(r#"{{"id":{id},"key":"k{id}"}}"#)).collect();
    let wide: Vec<_> = (0..count).map(|id| format!(r#""k{id}":1"#)).collect();
    let json = format!(r#"{{"rows":[{}],"wide":{{{}}}}}"#, rows.join(","), wide.join(","));
    let tree = Tree::parse(json.clone().into(), 0..json.len()).unwrap();
    let mut answer = Vec::new();
    STEPS.set(0);
    let allocations = allocation_counter::measure(|| {
        let ending = run(&tree, program, false, |output| {
            output.write_json(&mut answer);
            ControlFlow::Continue(())
        });
        assert_eq!(ending, Ok(None), "{program}");
    });
    assert_eq!(String::from_utf8(answer).unwrap(), count.to_string(), "{program}");
    [STEPS.get(), allocations.bytes_total]
}

fn is_quadratic(program: &'static str) -> bool {
    let measure = move || {
        // Compiling the program, and whatever is done only once, would hide the growth.
        work(program, 2);
        let [fixed, small, large] = [2, SMALL, LARGE].map(|count| work(program, count));
        (0..2).any(|nth| {
            large[nth].saturating_sub(fixed[nth])
                > MAX_GROWTH * small[nth].saturating_sub(fixed[nth]).max(SMALL as u64)
        })
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(measure).unwrap().join().unwrap()
}

fn assert_each_counts_all(programs: &[&'static str]) {
    let quadratic: Vec<_> = programs.iter().filter(|program| is_quadratic(program)).collect();
    assert!(quadratic.is_empty(), "{quadratic:#?}");
}

#[test]
fn copying_and_searching_in_a_loop_are_both_noticed() {
    assert!(is_quadratic("reduce .rows[] as $r ([]; [$r] + .) | length"));
    assert!(is_quadratic("[.rows[].id] as $ids | [$ids[] | select(IN($ids[]))] | length"));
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
        ".rows | select(map(.key) | contains(reverse)) | select(inside(.)) | length",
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
    assert_each_counts_all(&[
        "[range(.rows | length) as $i | .wide[.rows[$i].key]] | add",
        "[0, .rows] | until(.[1] == []; [.[0] + 1, .[1][1:]]) | .[0]",
        "def loop($n): if $n == 0 then . else . + [$n] | loop($n - 1) end; (.rows | length) as $n | [] | loop($n) | length",
        "def loop(f): ., (f | loop(f)); (.rows | length) as $n | last(limit($n; 1 | loop(. + 1)))",
        "reduce .rows[] as $r ({}; . * {($r.key): 1}) | length",
        "reduce .rows[] as $r ({}; .[$r.key, $r.key] = 1) | length",
        "reduce .rows[] as $r ({}; .[$r.key]? += 1) | length",
    ]);
}
