"""Questions on a fresh result, beside the tools that a shell user would run once per question."""

import json
import statistics
from collections.abc import Callable, Mapping
from functools import partial

from harness import peers
from harness.home import SPILL
from speed import inputs
from speed.bench import Bench, agree, in_turn, medians, settle, timed
from speed.fronts import FRONTS, Answer, Ask, Question, fresh
from speed.inputs import MB, Input
from speed.report import Report, ms, times

PROGRAMS = {
    inputs.RECORDS: [
        '[.[] | select(.status == "refunded" and .amount > 500000)] | length',
        "map(.amount) | add",
        "group_by(.region) | map({region: .[0].region, orders: length})",
        "max_by(.amount) | .amount",
        ".[] | select(.id == 417) | {email: .customer.email, tags}",
    ],
    inputs.API_MODELS: [
        '[.services[].operations[] | select(.http.method == "DELETE")] | length',
        "[.services[].shapes[].type] | unique",
        ".services | map({id: .metadata.serviceId, n: (.operations | length)}) | sort_by(-.n, .id) | .[:3]",
        '[.services[].shapes[] | select(.type == "structure") | .members | length] | max',
        '[.services[].operations[] | select(.name | startswith("Create")) | .errors | length] | add',
    ],
}
PATTERNS = {
    inputs.LOG: ["code=7F3A", "(?i)timeout", "FATAL|panicked", r"from \d+\.\d+\.\d+\.\d+", "segfault"],
    inputs.TRACE: ["except OSError", "(?i)warning", "import sys|import os", r"class \w+Error\(", "segfault"],
}


def _race(
    bench: Bench,
    source: Input,
    questions: list[Question],
    tools: Mapping[str, list[str]],
    meaning: Callable[[str], object],
) -> tuple[dict[str, float], dict[str, float]]:
    """The median time of each rival for the first question, and for all. The last tool's answers count."""

    def with_spill(front: str) -> list[Answer]:
        with fresh(bench, front, source) as ask:
            return [ask(question) for question in questions]

    def with_tool(command: list[str]) -> list[Answer]:
        return [timed([*command, *question.command_arguments, source.file], {}) for question in questions]

    settle(source.file)
    rivals = {front: partial(with_spill, front) for front in FRONTS}
    rivals |= {name: partial(with_tool, command) for name, command in tools.items()}
    samples = in_turn(rivals, rounds=7, seconds_each=0.7)
    for name, rounds in samples.items():
        for question, (text, _), (right, _) in zip(
            questions, rounds[0], samples[[*tools][-1]][0], strict=True
        ):
            agree(f"{name} on {source} with {question.command_arguments}", meaning(text), meaning(right))
    first = {name: statistics.median(r[0][1] for r in rounds) for name, rounds in samples.items()}
    total = {
        name: statistics.median(sum(s for _, s in r) for r in rounds) for name, rounds in samples.items()
    }
    return first, total


def _cells(first: dict[str, float], total: dict[str, float], peer: str) -> list[str]:
    ratio = f"{times(total[peer] / total[SPILL])} ({times(first[peer] / first[SPILL])})"
    return [*(f"{ms(total[name])} ({ms(first[name])})" for name in total), ratio]


def jq(bench: Bench, report: Report) -> None:
    tools = {name: [peers.program(name), "-c"] for name in ["qj", "jaq", "jq"]}
    rows = []
    for size in bench.sizes(20 * MB):
        for kind, programs in PROGRAMS.items():
            source = inputs.make(kind, size)
            questions = [Question({"op": "jq", "jq_expr": program}, [program]) for program in programs]
            first, total = _race(bench, source, questions, tools, json.loads)
            rows.append([str(source), *_cells(first, total, "qj")])
            if size == 20 * MB:
                report.at_least(f"Five jq questions beside qj: {source}", 3, total["qj"] / total[SPILL])
                report.at_least(f"The first of them alone: {source}", 1, first["qj"] / first[SPILL])
    columns = ["Input", *FRONTS, *tools, "qj / spill wrap"]
    report.table("Five jq questions (ms; in brackets the first alone)", columns, rows)


def _line_numbers(matches: str) -> list[int]:
    return sorted({int(line.partition(":")[0]) for line in matches.split("\n") if line})


def grep(bench: Bench, report: Report) -> None:
    tools = {"ripgrep": [peers.program("rg"), "-n"]}
    rows = []
    for size in bench.sizes(30 * MB):
        for kind, patterns in PATTERNS.items():
            source = inputs.make(kind, size)
            questions = [Question({"op": "grep", "pattern": pattern}, [pattern]) for pattern in patterns]
            first, total = _race(bench, source, questions, tools, _line_numbers)
            rows.append([str(source), *_cells(first, total, "ripgrep")])
            if size == 30 * MB:
                report.at_least(f"Five greps beside ripgrep: {source}", 2, total["ripgrep"] / total[SPILL])
    columns = ["Input", *FRONTS, *tools, "ripgrep / spill wrap"]
    report.table("Five greps (ms; in brackets the first alone)", columns, rows)


def read(bench: Bench, report: Report) -> None:
    def fifty_lines(ask: Ask, lines: list[str], offset: int) -> float:
        flags = ["--line-offset", str(offset), "--limit", "50"]
        text, seconds = ask(
            Question({"op": "read", "line_offset": offset, "limit": 50}, flags, one_page=True)
        )
        agree(f"read at line {offset}", text, "\n".join(lines[offset : offset + 50]) + "\n")
        return seconds

    rows, ratios = [], []
    for kind in PATTERNS:
        source = inputs.make(kind, max(bench.sizes()))
        lines = source.text().split("\n")
        for front in FRONTS:
            with fresh(bench, front, source) as ask:
                at_start, near_end = (partial(fifty_lines, ask, lines, at) for at in [0, len(lines) - 100])
                cold = near_end()
                warm = medians({"start": at_start, "end": near_end}, rounds=101, seconds_each=0.2)
            ratios.append(warm["end"] / warm["start"])
            rows.append([str(source), front, ms(cold), ms(warm["start"]), ms(warm["end"]), times(ratios[-1])])
    columns = ["Input", "Through", "Near the end, cold", "At the start", "Near the end", "End / start"]
    report.table("Reading 50 lines (ms)", columns, rows)
    report.within("`read` near the end beside `read` at the start, worst case", 2, max(ratios))
