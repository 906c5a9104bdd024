"""Prints Markdown. Rows print their tables as they go, and the targets come together at the end."""

from collections.abc import Sequence


def ms(seconds: float | None) -> str:
    if seconds is None:
        return "fails"
    value = seconds * 1000
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x"


class Report:
    def __init__(self) -> None:
        self._targets: list[list[str]] = []

    def table(self, title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        print(f"### {title}\n")
        for cells in [columns, ["---"] * len(columns), *rows]:
            print(f"| {' | '.join(cells)} |")
        print(flush=True)

    def target(self, work: str, target: str, measured: str, holds: bool) -> None:
        self._targets.append([work, target, measured, "yes" if holds else "**no**"])

    def at_least(self, work: str, wanted: float, ratio: float) -> None:
        """`ratio` is how many times as fast spill is."""
        self.target(work, f"at least {wanted:g}x as fast", times(ratio), ratio >= wanted)

    def within(self, work: str, allowed: float, ratio: float) -> None:
        """`ratio` is how many times as long spill takes."""
        self.target(work, f"at most {allowed:g}x as long", times(ratio), ratio <= allowed)

    def summary(self) -> None:
        self.table("Targets", ["Work", "Target", "Measured", "Holds"], self._targets)
