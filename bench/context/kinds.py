"""A question on every kind of payload, as real servers send it. The answers come from other tools."""

import ast
import csv
import json
import re
import shutil
import sqlite3
import tomllib
from collections import Counter
from itertools import islice
from pathlib import Path

from context.task import Case, Queries, Task, commit_all, names, run, task, write
from harness import peers, samples, servers
from harness.home import SPILL

TASKS: list[Task] = []
CAUSES = [
    "KeyError: 'tenant'",
    "ZeroDivisionError",
    "ConnectionError: no reply from",
    "ValueError: invalid literal",
]


def _explore(**arguments: object) -> Queries:
    return {SPILL: ("spill_explore", arguments)}


def _flights(folder: Path, count: int) -> tuple[Path, list[dict[str, str]]]:
    lines = list(islice(samples.flights(), count + 1))
    write(folder, {"flights.csv": "".join(lines)})
    return folder / "flights.csv", list(csv.DictReader(lines))


def _test_run(folder: Path, failing: range, *options: str) -> str:
    faults = [
        "{}['tenant']",
        "1 / 0",
        "raise ConnectionError('no reply from 10.0.0.NUMBER')",
        "int('NUMBER apples')",
    ]
    bodies = {n: faults[min(n % 7, 3)].replace("NUMBER", str(n)) for n in failing}
    tests = [f"def test_{name}():\n    {bodies.get(n, 'pass')}\n" for n, name in enumerate(names(1200))]
    write(folder, {"test_shop.py": "\n".join(tests)})
    return run(folder, peers.script("pytest"), "-v", "-p", "no:cacheprovider", *options)


@task(TASKS, "question", "git")
def most_changed_files_of_a_diff(folder: Path) -> Case:
    repository = folder / "repository"
    earlier, later = (release / "matrices" for release in samples.sympy_releases())
    shutil.copytree(earlier, repository)
    commit_all(repository)
    shutil.copytree(later, repository, dirs_exist_ok=True)
    rows = [line.split("\t") for line in run(repository, "git", "diff", "--numstat").splitlines()]
    top = [name for *_, name in sorted(rows, key=lambda row: -int(row[0]) - int(row[1]))[:3]]
    with servers.git(folder) as server:
        output = server.call("git_diff_unstaged", repo_path=str(repository)).text
    script = """import re
files = re.split(r'(?m)^diff --git a/', open('output').read())[1:]
print([f.split()[0] for f in sorted(files, key=lambda f: -f.count('\\n+') - f.count('\\n-'))[:3]])"""
    return Case(output, top[0], "diff --git", also=tuple(top[1:]), script=script)


@task(TASKS, "question")
def one_function_of_a_source_file(folder: Path) -> Case:
    output = servers.read_file(folder, samples.sympy_releases()[1] / "polys/polytools.py")
    [function] = [node for node in ast.parse(output).body if getattr(node, "name", "") == "terms_gcd"]
    lines = output.splitlines()[function.lineno - 1 : function.end_lineno]
    code = [line.strip() for line in lines[-30:] if line.strip()]
    return Case(
        output,
        lines[0],
        lines[0],
        _explore(pattern=r"^def terms_gcd\b"),
        also=tuple(code),
        then=lambda reply: {"op": "read", "lines": re.findall(r"\((\d+-\d+)\)", reply)[0]},
        script="print('def terms_gcd' + open('output').read().split('\\ndef terms_gcd')[1].split('\\n@')[0])",
    )


@task(TASKS, "question", "git")
def top_authors_of_a_git_log(folder: Path) -> Case:
    authors = [f"author-{round((n * 7919 % 600) ** 0.5)}" for n in range(900)]
    commits = (
        f"commit refs/heads/main\ncommitter {author} <{author}@example.com> "
        f"{1_700_000_000 + n * 3600} +0000\ndata {len(subject)}\n{subject}\n"
        for n, (author, subject) in enumerate(zip(authors, names(900), strict=True))
    )
    write(folder, {"history": "".join(commits)})
    run(folder, "sh", "-c", "git init --quiet --initial-branch=main && git fast-import --quiet < history")
    with servers.git(folder) as server:
        output = server.call("git_log", repo_path=str(folder), max_count=900).text
    author, commits_made = Counter(authors).most_common(1)[0]
    script = """import collections, re
authors = re.findall(r'Author:.*?(author-\\d+)', open('output').read())
for name, n in collections.Counter(authors).most_common(3):
    print(n, name, sep='\\t')"""
    query = _explore(pattern=r"^Author:.*?(author-\d+)", group=True, limit=3)
    return Case(output, f"{commits_made}\t{author}", "Author", query, script=script)


@task(TASKS, "question")
def sum_by_group_over_sql_rows(folder: Path) -> Case:
    rows = [(row["carrier"], row["origin"], int(row["distance"])) for row in _flights(folder, 4000)[1]]
    with sqlite3.connect(folder / "flights.db") as database:
        database.execute("CREATE TABLE flights (carrier, origin, distance)")
        database.executemany("INSERT INTO flights VALUES (?, ?, ?)", rows)
        sums = [
            str(total) for (total,) in database.execute("SELECT sum(distance) FROM flights GROUP BY origin")
        ]
    with servers.sqlite(folder, folder / "flights.db") as server:
        output = server.call("read_query", query="SELECT * FROM flights").text
    script = """import ast, collections
sums = collections.Counter()
for row in ast.literal_eval(open('output').read()): sums[row['origin']] += row['distance']
print(sums)"""
    query = _explore(jq_expr="group_by(.origin)[] | [.[0].origin, (map(.distance) | add)]")
    return Case(output, sums[0], "distance", query, also=tuple(sums[1:]), script=script)


