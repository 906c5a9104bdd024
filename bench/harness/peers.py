"""Installs the peers, the real servers and the sources of inputs, once, into a cache outside the checkout."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spill-bench"

PYTHON_PACKAGES = {
    "ctxtual": "ctxtual[mcp]==0.5.0",
    "jmunch-mcp": "jmunch-mcp==0.2.3",
    "mcp-proxy": "mcp-proxy==0.13.0",
    "mcp-server-git": "mcp-server-git==2026.10.19",
    "mcp-server-sqlite": "mcp-server-sqlite==2025.4.25",
    "botocore": "botocore==1.40.0",
    "pytest": "pytest==8.4.2",
}
NODE_PACKAGES = {
    "context-mode": "1.0.169",
    "@modelcontextprotocol/server-filesystem": "2026.8.31",
    "@playwright/mcp": "0.0.88",
    "caniuse-db": "1.0.30001813",
}
# Program: the package manager that has it, the package, and the version.
PROGRAMS = {
    "qj": ("cargo", "qj", "0.3.0"),
    "rg": ("micromamba", "ripgrep", "15.2.0"),
    "jq": ("micromamba", "jq", "1.8.2"),
    "duckdb": ("micromamba", "duckdb-cli", "1.5.1"),
    "yq": ("micromamba", "go-yq", "4.53.2"),
    "node": ("micromamba", "nodejs", "24"),
}


def _once(name: str, commands: Callable[[Path], Sequence[Sequence[str | Path]]]) -> Path:
    """The folder that the commands have filled. They run inside it."""
    folder = CACHE / name
    if not (folder / "installed").exists():
        print(f"installing {name} into {CACHE}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for command in commands(folder):
            if not shutil.which(command[0]):
                sys.exit(f"installing {name} needs {command[0]}")
            subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
        (folder / "installed").touch()
    return folder


def environment(name: str) -> Path:
    """A virtual environment that holds one of PYTHON_PACKAGES."""
    requirement = PYTHON_PACKAGES[name]
    # The SQLite server was written for the first major version of the SDK.
    extra = ["mcp<2"] if name == "mcp-server-sqlite" else []
    return _once(
        f"{name}-{requirement.partition('==')[2]}",
        lambda folder: [
            [sys.executable, "-m", "venv", folder],
            [folder / "bin/pip", "install", "--quiet", requirement, *extra],
        ],
    )


def script(name: str) -> str:
    """The command of one of PYTHON_PACKAGES."""
    return str(environment(name) / "bin" / name)


def python_files(name: str, version: str) -> Path:
    """The files of a Python package that is only read."""
    command = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-compile",
        "--target",
        ".",
    ]
    return _once(f"{name}-{version}", lambda _: [[*command, f"{name}=={version}"]]) / name


def node_package(name: str) -> Path:
    """The folder of one of NODE_PACKAGES. Install scripts are not run: some edit agents' settings."""
    version = NODE_PACKAGES[name]
    command = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", ".", f"{name}@{version}"]
    return _once(f"{name.replace('/', '-')}-{version}", lambda _: [command]) / "node_modules" / name


def python_manual() -> Path:
    """The HTML of Python's documentation, as Debian builds it."""
    package = "python3.11-doc"
    unpack = f"apt-get download -qq {package} && dpkg --extract {package}_*.deb ."
    return _once(package, lambda _: [["sh", "-c", unpack]]) / "usr/share/doc/python3.11/html"


def program(name: str) -> str:
    """One of PROGRAMS. A copy on PATH is used if it has the right version."""
    manager, package, version = PROGRAMS[name]
    on_path = shutil.which(name)
    if on_path and version in subprocess.run([on_path, "--version"], capture_output=True, text=True).stdout:
        return on_path
    arguments = {
        "cargo": ["install", package, "--version", version, "--root", "./prefix"],
        "micromamba": [
            "create",
            "--quiet",
            "--yes",
            "-p",
            "./prefix",
            "-c",
            "conda-forge",
            f"{package}={version}",
        ],
    }
    return str(
        _once(f"{package}-{version}", lambda _: [[manager, *arguments[manager]]]) / "prefix/bin" / name
    )
