"""Clients that exchange lines of JSON with a child process. Only the wait for a reply is timed."""

import json
import os
import select
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

PATIENCE_S = 60.0
READ_BYTES = 1 << 20
REVISION = "2025-06-18"

Json = dict[str, Any]


class NoReplyError(Exception):
    """The child closed its output, answered with an error, or took too long."""


class Child:
    patience_s = PATIENCE_S

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout.fileno()
        # Reused, so that a large reply does not pay for fresh memory.
        self._buffer, self._filled = bytearray(READ_BYTES), 0

    def send(self, message: Json) -> float:
        """Returns the time at which the line went out."""
        line = json.dumps(message).encode() + b"\n"
        started = time.perf_counter()
        self._input.write(line)
        self._input.flush()
        return started

    def receive(self) -> tuple[Json, float]:
        """Returns the next line, and the time at which its last byte came in."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched, self._filled)) < 0:
            searched = self._filled
            self._read()
        arrived = time.perf_counter()
        line, rest = self._buffer[:end], self._buffer[end + 1 : self._filled]
        self._buffer[: len(rest)], self._filled = rest, len(rest)
        return json.loads(line), arrived

    def _read(self) -> None:
        if self._filled == len(self._buffer):
            self._buffer += bytes(len(self._buffer))
        if not select.select([self._output], [], [], self.patience_s)[0]:
            raise NoReplyError(f"no reply in {self.patience_s:.0f} s")
        count = os.readv(self._output, [memoryview(self._buffer)[self._filled :]])
        if count == 0:
            raise NoReplyError("the connection closed")
        self._filled += count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._input.close()
            self.process.wait(3)
        except (OSError, subprocess.TimeoutExpired):
            self.process.kill()
            self.process.wait()


@dataclass(frozen=True)
class Reply:
    result: Json
    seconds: float

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.result["content"] if block["type"] == "text")


class Conversation(ABC):
    """MCP over any transport."""

    _last_id = 0

    @abstractmethod
    def send(self, message: Json) -> float: ...

    @abstractmethod
    def receive(self) -> tuple[Json, float]: ...

    def shake_hands(self) -> None:
        client = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": REVISION, "capabilities": {}, "clientInfo": client})
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        self.tools: list[Json] = self.request("tools/list", {}).result["tools"]

    def request(self, method: str, params: Json) -> Reply:
        self._last_id += 1
        started = self.send({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params})
        message, arrived = self.receive()
        while "method" in message:
            message, arrived = self.receive()
        if "result" not in message:
            raise NoReplyError(str(message)[:200])
        return Reply(message["result"], arrived - started)

    def call(self, tool: str, /, **arguments: object) -> Reply:
        return self.request("tools/call", {"name": tool, "arguments": arguments})


class McpClient(Child, Conversation):
    """Has shaken hands and listed the tools by the time it is made."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        super().__init__(command, env)
        self.shake_hands()
