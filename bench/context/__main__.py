"""Runs real programs, passes their output through each proxy, and counts what it takes to reach an answer."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import mean

from context import held_out, kinds, tuning
from context.readers import (
    CONTEXT_MODE,
    FOLLOW_UPS,
    TRUNCATION,
    Cost,
    read,
    read_truncated,
    read_with_context_mode,
)
from context.task import Case, Task
from harness.home import Home, text_result
from speed.__main__ import build

SETS = {"kinds": kinds.TASKS, "tuning": tuning.TASKS, "held-out": held_out.TASKS}
READERS = [*FOLLOW_UPS, CONTEXT_MODE, TRUNCATION]
# Below spill's default threshold, a result would pass whole.
MIN_OUTPUT = 65_536

Row = tuple[Task, Case, dict[str, Cost]]


def make(task: Task) -> Case | None:
    if missing := [program for program in task.needs if not shutil.which(program)]:
        print(f"SKIPPED {task.name}: no {', '.join(missing)} on PATH", file=sys.stderr)
        return None
    with tempfile.TemporaryDirectory(prefix="task-") as folder:
        case = task.make(Path(folder))
    if len(case.output.encode()) <= MIN_OUTPUT or task.kind != "question" and case.answer not in case.output:
        print(f"SKIPPED {task.name}: its output is short or lacks the answer", file=sys.stderr)
        return None
    return case


def measure(home: Home, cases: list[tuple[Task, Case]]) -> list[Row]:
    outputs = [
        {
            f"tool{index}_{nth}": text_result(text)
            for nth, text in enumerate([case.earlier, case.output])
            if text
        }
        for index, (_, case) in enumerate(cases)
    ]
    tools = home.tools({name: result for results in outputs for name, result in results.items()})
    rows = [
        (task, case, {TRUNCATION: read_truncated(case), CONTEXT_MODE: read_with_context_mode(case)})
        for task, case in cases
    ]
    for proxy in FOLLOW_UPS:
        with home.connect(proxy, tools) as client:
            for results, (_, case, costs) in zip(outputs, rows, strict=True):
                costs[proxy] = read(proxy, client, list(results), case)
    return rows


def print_table(rows: list[Row]) -> None:
    def line(*cells: str) -> None:
        print(f"| {' | '.join(cells)} |")

    def shown(cost: Cost) -> str:
        return f"{cost.calls} / {cost.bytes:,}" if cost.answered else "no answer"

    def share(part: list[bool]) -> str:
        return f"{sum(part)} of {len(part)}"

    line("Task", "Kind", "Output", *READERS)
    line(*["---"] * (3 + len(READERS)))
    for task, case, costs in rows:
        size = f"{len(case.output.encode()) // 1000:,} KB"
        line(task.name, task.kind, size, *(shown(costs[reader]) for reader in READERS))
    columns = [[costs[reader] for *_, costs in rows] for reader in READERS]
    failures = [[costs[reader] for task, _, costs in rows if task.kind == "failure"] for reader in READERS]
    line("**Answered**", "", "", *(share([cost.answered for cost in column]) for column in columns))
    at_once = (share([cost.answered and cost.calls == 1 for cost in column]) for column in failures)
    if any(failures):
        line("**Failures found in the first reply**", "", "", *at_once)
    means = (
        f"{mean(c.calls for c in column):.2f} / {mean(c.bytes for c in column):,.0f}" for column in columns
    )
    line("**Mean calls / bytes spent**", "", "", *means)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/context/run", description=__doc__)
    parser.add_argument("--tasks", choices=SETS, help="only these tasks")
    parser.add_argument("--spill", type=Path, help="a prebuilt spill; by default the checkout is built")
    parser.add_argument("--save", type=Path, help="write each task's output to this folder")
    options = parser.parse_args()
    spill = (options.spill or build("spill")).resolve()
    for name in [options.tasks] if options.tasks else SETS:
        cases = [(task, case) for task in SETS[name] if (case := make(task))]
        for task, case in cases if options.save else []:
            (options.save / f"{task.name.replace(' ', '-')}.txt").write_text(case.output)
        print(f"\n## The {name} tasks: calls / context bytes\n")
        with Home(spill) as home:
            print_table(measure(home, cases))


if __name__ == "__main__":
    main()
