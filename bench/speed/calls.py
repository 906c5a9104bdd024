"""Tool calls through a proxy: how long they take, and how much memory."""

import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness.home import BARE, CTXTUAL, JMUNCH, SPILL, Home, text_result
from harness.stdio import Json, McpClient, NoReplyError, Reply
from speed import inputs
from speed.bench import Bench, agree, medians, resident_mib, survives, timed
from speed.inputs import MB, MIB, Input
from speed.report import Report, ms, times

LIBRARY, COMMAND, HOOK, FILE = "library", "spill run", "spill hook", "file write"
# A peer that takes longer than this is not the faster one.
PEER_PATIENCE_S = 8
PEERS = [CTXTUAL, JMUNCH]
SMALL = text_result("It is 21 degrees and sunny in Lisbon, with a light wind from the west.")
HANDLES = {CTXTUAL: '"result_id"', JMUNCH: '"handle"', SPILL: "spill_explore"}


def _call_large(proxy: str, client: McpClient) -> Reply:
    reply = client.call("large")
    if proxy in PEERS and HANDLES[proxy] not in reply.text:
        raise NoReplyError(f"{proxy} stored nothing")
    if proxy != BARE:
        agree(f"{proxy}'s reply being a stub", HANDLES[proxy] in reply.text, True)
    return reply


def _agree_stored(home: Home, stub: str, source: Input) -> None:
    identifier = re.search(r"\b[0-9a-z]{20}\b", stub)
    stored = identifier and home.run("cat", identifier[0])
    agree(f"the stored copy of {source} being exact", stored == source.file.read_bytes(), True)
    if identifier and source.kind in inputs.REAL:
        kind = re.search(r"(?<=\(kind: )\w+|(?<= of )json\b", stub)
        agree(f"the kind of {source}", kind and kind[0], inputs.REAL[source.kind][1])


def _hook_input(home: Home, text: str) -> Path:
    """What Claude Code tells a hook after a tool of a server that is not wrapped."""
    event = {
        "hook_event_name": "PostToolUse",
        "cwd": str(home.path),
        "tool_name": "mcp__hosted__tool",
        "tool_input": {},
        "tool_response": text_result(text)["content"],
    }
    file = home.path / "event.json"
    file.write_bytes(json.dumps(event, ensure_ascii=False).encode())
    return file


def _through_hook(home: Home, event: Path) -> tuple[str, float]:
    return timed([home.spill, "hook", "claude-code"], home.env, event)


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

        def through_hook(event: Path) -> float:
            stubs[HOOK], seconds = _through_hook(home, event)
            return seconds

        def into_a_file(content: bytes) -> float:
            """The file stays, as a result does, so it needs memory that no earlier round has used."""
            started = time.perf_counter()
            with tempfile.NamedTemporaryFile(dir=home.path, delete=False) as file:
                file.write(content)
            return time.perf_counter() - started

        for proxy in [BARE, SPILL, *PEERS]:
            client = clients.enter_context(home.connect(proxy, tools))
            if proxy in PEERS:
                client.patience_s = PEER_PATIENCE_S
            rival = partial(through_proxy, proxy, client)
            if survives(proxy in PEERS, rival):
                rivals[proxy] = rival
        rivals |= {LIBRARY: through_library, COMMAND: through_command}
        rivals[HOOK] = partial(through_hook, _hook_input(home, source.text()))
        rivals[FILE] = partial(into_a_file, source.file.read_bytes())
        seconds = medians(rivals, rounds=11, seconds_each=0.5)
        for front in [SPILL, LIBRARY, COMMAND, HOOK]:
            # Later rounds may have evicted the earlier ones.
            rivals[front]()
            _agree_stored(home, stubs[front], source)
    return seconds


def large(bench: Bench, report: Report) -> None:
    sources = [inputs.make(kind, size) for size in bench.sizes() for kind in bench.kinds(inputs.REAL)]
    # Smaller results do not spill.
    sources += [source for source in inputs.in_folder(bench.own_inputs) if source.size > 65536]
    columns = [BARE, FILE, SPILL, LIBRARY, COMMAND, HOOK, *PEERS]
    rows = []
    beside_pipe: dict[Input, float] = {}
    beside_peer: dict[Input, float] = {}
    for source in sources:
        seconds = _time_large(bench, source)
        beside_pipe[source] = seconds[SPILL] / seconds[BARE]
        best = min((seconds[peer] for peer in PEERS if peer in seconds), default=PEER_PATIENCE_S)
        beside_peer[source] = best / seconds[SPILL]
        ratios = [times(beside_pipe[source]), times(beside_peer[source])]
        rows.append([str(source), *(ms(seconds.get(column)) for column in columns), *ratios])
    report.table("Large call (ms)", ["Input", *columns, "wrap / pipe", "Faster peer / wrap"], rows)

    if scanned := [source for source in sources if source.kind in inputs.SCANNED and source.size >= 5 * MB]:
        worst = max(scanned, key=beside_pipe.__getitem__)
        report.within(
            f"A call of 5 MB or more beside the bare pipe, worst case ({worst})", 4, beside_pipe[worst]
        )
        mean = statistics.geometric_mean(beside_peer[source] for source in scanned)
        report.at_least("The same beside the faster peer, geometric mean", 10, mean)
        worst = min(scanned, key=beside_peer.__getitem__)
        report.at_least(f"The same beside the faster peer, worst case ({worst})", 5, beside_peer[worst])
    if converted := [source for source in sources if source.kind in inputs.CONVERTED]:
        worst = min(converted, key=beside_peer.__getitem__)
        work = (
            f"A call of YAML, TOML, XML, HTML or Python values beside the faster peer, worst case ({worst})"
        )
        report.at_least(work, 1, beside_peer[worst])


def hook(bench: Bench, report: Report) -> None:
    with bench.home() as home:
        event = _hook_input(home, SMALL["content"][0]["text"])
        agree("a hook's output for a small result", _through_hook(home, event)[0], "")
        seconds = medians({HOOK: lambda: _through_hook(home, event)[1]}, rounds=101, seconds_each=1)[HOOK]
    report.target(
        "A hook on a small result, as a whole process", "under 5 ms", f"{ms(seconds)} ms", seconds < 0.005
    )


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
                    own = resident_mib(pid, "RssAnon")
                    for _ in range(2):
                        _call_large(proxy, client)
                    time.sleep(3 if proxy == SPILL else 0.2)
                    peak, own_after = resident_mib(pid, "VmHWM"), resident_mib(pid, "RssAnon")
                rows.append([proxy, form, *(f"{mib:.1f}" for mib in [message, peak, own, own_after])])
                if proxy == SPILL:
                    cap = 2 * message + 16
                    report.target(
                        f"Proxy memory with {message:.0f} MiB, {form}: peak, kept afterwards",
                        f"under {cap:.0f} and 2 MiB",
                        f"{peak:.0f} and {own_after - own:.1f} MiB",
                        peak < cap and own_after - own < 2,
                    )
    columns = [
        "Proxy",
        "Result",
        "Message",
        "Peak",
        "Heap and stack, idle",
        "Heap and stack, afterwards",
    ]
    report.table("Proxy memory (MiB resident)", columns, rows)
