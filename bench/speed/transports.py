"""Calls through a proxy that has HTTP on one side or on both, and results passed by reference."""

import secrets
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from harness import peers
from harness.home import CTXTUAL, SPILL, Home, fixture_server, text_result
from harness.http import HttpClient, listening
from harness.stdio import Conversation, McpClient
from speed import inputs
from speed.bench import Bench, agree, medians, survives
from speed.calls import HANDLES, SMALL
from speed.report import Report, ms, times

DIRECT, MCP_PROXY = "no proxy", "mcp-proxy"
PEERS = [CTXTUAL, MCP_PROXY]
PAIRINGS = ["stdio to HTTP", "HTTP to a command", "HTTP to HTTP"]


def _rivals(home: Home, pairing: str, server: list[str], stack: ExitStack) -> dict[str, Conversation]:
    token, tokens = secrets.token_hex(24), home.path / "tokens"
    tokens.write_text(token)

    def on_stdio(*command: str) -> Conversation:
        return stack.enter_context(McpClient(command, home.env))

    def on_http(command: Callable[[str], list[str]]) -> Conversation:
        return HttpClient(stack.enter_context(listening(command, home.env)), token)

    remote = stack.enter_context(listening(lambda port: [*server, port], home.env))
    url, direct = f"http://127.0.0.1:{remote}/mcp", HttpClient(remote, token)
    ctxtual, mcp_proxy = peers.script(CTXTUAL), peers.script(MCP_PROXY)
    if pairing == "stdio to HTTP":
        return {
            DIRECT: direct,
            SPILL: on_stdio(home.spill, "wrap", "--url", url),
            CTXTUAL: on_stdio(ctxtual, "wrap", url),
            MCP_PROXY: on_stdio(mcp_proxy, "--transport", "streamablehttp", url),
        }
    is_remote = pairing == "HTTP to HTTP"
    ours = ["--url", url] if is_remote else ["--token-file", str(tokens), "--", *server]
    theirs = [url] if is_remote else ["--", *server]
    rivals = {
        DIRECT: direct,
        SPILL: on_http(lambda port: [home.spill, "wrap", "--listen", port, *ours]),
        CTXTUAL: on_http(lambda port: [ctxtual, "wrap", "--http", "--port", port, *theirs]),
    }
    if not is_remote:
        rivals[MCP_PROXY] = on_http(lambda port: [mcp_proxy, "--port", port, *theirs])
    return rivals


def _time(proxy: str, client: Conversation, tool: str, text: str) -> float:
    replies = [client.call(tool) for _ in range(30 if tool == "small" else 1)]
    if tool != "small" and proxy in HANDLES:
        agree(f"{proxy}'s reply being a stub", HANDLES[proxy] in replies[-1].text, True)
    else:
        agree(proxy, replies[-1].text, text)
    return statistics.median(reply.seconds for reply in replies)


def http(bench: Bench, report: Report) -> None:
    sources = [inputs.make(inputs.TRACE, size) for size in bench.sizes()]
    texts = {"small": SMALL["content"][0]["text"]} | {str(s.size): s.text() for s in sources}
    columns, rows, ratios = [DIRECT, SPILL, *PEERS], [], []
    for pairing in PAIRINGS:
        with bench.home() as home, ExitStack() as stack:
            tools = home.tools({tool: text_result(text) for tool, text in texts.items()})
            clients = _rivals(home, pairing, fixture_server(tools), stack)
            for (tool, text), source in zip(texts.items(), ["small", *sources], strict=True):
                rivals = {}
                for proxy, client in clients.items():
                    rival = partial(_time, proxy, client, tool, text)
                    if survives(proxy in PEERS, rival):
                        rivals[proxy] = rival
                seconds = medians(rivals, rounds=15, seconds_each=2)
                best = min((seconds[peer] for peer in PEERS if peer in seconds), default=None)
                ratios += [best / seconds[SPILL]] if best else []
                cells = [ms(seconds.get(proxy)) if proxy in clients else "" for proxy in columns]
                rows.append([pairing, str(source), *cells, times(ratios[-1]) if best else ""])
    report.table("Calls over HTTP (ms)", ["Way", "Result", *columns, "Faster peer / spill wrap"], rows)
    report.at_least("Call over HTTP beside the faster peer, worst case", 2, min(ratios))


def references(bench: Bench, report: Report) -> None:
    def timed_call(client: Conversation, content: str, characters: int) -> float:
        """Includes the client's serializing, which a reference saves it."""
        started = time.perf_counter()
        agree("the length written", client.call("write", content=content).result["characters"], characters)
        return time.perf_counter() - started

    rows = []
    for source in (inputs.make(inputs.TRACE, size) for size in bench.sizes()):
        with bench.home() as home:
            server = fixture_server(home.tools({"write": {}}))
            wrapped = [home.spill, "wrap", "--expand-refs", "write", "--", *server]
            with McpClient(server, home.env) as direct, McpClient(wrapped, home.env) as proxied:
                text, reference = source.text(), f"{{{{spill:{home.put(source.file)}}}}}"
                rivals = {
                    DIRECT: partial(timed_call, direct, text, len(text)),
                    "in the call": partial(timed_call, proxied, text, len(text)),
                    "by reference": partial(timed_call, proxied, reference, len(text)),
                }
                seconds = medians(rivals, rounds=15, seconds_each=2)
        rows.append([str(source), *map(ms, seconds.values())])
    report.table("A large argument (ms)", ["Input", DIRECT, "spill wrap", "spill wrap, by reference"], rows)
