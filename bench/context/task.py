"""What a task is, and what its authors use to make real programs produce its input."""

import os
import random
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from harness.stdio import Json

Kind = Literal["failure", "oddity", "question"]

VERBS = "parse load merge split encode decode render resolve update fetch check build sort scan emit"
NOUNS = """user order token header cache route index buffer config record session queue schema
    cursor error timeout invoice packet widget ledger"""

# By the reader's name: a tool and its arguments.
Queries = Mapping[str, tuple[str, Json]]


@dataclass(frozen=True)
class Case:
    """A tool's output, and what a reader wants from it."""

    output: str
    # The reader has the answer once this text is in its context.
    answer: str
    # A search that leads to the answer. Every reader is given it, as if it guessed right the first time.
    clue: str
    # For a question that a query answers better than a search.
    queries: Queries = field(default_factory=dict)
    # Further parts of the answer.
    also: tuple[str, ...] = ()
    # The output of an earlier call, which the question is about too. A query names its id as "EARLIER".
    earlier: str | None = None
    # From spill's last reply, the arguments of one more call.
    then: Callable[[str], Json] | None = None
    # For context-mode: Python that prints the answer from the files `output` and `earlier`.
    script: str | None = None


@dataclass(frozen=True)
class Task:
    name: str
    kind: Kind
    needs: tuple[str, ...]
    make: Callable[[Path], Case]


def task(
    tasks: list[Task], kind: Kind, *needs: str
) -> Callable[[Callable[[Path], Case]], Callable[[Path], Case]]:
    """Adds a function that makes a case in a scratch folder, using the programs that it `needs`."""

    def add(make: Callable[[Path], Case]) -> Callable[[Path], Case]:
        tasks.append(Task(make.__name__.replace("_", " "), kind, needs, make))
        return make

    return add


def run(folder: Path, *command: str, **env: str) -> str:
    """Both output streams, as a shell tool returns them."""
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, "LC_ALL": "C.UTF-8", **env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=600,
    )
    return done.stdout.decode(errors="replace")


def write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def names(count: int) -> list[str]:
    """Distinct identifiers like those of real code, some of which have `error` or `timeout` in them."""
    nouns = NOUNS.split()
    every = [f"{verb}_{one}_{other}" for verb in VERBS.split() for one in nouns for other in nouns]
    return random.Random(1).sample(every, count)


def commit_all(folder: Path) -> None:
    run(folder, "git", "init", "--quiet", "--initial-branch=main")
    run(folder, "git", "config", "user.name", "bench")
    run(folder, "git", "config", "user.email", "bench@example.com")
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "--quiet", "--message", "Snapshot")
