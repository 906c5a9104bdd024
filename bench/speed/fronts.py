"""The three ways to put a question to a stored result."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from harness.home import SPILL, Home
from harness.stdio import Json, Reply
from speed.bench import Bench, DisagreementError, timed
from speed.inputs import Input

LIBRARY, COMMAND = "library", "spill command"
FRONTS = [SPILL, LIBRARY, COMMAND]
PAGE_BYTES = 60_000


@dataclass(frozen=True)
class Question:
    tool_arguments: Json
    """For `spill_explore`, but for the id."""
    command_arguments: list[str]
    """What follows `spill OP ID`."""
    one_page: bool = False


Answer = tuple[str, float]
Ask = Callable[[Question], Answer]


def _pages(call: Callable[[Json], Reply], identifier: str, question: Question) -> Answer:
    arguments = {"id": identifier, "max_bytes": PAGE_BYTES, **question.tool_arguments}
    bodies, seconds = [], 0.0
    while True:
        reply = call(arguments)
        if reply.result.get("isError"):
            raise DisagreementError(f"{question} failed: {reply.text}")
        status, _, body = reply.text.partition("\n")
        bodies.append(body)
        seconds += reply.seconds
        arguments["cursor"] = json.loads(status).get("cursor")
        if question.one_page or not arguments["cursor"]:
            return "\n".join(bodies), seconds


def _command(home: Home, identifier: str, question: Question) -> Answer:
    operation = question.tool_arguments["op"]
    return timed([home.spill, operation, identifier, *question.command_arguments], home.env)


@contextmanager
def fresh(bench: Bench, front: str, source: Input) -> Iterator[Ask]:
    """Stores `source` in a new daemon, so that no index, worker or freed memory is left from before."""
    with bench.home() as home:
        identifier = home.put(source.file)
        # No model asks sooner than this.
        time.sleep(0.02)
        if front == COMMAND:
            yield partial(_command, home, identifier)
        elif front == LIBRARY:
            with bench.library(home) as library:
                yield partial(
                    _pages, lambda sent: Reply(**library.ask("explore", arguments=sent)), identifier
                )
        else:
            with home.connect(SPILL, home.tools({"unused": {}})) as client:
                yield partial(_pages, lambda sent: client.call("spill_explore", **sent), identifier)
