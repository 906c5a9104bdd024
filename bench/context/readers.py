"""Scripted readers. Each takes the shortest way that its tools offer, and stops once it has the answer."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from context.task import Case
from harness import servers
from harness.home import CTXTUAL, JMUNCH, SPILL
from harness.stdio import Json, McpClient

CONTEXT_MODE, TRUNCATION = "context-mode", "truncation"
# The host keeps this many bytes, half from each end.
TRUNCATED_BYTES = 10_000
CONTEXT_LINES = 2

Call = Callable[[str, Json], str]


@dataclass(frozen=True)
class Cost:
    """Counts the call of the tool itself, and the text of every reply."""

    calls: int
    bytes: int
    answered: bool


def _spill(call: Call, firsts: list[str], case: Case) -> Iterator[str]:
    ids = [re.findall(r'"id": ?"(\w+)"', first)[0] for first in firsts]
    search = {"op": "grep", "pattern": re.escape(case.clue), "context": CONTEXT_LINES, "limit": 10}
    tool, arguments = case.queries.get(SPILL, ("spill_explore", search))
    arguments = {name: ids[0] if value == "EARLIER" else value for name, value in arguments.items()}
    reply = call(tool, {"id": ids[-1], **arguments})
    yield reply
    if case.then:
        yield call(tool, {"id": ids[-1], **case.then(reply)})


def _ctxtual(call: Call, firsts: list[str], case: Case) -> Iterator[str]:
    result = {"result_id": json.loads(firsts[-1])["result_id"]}
    tool, arguments = case.queries.get(CTXTUAL, ("result_search", {"query": case.clue}))
    reply = call(tool, {**result, **arguments})
    yield reply
    if hit := re.search(r'"(page|index)": ?(\d+)', reply):
        yield call("result_read", {**result, hit[1]: int(hit[2])})


def _jmunch(call: Call, firsts: list[str], case: Case) -> Iterator[str]:
    handle = {"handle": json.loads(firsts[-1])["result"]["handle"]}
    tool, arguments = case.queries.get(JMUNCH, ("jmunch_search", {"query": case.clue}))
    reply = call(tool, {**handle, **arguments})
    yield reply
    if hit := re.search(r'"line": ?(\d+)', reply):
        lines = f"{max(1, int(hit[1]) - CONTEXT_LINES)}-{int(hit[1]) + CONTEXT_LINES}"
        yield call("jmunch_slice", {**handle, "selector": lines})


FOLLOW_UPS = {SPILL: _spill, CTXTUAL: _ctxtual, JMUNCH: _jmunch}


def _contains(text: str, part: str) -> bool:
    """A part counts however often it was escaped as JSON."""
    spellings = {part}
    for ascii_only in (True, False, True):
        spellings |= {json.dumps(spelling, ensure_ascii=ascii_only)[1:-1] for spelling in spellings}
    return any(spelling in text for spelling in spellings)


def has_answer(text: str, case: Case) -> bool:
    return all(_contains(text, part) for part in [case.answer, *case.also])


def _cost(firsts: list[str], follow_ups: Iterator[str], case: Case) -> Cost:
    """With two results, only a reply about both can say how they relate."""
    replies = [*firsts]
    answered = len(firsts) == 1 and has_answer(firsts[0], case)
    while not answered and (reply := next(follow_ups, None)) is not None:
        replies.append(reply)
        answered = has_answer("\n".join(replies[2:] if len(firsts) > 1 else replies), case)
    return Cost(len(replies), sum(len(reply.encode()) for reply in replies), answered)


def read(proxy: str, client: McpClient, tools: list[str], case: Case) -> Cost:
    def call(name: str, arguments: Json) -> str:
        return client.call(name, **arguments).text

    firsts = [call(tool, {}) for tool in tools]
    # A peer that has passed the output whole gave no handle to ask about.
    passed_whole = len(firsts[-1]) >= len(case.output)
    return _cost(firsts, iter([]) if passed_whole else FOLLOW_UPS[proxy](call, firsts, case), case)


def read_with_context_mode(case: Case) -> Cost:
    """It is no proxy, so indexing the output stands for the tool's own call."""
    with tempfile.TemporaryDirectory() as home, servers.context_mode(Path(home)) as server:
        outputs = {"earlier": case.earlier, "output": case.output}
        files = [Path(home, name) for name, text in outputs.items() if text]
        for file in files:
            file.write_text(outputs[file.name] or "")

        def follow_ups() -> Iterator[str]:
            if case.script:
                code = f"import os\nos.chdir({home!r})\n{case.script}"
                yield server.call("ctx_execute", language="python", code=code).text
            else:
                yield server.call("ctx_search", queries=[case.clue]).text

        firsts = [server.call("ctx_index", path=str(file), source=file.name).text for file in files]
        return _cost(firsts, follow_ups(), case)


def read_truncated(case: Case) -> Cost:
    output, half = case.output.encode(), TRUNCATED_BYTES // 2
    kept = (output[:half] + output[-half:]).decode(errors="replace")
    return Cost(1, TRUNCATED_BYTES, not case.earlier and has_answer(kept, case))
