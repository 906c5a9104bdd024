"""The three ways to put a question to a stored result."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.home import SPILL, Home
from harness.stdio import Json, Reply
from speed.bench import Bench, DisagreementError, timed
from speed.inputs import Input

LIBRARY, COMMAND = "library", "spill command"
FRONTS = [SPILL, LIBRARY, COMMAND]
AFTER_STUB = "spill wrap, after a stub"
PAGE_BYTES = 60_000


@dataclass(frozen=True)
class Question:
    tool_arguments: Json
    """For `spill_explore`, but for the id."""
    command_arguments: list[str]
    """What follows `spill OP ID`."""
    one_page: bool = False
    other: bool = False
    """It also names the earlier result."""


Answer = tuple[str, float]
Ask = Callable[[Question], Answer]


def _pages(call: Callable[[Json], Reply], ids: list[str], question: Question) -> Answer:
    arguments = {"id": ids[0], "max_bytes": PAGE_BYTES, **question.tool_arguments}
    if question.other:
        arguments["other"] = ids[1]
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


def _command(home: Home, ids: list[str], question: Question) -> Answer:
    operation = question.tool_arguments["op"]
    other = ["--other", ids[1]] if question.other else []
    return timed([home.spill, operation, ids[0], *other, *question.command_arguments], home.env)


def _spill_with_stub(home: Home, file: Path) -> str:
    """Unlike a put, this has the result previewed, as it is before any question of a model."""
    timed([home.spill, "run", "--", "cat", file], home.env)
    return home.run("ls", "-q").decode().split()[-1]


@contextmanager
def fresh(bench: Bench, front: str, *sources: Input) -> Iterator[Ask]:
    """Stores the sources in a new daemon, so that no index, worker or freed memory is left from before."""
    with bench.home() as home, asking(bench, home, front, *sources) as ask:
        yield ask


@contextmanager
def asking(bench: Bench, home: Home, front: str, *sources: Input) -> Iterator[Ask]:
    """Questions are about the first source. The second is their `other`."""
    store = partial(_spill_with_stub, home) if front == AFTER_STUB else home.put
    ids = [store(source.file) for source in sources]
    # No model asks sooner than this.
    time.sleep(0.02)
    if front == COMMAND:
        yield partial(_command, home, ids)
    elif front == LIBRARY:
        with bench.library(home) as library:
            yield partial(_pages, lambda sent: Reply(**library.ask("explore", arguments=sent)), ids)
    else:
        with home.connect(SPILL, home.tools({"unused": {}})) as client:
            yield partial(_pages, lambda sent: client.call("spill_explore", **sent), ids)
