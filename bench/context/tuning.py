"""The tasks that the preview method was developed on."""

import contextlib
import http.client
import json
import random
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

from context.task import Case, Queries, Task, commit_all, names, run, task, write
from harness import peers
from harness.home import CTXTUAL, JMUNCH, SPILL

TASKS: list[Task] = []
CHECKOUT = Path(__file__).resolve().parents[2]


@task(TASKS, "failure", "gcc")
def gcc_error_among_warnings(folder: Path) -> Case:
    bodies = ["int spare; return a;", "unsigned u = 1; return a < u;", "if (a = 2) return 1; return 0;"]
    functions = [f"int {name}(int a) {{ {bodies[n % 3]} }}" for n, name in enumerate(names(900))]
    functions[500] = "int total(int a) { return a + tax_rate; }"
    write(folder, {"billing.c": "\n".join(functions)})
    return Case(run(folder, "gcc", "-Wall", "-Wextra", "-c", "billing.c"), "‘tax_rate’ undeclared", "error:")


@task(TASKS, "failure", "rustc")
def rust_test_panic(folder: Path) -> Case:
    tests = [f"#[test] fn {name}() {{}}" for name in names(2500)]
    tests[900] = '#[test] fn lease_is_renewed() { assert_eq!(29, 30, "lease ended a day early"); }'
    write(folder, {"suite.rs": "\n".join(tests)})
    run(folder, "rustc", "--test", "suite.rs")
    output = run(folder, "./suite", "--nocapture", "--test-threads=1", RUST_BACKTRACE="0")
    return Case(output, "lease ended a day early", "panicked")


@task(TASKS, "failure", "rustc")
def rustc_json_diagnostics(folder: Path) -> Case:
    functions = [f"pub fn {name}() {{ let spare = 1; }}" for name in names(200)]
    functions[120] = "pub fn hand_over(jobs: Vec<u8>) -> usize { drop(jobs); jobs.len() }"
    write(folder, {"jobs.rs": "\n".join(functions)})
    output = run(folder, "rustc", "--crate-type=lib", "--emit=metadata", "--error-format=json", "jobs.rs")
    steps = [{"filter": {"level": "error"}}, {"select": ["message"]}]
    queries: Queries = {CTXTUAL: ("result_query", {"steps": steps})}
    return Case(output, "borrow of moved value: `jobs`", '"level":"error"', queries)


@task(TASKS, "failure")
def python_unittest_error(folder: Path) -> Case:
    tests = [f"    def test_{name}(self): pass" for name in names(1500)]
    tests[700] = "    def test_currency(self): {'EUR': 1}['CHF']"
    write(folder, {"test_shop.py": "import unittest\nclass Shop(unittest.TestCase):\n" + "\n".join(tests)})
    return Case(run(folder, sys.executable, "-m", "unittest", "-v"), "KeyError: 'CHF'", "Error:")


@task(TASKS, "failure", "node")
def node_test_tap(folder: Path) -> Case:
    tests = [f"test('{name.replace('_', ' ')}', () => {{}});" for name in names(1200)]
    tests[500] = "test('rounds half up', () => assert.equal(Math.round(-0.5), 1));"
    write(folder, {"a.mjs": "import test from 'node:test'; import assert from 'assert';" + "\n".join(tests)})
    return Case(run(folder, "node", "--test-reporter=tap", "a.mjs"), "not ok 501 - rounds half up", "not ok")


@task(TASKS, "failure", "java")
def java_stack_trace(folder: Path) -> Case:
    source = """import java.util.logging.*;
        public class Importer {
            public static void main(String[] args) {
                Logger log = Logger.getLogger("importer");
                for (int row = 0; row < 3000; row++) {
                    try {
                        log.info("imported row " + Integer.parseInt(row == 1700 ? "17OO" : "" + row));
                        if (row % 40 == 0) log.warning("slow batch ending at row " + row);
                    } catch (RuntimeException cause) {
                        log.log(Level.SEVERE, "row skipped", new IllegalStateException("bad row", cause));
                    }
                }
            }
        }"""
    write(folder, {"Importer.java": source})
    return Case(run(folder, "java", "Importer.java"), 'For input string: "17OO"', "Caused by")


@task(TASKS, "failure", "make")
def make_keeps_going(folder: Path) -> Case:
    targets = names(1000)
    write(folder, {f"templates/{name}.in": "" for name in targets if name != targets[600]})
    rule = "%.out:\n\tcp --preserve=timestamps templates/$*.in $@\n"
    write(folder, {"Makefile": f"all: {' '.join(name + '.out' for name in targets)}\n{rule}"})
    return Case(run(folder, "make", "-k"), f"cannot stat 'templates/{targets[600]}.in'", "cannot")