@task(TASKS, "question", "chromium")
def ref_of_a_control_in_a_snapshot(folder: Path) -> Case:
    output = servers.snapshot(folder, peers.python_manual() / "library/subprocess.html")
    return Case(output, re.findall(r'textbox "Quick search" \[ref=\w+\]', output)[0], "Quick search")


@task(TASKS, "question")
def causes_of_150_failed_tests(folder: Path) -> Case:
    output = _test_run(folder, range(0, 1200, 8))
    return Case(
        output, CAUSES[0], "Error", _explore(pattern=r"^E +(.{9,32})", group=True), also=tuple(CAUSES[1:])
    )


@task(TASKS, "question")
def what_changed_between_two_runs(folder: Path) -> Case:
    earlier = _test_run(folder, range(0, 1200, 400))
    output = _test_run(folder, range(400, 1200, 400))
    script = """import difflib
print(''.join(difflib.unified_diff(open('earlier').readlines(), open('output').readlines(), n=0)))"""
    query = _explore(op="diff", other="EARLIER")
    return Case(
        output,
        f"+test_shop.py::test_{names(1200)[0]} PASSED",
        "PASSED",
        query,
        earlier=earlier,
        script=script,
    )


@task(TASKS, "question")
def join_of_two_tables(folder: Path) -> Case:
    file, flights = _flights(folder, 4000)
    planes = servers.read_file(folder, samples.flight_data() / "planes.csv")
    seats = {plane["tailnum"]: int(plane["seats"]) for plane in csv.DictReader(planes.splitlines())}
    script = """import csv
seats = {plane['tailnum']: int(plane['seats']) for plane in csv.DictReader(open('earlier'))}
print(sum(seats.get(flight['tailnum'], 0) for flight in csv.DictReader(open('output'))))"""
    query = _explore(
        jq_expr="INDEX($other[]; .tailnum) as $by | map($by[.tailnum].seats) | add", other="EARLIER"
    )
    total = str(sum(seats.get(flight["tailnum"], 0) for flight in flights))
    return Case(servers.read_file(folder, file), total, "seats", query, earlier=planes, script=script)


@task(TASKS, "question")
def field_of_one_item_in_json(folder: Path) -> Case:
    file = peers.node_package("caniuse-db") / "data.json"
    answer = json.loads(file.read_bytes())["data"]["css-grid"]["spec"]
    script = "import json; print(json.load(open('output'))['data']['css-grid']['spec'])"
    query = _explore(jq_expr='.data."css-grid".spec')
    return Case(servers.read_file(folder, file), answer, "CSS Grid Layout (level 1)", query, script=script)


@task(TASKS, "question")
def path_of_an_operation_in_yaml(folder: Path) -> Case:
    model = next(model for model in samples.api_models() if model["metadata"]["serviceId"] == "Amplify")
    write(folder, {"api.yaml": samples.converted(model, "yaml")})
    answer = model["operations"]["StopJob"]["http"]["requestUri"]
    query = _explore(jq_expr=".operations.StopJob.http")
    script = "print(open('output').read().split('name: StopJob')[1][:200])"
    return Case(servers.read_file(folder, folder / "api.yaml"), answer, "name: StopJob", query, script=script)


@task(TASKS, "question")
def checksum_of_a_package_in_toml(folder: Path) -> Case:
    output = servers.read_file(folder, samples.ROOT / "Cargo.lock")
    [answer] = [
        package["checksum"] for package in tomllib.loads(output)["package"] if package["name"] == "memchr"
    ]
    script = """print(open('output').read().split('name = "memchr"')[1][:200])"""
    query = _explore(jq_expr='.package[] | select(.name == "memchr")')
    return Case(output, answer, 'name = "memchr"', query, script=script)


@task(TASKS, "question")
def failed_test_in_an_xml_report(folder: Path) -> Case:
    _test_run(folder, range(701, 702), "--junitxml", "report.xml")
    return Case(servers.read_file(folder, folder / "report.xml"), "ZeroDivisionError", "<failure")


@task(TASKS, "question")
def sentence_of_an_html_page(folder: Path) -> Case:
    output = servers.read_file(folder, peers.python_manual() / "library/subprocess.html")
    question = "can wait deadlock when the output goes to a pipe"
    query = _explore(op="search", query=question, jq_expr=".text", max_bytes=2500)
    script = "print(*(part for part in open('output').read().split('<p>') if 'deadlock' in part))"
    return Case(output, "waiting for the OS pipe buffer", question, query, script=script)


@task(TASKS, "question")
def entry_of_a_changelog(folder: Path) -> Case:
    [file] = [file for file in samples.crate_documents() if re.search(r"/tokio-1[^/]*/CHANGELOG", str(file))]
    question = "when was the biased option added to select"
    query = _explore(op="search", query=question, max_bytes=2500)
    return Case(servers.read_file(folder, file), "#3603", question, query)
