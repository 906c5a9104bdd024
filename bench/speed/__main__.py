"""Runs spill beside its peers on the same bytes, checks that the answers agree, and prints tables."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness.samples import ROOT
from speed import calls, download, finding, growth, library, queries, transports
from speed.bench import Bench, DisagreementError
from speed.inputs import KB, MAKERS, MB
from speed.report import Report

ROWS: dict[str, Callable[[Bench, Report], None]] = {
    "large": calls.large,
    "small": calls.small,
    "hook": calls.hook,
    "http": transports.http,
    "references": transports.references,
    "jq": queries.jq,
    "data": queries.data,
    "grep": queries.grep,
    "read": queries.read,
    "search": finding.search,
    "diff": finding.diff,
    "parallel": growth.parallel,
    "paging": growth.paging,
    "scale": growth.scale,
    "put": library.put,
    "check": library.check,
    "memory": calls.memory,
    "clients": library.clients,
    "download": download.download,
}


def size(text: str) -> int:
    return int(text[:-2]) * {"KB": KB, "MB": MB}[text[-2:].upper()]


def build(program: str) -> Path:
    """Both packages at once, so that they share their dependencies' features and are compiled once."""
    target = ROOT / "target"
    command = ["cargo", "build", "--release", "--target-dir", str(target), "-p", "spill", "-p", "spill-probe"]
    subprocess.run(command, cwd=ROOT, check=True)
    return target / "release" / program


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--spill", type=Path, help="a prebuilt spill; by default the checkout is built")
    parser.add_argument("--probe", type=Path, help="a prebuilt spill-probe, which drives the library")
    parser.add_argument("--size", type=size, action="append", help="such as 5MB, in place of the usual sizes")
    parser.add_argument("--kind", choices=MAKERS, action="append", help="only these inputs")
    parser.add_argument("--inputs", type=Path, help="a folder of UTF-8 files to add to the large calls")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    bench = Bench(
        spill=(options.spill or build("spill")).resolve(),
        probe=(options.probe or build("spill-probe")).resolve(),
        chosen_sizes=options.size or [],
        chosen_kinds=options.kind or [],
        own_inputs=options.inputs,
    )
    report = Report()
    for name in options.rows or ROWS:
        started = time.monotonic()
        try:
            ROWS[name](bench, report)
        except DisagreementError as error:
            sys.exit(f"{name}: {error}")
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    report.summary()


if __name__ == "__main__":
    main()
