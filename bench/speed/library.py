"""What the library costs the server that links it, alone and among many."""

import os
import signal
import statistics
from functools import partial

from speed import inputs
from speed.bench import Bench, Probe, agree, in_turn, medians
from speed.inputs import KB, MB, MIB
from speed.report import Report, ms, times


def put(bench: Bench, report: Report) -> None:
    source = inputs.make(inputs.LOG, 60 * MB)
    rows = []
    with bench.home() as home, bench.library(home) as library:

        def write(way: str, size: int) -> float:
            answer = library.ask("write", way=way, file=str(source.file), size=size, folder=str(home.path))
            agree(f"the copy made by {way} being exact", answer["exact"], True)
            return float(answer["seconds"])

        for size in [MIB, 32 * MIB]:
            ways = {way: partial(write, way, size) for way in ["file", "put", "raw"]}
            seconds = medians(ways, rounds=101, seconds_each=1.5)
            by_put, by_fd = (seconds[way] / seconds["file"] for way in ["put", "raw"])
            rows.append([f"{size // MIB} MiB", *map(ms, seconds.values()), times(by_put), times(by_fd)])
            report.within(f"Library put of {size // MIB} MiB beside a plain file write", 2, by_put)
        report.within("32 MiB through the raw fd beside a plain file write", 2.5, by_fd)
    report.table(
        "Storing bytes (ms)", ["Size", "Plain file", "put", "Raw fd", "put / file", "Raw fd / file"], rows
    )


def check(bench: Bench, report: Report) -> None:
    source = inputs.make(inputs.RECORDS, 100 * KB)
    rows, ratios, allocations = [], [], 0
    with bench.home() as home, bench.library(home) as library:
        library.ask("check", file=str(source.file), size=1)
        daemon = home.status()["pid"]
        # Any call to the daemon would now hang.
        os.kill(daemon, signal.SIGSTOP)
        try:
            for size in [100, 2 * KB, 30 * KB]:
                answer = library.ask("check", file=str(source.file), size=size)
                agree(f"the check of {size} bytes", answer["fits"], True)
                ratios.append(answer["check"] / answer["serialize"])
                allocations += answer["allocations"]
                nanoseconds = (f"{answer[step] * 1e9:,.0f}" for step in ["check", "serialize"])
                rows.append([f"{size:,}", *nanoseconds, str(answer["allocations"])])
        finally:
            os.kill(daemon, signal.SIGCONT)
    report.table(
        "Checking a small result (ns)", ["Bytes of text", "Check", "Serializing it", "Allocations"], rows
    )
    report.within("Library check of a small result beside serializing it, worst case", 1, max(ratios))
    report.target("Allocations in that check", "none", str(allocations), allocations == 0)


def clients(bench: Bench, report: Report) -> None:
    source = inputs.make(inputs.LOG, 100 * KB)

    def load(library: Probe, count: int, heavy: bool) -> list[float]:
        answer = library.ask("load", file=str(source.file), clients=count, heavy=heavy)
        puts = statistics.quantiles(answer["put_seconds"], n=100)
        return [len(answer["put_seconds"]) / answer["seconds"], puts[49], puts[98]]

    cases = {"1 client": (1, False), "32 clients": (32, False), "1 client beside a runaway query": (1, True)}
    with bench.home() as home, bench.library(home) as library:
        rivals = {name: partial(load, library, *case) for name, case in cases.items()}
        samples = in_turn(rivals, rounds=3, seconds_each=10)
    figures = [[statistics.median(column) for column in zip(*samples[name], strict=True)] for name in cases]
    rows = [
        [name, f"{rate:,.0f}", ms(p50), ms(p99)]
        for name, (rate, p50, p99) in zip(cases, figures, strict=True)
    ]
    columns = ["Load", "Rounds a second", "put, median (ms)", "put, 99th percentile (ms)"]
    report.table("Rounds of put, grep and remove on 100 KB", columns, rows)
    one, many, beside = figures
    report.at_least("32 clients together beside one", 1, many[0] / one[0])
    report.target(
        "put beside a runaway query, 99th percentile", "under 10 ms", f"{ms(beside[2])} ms", beside[2] < 0.01
    )
