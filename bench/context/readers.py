"""Scripted readers. Each takes the shortest way that its tools offer, and stops once it has the answer."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from context.task import Case
from harness.home import CTXTUAL, JMUNCH, SPILL
from harness.stdio import Json, McpClient

TRUNCATION = "truncation"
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


def _spill(call: Call, first: str, case: Case) -> Iterator[str]:
    found = re.search(r'"id": ?"(\w+)"', first)
    assert found, f"no id in {first[:200]}"
    search = {"op": "grep", "pattern": re.escape(case.clue), "context": CONTEXT_LINES, "limit": 10}
    tool, arguments = case.queries.get(SPILL, ("spill_explore", search))
    yield call(tool, {"id": found[1], **arguments})


def _ctxtual(call: Call, first: str, case: Case) -> Iterator[str]:
    result = {"result_id": json.loads(first)["result_id"]}
    tool, arguments = case.queries.get(CTXTUAL, ("result_search", {"query": case.clue}))
    reply = call(tool, {**result, **arguments})
    yield reply
    if hit := re.search(r'"(page|index)": ?(\d+)', reply):
        yield call("result_read", {**result, hit[1]: int(hit[2])})


def _jmunch(call: Call, first: str, case: Case) -> Iterator[str]:
    handle = {"handle": json.loads(first)["result"]["handle"]}
    tool, arguments = case.queries.get(JMUNCH, ("jmunch_search", {"query": case.clue}))
    reply = call(tool, {**handle, **arguments})
    yield reply
    if hit := re.search(r'"line": ?(\d+)', reply):
        lines = f"{max(1, int(hit[1]) - CONTEXT_LINES)}-{int(hit[1]) + CONTEXT_LINES}"
        yield call("jmunch_slice", {**handle, "selector": lines})


FOLLOW_UPS = {SPILL: _spill, CTXTUAL: _ctxtual, JMUNCH: _jmunch}


def has_answer(text: str, case: Case) -> bool:
    """The answer counts however often it was escaped as JSON."""
    spellings = {case.answer}
    for ascii_only in (True, False, True):
        spellings |= {json.dumps(spelling, ensure_ascii=ascii_only)[1:-1] for spelling in spellings}
    return any(spelling in text for spelling in spellings)


def read(proxy: str, client: McpClient, tool: str, case: Case) -> Cost:
    def call(name: str, arguments: Json) -> str:
        return client.call(name, **arguments).text

    replies = [call(tool, {})]
    follow_ups = FOLLOW_UPS[proxy](call, replies[0], case)
    while not (answered := has_answer(replies[-1], case)) and (reply := next(follow_ups, None)) is not None:
        replies.append(reply)
    return Cost(len(replies), sum(len(reply.encode()) for reply in replies), answered)


def read_truncated(case: Case) -> Cost:
    output, half = case.output.encode(), TRUNCATED_BYTES // 2
    kept = (output[:half] + output[-half:]).decode(errors="replace")
    return Cost(1, TRUNCATED_BYTES, has_answer(kept, case))
