"""An MCP server on stdio. Each file in the folder that it is given is a tool, and holds that tool's result.

Results are already serialized, so a call costs one write.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any


def result_of(method: str, params: dict[str, Any], tools: dict[str, bytes]) -> bytes | None:
    result: dict[str, Any]
    match method:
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


def main() -> None:
    tools = {path.name: path.read_bytes() for path in Path(sys.argv[1]).iterdir()}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" not in request:
            continue
        head = b'{"jsonrpc":"2.0","id":%b,' % json.dumps(request["id"]).encode()
        result = result_of(request["method"], request.get("params") or {}, tools)
        if result is None:
            os.write(1, head + b'"error":{"code":-32601,"message":"not found"}}\n')
        else:
            os.writev(1, [head, b'"result":', result, b"}\n"])


if __name__ == "__main__":
    main()
