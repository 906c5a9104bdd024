"""Questions on a fresh result, beside the tools that a shell user would run once per question."""

import json
import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from harness import peers
from harness.home import SPILL
from speed import inputs
from speed.bench import Bench, agree, in_turn, medians, settle, timed
from speed.fronts import AFTER_STUB, FRONTS, Answer, Ask, Question, fresh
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
    inputs.TRACE: ["except OSError", "(?i)warning", "import sys|import os", r"class \w+Error\(", "segfault"],
    inputs.TABLE: ["N14228,", "(?i),lex,", ",ANC,|,EYW,", r"^2013,2,1,5\d\d,", "segfault"],
    inputs.CODE: [
        "except OverflowError",
        "(?i)fixme",
        "import sys|import os",
        r"\bZeroDivisionError\b",
        "segfault",
    ],
}
# In jq, and as the peer is asked.
TABLE_QUESTIONS = [
    (
        'map(select(.origin == "JFK" and .distance > 2000)) | length',
        "count(*) FROM {} WHERE origin = 'JFK' AND distance > 2000",
    ),
    ("map(.distance) | add", "sum(distance) FROM {}"),
    ("group_by(.carrier) | map(length) | max", "max(n) FROM (SELECT count(*) n FROM {} GROUP BY carrier)"),
    ("max_by(.distance) | .dest", "arg_max(dest, distance) FROM {}"),
    ("map(.dest) | unique | length", "count(DISTINCT dest) FROM {}"),
]
OPERATIONS = {inputs.YAML: ".[].operation[]", inputs.XML: "[.services.service[].operation] | flatten | .[]"}
OPERATION_QUESTIONS = [
    'map(select(.http.method == "DELETE")) | length',
    "map(.name) | unique | length",
    "map(.http.requestUri | length) | max",
    'map(select(.name | test("^Create"))) | length',
    ".[417].name",
]


def _race(
    bench: Bench,
    source: Input,
    questions: list[Question],
    tools: Mapping[str, list[list[str]]],
    meaning: Callable[[str], object],
    fronts: Sequence[str] = FRONTS,
) -> tuple[dict[str, float], dict[str, float]]:
    """The median time of each rival for the first question, and for all. A tool has a command for each
    question, and the last tool's answers count."""

    def with_spill(front: str) -> list[Answer]:
        with fresh(bench, front, source) as ask:
            return [ask(question) for question in questions]

    def with_tool(commands: list[list[str]]) -> list[Answer]:
        return [timed(command, {"HOME": "/nonexistent"}) for command in commands]

    settle(source.file)
    rivals = {front: partial(with_spill, front) for front in fronts}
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


def _commands(start: list[str], arguments: list[str], source: Input) -> list[list[str]]:
    return [[*start, argument, str(source.file)] for argument in arguments]


def _jq_questions(programs: list[str]) -> list[Question]:
    return [Question({"op": "jq", "jq_expr": program}, [program]) for program in programs]


def data(bench: Bench, report: Report) -> None:
    def meaning(answer: str) -> str:
        return answer.strip().strip('"')

    rows = []
    for kind in bench.kinds([inputs.TABLE, *OPERATIONS]):
        if kind == inputs.TABLE:
            source = inputs.make(kind, 20 * MB)
            peer, wanted = "DuckDB", 3
            programs = [program for program, _ in TABLE_QUESTIONS]
            start = [peers.program("duckdb"), "-noheader", "-list", "-c"]
            commands = [
                [*start, "SELECT " + sql.format(f"read_csv('{source.file}')")] for _, sql in TABLE_QUESTIONS
            ]
        else:
            source = inputs.make(kind, 5 * MB)
            peer, wanted = "yq", 10
            programs = [f"[{OPERATIONS[kind]}] | {question}" for question in OPERATION_QUESTIONS]
            commands = _commands([peers.program("yq"), "-p", kind.lower(), "-o", "json"], programs, source)
        first, total = _race(bench, source, _jq_questions(programs), {peer: commands}, meaning)
        rows.append([str(source), peer, *_cells(first, total, peer)])
        report.at_least(f"Five questions beside {peer}: {source}", wanted, total[peer] / total[SPILL])
        if kind == inputs.TABLE:
            report.at_least("The first of them alone", 1, first[peer] / first[SPILL])
    columns = ["Input", "Peer", *FRONTS, "The peer", "Peer / spill wrap"]
    report.table("Five questions on other data (ms; in brackets the first alone)", columns, rows)


def jq(bench: Bench, report: Report) -> None:
    rows = []
    for size in bench.sizes(20 * MB):
        for kind, programs in PROGRAMS.items():
            source = inputs.make(kind, size)
            tools = {name: _commands([peers.program(name), "-c"], programs, source) for name in ["qj", "jq"]}
            first, total = _race(bench, source, _jq_questions(programs), tools, json.loads)
            rows.append([str(source), *_cells(first, total, "qj")])
            if size == 20 * MB:
                report.at_least(f"Five jq questions beside qj: {source}", 10, total["qj"] / total[SPILL])
    columns = ["Input", *FRONTS, "qj", "jq", "qj / spill wrap"]
    report.table("Five jq questions (ms; in brackets the first alone)", columns, rows)


def _line_numbers(matches: str) -> list[int]:
    return sorted({int(line.partition(":")[0]) for line in matches.split("\n") if line[:1].isdigit()})


def grep(bench: Bench, report: Report) -> None:
    fronts = [AFTER_STUB, *FRONTS]
    rows = []
    for size in bench.sizes(30 * MB):
        for kind, patterns in PATTERNS.items():
            source = inputs.make(kind, size)
            questions = [Question({"op": "grep", "pattern": pattern}, [pattern]) for pattern in patterns]
            tools = {"ripgrep": _commands([peers.program("rg"), "-n"], patterns, source)}
            first, total = _race(bench, source, questions, tools, _line_numbers, fronts)
            rows.append([str(source), *_cells(first, total, "ripgrep")])
            if size == 30 * MB:
                report.at_least(f"Five greps beside ripgrep: {source}", 2, total["ripgrep"] / total[SPILL])
    columns = ["Input", *fronts, "ripgrep", "ripgrep / spill wrap"]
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
    for kind in [inputs.TRACE]:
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
