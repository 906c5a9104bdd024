"""Installs the tools that spill is compared with, once, into a cache outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spill-bench"

PYTHON_PACKAGES = {
    "ctxtual": "ctxtual[mcp]==0.5.0",
    "jmunch-mcp": "jmunch-mcp==0.2.3",
    "mcp-proxy": "mcp-proxy==0.13.0",
    # Not a peer: its API models are the real JSON input.
    "botocore": "botocore==1.40.0",
    # Not a peer either: its output is an input of the context benchmark.
    "pytest": "pytest==8.4.2",
}
# Program: the package manager that has it, the package, and the version.
PROGRAMS = {
    "qj": ("cargo", "qj", "0.3.0"),
    "jaq": ("cargo", "jaq", "3.1.2"),
    "rg": ("cargo", "ripgrep", "15.2.0"),
    "jq": ("micromamba", "jq", "1.8.2"),
}


def environment(name: str) -> Path:
    """A virtual environment that holds one of PYTHON_PACKAGES."""
    requirement = PYTHON_PACKAGES[name]
    folder = CACHE / f"{name}-{requirement.partition('==')[2]}"
    if not (folder / "installed").exists():
        _install(requirement, [sys.executable, "-m", "venv", str(folder)])
        subprocess.run([folder / "bin/pip", "install", "--quiet", requirement], stdout=sys.stderr, check=True)
        (folder / "installed").touch()
    return folder


def script(name: str) -> str:
    """The command of one of PYTHON_PACKAGES."""
    return str(environment(name) / "bin" / name)


def program(name: str) -> str:
    """One of PROGRAMS. A copy on PATH is used if it has the right version."""
    manager, package, version = PROGRAMS[name]
    on_path = shutil.which(name)
    if on_path and version in subprocess.run([on_path, "--version"], capture_output=True, text=True).stdout:
        return on_path
    folder = CACHE / f"{package}-{version}"
    if not (folder / "bin" / name).exists():
        arguments = {
            "cargo": ["install", package, "--version", version, "--root", str(folder)],
            "micromamba": ["create", "--yes", "-p", str(folder), "-c", "conda-forge", f"{package}={version}"],
        }
        _install(f"{package} {version}", [manager, *arguments[manager]])
    return str(folder / "bin" / name)


def _install(what: str, command: list[str]) -> None:
    if not shutil.which(command[0]):
        sys.exit(f"{what} is not on PATH, and neither is {command[0]}, which would install it")
    print(f"installing {what} into {CACHE}", file=sys.stderr)
    subprocess.run(command, stdout=sys.stderr, check=True)
