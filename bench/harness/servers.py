"""Real MCP servers. Each runs with a scratch home and no network."""

import os
import shutil
from pathlib import Path

from harness import peers
from harness.stdio import McpClient


def _offline(home: Path, *command: str | Path) -> McpClient:
    env = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]}
    return McpClient(["unshare", "--map-root-user", "--net", f"--wd={home}", *map(str, command)], env)


def _node(home: Path, package: str, script: str, *arguments: str | Path) -> McpClient:
    return _offline(home, peers.program("node"), peers.node_package(package) / script, *arguments)


def context_mode(home: Path) -> McpClient:
    return _node(home, "context-mode", "server.bundle.mjs")


def git(home: Path) -> McpClient:
    return _offline(home, peers.script("mcp-server-git"))


def sqlite(home: Path, database: Path) -> McpClient:
    return _offline(home, peers.script("mcp-server-sqlite"), "--db-path", database)


def read_file(home: Path, file: Path) -> str:
    """What the official filesystem server returns for a file."""
    with _node(home, "@modelcontextprotocol/server-filesystem", "dist/index.js", file.parent) as server:
        return server.call("read_text_file", path=str(file)).text


def snapshot(home: Path, page: Path) -> str:
    """What Playwright's server sees of a page."""
    browser = ["--headless", "--isolated", "--executable-path", shutil.which("chromium") or "chromium"]
    # In its namespace the browser is root, and starts only without its own sandbox.
    flags = [*browser, "--no-sandbox", "--allow-unrestricted-file-access"]
    with _node(home, "@playwright/mcp", "cli.js", *flags) as server:
        server.call("browser_navigate", url=page.as_uri())
        return server.call("browser_snapshot").text
