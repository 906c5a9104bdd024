"""The inputs, made on first use and kept in the cache. Generated ones are seeded."""

import gzip
import json
import random
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from harness import peers

KB, MB, MIB = 1000, 1000_000, 1 << 20


@dataclass(frozen=True)
class Input:
    kind: str
    size: int
    file: Path

    def __str__(self) -> str:
        return f"{self.kind}, " + (f"{self.size / MB:.3g} MB" if self.size >= MB else f"{self.size // KB} KB")

    def text(self) -> str:
        return self.file.read_bytes().decode()


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _fill(pieces: Iterable[str], size: int) -> Iterator[str]:
    for piece in pieces:
        size -= len(piece.encode())
        if size < 0:
            return
        yield piece


def _log(size: int) -> str:
    """An access log with a few failures in it."""
    rng = random.Random(1)
    failures = [
        "ERROR payment declined code=7F3A",
        "WARN upstream Timeout after 30s",
        "FATAL worker panicked",
        "WARN retry 3 of 5 from 10.2.44.17",
    ]

    def line(n: int) -> str:
        stamp = f"2027-01-02T{n // 36000 % 24:02}:{n // 600 % 60:02}:{n // 10 % 60:02}.{n * 37 % 1000:03}Z"
        if n % 20011 in (300, 600, 900):
            return f"{stamp} {rng.choice(failures)}\n"
        route = rng.choice(["GET /items", "GET /users", "POST /orders", "GET /search"])
        request = f"{route}/{rng.randrange(10**6)} 200 {rng.randrange(400)}ms"
        return f"{stamp} INFO worker-{n % 8} {request} trace={rng.getrandbits(64):016x}\n"

    return "".join(_fill(map(line, count()), size))


def _records(size: int) -> str:
    """An array of orders, as an API would list them."""
    rng = random.Random(2)

    def record(n: int) -> str:
        customer = rng.randrange(10**5)
        order = {
            "id": n,
            "status": rng.choices(["paid", "open", "refunded"], [80, 18, 2])[0],
            "region": rng.choice(["eu", "us", "ap"]),
            "amount": rng.randrange(10**6),
            "customer": {"name": f"Customer {customer}", "email": f"c{customer}@example.com"},
            "tags": rng.sample(["gift", "bulk", "promo", "rush", "b2b"], rng.randrange(4)),
            "created": f"2027-01-{rng.randrange(28) + 1:02}T{rng.randrange(24):02}:00:00Z",
        }
        return _compact(order) + ","

    return "[" + "".join(_fill(map(record, count()), size)).rstrip(",") + "]"


def _trace(size: int) -> str:
    """What Python's tracer prints while pip starts."""
    python = peers.environment("botocore") / "bin/python"
    command = [str(python), "-m", "trace", "--trace", "--timing", "--module", "pip", "freeze"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as tracer:
        assert tracer.stdout
        text = "".join(_fill(tracer.stdout, size))
        tracer.kill()
    return text


def _api_models(size: int) -> str:
    """As many of botocore's descriptions of AWS services as fit, under `services`."""
    data = next(peers.environment("botocore").glob("lib/*/site-packages/botocore/data"))
    models = []
    for file in sorted(data.glob("*/*/service-2.json.gz")):
        model = _compact(json.loads(gzip.decompress(file.read_bytes())))
        if len(model) < size:
            models.append(model)
            size -= len(model.encode())
    return '{"services":[' + ",".join(models) + "]}"


LOG, RECORDS, TRACE, API_MODELS = "generated log", "generated records", "real trace", "real nested JSON"
MAKERS: dict[str, Callable[[int], str]] = {
    LOG: _log,
    RECORDS: _records,
    TRACE: _trace,
    API_MODELS: _api_models,
}


def make(kind: str, size: int) -> Input:
    file = peers.CACHE / "inputs" / f"{kind.replace(' ', '-')}-{size}"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(".partial")
        partial.write_bytes(MAKERS[kind](size).encode())
        if partial.stat().st_size < 0.9 * size:
            raise ValueError(f"there is not enough {kind} for {size} bytes")
        partial.rename(file)
    return Input(kind, size, file)


def in_folder(folder: Path | None) -> list[Input]:
    files = sorted(folder.iterdir()) if folder else []
    return [Input(file.name, file.stat().st_size, file.resolve()) for file in files if file.is_file()]
