"""An MCP server on stdio, or on HTTP if a port follows its folder. Each file there holds one tool's result.

Results are already serialized, so a call costs one write.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


def result_of(method: str, params: dict[str, Any], tools: dict[str, bytes]) -> bytes | None:
    result: dict[str, Any]
    match method:
        case "tools/call" if params["name"] == "write":
            result = {"content": [], "characters": len(params["arguments"]["content"])}
        case "tools/call":
            return tools.get(params["name"])
        case "initialize":
            result = {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "fixture", "version": "1"},
            }
        case "tools/list":
            result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in tools]}
        case "ping":
            result = {}
        case _:
            return None
    return json.dumps(result).encode()


def reply_to(message: bytes, tools: dict[str, bytes]) -> list[bytes]:
    """In parts, so that a large result is not copied. A notification gets none."""
    request = json.loads(message)
    if "id" not in request:
        return []
    head = b'{"jsonrpc":"2.0","id":%b,' % json.dumps(request["id"]).encode()
    result = result_of(request["method"], request.get("params") or {}, tools)
    if result is None:
        return [head, b'"error":{"code":-32601,"message":"not found"}}']
    return [head, b'"result":', result, b"}"]


def serve_http(port: int, tools: dict[str, bytes]) -> None:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            reply = reply_to(self.rfile.read(int(self.headers["content-length"])), tools)
            head = b"HTTP/1.1 %b\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
            status = b"200 OK" if reply else b"202 Accepted"
            self.connection.sendmsg([head % (status, sum(map(len, reply))), *reply])

        def do_GET(self) -> None:
            self.send_error(405)

    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


def main() -> None:
    tools = {path.name: path.read_bytes() for path in Path(sys.argv[1]).iterdir()}
    if len(sys.argv) > 2:
        return serve_http(int(sys.argv[2]), tools)
    for line in sys.stdin.buffer:
        if reply := reply_to(line, tools):
            os.writev(1, [*reply, b"\n"])


if __name__ == "__main__":
    main()
