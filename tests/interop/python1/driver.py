"""Version 1 of the official Python client. ../official.rs describes the lines that it reads and writes."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack

import httpx
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client


async def main() -> None:
    target = json.loads(sys.argv[1])
    async with AsyncExitStack() as stack:
        if "url" in target:
            http = await stack.enter_async_context(httpx.AsyncClient(headers=target["headers"], timeout=60))
            read, write, _ = await stack.enter_async_context(
                streamable_http_client(target["url"], http_client=http)
            )
        else:
            server = StdioServerParameters(**target, env=dict(os.environ))
            read, write = await stack.enter_async_context(stdio_client(server))
        session = await stack.enter_async_context(ClientSession(read, write))
        revision = (await session.initialize()).protocolVersion
        tools = [tool.name for tool in (await session.list_tools()).tools]
        print(json.dumps({"revision": revision, "tools": tools}), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            result = await session.call_tool(**json.loads(line))
            print(result.model_dump_json(by_alias=True, exclude_none=True), flush=True)


asyncio.run(main())
