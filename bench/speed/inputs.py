"""The inputs, made on first use and kept in the cache. Generated ones are seeded, and real ones repeat
if there is too little of them."""

import csv
import json
import random
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, cycle, islice
from pathlib import Path

from harness import peers, samples, servers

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


def _repeat(pieces: Iterable[str], size: int) -> list[str]:
    """Goes round the pieces until none fits any more."""
    taken: list[str] = []
    passed_over = 0
    for piece in cycle(pieces):
        length = len(piece.encode())
        passed_over = passed_over + 1 if length > size else 0
        if passed_over > 50:
            break
        if length <= size:
            taken.append(piece)
            size -= length
    return taken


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
    """As many services as fit, under `services`."""
    models = []
    for model in map(_compact, samples.api_models()):
        if len(model) < size:
            models.append(model)
            size -= len(model.encode())
    return '{"services":[' + ",".join(models) + "]}"


def _keyed_json(size: int) -> str:
    """Browser support by feature, browser and version, from caniuse.com (CC BY 4.0)."""
    features = json.loads((peers.node_package("caniuse-db") / "data.json").read_bytes())["data"]
    members = _repeat((f'{name}":{_compact(feature)}' for name, feature in features.items()), size)
    prefixes = ("x" * (index // len(features)) for index in count())
    return (
        '{"data":{'
        + ",".join(f'"{prefix}{member}' for prefix, member in zip(prefixes, members, strict=False))
        + "}}"
    )


def _table(size: int) -> str:
    lines = samples.flights()
    return next(lines) + "".join(_repeat(lines, size))


def _python_values(size: int) -> str:
    """Rows as the SQLite server prints them."""
    rows = csv.DictReader(samples.flights())
    typed = ({key: int(cell) if cell.isdigit() else cell for key, cell in row.items()} for row in rows)
    return "[" + "".join(_repeat((f"{row!r}, " for row in typed), size)).rstrip(", ") + "]"


def _diff(size: int) -> str:
    earlier, later = (release.relative_to(peers.CACHE) for release in samples.sympy_releases())
    command = ["git", "diff", "--no-index", "--no-renames", str(earlier), str(later)]
    diff = subprocess.run(command, cwd=peers.CACHE, stdout=subprocess.PIPE).stdout.decode(errors="replace")
    return "".join(_repeat(re.split(r"(?m)^(?=diff --git )", diff)[1:], size))


def _code(size: int) -> str:
    files = sorted(samples.sympy_releases()[1].rglob("*.py"))
    return "".join(_repeat((file.read_text() for file in files), size))


def _document(size: int) -> str:
    return "".join(_repeat((file.read_text() + "\n" for file in samples.crate_documents()), size))


def _tree(size: int) -> str:
    with tempfile.TemporaryDirectory() as home:
        snapshot = servers.snapshot(Path(home), peers.python_manual() / "library/stdtypes.html")
    head, fence, tree = snapshot.removesuffix("```").partition("```yaml\n")
    return head + fence + "".join(_fill(cycle(tree.splitlines(keepends=True)), size)) + "```"


def _html(size: int) -> str:
    pages = [file.read_text() for file in sorted((peers.python_manual() / "library").glob("*.html"))]
    bodies = (page[page.index("<body>") + len("<body>") : page.index("</body>")] for page in pages)
    return pages[0][: pages[0].index("<body>")] + "<body>" + "".join(_repeat(bodies, size)) + "</body></html>"


def _operations() -> Iterator[dict[str, object]]:
    """The operations of 60 services, a few at a time."""
    for model in islice(samples.api_models(), 60):
        operations = list(model["operations"].values())
        for first in range(0, len(operations), 12):
            yield {"id": model["metadata"]["serviceId"], "operation": operations[first : first + 12]}


def _yaml(size: int) -> str:
    services = re.split(r"(?m)^(?=- )", samples.converted(list(_operations()), "yaml"))[1:]
    return "".join(_repeat(services, size))


def _xml(size: int) -> str:
    services = re.split(r"(?m)^(?=<service>)", samples.converted({"service": list(_operations())}, "xml"))[1:]
    return '<?xml version="1.0"?>\n<services>\n' + "".join(_repeat(services, size)) + "</services>\n"


def _toml(size: int) -> str:
    head, *packages = re.split(r"(?m)^(?=\[\[package)", (samples.ROOT / "Cargo.lock").read_text())
    return head + "".join(_repeat(packages, size))


LOG, RECORDS = "generated log", "generated records"
TRACE, API_MODELS, KEYED_JSON = "log", "nested JSON", "JSON keyed by names"
TABLE, DIFF, CODE, DOCUMENT, TREE = "table", "diff", "code", "document", "tree"
YAML, TOML, XML, HTML, PYTHON = "YAML", "TOML", "XML", "HTML", "Python values"
# Real inputs: what makes each, and the kind that spill must take it for.
SCANNED: dict[str, tuple[Callable[[int], str], str]] = {
    TRACE: (_trace, "log"),
    API_MODELS: (_api_models, "json"),
    KEYED_JSON: (_keyed_json, "json"),
    TABLE: (_table, "table"),
    DIFF: (_diff, "diff"),
    CODE: (_code, "code"),
    DOCUMENT: (_document, "document"),
    TREE: (_tree, "tree"),
}
CONVERTED: dict[str, tuple[Callable[[int], str], str]] = {
    YAML: (_yaml, "yaml"),
    TOML: (_toml, "toml"),
    XML: (_xml, "xml"),
    HTML: (_html, "html"),
    PYTHON: (_python_values, "python"),
}
REAL = SCANNED | CONVERTED
MAKERS = {LOG: _log, RECORDS: _records} | {name: maker for name, (maker, _) in REAL.items()}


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
