"""Tool calls through a proxy: how long they take, and how much memory."""

import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from harness.home import BARE, CTXTUAL, JMUNCH, SPILL, Home, text_result
from harness.stdio import Json, McpClient, Reply
from speed import inputs
from speed.bench import Bench, agree, medians, resident_mib, survives, timed
from speed.inputs import MB, MIB, Input
from speed.report import Report, ms, times

LIBRARY, COMMAND, FILE = "library", "spill run", "file write"
PEERS = [CTXTUAL, JMUNCH]
SMALL = text_result("It is 21 degrees and sunny in Lisbon, with a light wind from the west.")
HANDLES = {CTXTUAL: '"result_id"', JMUNCH: '"handle"', SPILL: "spill_explore"}


def _call_large(proxy: str, client: McpClient) -> Reply:
    reply = client.call("large")
    if proxy != BARE:
        agree(f"{proxy}'s reply being a stub", HANDLES[proxy] in reply.text, True)
    return reply


def _agree_stored(home: Home, stub: str, source: Input) -> None:
    identifier = re.search(r"\b[0-9a-z]{20}\b", stub)
    stored = identifier and home.run("cat", identifier[0])
    agree(f"the stored copy of {source} being exact", stored == source.file.read_bytes(), True)


def _time_large(bench: Bench, source: Input) -> dict[str, float]:
    with bench.home() as home, bench.library(home) as library, ExitStack() as clients:
        tools = home.tools({"large": text_result(source.text())})
        rivals: dict[str, Callable[[], float]] = {}
        stubs: dict[str, str] = {}

        def through_proxy(proxy: str, client: McpClient) -> float:
            reply = _call_large(proxy, client)
            stubs[proxy] = reply.text[:500]
            return reply.seconds

        def through_library() -> float:
            answer = library.ask("rewrite", file=str(tools / "large"))
            stubs[LIBRARY] = answer["result"]["content"][0]["text"]
            return float(answer["seconds"])

        def through_command() -> float:
            stubs[COMMAND], seconds = timed([home.spill, "run", "--", "cat", source.file], home.env)
            return seconds

        def into_a_file(content: bytes) -> float:
            """The file stays, as a result does, so it needs memory that no earlier round has used."""
            started = time.perf_counter()
            with tempfile.NamedTemporaryFile(dir=home.path, delete=False) as file:
                file.write(content)
            return time.perf_counter() - started

        for proxy in [BARE, SPILL, *PEERS]:
            rival = partial(through_proxy, proxy, clients.enter_context(home.connect(proxy, tools)))
            if survives(proxy in PEERS, rival):
                rivals[proxy] = rival
        rivals |= {LIBRARY: through_library, COMMAND: through_command}
        rivals[FILE] = partial(into_a_file, source.file.read_bytes())
        seconds = medians(rivals, rounds=15, seconds_each=2)
        for front in [SPILL, LIBRARY, COMMAND]:
            # Later rounds may have evicted the earlier ones.
            rivals[front]()
            _agree_stored(home, stubs[front], source)
    return seconds


def large(bench: Bench, report: Report) -> None:
    sources = [inputs.make(kind, size) for size in bench.sizes() for kind in inputs.MAKERS]
    # Smaller results do not spill.
    sources += [source for source in inputs.in_folder(bench.own_inputs) if source.size > 65536]
    columns = [BARE, FILE, SPILL, LIBRARY, COMMAND, *PEERS]
    rows, ratios = [], []
    for source in sources:
        seconds = _time_large(bench, source)
        best = min((seconds[peer] for peer in PEERS if peer in seconds), default=None)
        ratios += [best / seconds[SPILL]] if best else []
        rows.append([str(source), *(ms(seconds.get(c)) for c in columns), times(ratios[-1]) if best else ""])
    report.table("Large call (ms)", ["Input", *columns, "Faster peer / spill wrap"], rows)
    if ratios:
        report.at_least(
            "Large call beside the faster peer, geometric mean", 10, statistics.geometric_mean(ratios)
        )
        report.at_least("Large call beside the faster peer, worst case", 5, min(ratios))


def small(bench: Bench, report: Report) -> None:
    def batch(proxy: str, client: McpClient) -> float:
        replies = [client.call("small") for _ in range(100)]
        agree(proxy, replies[-1].result["content"], SMALL["content"])
        return statistics.median(reply.seconds for reply in replies)

    proxies = [BARE, SPILL, *PEERS]
    with bench.home() as home, ExitStack() as stack:
        tools = home.tools({"small": SMALL})
        clients = {proxy: stack.enter_context(home.connect(proxy, tools)) for proxy in proxies}
        seconds = medians({p: partial(batch, p, clients[p]) for p in proxies}, rounds=31, seconds_each=1)
    report.table("Small call (ms)", proxies, [[ms(seconds[proxy]) for proxy in proxies]])
    report.at_least("Small call beside jmunch-mcp", 2, seconds[JMUNCH] / seconds[SPILL])


def _as_blocks(array: str) -> Json:
    """As Python's servers send a list."""
    items = json.loads(array)
    blocks = [{"type": "text", "text": json.dumps(item)} for item in items]
    return {"content": blocks, "structuredContent": {"result": items}}


def memory(bench: Bench, report: Report) -> None:
    rows = []
    for size, as_blocks, proxies in [
        (10 * MB, False, [SPILL, *PEERS]),
        (60 * MB, False, [SPILL]),
        (10 * MB, True, [SPILL]),
    ]:
        text = inputs.make(inputs.RECORDS, size).text()
        result, form = (
            (_as_blocks(text), "a block for each record") if as_blocks else (text_result(text), "one block")
        )
        with bench.home() as home:
            tools = home.tools({"small": SMALL, "large": result})
            message = (tools / "large").stat().st_size / MIB
            for proxy in proxies:
                with home.connect(proxy, tools) as client:
                    client.call("small")
                    pid = client.process.pid
                    idle, own = resident_mib(pid), resident_mib(pid, "RssAnon")
                    for _ in range(2):
                        _call_large(proxy, client)
                    time.sleep(3 if proxy == SPILL else 0.2)
                    peak, own_after = resident_mib(pid, "VmHWM"), resident_mib(pid, "RssAnon")
                rows.append([proxy, form, *(f"{mib:.1f}" for mib in [message, idle, peak, own, own_after])])
                if proxy == SPILL:
                    cap = 2 * message + 16
                    report.target(
                        f"Proxy memory with {message:.0f} MiB, {form}: idle, peak, kept afterwards",
                        f"under 8, {cap:.0f} and 2 MiB",
                        f"{idle:.1f}, {peak:.0f} and {own_after - own:.1f} MiB",
                        idle < 8 and peak < cap and own_after - own < 2,
                    )
    columns = [
        "Proxy",
        "Result",
        "Message",
        "Idle",
        "Peak",
        "Heap and stack, idle",
        "Heap and stack, afterwards",
    ]
    report.table("Proxy memory (MiB resident)", columns, rows)
