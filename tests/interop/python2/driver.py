"""Version 2 of the official Python client. ../official.rs describes the lines that it reads and writes."""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def main() -> None:
    target = json.loads(sys.argv[1])
    async with httpx2.AsyncClient(headers=target.get("headers"), timeout=60) as http:
        if "url" in target:
            client = Client(streamable_http_client(target["url"], http_client=http))
        else:
            client = Client(StdioServerParameters(**target, env=dict(os.environ)))
        async with client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            print(json.dumps({"revision": client.protocol_version, "tools": tools}), flush=True)
            while line := await asyncio.to_thread(sys.stdin.readline):
                result = await client.call_tool(**json.loads(line))
                print(result.model_dump_json(by_alias=True, exclude_none=True), flush=True)


asyncio.run(main())
