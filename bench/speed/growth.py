"""How time and memory grow with load, with the pages of an answer, and with size."""

import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from harness.home import SPILL, Home, text_result
from harness.stdio import Json
from speed import inputs
from speed.bench import Bench, agree, resident_mib
from speed.finding import two_versions
from speed.fronts import Question, asking
from speed.inputs import MB, Input
from speed.report import Report, ms, times

PARALLEL_QUERIES = 10
QUERY_SECONDS = 2
# What each operation is tried on, and how it is asked.
OPERATIONS: list[tuple[str, Json]] = [
    (inputs.TRACE, {"op": "read", "line_offset": -50}),
    (inputs.TRACE, {"op": "grep", "pattern": r"\bOSError\b"}),
    (inputs.TRACE, {"op": "grep", "pattern": r"(\w+)\.py", "group": True}),
    (inputs.TRACE, {"op": "outline"}),
    (inputs.TRACE, {"op": "jq", "jq_expr": "length", "slurp": True}),
    (inputs.DOCUMENT, {"op": "search", "query": "enable gzip decompression"}),
    (inputs.CODE, {"op": "diff"}),
    *((kind, {"op": "outline"}) for kind in [inputs.DIFF, inputs.CODE, inputs.DOCUMENT, inputs.TREE]),
    (inputs.API_MODELS, {"op": "schema"}),
    *(
        (kind, {"op": "jq", "jq_expr": "length"})
        for kind in [inputs.API_MODELS, inputs.TABLE, *inputs.CONVERTED]
    ),
]


def parallel(bench: Bench, report: Report) -> None:
    source = inputs.make(inputs.TRACE, 5 * MB)
    with bench.home() as home, ExitStack() as stack:
        tools = home.tools({"large": text_result(source.text())})
        idle = home.tools({"unused": {}})
        caller = stack.enter_context(home.connect(SPILL, tools))
        askers = [stack.enter_context(home.connect(SPILL, idle)) for _ in range(PARALLEL_QUERIES)]
        (home.path / "empty.json").write_text("[]")
        identifier = home.put(home.path / "empty.json")

        def count_to(asker: int, steps: int) -> tuple[bool, float]:
            program = f"reduce range({steps}) as $n (0; . + 1)"
            reply = askers[asker].call("spill_explore", id=identifier, jq_expr=program)
            return reply.text.split()[-1] == str(steps), reply.seconds

        def call_after_a_pause() -> float:
            time.sleep(0.2)
            return caller.call("large").seconds

        steps = round(10**7 * QUERY_SECONDS / count_to(0, 10**7)[1])
        usual = statistics.median(call_after_a_pause() for _ in range(15))
        with ThreadPoolExecutor(PARALLEL_QUERIES) as threads:
            queries = [threads.submit(count_to, asker, steps) for asker in range(PARALLEL_QUERIES)]
            meanwhile = statistics.median(call_after_a_pause() for _ in range(15))
            answered = sum(query.result()[0] for query in queries)
    work = f"Ten parallel queries of {QUERY_SECONDS} s each"
    report.target(work, "all answered", f"{answered} answered", answered == PARALLEL_QUERIES)
    report.within(f"A call of 5 MB meanwhile, beside its usual {ms(usual)} ms", 3, meanwhile / usual)


def paging(bench: Bench, report: Report) -> None:
    source = inputs.make(inputs.API_MODELS, 20 * MB)
    with bench.home() as home, home.connect(SPILL, home.tools({"unused": {}})) as client:
        arguments = {"id": home.put(source.file), "jq_expr": ".services[].operations[] | {name, http}"}
        seconds: list[float] = []
        while not seconds or arguments["cursor"]:
            reply = client.call("spill_explore", **arguments)
            arguments["cursor"] = json.loads(reply.text.partition("\n")[0]).get("cursor")
            seconds.append(reply.seconds)
    agree("the answer being long", len(seconds) > 50, True)
    # One page is too quick to time once.
    early, late = statistics.median(seconds[1:10]), statistics.median(seconds[-10:-1])
    cells = [str(len(seconds)), ms(seconds[0]), ms(seconds[1]), ms(early), ms(late), ms(sum(seconds))]
    columns = ["Pages", "First", "Second", "Second to tenth, median", "Last nine, median", "All"]
    report.table("Pages of a jq answer on 20 MB (ms)", columns, [cells])
    report.within("The last pages of a long jq answer beside the second and next ones", 2, late / early)


def _peak_of_workers(home: Home) -> float:
    children = Path(f"/proc/{home.status()['pid']}/task").glob("*/children")
    return max(resident_mib(int(pid), "VmHWM") for file in children for pid in file.read_text().split())


def _cost(bench: Bench, sources: tuple[Input, ...], arguments: Json) -> tuple[float, float]:
    """The least time of three first pages, and the worker's peak memory."""
    costs = []
    for _ in range(3):
        with bench.home() as home, asking(bench, home, SPILL, *sources) as ask:
            seconds = ask(Question(arguments, [], one_page=True, other=len(sources) > 1))[1]
            costs.append((seconds, _peak_of_workers(home)))
    return min(costs)


def scale(bench: Bench, report: Report) -> None:
    rows = []
    growths = []
    for kind, arguments in OPERATIONS:
        if not bench.kinds([kind]):
            continue
        costs = []
        # jq reads at most 16 MiB of TOML.
        small = 3 * MB // 2 if kind == inputs.TOML else 5 * MB
        for size in [small, 10 * small]:
            with tempfile.TemporaryDirectory() as folder:
                is_diff = arguments["op"] == "diff"
                sources = two_versions(Path(folder), size) if is_diff else (inputs.make(kind, size),)
                costs.append(_cost(bench, sources, arguments))
        (small_s, small_mib), (large_s, large_mib) = costs
        work = f"{'group' if 'group' in arguments else arguments['op']} on {kind}"
        growths.append((large_s / small_s, large_mib / small_mib, work))
        memory = [f"{small_mib:.0f}", f"{large_mib:.0f}", times(large_mib / small_mib)]
        rows.append([work, ms(small_s), ms(large_s), times(large_s / small_s), *memory])
    columns = ["Work", "Small (ms)", "Large (ms)", "Time", "Small (MiB)", "Large (MiB)", "Memory"]
    report.table("Ten times the size: from 5 MB, or 1.5 MB of TOML", columns, rows)
    time_growth, _, work = max(growths)
    report.within(f"Time at ten times the size, worst case ({work})", 12, time_growth)
    _, memory_growth, work = max(growths, key=lambda growth: growth[1])
    work = f"Memory at ten times the size, worst case ({work})"
    report.target(work, "at most 12x", times(memory_growth), memory_growth <= 12)
