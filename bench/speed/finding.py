"""Ranked search beside context-mode, and comparing two results beside git."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import samples, servers
from harness.home import SPILL
from speed import inputs
from speed.bench import Bench, agree, in_turn, medians, settle, timed
from speed.fronts import FRONTS, Question, fresh
from speed.inputs import MB, Input
from speed.report import Report, ms, times

CONTEXT_MODE, GIT = "context-mode", "git diff"
# Each with a word that the answer must have.
QUERIES = {
    inputs.DOCUMENT: [
        ("how do I enable gzip decompression", "gzip"),
        ("minimum supported Rust version", "version"),
    ],
    inputs.CODE: [
        ("solve a linear diophantine equation", "iophantine"),
        ("eigenvalues of a matrix", "igen"),
    ],
}


def _search_with_spill(bench: Bench, front: str, source: Input) -> list[float]:
    with fresh(bench, front, source) as ask:
        seconds = []
        for query, word in QUERIES[source.kind]:
            text, taken = ask(
                Question({"op": "search", "query": query, "limit": 3}, [query, "--limit", "3"], True)
            )
            agree(f"{front} finding {word}", word in text, True)
            seconds.append(taken)
        return seconds


def _search_with_peer(source: Input) -> list[float]:
    with tempfile.TemporaryDirectory() as home, servers.context_mode(Path(home)) as server:
        # Its first call opens its database, which is not what is measured.
        server.call("ctx_index", content="warm", source="warm")
        file = Path(home, "input.md")
        file.write_bytes(source.file.read_bytes())
        indexing = server.call("ctx_index", path=str(file), source="input").seconds
        replies = [server.call("ctx_search", queries=[query]) for query, _ in QUERIES[source.kind]]
        for reply, (_, word) in zip(replies, QUERIES[source.kind], strict=True):
            agree(f"{CONTEXT_MODE} finding {word}", word in reply.text, True)
        return [indexing + replies[0].seconds, replies[1].seconds]


def search(bench: Bench, report: Report) -> None:
    rows = []
    for kind in bench.kinds(QUERIES):
        source = inputs.make(kind, 5 * MB)
        rivals: dict[str, Callable[[], list[float]]] = {
            front: partial(_search_with_spill, bench, front, source) for front in FRONTS
        }
        rivals[CONTEXT_MODE] = partial(_search_with_peer, source)
        rounds = in_turn(rivals, rounds=5, seconds_each=4)
        for nth, which in enumerate(["first", "later"]):
            seconds = {name: statistics.median(taken[nth] for taken in rounds[name]) for name in rivals}
            ratio = seconds[CONTEXT_MODE] / seconds[SPILL]
            rows.append([str(source), which, *map(ms, seconds.values()), times(ratio)])
            report.at_least(f"A {which} search beside {CONTEXT_MODE}: {source}", 5, ratio)
    report.table("Search (ms)", ["Input", "Search", *FRONTS, CONTEXT_MODE, "Peer / spill wrap"], rows)


def two_versions(folder: Path, size: int) -> tuple[Input, Input]:
    """Source code, and the same with one file in twenty taken from an older release."""
    old_release, new_release = samples.sympy_releases()
    earlier, later = bytearray(), bytearray()
    files = sorted(new_release.rglob("*.py")) * 3
    for index, file in enumerate(files):
        if len(later) >= size:
            break
        old_file = old_release / file.relative_to(new_release)
        earlier += (old_file if index % 20 == 0 and old_file.exists() else file).read_bytes()
        later += file.read_bytes()
    (folder / "earlier").write_bytes(earlier)
    (folder / "later").write_bytes(later)
    return Input("code", size, settle(folder / "later")), Input("code", size, settle(folder / "earlier"))


def _lines_gained(diff: str) -> int:
    """Two right diffs may differ, but not in this."""
    return diff.count("\n+") - diff.count("\n-")


def diff(bench: Bench, report: Report) -> None:
    question = Question({"op": "diff", "exact": True}, ["--exact"], other=True)
    with tempfile.TemporaryDirectory() as folder:
        later, earlier = two_versions(Path(folder), 5 * MB)
        gained = later.text().count("\n") - earlier.text().count("\n")

        def checked(name: str, text: str, seconds: float) -> float:
            agree(f"the lines that {name} adds", _lines_gained("\n" + text), gained)
            return seconds

        def with_spill(front: str) -> float:
            with fresh(bench, front, later, earlier) as ask:
                return checked(front, *ask(question))

        rivals: dict[str, Callable[[], float]] = {front: partial(with_spill, front) for front in FRONTS}
        command = ["git", "diff", "--no-index", str(earlier.file), str(later.file)]
        rivals[GIT] = lambda: checked(GIT, *timed(command, {"PATH": "/usr/local/bin:/usr/bin"}))
        seconds = medians(rivals, rounds=7, seconds_each=2)
    report.table("The whole diff of two 5 MB results (ms)", [*rivals], [[*map(ms, seconds.values())]])
    report.at_least("`diff` of two 5 MB results beside git", 1, seconds[GIT] / seconds[SPILL])