@task(TASKS, "failure", "cp")
def copy_in_chinese(folder: Path) -> Case:
    files = [f"资料/{name}.txt" for name in names(1500)]
    write(folder, {"备份/.keep": "", **{name: "" for name in files if name != files[800]}})
    output = run(folder, "stdbuf", "-oL", "cp", "-v", *files, "备份", LANGUAGE="zh_CN")
    return Case(output, "没有那个文件或目录", "没有")


@task(TASKS, "failure", "nginx")
def nginx_access_log(folder: Path) -> Case:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    temporary = " ".join(
        f"{kind}_temp_path .;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    config = f"""daemon off; master_process off; pid pid; events {{}}
        http {{ access_log access.log; {temporary} keepalive_requests 9999;
            server {{ listen 127.0.0.1:{port};
                location / {{ return 200 $uri; }}
                location /old {{ return 404; }}
                location /checkout {{ proxy_pass http://unix:{folder}/gone.sock; }} }} }}"""
    write(folder, {"nginx.conf": config})
    choose = random.Random(1).choice
    paths = [
        f"/{choose(['api', 'static', 'docs', 'old'])}/{name}?page={n % 9}"
        for n, name in enumerate(names(4000))
    ]
    paths[2500] = "/checkout/confirm"
    with subprocess.Popen(["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "error.log"]) as nginx:
        try:
            while not (folder / "pid").exists() and nginx.poll() is None:
                time.sleep(0.05)
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                for path in paths:
                    agent = choose(
                        ["curl/8.5.0", "Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0", "okhttp/4.12"]
                    )
                    connection.request(choose(["GET", "GET", "POST"]), path, headers={"User-Agent": agent})
                    connection.getresponse().read()
        finally:
            nginx.terminate()
    return Case((folder / "access.log").read_text(), "/checkout/confirm", '" 50')


@task(TASKS, "failure")
def pip_version_conflict(folder: Path) -> Case:
    packages = names(40)
    needs = {packages[10]: f"{packages[39]}>=2", packages[25]: f"{packages[39]}<2"}
    for name, version in [*((name, "1.0") for name in packages), (packages[39], "2.0")]:
        with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            requires = f"Requires-Dist: {needs[name]}\n" if name in needs else ""
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
            wheel.writestr(f"{name}-{version}.dist-info/METADATA", metadata)
            wheel.writestr(f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    pip = str(peers.environment("pytest") / "bin/pip")
    output = run(folder, pip, "install", "-vv", "--dry-run", "--no-index", "--find-links=.", *packages[:39])
    return Case(output, f"depends on {packages[39]}<2", "depends on")


@task(TASKS, "oddity", "git")
def git_diff_of_a_rename(folder: Path) -> Case:
    source = "import {0}\n\n\ndef {1}(request):\n    return {0}.send(request, verify=True)\n"
    write(folder, {f"app/{name}.py": source.format("oldhttp", name) for name in names(400)})
    commit_all(folder)
    write(folder, {f"app/{name}.py": source.format("newhttp", name) for name in names(400)})
    odd = folder / f"app/{sorted(names(400))[250]}.py"
    odd.write_text(odd.read_text().replace("verify=True", "verify=False"))
    return Case(run(folder, "git", "diff"), "verify=False", "False")


@task(TASKS, "question", "cargo")
def cargo_metadata_version(_: Path) -> Case:
    output = run(
        CHECKOUT, "cargo", "metadata", "--quiet", "--format-version=1", "--filter-platform=host-tuple"
    )
    [version] = [
        package["version"] for package in json.loads(output)["packages"] if package["name"] == "memchr"
    ]
    steps = [{"filter": {"name": "memchr"}}, {"select": ["version"]}]
    queries: Queries = {
        SPILL: ("spill_explore", {"op": "jq", "jq_expr": '.packages[] | select(.name == "memchr").version'}),
        CTXTUAL: ("result_query", {"steps": steps}),
        JMUNCH: ("jmunch_search", {"query": "#memchr@"}),
    }
    return Case(output, version, "memchr", queries)


@task(TASKS, "question")
def aws_endpoint_hostname(_: Path) -> Case:
    [file] = peers.environment("botocore").glob("lib/*/site-packages/botocore/data/endpoints.json")
    path = "partitions[0].services.iam.endpoints"
    queries: Queries = {
        SPILL: ("spill_explore", {"op": "jq", "jq_expr": f".{path}[].hostname | values"}),
        CTXTUAL: ("result_search", {"query": "iam-fips", "max_results": 1, "fields": ["partition"]}),
        JMUNCH: ("jmunch_slice", {"selector": f"$.{path}"}),
    }
    return Case(file.read_text(), "iam-fips.amazonaws.com", "iam-fips", queries)
