"""A scratch home with its own spill daemon, in which any proxy can front the fixture server."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from harness import peers
from harness.stdio import Json, McpClient

BARE, SPILL, CTXTUAL, JMUNCH = "bare pipe", "spill wrap", "ctxtual", "jmunch-mcp"


def text_result(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}


def fixture_server(tools: Path) -> list[str]:
    return [sys.executable, "-I", str(Path(__file__).with_name("server.py")), str(tools)]


class Home:
    def __init__(self, spill: Path, config: str = "") -> None:
        """`config` is appended to the `[spill]` table."""
        self.spill = str(spill)
        self._scratch = tempfile.TemporaryDirectory(prefix="spill-bench-")
        self.path = Path(self._scratch.name)
        self.env = {
            "HOME": str(self.path),
            "PATH": os.environ["PATH"],
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            "FASTMCP_TELEMETRY_MODE": "off",
        }
        self.config = self.path / ".config/spill/config.toml"
        self.config.parent.mkdir(parents=True)
        self.config.write_text(f'[spill]\ndaemon = "user"\n{config}')

    def tools(self, results: Mapping[str, Json]) -> Path:
        """A folder for the fixture server, which then has one tool for each of these results."""
        folder = Path(tempfile.mkdtemp(dir=self.path))
        for name, result in results.items():
            (folder / name).write_bytes(
                json.dumps(result, separators=(",", ":"), ensure_ascii=False).encode()
            )
        return folder

    def connect(self, proxy: str, tools: Path) -> McpClient:
        """A client of the fixture server, through BARE, SPILL, CTXTUAL or JMUNCH with its defaults."""
        server = fixture_server(tools)
        if proxy == BARE:
            return McpClient(server, self.env)
        if proxy == JMUNCH:
            config = self.path / "jmunch.json"
            config.write_text(json.dumps({"upstream": {"command": server[0], "args": server[1:]}}))
            return McpClient([peers.script(proxy), "--config", str(config)], self.env)
        program = self.spill if proxy == SPILL else peers.script(proxy)
        return McpClient([program, "wrap", "--", *server], self.env)

    def run(self, *arguments: str) -> bytes:
        """The output of a `spill` command that must succeed."""
        return subprocess.run(
            [self.spill, *arguments], env=self.env, stdout=subprocess.PIPE, check=True
        ).stdout

    def put(self, file: Path) -> str:
        return self.run("put", str(file)).decode().strip()

    def status(self) -> Json:
        status: Json = json.loads(self.run("status", "--json"))
        return status

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run([self.spill, "stop"], env=self.env, capture_output=True)
        self._scratch.cleanup()
