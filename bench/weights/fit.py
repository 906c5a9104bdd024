#!/usr/bin/env python3
"""Fits the weights by which a log's lines are scored, and prints them as `kinds/log/weights.rs`.

The data is JSON Lines, compressed with xz. A record has a `name` (`PROJECT/BUILD`), the log's `text`, and
`keys`: for each line that people labelled as saying why the build failed, its first letters and digits.
Every third project is held out and never read. docs/logs.md has the method.
"""

import argparse
import json
import lzma
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Json = dict[str, Any]

# With so few projects, the weights are drawn towards these for a line's own signs, and else towards 0.
EXPECTED = {"Failure": 1, "Error": 1, "Exception": 2, "Expectation": 1, "Warning": -1}
PENALTY = 0.008
NEWTON_STEPS = 12


@dataclass
class Example:
    """The candidate lines of one log."""

    project: str
    features: Array
    # Each line's share of the labels. They add up to 1, unless some labelled lines are no candidates.
    wanted: Array


def letters(text: str) -> str:
    """The text without colour codes, spacing and punctuation, as the keys are."""
    return re.sub(r"[\W_]+", "", re.sub(r"\x1b?\[[0-9;]*[mK]", "", text))


def project(log: Json) -> str:
    return str(log["name"]).split("/")[0]


def training_logs(path: Path) -> list[Json]:
    with lzma.open(path) as file:
        logs = [json.loads(line) for line in file]
    held_out = sorted({project(log) for log in logs})[2::3]
    return [log for log in logs if project(log) not in held_out]


def explain(program: Path, logs: list[Json]) -> list[Json]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(number)) for number in range(len(logs))]
        for path, log in zip(paths, logs, strict=True):
            path.write_bytes(log["text"].encode())
        output = subprocess.run([program, *paths], capture_output=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def example(log: Json, explained: Json) -> Example:
    lines = log["text"].split("\n")
    candidates = explained["candidates"]
    signs = np.zeros((len(candidates), len(explained["signs"]), len(candidates[0]["signs"])))
    for row, candidate in enumerate(candidates):
        for whose, present in enumerate(candidate["signs"]):
            signs[row, present, whose] = 1
    measures = np.array([candidate["measures"] for candidate in candidates])
    texts = [letters(lines[candidate["line"]]) for candidate in candidates]
    has_key = np.array([[key in text for text in texts] for key in log["keys"]], dtype=float)
    wanted = (has_key / np.maximum(has_key.sum(axis=1, keepdims=True), 1)).mean(axis=0)
    return Example(project(log), np.hstack([signs.reshape(len(candidates), -1), measures]), wanted)


def fit(examples: list[Example], expected: Array, penalty: float) -> Array:
    """Maximises the likelihood of the labelled lines under a softmax over each log. Projects count alike."""
    logs_of = Counter(example.project for example in examples)
    weights = expected.copy()
    for _ in range(NEWTON_STEPS):
        gradient = penalty * (weights - expected)
        curvature = penalty * np.eye(len(weights))
        for example in examples:
            importance = 1 / logs_of[example.project] / len(logs_of)
            scores = example.features @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            centred = example.features - chances @ example.features
            gradient -= importance * (example.wanted @ centred)
            curvature += importance * example.wanted.sum() * (centred.T * chances) @ centred
        # Half steps, since whole ones overshoot while the weights are far off.
        weights -= np.linalg.solve(curvature, gradient) / 2
    return weights


def expected_weights(explained: Json) -> Array:
    signs = np.zeros((len(explained["signs"]), len(explained["candidates"][0]["signs"])))
    signs[:, 0] = [EXPECTED.get(name, 0) for name in explained["signs"]]
    return np.concatenate([signs.ravel(), np.zeros(len(explained["measures"]))])


def as_rust(weights: Array, signs: list[str], measures: list[str]) -> str:
    def number(weight: float) -> str:
        return f"{round(weight, 1) + 0.0:4.1f}"

    rows = weights[: -len(measures)].reshape(len(signs), -1)
    of_signs = [f"    [{', '.join(map(number, row))}], // {n}" for n, row in zip(signs, rows, strict=True)]
    of_measures = [f"    {number(w)}, // {n}" for n, w in zip(measures, weights[rows.size :], strict=True)]
    return "\n".join(
        [
            "//! Written by `bench/weights/fit.py`, from the labels of LogChunks",
            "//! (Brandt, Panichella, Zaidman and Beller, MSR 2020; CC BY 4.0).",
            "",
            "use super::score::{MEASURES, NEIGHBOURHOODS};",
            "use super::signs::Sign;",
            "",
            "/// For a sign on the line itself, on one just above it, and on one just below.",
            "#[rustfmt::skip]",
            "pub const OF_SIGNS: [[f32; NEIGHBOURHOODS]; Sign::ALL.len()] = [",
            *of_signs,
            "];",
            "",
            "#[rustfmt::skip]",
            "pub const OF_MEASURES: [f32; MEASURES.len()] = [",
            *of_measures,
            "];",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built example explain_log")
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    logs = training_logs(arguments.data)
    # Most tools print no colours into a pipe, so each log also counts without them.
    logs += [log | {"text": re.sub(r"\x1b\[[0-9;]*m", "", log["text"])} for log in logs]
    explained = explain(arguments.program, logs)
    examples = [example(log, reading) for log, reading in zip(logs, explained, strict=True)]
    weights = fit(examples, expected_weights(explained[0]), PENALTY)
    print(as_rust(weights, explained[0]["signs"], explained[0]["measures"]))


if __name__ == "__main__":
    main()
