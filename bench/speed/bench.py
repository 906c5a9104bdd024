"""What every row needs: the programs under test, and a way to time rivals fairly."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from harness.home import Home
from harness.stdio import Child, Json, NoReplyError
from speed.inputs import KB, MB

Sample = TypeVar("Sample")


class DisagreementError(Exception):
    """A timing counts only if the answer was right."""


def agree(what: str, answer: object, expected: object) -> None:
    if answer != expected:
        raise DisagreementError(f"{what} gave {str(answer)[:300]} instead of {str(expected)[:300]}")


class Probe(Child):
    """The program in bench/probe, which calls the library and times itself."""

    def ask(self, task: str, **arguments: object) -> Json:
        self.send({"task": task, **arguments})
        return self.receive()[0]


@dataclass(frozen=True)
class Bench:
    spill: Path
    probe: Path
    chosen_sizes: list[int]
    chosen_kinds: list[str]
    own_inputs: Path | None

    def kinds(self, usual: Iterable[str]) -> list[str]:
        return [kind for kind in usual if not self.chosen_kinds or kind in self.chosen_kinds]

    def sizes(self, *also: int) -> list[int]:
        return self.chosen_sizes or sorted([100 * KB, 5 * MB, 60 * MB, *also])

    def home(self, config: str = "") -> Home:
        return Home(self.spill, config)

    def library(self, home: Home) -> Probe:
        return Probe([str(self.probe), home.spill], home.env)


def survives(may_fail: bool, first_round: Callable[[], object]) -> bool:
    """Warms a rival up. A peer that cannot take the message is left out."""
    try:
        first_round()
    except NoReplyError:
        if may_fail:
            return False
        raise
    return True


def in_turn(
    rivals: Mapping[str, Callable[[], Sample]], rounds: int, seconds_each: float
) -> dict[str, list[Sample]]:
    """Rivals take turns, so that a noisy moment hits them all. One that has used up its time sits out."""
    samples: dict[str, list[Sample]] = {name: [] for name in rivals}
    spent = dict.fromkeys(rivals, 0.0)
    for _ in range(rounds):
        for name, rival in rivals.items():
            if spent[name] < seconds_each:
                started = time.monotonic()
                samples[name].append(rival())
                spent[name] += time.monotonic() - started
    return samples


def medians(rivals: Mapping[str, Callable[[], float]], rounds: int, seconds_each: float) -> dict[str, float]:
    return {name: statistics.median(times) for name, times in in_turn(rivals, rounds, seconds_each).items()}


def timed(
    command: Sequence[str | Path], env: Mapping[str, str], stdin: Path = Path(os.devnull)
) -> tuple[str, float]:
    """The output of a whole process, and its time. Status 1 is how searches say that nothing matched."""
    with stdin.open("rb") as opened:
        started = time.perf_counter()
        done = subprocess.run(command, env=env, stdin=opened, capture_output=True)
        seconds = time.perf_counter() - started
    if done.returncode not in (0, 1):
        raise DisagreementError(f"{command[0]} failed: {done.stderr[-300:]!r}")
    return done.stdout.decode(), seconds


def resident_mib(pid: int, field: str = "VmRSS") -> float:
    """`VmHWM` gives the peak."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024


def settle(file: Path) -> Path:
    """Puts a file in the page cache and out of the way of writeback, before anything is timed on it."""
    with file.open("rb") as opened:
        while opened.read(1 << 20):
            pass
        os.fsync(opened.fileno())
    return file
