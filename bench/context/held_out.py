"""The tasks that were written after the preview method was settled. The method is not tuned on them."""

import gzip
import json
import os
import sys
from pathlib import Path

from context.task import Case, Queries, Task, commit_all, names, run, task, write
from harness import peers
from harness.home import JMUNCH, SPILL

TASKS: list[Task] = []


@task(TASKS, "failure", "make", "g++")
def linker_error_in_a_build(folder: Path) -> Case:
    def program(rest: str) -> str:
        return "".join(f"int {name}(double d, int i) {{ return d; }}\n" for name in names(90)) + rest

    tools = ["convert", "export", "ingest", "report", "serve"]
    write(folder, {f"{tool}.cpp": program("int main() {}") for tool in tools})
    write(folder, {"ingest.cpp": program("int flush_journal(bool); int main() { flush_journal(true); }")})
    output = run(folder, "make", "-k", "CXXFLAGS=-Wall -Wextra -Wconversion", *tools)
    return Case(output, "flush_journal(bool)", "undefined")


@task(TASKS, "failure", "javac")
def javac_error_among_warnings(folder: Path) -> Case:
    methods = [f"  void {name}() {{ new java.util.ArrayList().add(1); }}" for name in names(400)]
    methods[230] = '  int retries() { return "three"; }'
    write(folder, {"Shop.java": "class Shop {\n" + "\n".join(methods) + "\n}"})
    output = run(folder, "javac", "-Xlint:all", "-Xmaxwarns", "9999", "Shop.java")
    return Case(output, "String cannot be converted to int", "error:")


@task(TASKS, "failure")
def pytest_in_colour(folder: Path) -> Case:
    tests = [
        f"def test_{name}(): warnings.warn('old call {n}', FutureWarning)"
        for n, name in enumerate(names(600))
    ]
    tests[350] = (
        "def test_discount():\n    total = 80 * 0.9\n    assert total == 70, 'coupon was applied once'"
    )
    write(folder, {"test_cart.py": "import warnings\n" + "\n".join(tests)})
    pytest = str(peers.environment("pytest") / "bin/pytest")
    return Case(run(folder, pytest, "-v", "--color=yes"), "coupon was applied once", "AssertionError")


@task(TASKS, "failure", "npm")
def npm_install_script(folder: Path) -> Case:
    packages = [name.replace("_", "-") for name in names(800)]
    for name in packages:
        scripts = {"postinstall": "node setup.js"} if name == packages[300] else {}
        write(
            folder,
            {
                f"vendor/{name}/package.json": json.dumps(
                    {"name": name, "version": "1.0.0", "scripts": scripts}
                )
            },
        )
    write(folder, {f"vendor/{packages[300]}/setup.js": "require('native-bindings')"})
    write(
        folder,
        {"package.json": json.dumps({"dependencies": {name: f"file:vendor/{name}" for name in packages}})},
    )
    output = run(folder, "npm", "install", "--offline", "--no-audit", "--cache=cache", "--loglevel=silly")
    return Case(output, "Cannot find module 'native-bindings'", "Error:")


@task(TASKS, "failure", "node")
def node_junit_report(folder: Path) -> Case:
    tests = [f"test('{name}', () => {{}});" for name in names(1200)]
    tests[800] = "test('reads the profile', () => null.avatar);"
    write(folder, {"a.mjs": "import test from 'node:test';" + "\n".join(tests)})
    return Case(
        run(folder, "node", "--test-reporter=junit", "a.mjs"), "Cannot read properties of null", "<failure"
    )


@task(TASKS, "failure", "strace")
def strace_of_a_swallowed_error(folder: Path) -> Case:
    source = """import asyncio, contextlib, json
with contextlib.suppress(OSError):
    open("state/session.lock", "w")
import argparse, decimal, email.parser, http.client, unittest, xml.dom.minidom
"""
    write(folder, {"app.py": source, "state": ""})
    return Case(run(folder, "strace", sys.executable, "app.py"), "ENOTDIR", "session.lock")


@task(TASKS, "failure", "bash")
def traced_deploy_script(folder: Path) -> Case:
    steps = [
        f'host={name.replace("_", "-")}\nexport TARGET="$host:/srv"\necho "synced $host"'
        for name in names(900)
    ]
    steps[400] = "reload_proxy --graceful"
    write(folder, {"deploy.sh": "\n".join(steps)})
    return Case(run(folder, "bash", "-x", "deploy.sh"), "reload_proxy: command not found", "not found")


@task(TASKS, "failure", "git")
def git_merge_in_chinese(folder: Path) -> Case:
    files = sorted(f"services/billing/handlers/{name}.py" for name in names(1300))

    def commit(first: str, last: str, middle: str) -> None:
        write(
            folder,
            {file: f"{first}\n\n\n{middle if file == files[700] else ''}\n\n\n{last}\n" for file in files},
        )
        commit_all(folder)

    commit("a", "z", "m")
    run(folder, "git", "branch", "feature")
    commit("b", "z", "ours")
    run(folder, "git", "switch", "feature")
    commit("a", "y", "theirs")
    # The system's own git has the translations.
    output = run(folder, "git", "merge", "main", LANGUAGE="zh_CN", PATH=os.defpath)
    return Case(output, f"合并冲突于 {files[700]}", "冲突")


@task(TASKS, "failure", "ruff")
def ruff_json_report(folder: Path) -> Case:
    write(folder, {f"{name}.py": f"import os\n\n\ndef {name}():\n    spare = 1\n" for name in names(150)})
    write(folder, {"main.py": "print(sesion)\n"})
    output = run(folder, "ruff", "check", "--isolated", "--select=F", "--output-format=json")
    return Case(output, "Undefined name `sesion`", "Undefined")


@task(TASKS, "oddity", "ls")
def listing_with_a_writable_file(folder: Path) -> Case:
    write(folder, {f"{name}.conf": name * (n % 40) for n, name in enumerate(names(1500))})
    (folder / f"{names(1500)[600]}.conf").chmod(0o666)
    return Case(run(folder, "ls", "-l"), "-rw-rw-rw-", "rw-rw-rw")


@task(TASKS, "question")
def aws_api_request_path(_: Path) -> Case:
    [file] = peers.environment("botocore").glob(
        "lib/*/site-packages/botocore/data/lambda/2015-03-31/service-2.json.gz"
    )
    path = "operations.PutFunctionConcurrency.http"
    queries: Queries = {
        SPILL: ("spill_explore", {"op": "jq", "jq_expr": f".{path}"}),
        JMUNCH: ("jmunch_slice", {"selector": f"$.{path}"}),
    }
    model = gzip.decompress(file.read_bytes()).decode()
    return Case(model, "/2017-10-31/functions/{FunctionName}/concurrency", "/concurrency", queries)
