"""A client of Streamable HTTP, and servers on loopback for it."""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException

from harness.stdio import PATIENCE_S, REVISION, Conversation, Json, NoReplyError


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port: int = free.getsockname()[1]
    return port


@contextmanager
def listening(command: Callable[[str], Sequence[str]], env: Mapping[str, str]) -> Iterator[int]:
    """Runs the command for a free port, and gives that port once it takes connections."""
    port, quiet = free_port(), subprocess.DEVNULL
    with subprocess.Popen(command(str(port)), env=env, stdin=quiet, stdout=quiet, stderr=quiet) as server:
        try:
            while not _takes_connections(port):
                if server.poll() is not None:
                    raise NoReplyError(f"{server.args!r} did not start")
                time.sleep(0.02)
            yield port
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(3)
            server.kill()


def _takes_connections(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class HttpClient(Conversation):
    """Has shaken hands and listed the tools by the time it is made."""

    def __init__(self, port: int, token: str) -> None:
        self._connection, self._used = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S), 0.0
        self._headers = {
            "accept": "application/json, text/event-stream",
            "content-type": "application/json",
            "authorization": f"Bearer {token}",
            "mcp-protocol-version": REVISION,
        }
        self._body = b""
        self.shake_hands()

    def send(self, message: Json) -> float:
        # Servers close a connection that has been idle for five seconds.
        if time.perf_counter() - self._used > 4:
            self._connection.close()
            self._connection.connect()
        body, started = json.dumps(message).encode(), time.perf_counter()
        try:
            self._connection.request("POST", "/mcp", body, self._headers)
            response = self._connection.getresponse()
            self._body, self._used = response.read(), time.perf_counter()
        except (OSError, HTTPException) as error:
            raise NoReplyError(str(error)) from error
        if session := response.getheader("mcp-session-id"):
            self._headers["mcp-session-id"] = session
        return started

    def receive(self) -> tuple[Json, float]:
        """The body, or the last event in it."""
        return json.loads(self._body.rpartition(b"\ndata:")[2]), self._used
